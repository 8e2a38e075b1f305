package runtime_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func (w *world) localServer(handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	w.t.Cleanup(server.Close)
	return server.URL
}

func TestSetupRefusesWhatIsNoListOfModels(t *testing.T) {
	w := newWorld(t, steps())
	before := w.read(w.Paths().File())
	for body, says := range map[string]string{
		"<html>": "not a list of models", `{"data": []}`: "no model", `{"data": [{"id": "text-embedding"}, {}]}`: "no model",
	} {
		url := w.localServer(func(out http.ResponseWriter, _ *http.Request) { fmt.Fprint(out, body) })
		_, err := w.Setup(w.ctx, runtime.SetupSpec{Server: url, Provider: "box"})
		w.refused(err, says)
	}
	var reached atomic.Bool
	elsewhere := w.localServer(func(http.ResponseWriter, *http.Request) { reached.Store(true) })
	_, err := w.Setup(w.ctx, runtime.SetupSpec{Server: w.localServer(http.RedirectHandler(elsewhere, http.StatusFound).ServeHTTP), Provider: "box"})
	w.refused(err, "302")
	equal(t, "whether the redirect was followed", reached.Load(), false)
	equal(t, "config.yaml", w.read(w.Paths().File()), before)
}

func TestSetupGivesAServerOnlyTheKeyNamedForIt(t *testing.T) {
	w := newWorld(t, steps())
	keys := make(chan string, 2)
	url := w.localServer(func(out http.ResponseWriter, request *http.Request) {
		keys <- request.Header.Get("Authorization")
		fmt.Fprint(out, `{"data": [{"id": "org/a: b #c"}, {"id": "1.5"}]}`)
	})
	_, err := w.Setup(w.ctx, runtime.SetupSpec{Server: url})
	w.refused(err, "already", "--provider")

	_, err = w.Setup(w.ctx, runtime.SetupSpec{Server: url, Provider: "local"})
	w.must(err)
	equal(t, "the key that a replacement got", <-keys, "")
	settings, err := w.Settings(w.dir)
	w.must(err)
	model, err := settings.Model(settings.Models.Default)
	w.must(err)
	equal(t, "the default", fmt.Sprintf("%s|%s|%s", model.ID, model.BaseURL, model.KeyEnv), "org/a: b #c|"+url+"/v1|")

	_, err = w.Setup(w.ctx, runtime.SetupSpec{Server: url, Provider: "box", KeyEnv: "LOCAL_KEY", Model: "box/1.5"})
	w.must(err)
	equal(t, "the key that was named", <-keys, "Bearer local-secret")
	lacks(t, w.read(w.Paths().File()), "local-secret")
}

func TestDoctorNamesARunnerWhoseRunIsGone(t *testing.T) {
	w := newWorld(t, steps(holds("Thinking")))
	id := w.start("Wait")
	w.sent("Wait")
	pid := w.until(id, "it runs", func(run artifacts.Run) bool { return run.State == artifacts.Running }).PID
	named := func() bool {
		diagnosis, err := w.Doctor(w.ctx, w.dir)
		w.must(err)
		return slices.ContainsFunc(diagnosis.Findings, func(finding runtime.Finding) bool { return finding.Subject == "process "+strconv.Itoa(pid) })
	}
	equal(t, "whether a runner at work is left over", named(), false)

	// The state folder of another fleet may be the home that our runner names.
	other, err := runtime.Open(w.env.With("MUSTER_HOME", w.env.Get("HOME")))
	w.must(err)
	diagnosis, err := other.Doctor(w.ctx, w.dir)
	w.must(err)
	lacks(t, fmt.Sprint(diagnosis), "kill")

	// Stopped, it cannot see that its directory has gone, and leave.
	w.must(syscall.Kill(pid, syscall.SIGSTOP))
	defer syscall.Kill(pid, syscall.SIGCONT) //nolint:errcheck // It is stopped with the world.
	aside := w.path("aside")
	w.must(os.Rename(w.store().Dir(id), aside))
	leftOver := named()
	w.must(os.Rename(aside, w.store().Dir(id)))
	equal(t, "whether it is left over", leftOver, true)
}
