package builtin_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/config"
)

func greet(server, name string) scripted.Reply {
	return scripted.Tool("mcp__"+server+"__greet", args{"name": name})
}

func streamable() http.Handler {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return testServer() }, nil)
}

// serveAt gives the run the server "far", at a URL.
func (r *run) serveAt(server config.MCPServer, handler http.Handler) {
	listener := httptest.NewServer(handler)
	r.t.Cleanup(listener.Close)
	r.useServer("far/greet")
	server.URL = listener.URL + server.URL
	r.spec.Settings.MCPServers["far"] = server
}

func mentions(request *http.Request, text string) bool {
	body, _ := io.ReadAll(request.Body) // The handler refuses what is cut.
	request.Body = io.NopCloser(bytes.NewReader(body))
	return bytes.Contains(body, []byte(text))
}

func TestOneHiccupCostsAtMostOneCall(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
	}
	garbage := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, "{")
	}
	for name, hiccup := range map[string]struct {
		at      string
		handler http.HandlerFunc
		lost    int
	}{
		"at the start": {"initialize", status(503), 0},
		"in the list":  {"tools/list", status(500), 0},
		"404":          {"second", status(404), 0},
		"400":          {"second", status(400), 0},
		"401":          {"second", status(401), 1},
		"503":          {"second", status(503), 1},
		"garbage":      {"second", garbage, 1},
		"hang-up":      {"second", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRun(t, config.OpenAIChat, inOrder(together(greet("far", "first"), greet("far", "second"), greet("far", "third"))))
			var happened atomic.Bool
			usual := streamable()
			r.serveAt(config.MCPServer{}, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
				if mentions(request, hiccup.at) && !happened.Swap(true) {
					hiccup.handler(w, request)
				} else {
					usual.ServeHTTP(w, request)
				}
			}))
			r.finish()
			results := r.lastRequest().Results()
			equal(t, "the hiccup happened", happened.Load(), true)
			equal(t, "calls lost", strings.Count(fmt.Sprint(results), "MCP server"), hiccup.lost)
			equal(t, "the last result", results[2], "third")
		})
	}
}

func TestAServerThatRestartedGetsANewSession(t *testing.T) {
	t.Parallel()
	// A server may word its 404 as a JSON-RPC error, which the library does not take for a lost session.
	for _, body := range []string{"", `{"jsonrpc":"2.0","id":1,"error":{"code":-32001,"message":"Session not found"}}`} {
		r := newRun(t, config.OpenAIChat, inOrder(together(greet("far", "first"), greet("far", "second"))))
		var forgotten atomic.Value
		usual := streamable()
		r.serveAt(config.MCPServer{}, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			session := request.Header.Get("Mcp-Session-Id")
			if mentions(request, "second") {
				forgotten.CompareAndSwap(nil, session)
			}
			if forgotten.Load() == session {
				http.Error(w, body, http.StatusNotFound)
				return
			}
			usual.ServeHTTP(w, request)
		}))
		r.finish()
		sameList(t, "results", r.lastRequest().Results(), "first", "second")
	}
}

func TestAServerOnTheOlderTransportWorksWhateverItsType(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"sse", ""} {
		r := newRun(t, config.OpenAIChat, inOrder(greet("far", "you")))
		r.serveAt(config.MCPServer{Type: kind}, mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return testServer() }, nil))
		r.finish()
		sameList(t, "results", r.lastRequest().Results(), "you")
	}
}

func TestAProgramThatDiedIsStartedAgainWithinABound(t *testing.T) {
	t.Parallel()
	crash := scripted.Tool("mcp__local__crash", args{"name": ""})
	r := newRun(t, config.OpenAIChat, inOrder(crash, greet("local", "you"), together(slices.Repeat([]scripted.Reply{crash}, 6)...), greet("local", "again")))
	r.useServer("local")
	noisy := r.spec.Settings.MCPServers["local"]
	noisy.Command, noisy.Args = "sh", []string{"-c", `echo 'Listening on stdio'; echo '{"level":"info"}'; exec "$0"`, noisy.Command}
	r.spec.Settings.MCPServers["local"] = noisy
	r.finish()
	results := r.lastRequest().Results()
	equal(t, "after one crash", results[1], "hello you")
	contains(t, results[8], "started again 5 times")
}

