package drivers_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// actor plays an agent for which muster has no profile, by the protocol's own rules.
type actor struct {
	h      *host
	input  *bufio.Scanner
	output io.Writer
	// server is the MCP server that the client has given it.
	server struct {
		URL     string
		Headers []struct{ Name, Value string }
	}
}

// act has play take over once a session is open.
func act(t *testing.T, play func(a *actor)) *host {
	h := newHost(t, "acp")
	h.write("bin/helper", "#!/bin/sh\n")
	h.spec.Launch.Agent.Command = []string{"helper", "--stdio"}
	h.start = func(program agents.Program) (agents.Process, error) {
		if got := commandLine(program); got != "helper --stdio" {
			t.Errorf("started %s", got)
		}
		return startPuppet(program, func(stdin, stdout *os.File) {
			a := &actor{h: h, input: bufio.NewScanner(stdin), output: stdout}
			a.answer(a.expect(`"initialize"`), `{"protocolVersion":1,"agentCapabilities":{"mcpCapabilities":{"http":true}}}`)
			opening := a.expect(`"session/new"`)
			var given struct {
				Params struct{ MCPServers []json.RawMessage }
			}
			_ = json.Unmarshal([]byte(opening), &given)
			for _, server := range given.Params.MCPServers {
				_ = json.Unmarshal(server, &a.server) // A call to it fails otherwise.
			}
			a.answer(opening, `{"sessionId":"s"}`)
			play(a)
			_, _ = io.Copy(io.Discard, stdin) // It lasts until the driver ends it.
		})
	}
	return h
}

// expect reads the client's next line, which must hold each of the parts.
func (a *actor) expect(parts ...string) string {
	a.input.Scan()
	line := a.input.Text()
	if slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
		a.h.t.Errorf("the driver sent %s, want one with %q", line, parts)
	}
	return line
}

func (a *actor) answer(request, result string) {
	var asked struct{ ID int }
	_ = json.Unmarshal([]byte(request), &asked) // expect has reported a wrong line.
	fmt.Fprintf(a.output, `{"id":%d,"result":%s}`+"\n", asked.ID, result)
}

func (a *actor) update(kind, fields string) {
	fmt.Fprintf(a.output, `{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":%q,%s}}}`+"\n", kind, fields)
}

func (a *actor) ask(call string) {
	const options = `[{"optionId":"ever","kind":"allow_always"},{"optionId":"yes","kind":"allow_once"},{"optionId":"no","kind":"reject_once"}]`
	fmt.Fprintf(a.output, `{"id":"p","method":"session/request_permission","params":{"toolCall":%s,"options":%s}}`+"\n", call, options)
}

func (a *actor) finish(prompt string) {
	a.update("agent_message_chunk", `"content":{"type":"text","text":"Fine."}`)
	a.answer(prompt, `{"stopReason":"end_turn"}`)
}

