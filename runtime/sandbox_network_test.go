package runtime_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// site starts a server on loopback, and returns its port.
func (w *world) site() string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "page") }))
	w.t.Cleanup(server.Close)
	return server.URL[strings.LastIndexByte(server.URL, ':')+1:]
}

// fetch is a command that asks the proxy for a URL, and prints the label and the status.
func fetch(label, url string, options ...string) string {
	return fmt.Sprintf("curl -s --noproxy '' -o /dev/null -w '%s=%%{http_code}/%%{http_connect}\\n' %s %s; ", label, strings.Join(options, " "), url)
}

func (w *world) page(url string) string {
	request, err := http.NewRequestWithContext(w.ctx, http.MethodGet, url, nil)
	w.must(err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return string(text)
}

func TestSandboxReachesOnlyTheHostsThatItsRulesAllow(t *testing.T) {
	c := newSandboxed(t)
	allowed, denied, hidden, local := c.site(), c.site(), c.site(), c.site()
	c.configureSandbox("  local_ports: ["+local+", "+local+"]",
		fmt.Sprintf(`  hosts: {"127.0.0.1:%s": allow, "127.0.0.1:%s": deny, "localhost:%s": allow}`, allowed, denied, hidden))
	run := c.does(fetch("allowed", "http://127.0.0.1:"+allowed)+fetch("tunnel", "http://127.0.0.1:"+allowed, "-p")+
		fetch("denied", "http://127.0.0.1:"+denied)+fetch("denied tunnel", "http://127.0.0.1:"+denied, "-p")+
		fetch("hidden", "http://localhost:"+hidden)+"curl -s http://localhost:"+local, sandboxed)
	contains(t, c.results(run.ID), "allowed=200/000", "tunnel=200/200", "denied=403/000", "denied tunnel=000/403", "hidden=403/000", "page")
	contains(t, c.lastRequest().Text(), "refused 127.0.0.1:"+denied+": sandbox.hosts denies it", "is on this machine")
}

func TestSandboxAsksOnceForAHostAndHoldsTheConnection(t *testing.T) {
	c := newSandboxed(t)
	port := c.site()
	rule, url := fmt.Sprintf(`  hosts: {"127.0.0.1:%s": ask}`, port), "http://127.0.0.1:"+port
	c.configureSandbox(rule)
	allowsAll := func(spec *runtime.LaunchSpec) { spec.Permissions = "all" }
	answered := func(answer func(id string) (artifacts.Receipt, error)) string {
		id := c.start("$ ("+fetch("a", url)+") & "+fetch("b", url)+"wait; "+fetch("c", url), sandboxed, allowsAll)
		request := c.asks(id)
		equal(t, "the card", request.Message, "connect to 127.0.0.1:"+port)
		_, err := answer(request.ID)
		c.must(err)
		c.rests(id, artifacts.Done)
		status, err := c.store().Load(id)
		c.must(err)
		equal(t, "the cards", status.Asked, 1)
		return c.results(id)
	}
	reply := func(text string) func(string) (artifacts.Receipt, error) {
		return func(id string) (artifacts.Receipt, error) { return c.Reply(c.ctx, id, text) }
	}
	contains(t, answered(reply(artifacts.Allow)), "a=200", "b=200", "c=200")
	contains(t, answered(reply(artifacts.Deny)), "a=403", "b=403", "c=403")

	c.configureSandbox(rule, "  hold: 50ms")
	unanswered := c.does(fetch("a", url), sandboxed)
	contains(t, c.results(unanswered.ID), "a=403")
	contains(t, c.lastRequest().Text(), "has not answered yet")
	equal(t, "the cards of a run that has ended", len(unanswered.Requests), 0)

	c.configureSandbox(rule)
	contains(t, answered(func(id string) (artifacts.Receipt, error) { return c.AllowInProject(c.ctx, id) }), "c=200")
	contains(t, c.results(c.does(fetch("later", url), sandboxed).ID), "later=200")
}

func TestSandboxesEachHaveTheSamePort(t *testing.T) {
	c := newSandboxed(t)
	c.configure("  concurrency: 10", "sandbox:", "  read: ["+strings.Fields(probe())[0]+"]")
	ids := make([]string, 10)
	for i := range ids {
		ids[i] = c.start(fmt.Sprintf("$ printf %d > page; %s", i, probe("serve 3000 page")), sandboxed)
	}
	for i, id := range ids {
		c.eventually("port 3000 of "+id+" gives its page", func() bool {
			url, err := c.Port(c.ctx, id, 3000)
			return err == nil && c.page(url) == fmt.Sprint(i)
		})
	}
	_, err := c.Stop(c.ctx, ids[0])
	c.must(err)
	c.rests(ids[0], artifacts.Stopped)
	_, err = c.Port(c.ctx, ids[0], 3000)
	c.refused(err, "muster preview")
}
