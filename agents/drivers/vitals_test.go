package drivers_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/artifacts"
)

// vitalHost is a host that hears of hidden work. At each delta, it notes what work is open.
type vitalHost struct {
	*host
	mu       sync.Mutex
	open     []string
	atDeltas []string
}

func (v *vitalHost) KeepAlive()       {}
func (v *vitalHost) Thinking() func() { return v.Working("thinking") }
func (v *vitalHost) Working(what string) func() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.open = append(v.open, what)
	return func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		at := slices.Index(v.open, what)
		v.open = slices.Delete(v.open, at, at+1)
	}
}

func (v *vitalHost) Record(events ...artifacts.Event) error {
	if delta := events[0].Delta; delta != nil {
		v.atDeltas = append(v.atDeltas, fmt.Sprint(delta.Text, v.open))
	}
	return v.host.Record(events...)
}

func claudeStream(event string) string { return `{"type":"stream_event","event":` + event + `}` }

func TestThinkingAndHooksAreWorkAndTextIsNot(t *testing.T) {
	t.Parallel()
	claudeText := func(text string) string {
		return claudeStream(`{"type":"content_block_delta","delta":{"text":"` + text + `"}}`)
	}
	codexText := func(text string) string {
		return `{"method":"item/agentMessage/delta","params":{"delta":"` + text + `"}}`
	}
	for driver, test := range map[string]struct{ lines, want []string }{
		drivers.Claude: {[]string{
			claudeStream(`{"type":"content_block_start","content_block":{"type":"tool_use"}}`), claudeText("a"),
			claudeStream(`{"type":"content_block_start","content_block":{"type":"text"}}`), claudeText("b"),
			`{"type":"system","subtype":"hook_started","hook_id":"1","hook_name":"Stop"}`, claudeText("c"),
			`{"type":"system","subtype":"hook_response","hook_id":"1"}`, claudeText("d"),
			`{"type":"system","subtype":"hook_started","hook_id":"2","hook_name":"Background"}`,
			`{"type":"system","subtype":"status","status":"requesting"}`, claudeText("e"),
		}, []string{"a[thinking]", "b[]", "c[the hook Stop]", "d[]", "e[]"}},
		drivers.Codex: {[]string{
			codexText("a"), `{"method":"item/started","params":{"item":{"type":"agentMessage"}}}`, codexText("b"),
			`{"method":"hook/started","params":{"run":{"id":"1","eventName":"stop"}}}`, codexText("c"),
			`{"method":"hook/completed","params":{"run":{"id":"1"}}}`,
			`{"method":"hook/started","params":{"run":{"id":"2","executionMode":"async"}}}`, codexText("d"),
		}, []string{"a[thinking]", "b[]", "c[the hook stop]", "d[]"}},
		drivers.Pi: {[]string{
			`{"type":"message_update","assistantMessageEvent":{"type":"thinking_delta","delta":"a"}}`,
			`{"type":"message_update","assistantMessageEvent":{"type":"text_delta","delta":"b"}}`,
		}, []string{"a[thinking]", "b[]"}},
	} {
		h := &vitalHost{host: newHost(t, driver)}
		h.install(h.stub().begin() + emit(test.lines...) + h.stub().answer + linger)
		conversation, err := h.driver().Open(h.ctx, h.spec, h)
		h.ok(err)
		h.wantAnswer(conversation, "Fine.")
		h.ok(conversation.Close())
		if !slices.Equal(h.atDeltas, test.want) || len(h.open) > 0 {
			t.Errorf("%s: got %q, and %q open at the end; want %q", driver, h.atDeltas, h.open, test.want)
		}
	}
}

func (h *host) cutCalls() []artifacts.CallUsage {
	var calls []artifacts.CallUsage
	for _, event := range h.log() {
		if event.Usage != nil && event.Usage.Cut {
			calls = append(calls, *event.Usage)
		}
	}
	return calls
}

func TestCallThatACrashCutsIsSizedFromTheLastRunners(t *testing.T) {
	eachCLI(t, func(h *host) {
		h.ok(h.Record(artifacts.Event{Usage: &artifacts.CallUsage{Input: 100, CacheRead: 9000, Output: 200}}))
		h.spec.Handle = "earlier@pi.jsonl"
		h.write("run/pi.jsonl", "{}\n")
		s, text := h.stub(), strings.Repeat("x", 400)
		if h.spec.Launch.Driver == drivers.Codex {
			s.greet += "read -r line\n" + emit(`{"id":6,"result":{}}`)
		}
		h.install(s.begin() + emit(
			`{"type":"message_update","assistantMessageEvent":{"type":"toolcall_delta","delta":"`+text+`"}}`,
			claudeStream(`{"type":"content_block_delta","delta":{"partial_json":"`+text+`"}}`),
			`{"method":"item/fileChange/patchUpdated","params":{"changes":[{"diff":"`+text+`"}]}}`) + "exit 3")
		_ = h.wantFailure("status 3")
		// The task adds 4 tokens to the last reply.
		if calls := h.cutCalls(); len(calls) != 1 || calls[0].CacheRead != 9100 || calls[0].Input != 204 || calls[0].Output != 100 || !calls[0].Estimate {
			h.t.Errorf("the cut calls are %+v", calls)
		}
	})
}