// contact calls contact_supervisor, and returns the status and the body of the response.
func (a *actor) contact(ctx context.Context, authorization string) string {
	const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call",
		"params":{"name":"contact_supervisor","arguments":{"reason":"need_decision","message":"Which?"}}}`
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.server.URL, strings.NewReader(call))
	if err != nil {
		return err.Error()
	}
	request.Header = http.Header{
		"Authorization": {authorization}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body) // The caller checks what has come.
	return response.Status + " " + string(body)
}

func TestAnyACPAgentGetsItsRoleAndApprovalsAndKeepsAPlan(t *testing.T) {
	h := act(t, func(a *actor) {
		prompt := a.expect("You tidy.", "Tidy the shop.")
		a.update("plan", `"entries":[{"content":"Sweep","status":"completed"},{"content":"Dust","status":"pending"}]`)
		fmt.Fprintln(a.output, `{"id":"x","method":"cursor/ask_question"}`)
		a.expect(`"id":"x"`, "-32601")
		a.ask(`{"toolCallId":"1","kind":"execute","title":"Clean up","rawInput":{"command":["make","clean"]}}`)
		a.expect(`"optionId":"yes"`)
		a.update("tool_call_update", `"toolCallId":"1","status":"completed"`)
		a.update("usage_update", `"used":900,"size":8000,"cost":{"amount":0.25,"currency":"USD"}`)
		a.finish(prompt)
	})
	h.spec.Launch.Agent.Prompt = "You tidy."
	h.wantFine()
	h.wantTranscript("notice helper asked for cursor/ask_question, which muster does not serve",
		"delivered task", "start bash make clean", "end bash failed=false", "said Fine.")
	var todos, cost string
	for _, event := range h.log() {
		if event.Todos != nil {
			todos = event.Todos.String()
		}
		if event.Usage != nil {
			cost += fmt.Sprint(*event.Usage.CostUSD)
		}
	}
	if todos != "1/2" || cost != "0.25" {
		t.Errorf("the to-do list is %q, and the cost %q", todos, cost)
	}
}

func TestACPQuestionNeedsTheToken(t *testing.T) {
	act(t, func(a *actor) {
		prompt := a.expect("Tidy the shop.")
		if got := a.contact(a.h.ctx, "Bearer guess"); !strings.HasPrefix(got, "403") {
			t.Errorf("a wrong token gave %s", got)
		}
		if got := a.contact(a.h.ctx, a.server.Headers[0].Value); !strings.Contains(got, "Go ahead.") {
			t.Errorf("the question gave %s", got)
		}
		a.finish(prompt)
	}).wantFine()
}

func TestACPReplyReachesAnAgentThatGaveUpWaiting(t *testing.T) {
	waiting, giveUp := context.WithCancel(t.Context())
	cancelled := make(chan struct{})
	h := act(t, func(a *actor) {
		prompt := a.expect("Tidy the shop.")
		a.contact(waiting, a.server.Headers[0].Value)
		a.expect("session/cancel")
		a.answer(prompt, `{"stopReason":"cancelled"}`)
		close(cancelled)
		a.finish(a.expect("Which?", "REPLY-late"))
	})
	h.onAsk = func(ctx context.Context, _ agents.Question) (string, error) {
		giveUp()
		select {
		case <-cancelled:
		case <-ctx.Done():
		}
		return "REPLY-late", nil
	}
	h.wantFine()
}

func TestACPRunFailsIfTheAgentRunsWhatIsDenied(t *testing.T) {
	h := act(t, func(a *actor) {
		a.expect("Tidy the shop.")
		a.update("tool_call", `"toolCallId":"1","kind":"fetch","status":"completed","rawInput":{"url":"http://127.0.0.1/"}`)
	})
	h.spec.Settings.Permissions = config.Rules{{Tool: "webfetch", Pattern: "*", Action: config.Deny}}
	_ = h.wantFailure("helper ran webfetch (http://127.0.0.1/) without asking")
}

func TestACPEndingsThatAreNoAnswer(t *testing.T) {
	for reason, want := range map[string]string{"max_tokens": "length limit", "max_turn_requests": "its own limit", "refusal": "stopped the model's reply"} {
		_ = act(t, func(a *actor) { a.answer(a.expect("Tidy the shop."), fmt.Sprintf(`{"stopReason":%q}`, reason)) }).wantFailure(want)
	}
}

func TestACPRefusesByName(t *testing.T) {
	inWorktree := artifacts.Workspace{Place: &artifacts.Place{}}
	for _, test := range []struct {
		driver string
		launch artifacts.Launch
		file   string
		want   string
	}{
		{driver: "gemini", launch: artifacts.Launch{ForkOf: "a1b2"}, want: "gemini cannot fork a conversation"},
		{driver: "qwen", launch: artifacts.Launch{ForkOf: "a1b2"}},
		{driver: "qwen", launch: artifacts.Launch{ForkOf: "a1b2", Workspace: inWorktree}, want: "into a new worktree"},
		{driver: "qwen", launch: artifacts.Launch{Agent: artifacts.Role{ToolBudget: artifacts.ToolBudget{Hard: 2}}}, want: "hard toolBudget"},
		{driver: "opencode", launch: artifacts.Launch{Budget: artifacts.Budget{MaxTokens: 9}}, want: "--max-tokens"},
		{driver: "opencode", file: "opencode.json"},
		{driver: "copilot", file: ".github/hooks/a.json", want: "muster trust"},
		{driver: "copilot", launch: artifacts.Launch{Permissions: "ask"}},
		{driver: "goose", launch: artifacts.Launch{Permissions: "all"}},
		{driver: "goose", launch: artifacts.Launch{Permissions: "ask"}, want: "--permissions ask for bash"},
		{driver: "goose", launch: artifacts.Launch{Agent: artifacts.Role{Tools: []string{"read"}}}, want: "cannot limit the tools"},
		{driver: "cursor", want: "cursor-agent is not on PATH; install it"},
		{driver: "acp", want: "has no command to run"},
		{driver: "acp", launch: artifacts.Launch{Agent: artifacts.Role{Command: []string{"./gone"}}}, want: "correct the agent's `command`"},
	} {
		h := newHost(t, test.driver)
		h.install("echo 10.0.0")
		test.launch.Driver, test.launch.Cwd = test.driver, h.spec.Launch.Cwd
		h.spec.Launch, h.spec.Env = test.launch, config.Env{"PATH=" + h.path("bin")}
		if test.file != "" {
			h.write("shop/"+test.file, "{}")
		}
		h.wantCheck(test.want)
	}
}