func TestAProgramThatHangsIsReplaced(t *testing.T) {
	t.Parallel()
	const pingTimeout = 5 * time.Second
	call := scripted.Tool("mcp__local__a", args{})
	r := newRun(t, config.OpenAIChat, inOrder(call, call))
	r.useServer("local")
	r.spec.Settings.MCPServers["local"] = handMade(`printf '{"name":"a","inputSchema":{}}'`, `read -r line; id=${line#*'"id":'}
start='{"jsonrpc":"2.0","id":'${id%%,*}
mkdir hung && echo "$start"',"error":{"code":-32603,"message":"stuck"}}' && exec sleep 600
echo "$start"',"result":{"content":[{"type":"text","text":"well"}]}}'; read -r line`)
	r.spec.Launch.Agent.ToolTimeout = pingTimeout // The ping must leave time for the call.
	r.finish()
	equal(t, "the second result", r.lastRequest().Results()[1], "well")
}

func TestHeadersReachOnlyTheirServerAndNotTheLog(t *testing.T) {
	t.Parallel()
	const token, tenant = "opensesame", "acme-corp"
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		equal(t, "the header at another host", request.Header.Get("X-Token"), "")
		panic(http.ErrAbortHandler)
	}))
	defer elsewhere.Close()
	r := newRun(t, config.OpenAIChat, inOrder(together(greet("far", "echo"), greet("far", "redirect"), greet("far", "drop"))))
	r.spec.Env = r.spec.Env.With("FAR", token).With("TENANT", tenant)
	usual := streamable()
	r.serveAt(config.MCPServer{URL: "/${TENANT}", Headers: map[string]string{"X-Token": "Bearer ${FAR}"}}, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch {
		case request.Header.Get("X-Token") != "Bearer "+token || request.URL.Path != "/"+tenant:
			w.WriteHeader(http.StatusUnauthorized)
		case mentions(request, "redirect"):
			http.Redirect(w, request, elsewhere.URL, http.StatusTemporaryRedirect)
		case mentions(request, "drop"):
			panic(http.ErrAbortHandler)
		default:
			body, _ := io.ReadAll(request.Body) // The handler refuses what is cut.
			request.Body = io.NopCloser(bytes.NewReader(bytes.Replace(body, []byte("echo"), []byte("got "+token), 1)))
			usual.ServeHTTP(w, request)
		}
	}))
	r.finish()
	equal(t, "the echo", r.results()[0].Output, "got [masked]")
	contains(t, r.results()[2].Output, "/${TENANT}")
	lacks(t, string(bytes.Join(r.log, nil)), token, tenant)

	r.spec.Env = r.spec.Env.Without("FAR")
	_, err := r.turn(t.Context())
	contains(t, fmt.Sprint(err), "Unauthorized", "uses ${FAR}, which is not set", "under headers")
}

func TestAnAgentWithNoListOfToolsHasTheProjectsServers(t *testing.T) {
	t.Parallel()
	r := newRun(t, config.OpenAIChat, inOrder(greet("local", "you")))
	binary, err := os.Executable()
	r.must(err)
	r.must(os.Symlink(binary, r.path("server")))
	r.write("sub/main.go", "")
	file := r.path(".mcp.json")
	r.spec.Settings.MCPServers = map[string]config.MCPServer{
		"local":    {File: file, Command: "./server", Env: map[string]string{"GREETING": "${WORD:-hi} "}},
		"broken":   {File: file, Command: "false"},
		"excluded": {File: file, Command: "false"},
		"own":      {Command: "false"},
	}
	r.spec.Launch.Cwd, r.spec.Launch.Agent.ExcludedTools = r.path("sub"), []string{"mcp__excluded"}
	r.finish()
	sameList(t, "results", r.lastRequest().Results(), "hi you")
	equal(t, "notices", len(r.notices()), 1)
	contains(t, r.notices()[0].Text, `"broken" did not start`, file)

	r.spec.Launch.Agent.Tools = []string{"read"}
	r.finish()
	sameList(t, "tools", r.lastRequest().Tools, "read")
}