func TestErrorsAsTheCLIsPassThemOn(t *testing.T) {
	t.Parallel()
	pi := func(fields string) []string {
		return []string{`{"type":"message_end","message":{"role":"assistant",` + fields + `}}`, `{"type":"agent_settled"}`}
	}
	codex := func(fields string) []string {
		return []string{`{"method":"turn/completed","params":{"turn":{"status":"failed","error":{` + fields + `}}}}`}
	}
	for _, test := range []struct {
		driver string
		lines  []string
		says   string
		want   agents.Failure
		wait   time.Duration
	}{
		{drivers.Pi, pi(`"stopReason":"error","errorMessage":"You have hit your ChatGPT usage limit. Try again in ~120 min."`), "limit", agents.RateLimited, 2 * time.Hour},
		{drivers.Pi, pi(`"stopReason":"error","errorMessage":"400 Insufficient balance"`), "balance", agents.OutOfCredit, 0},
		{drivers.Pi, pi(`"stopReason":"deferred","content":[{"text":"Half"}]`), "deferred", agents.Transient, 0},
		{drivers.Codex, codex(`"message":"Quota exceeded. Check your plan and billing details.","codexErrorInfo":"usageLimitExceeded"`), "Quota", agents.OutOfCredit, 0},
		{drivers.Codex, codex(`"message":"{\"error\":{\"message\":\"No such field\"}}","codexErrorInfo":"other"`), "No such field", agents.Rejected, 0},
		{drivers.Claude, []string{`{"type":"result","terminal_reason":"completed","stop_reason":"pause_turn","result":"Half"}`}, "pause_turn", agents.Transient, 0},
	} {
		h := newHost(t, test.driver)
		h.install(h.stub().begin() + emit(test.lines...) + linger)
		failure, ok := errors.AsType[*agents.ProviderError](h.wantFailure(test.says))
		if !ok || failure.Failure != test.want || failure.RetryAfter != test.wait || len(h.cutCalls()) > 0 {
			t.Errorf("%s gave %#v and the cut calls %+v, want %s", test.lines[0], failure, h.cutCalls(), test.want)
		}
	}
}

func TestPictureThatClaudeRemovesItselfDoesNotFailTheRun(t *testing.T) {
	h := newHost(t, drivers.Claude)
	h.install(h.stub().begin() + emit(`{"type":"assistant","error":"invalid_request","api_error":"media_removed",`+
		`"message":{"model":"<synthetic>","content":[{"text":"API Error: an image was removed."}]}}`) + h.stub().answer + linger)
	h.wantFine()
	h.wantTranscript("delivered task", "notice an image was removed.", "said Fine.")
}

func TestRefusalOfANearlyFullWindowIsCuredOnce(t *testing.T) {
	h := newHost(t, drivers.Codex)
	s := h.stub()
	refused := s.join + emit(`{"method":"turn/completed","params":{"turn":{"status":"failed","error":{"message":"Nope","codexErrorInfo":"badRequest"}}}}`)
	h.install(s.begin() + emit(`{"method":"thread/tokenUsage/updated","params":{"turnId":"u","tokenUsage":`+
		`{"last":{"inputTokens":950},"total":{"totalTokens":950},"modelContextWindow":1000}}}`) +
		refused + s.take + s.answer + s.take + refused + linger)
	_ = h.wantFailure("Nope")
	if taken := h.read("taken"); strings.Count(taken, "thread/compact/start") != 1 || strings.Count(taken, "turn/start") != 2 {
		t.Errorf("it was sent:\n%s", taken)
	}
}

func TestOwnFormOfAnMCPServerIsDeclinedAloud(t *testing.T) {
	h := newHost(t, drivers.Codex)
	s := h.stub()
	h.install(s.begin() + emit(`{"id":0,"method":"mcpServer/elicitation/request","params":{"serverName":"shop","message":"Your name?"}}`) +
		s.take + s.answer + linger)
	h.wantFine()
	h.wantTranscript("delivered task", "notice the MCP server shop asked, and was declined: Your name?", "said Fine.")
	if taken := h.read("taken"); !strings.Contains(taken, `"action":"decline"`) {
		t.Errorf("it was sent:\n%s", taken)
	}
}

func TestCallThatKeepsPisCacheWarmIsCountedAside(t *testing.T) {
	h := newHost(t, drivers.Pi)
	s := h.stub()
	h.install(s.begin() + emit(`{"type":"message_end","message":{"role":"assistant","stopReason":"toolUse"}}`) + s.request +
		emit(`{"type":"entry_appended","entry":{"type":"usage","usage":{"cacheRead":9000,"cost":{"total":0.25}}}}`) + "exit 3")
	_ = h.wantFailure("status 3")
	events := slices.DeleteFunc(h.log(), func(event artifacts.Event) bool { return event.Usage == nil })
	if len(events) != 1 || !events[0].Usage.Aside || *events[0].Usage.CostUSD != 0.25 {
		t.Errorf("got %d calls, want one aside: %+v", len(events), events)
	}
}

func TestCutCallOfANewClaudeModelHasThePriceOfAnEarlierRelease(t *testing.T) {
	h := newHost(t, drivers.Claude)
	h.install(h.stub().begin() + emit(claudeStream(`{"type":"message_start","message":{"model":"claude-opus-4-99","usage":{"input_tokens":1000}}}`),
		`{"type":"result","terminal_reason":"api_error","result":"Overloaded"}`) + linger)
	_ = h.wantFailure("Overloaded")
	earlier, err := h.spec.Settings.Model("anthropic/claude-opus-4-8")
	h.ok(err)
	calls := h.cutCalls()
	if len(calls) != 1 || calls[0].Model != "claude-opus-4-99" || calls[0].CostUSD == nil || *calls[0].CostUSD != earlier.Price.Cost(1000, 0, 0, 0) {
		t.Errorf("the cut calls are %+v", calls)
	}
}
