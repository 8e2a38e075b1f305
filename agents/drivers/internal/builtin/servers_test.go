package builtin_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/config"
)

// TestMain lets the test binary stand in for an MCP server.
func TestMain(m *testing.M) {
	if os.Getenv("GREETING") == "" {
		os.Exit(m.Run())
	}
	if err := testServer().Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
}

type greetArgs struct {
	Name string `json:"name"`
}

func testServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	add := func(name string, do func(context.Context, greetArgs) (string, error)) {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(ctx context.Context, _ *mcp.CallToolRequest, in greetArgs) (*mcp.CallToolResult, any, error) {
			text, err := do(ctx, in)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, err
		})
	}
	add("greet", func(_ context.Context, in greetArgs) (string, error) {
		return os.Getenv("GREETING") + os.Getenv("TEST_KEY") + in.Name, nil
	})
	add("odd.name", func(context.Context, greetArgs) (string, error) { return "", errors.New("it went wrong") })
	add("hang", func(ctx context.Context, _ greetArgs) (string, error) {
		<-ctx.Done()
		return "", ctx.Err()
	})
	add("crash", func(context.Context, greetArgs) (string, error) { panic("crashed") })
	return server
}

func (r *run) useServer(entries ...string) {
	binary, err := os.Executable()
	r.must(err)
	r.spec.Settings.MCPServers = map[string]config.MCPServer{"local": {Command: binary, Env: map[string]string{"GREETING": "hello "}}}
	r.spec.Launch.Agent.Tools, r.spec.Launch.Agent.MCP = []string{}, entries
}

func TestAgentCallsTheToolsOfAServer(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api config.API) {
		r := newRun(t, api, func(request scripted.Request) scripted.Reply {
			var reply scripted.Reply
			if len(request.Results()) == 0 {
				for _, tool := range append(request.Tools, "mcp__local__hang") {
					reply = together(reply, scripted.Tool(tool, args{"name": "you"}))
				}
			}
			return reply
		})
		r.useServer("local")
		r.spec.Launch.Agent.ExcludedTools = []string{"mcp:local/hang", "mcp__local__crash"}
		r.finish()
		sameList(t, "results", r.lastRequest().Results()[:2], "hello you", "Error: it went wrong")
		contains(t, r.lastRequest().Results()[2], "no tool named")
		lacks(t, r.lastRequest().Tools[1], ".")
		equal(t, "name that permissions see", r.starts()[1].Name, "mcp__local__odd.name")
		contains(t, string(r.lastRequest().Body), `"required":["name"]`)
	})
}

func TestServerAtAURL(t *testing.T) {
	server := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return testServer() }, nil))
	defer server.Close()
	r := newRun(t, config.OpenAIChat, inOrder(scripted.Tool("mcp__far__greet", args{"name": "you"})))
	r.useServer("far/greet")
	r.spec.Settings.MCPServers["far"] = config.MCPServer{URL: server.URL}
	r.finish()
	sameList(t, "tools", r.lastRequest().Tools, "mcp__far__greet")
	sameList(t, "results", r.lastRequest().Results(), "you")
}

func TestServerThatHangsOrCrashesFailsOnlyTheCall(t *testing.T) {
	t.Parallel()
	r := newRun(t, config.OpenAIChat, inOrder(scripted.Tool("mcp__local__hang", args{"name": ""}), scripted.Reply{}, scripted.Tool("mcp__local__crash", args{"name": ""})))
	r.useServer("local")
	r.spec.Launch.Agent.ToolTimeout = 20 * time.Millisecond
	r.finish()
	r.spec.Launch.Agent.ToolTimeout = 0
	equal(t, "answer", r.finish(), "Done.")
	contains(t, r.lastRequest().Results()[0], "timed out after 20ms")
	contains(t, r.lastRequest().Results()[1], `Error: MCP server "local"`)
}

