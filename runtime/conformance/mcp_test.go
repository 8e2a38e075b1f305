package conformance

import (
	"bytes"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/poll"
)

// binaryVar names the variable that holds the path of the muster under test.
const binaryVar = "MUSTER_TEST_BINARY"

// TestClaudeCodeDelegatesThroughMCP adds muster to Claude Code with the manual's line.
func TestClaudeCodeDelegatesThroughMCP(t *testing.T) {
	needCLI(t, drivers.Claude)
	binary := os.Getenv(binaryVar)
	if binary == "" {
		t.Fatalf("set %s to the path of a build of cmd/muster", binaryVar)
	}
	// A world of the built-in driver has a strict model, which knows none of the betas that Claude Code asks for.
	w := newWorld(t, drivers.Claude)
	w.configure("driver: builtin")
	claude := func(args ...string) *exec.Cmd {
		command := exec.CommandContext(w.ctx, must(w.env.LookPath("claude"))(w), args...)
		command.Env, command.Dir = w.env, w.dir
		return command
	}
	must(claude("mcp", "add", "--scope", "user", "muster", "--", binary, "mcp").Output())(w)

	var output bytes.Buffer
	parent := claude("--print", "--allowedTools=mcp__muster", "Delegate the tidying.")
	parent.Stdout, parent.Stderr = &output, &output
	w.ok(parent.Start())
	// Claude Code calls the model on Anthropic's API, and the run on another.
	calls := map[config.API][]*call{}
	next := func(api config.API) *call {
		poll.Until(w, "a call on "+string(api), func() bool {
			if len(w.calls) > 0 {
				c := <-w.calls
				calls[c.API] = append(calls[c.API], c)
			}
			return len(calls[api]) > 0
		})
		c := calls[api][0]
		calls[api] = calls[api][1:]
		return c
	}

	// Claude Code shows the server's instructions at once, and its tools when the model asks for them.
	next(config.Anthropic).has("Delegate a task that stands on its own").
		reply(scripted.Tool("ToolSearch", map[string]string{"query": "select:mcp__muster__launch,mcp__muster__wait"}))
	loaded := next(config.Anthropic)
	if !slices.Contains(loaded.Tools, "mcp__muster__launch") {
		t.Fatalf("Claude Code offered %v", loaded.Tools)
	}
	loaded.reply(scripted.Reply{Calls: []scripted.Call{{
		Name: "mcp__muster__launch", Args: `{"agent":"worker","task":"` + task + `","model":"","timeout":0,"cwd":null}`,
	}}})
	next(config.Anthropic).has(`"agent":"worker","driver":"builtin"`).reply(scripted.Tool("mcp__muster__wait", struct{}{}))
	next(config.OpenAIChat).has(task).say("THE-SHOP-IS-TIDY")
	next(config.Anthropic).has("THE-SHOP-IS-TIDY").say("The run has tidied up.")
	if err := parent.Wait(); err != nil || !strings.Contains(output.String(), "The run has tidied up.") {
		t.Fatalf("Claude Code ended with %v: %s", err, &output)
	}
	if runs := must(w.fleet.List(runtime.Filter{}))(w); len(runs) != 1 || runs[0].State != artifacts.Done || runs[0].Cwd != w.dir {
		t.Fatalf("the fleet has %+v, want the one run, done, in Claude Code's folder", runs)
	}
}