func TestMissingServerFailsBeforeAnyModelCall(t *testing.T) {
	t.Parallel()
	for entry, reason := range map[string]string{
		"locl": `did you mean "local"?`, "local/absent": "no such tool", "absent": "mcp_servers.absent.command", "broken": "\nno token",
		"leaky": "bad key sk-[masked]", "wordy": "more than 4 MiB", "deep": "depth of 1000",
	} {
		r := newRun(t, config.OpenAIChat, inOrder())
		r.useServer(entry)
		r.spec.Settings.MCPServers["absent"] = config.MCPServer{Command: "no-such-program"}
		r.spec.Settings.MCPServers["broken"] = config.MCPServer{Command: "sh", Args: []string{"-c", "echo no token >&2; exit 1"}}
		r.spec.Settings.MCPServers["leaky"] = config.MCPServer{Command: "sh", Args: []string{"-c", "echo bad key sk-abcdefghijklmnop0123 >&2"}}
		r.spec.Settings.MCPServers["wordy"] = handMade(`printf '{"name":"a","inputSchema":{},"description":"'; head -c 4200000 /dev/zero | tr '\0' x; printf '"}'`, "")
		r.spec.Settings.MCPServers["deep"] = handMade("printf %s '"+strings.Repeat("[", 1000)+strings.Repeat("]", 1000)+"'", "")
		_, err := r.turn(t.Context())
		contains(t, fmt.Sprint(err), reason)
		equal(t, "requests", len(r.model.Requests()), 0)
	}
}

// handMade is a server that lists what the script tools prints, and then runs the script after.
func handMade(tools, after string) config.MCPServer {
	return config.MCPServer{Command: "sh", Args: []string{"-c", `while read -r line; do
	id=${line#*'"id":'}; start='{"jsonrpc":"2.0","id":'${id%%,*}
	case $line in
	*'"method":"initialize"'*) echo "$start"',"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"a"}}}';;
	*'"method":"tools/list"'*) printf %s "$start"',"result":{"tools":['; ` + tools + `; echo ']}}'; break;;
	*'"id":'*) echo "$start"',"error":{"code":-32601,"message":"unknown"}}';;
	esac
done
` + after}}
}

func TestCallEndsThoughItsServerDoesNotReadOrLeavesAChild(t *testing.T) {
	t.Parallel()
	for after, want := range map[string]string{
		"exec sleep 600":           "timed out",
		"sleep 600 & read -r line": `Error: MCP server "local"`,
	} {
		r := newRun(t, config.OpenAIChat, inOrder(scripted.Tool("mcp__local__a", args{"text": strings.Repeat("x", 100<<10)})))
		r.useServer("local")
		r.spec.Settings.MCPServers["local"] = handMade(`printf '{"name":"a","inputSchema":{}}'`, after)
		if want == "timed out" {
			r.spec.Launch.Agent.ToolTimeout = 100 * time.Millisecond
		}
		r.finish()
		contains(t, r.lastRequest().Results()[0], want)
	}
}

func TestReplyOfAServerHasALimit(t *testing.T) {
	t.Parallel()
	// This one sends its reply as a plain body, and never ends it.
	usual := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return testServer() }, nil)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // The usual handler refuses what is cut.
		request.Body = io.NopCloser(bytes.NewReader(body))
		if !bytes.Contains(body, []byte("tools/call")) {
			usual.ServeHTTP(w, request)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, strings.Repeat(" ", 16<<20+8<<10))
		<-request.Context().Done()
	}))
	defer server.Close()
	r := newRun(t, config.OpenAIChat, inOrder(scripted.Tool("mcp__far__greet", args{"name": ""})))
	r.useServer("far/greet")
	r.spec.Settings.MCPServers["far"] = config.MCPServer{URL: server.URL}
	r.finish()
	contains(t, r.lastRequest().Results()[0], `Error: MCP server "far"`, "more than 16 MiB")
}
