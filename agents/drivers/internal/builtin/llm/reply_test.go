package llm_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/builtin/llm"
	"github.com/agent-muster/muster/agents/drivers/internal/failure"
	"github.com/agent-muster/muster/config"
)

func TestOnlyAKnownGoodEndingIsWhole(t *testing.T) {
	chat := func(choice string) string {
		return events(`{"choices":[{"delta":{"content":"a"}}]}`, `{"choices":[`+choice+`]}`)
	}
	gemini := func(ending string) string {
		return events(`{"candidates":[{"content":{"parts":[{"text":"a"}]},` + ending + `}]}`)
	}
	anthropic := func(delta string) string { return events(`{"type":"message_delta","delta":` + delta + `}`) }
	for _, test := range []struct {
		api    config.API
		stream string
		// One of these is set: the reply is unfinished, or it is retried.
		unfinished, retried string
	}{
		{api: config.Gemini, stream: gemini(`"finishReason":"MALFORMED_RESPONSE"`), retried: "MALFORMED_RESPONSE"},
		{api: config.Gemini, stream: gemini(`"finishReason":"UNEXPECTED_TOOL_CALL","finishMessage":"no such tool"`), retried: "no such tool"},
		{api: config.Gemini, stream: gemini(`"finishReason":"SAFETY","finishMessage":"it is unsafe"`), unfinished: "SAFETY: it is unsafe"},
		{api: config.OpenAIChat, stream: chat(`{"finish_reason":"abort"}`), retried: "abort"},
		{api: config.OpenAIChat, stream: chat(`{"finish_reason":"stop","native_finish_reason":"MALFORMED_FUNCTION_CALL"}`), retried: "MALFORMED"},
		{api: config.OpenAIChat, stream: chat(`{"finish_reason":"sensitive"}`), unfinished: "sensitive"},
		{api: config.OpenAIChat, stream: chat(`{"finish_reason":"a_word_of_next_year"}`), unfinished: "a_word_of_next_year"},
		{api: config.OpenAIChat, stream: chat(`{"delta":{"refusal":"I will not."},"finish_reason":"stop"}`), unfinished: "I will not."},
		{api: config.Anthropic, stream: anthropic(`{"stop_reason":"refusal","stop_details":{"explanation":"It is malware."}}`), unfinished: "It is malware."},
		{api: config.OpenAIResponses, stream: events(`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"}}}`), unfinished: "content_filter"},
		{
			api: config.OpenAIResponses, unfinished: "I will not.",
			stream: events(`{"type":"response.output_item.done","item":{"type":"message","content":[{"type":"refusal","refusal":"I will not."}]}}`, completed),
		},
	} {
		reply, err := call{api: test.api, url: serve(t, 200, nil, test.stream)}.make(t)
		if test.retried == "" && (err != nil || !strings.Contains(reply.Unfinished, test.unfinished)) {
			t.Errorf("got %q and %v, want it unfinished for %q", reply.Unfinished, err, test.unfinished)
		}
		if test.retried != "" && (refusal(t, err).Failure != agents.Transient || !strings.Contains(err.Error(), test.retried) || !reply.Paid) {
			t.Errorf("got %v, paid: %v; want a paid call that is retried for %q", err, reply.Paid, test.retried)
		}
	}

	_, err := call{api: config.Anthropic, url: serve(t, 200, nil, anthropic(`{"stop_reason":"model_context_window_exceeded"}`))}.make(t)
	if causeOf(err) != failure.TooLarge {
		t.Errorf("got %v, want a full window", err)
	}
}

func TestStreamsThatBendTheRulesAreRead(t *testing.T) {
	const whole = `data: {"error":null,"choices":[{"delta":{"content":[{"type":"text","text":"a"}]},"finish_reason":"stop"}],"usage":{"cost":{"total":1}}}`
	for name, url := range map[string]string{
		"no last blank line": serve(t, 200, nil, whole),
		"CRLF":               serve(t, 200, nil, whole+"\r\n\r\n"),
		"the type of JSON":   serve(t, 200, http.Header{"Content-Type": {"application/json"}}, whole+"\n\n"),
		"never closed":       serveAndHold(t, whole+"\n\ndata: [DONE]\n\n"),
	} {
		if reply, err := (call{api: config.OpenAIChat, url: url}).make(t); err != nil || len(reply.Parts) != 1 || reply.Parts[0].Text != "a" {
			t.Errorf("%s: got %+v, %v", name, reply, err)
		}
	}

	url := serve(t, 200, http.Header{"Content-Type": {"application/json"}}, `{"error":{"code":402,"message":"pay"}}`)
	if reply, err := (call{api: config.OpenAIChat, url: url}).make(t); refusal(t, err).Failure != agents.OutOfCredit || reply.Paid {
		t.Errorf("an error sent as a 200: got %v, paid: %v", err, reply.Paid)
	}
}

// serveAndHold sends the start of a stream, and then nothing until the client has gone.
func serveAndHold(t *testing.T, start string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice that the client has gone.
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, start)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestCountsAndChargesAreTheProvidersOwn(t *testing.T) {
	for _, test := range []struct {
		provider, usage string
		want            llm.Usage
		cost            float64
	}{
		{"xai", `{"prompt_tokens":100,"completion_tokens":576,"total_tokens":3821}`, llm.Usage{Input: 100, Output: 3721}, 0},
		{"deepseek", `{"prompt_tokens":100,"completion_tokens":5,"prompt_cache_hit_tokens":60}`, llm.Usage{Input: 40, Output: 5, CacheRead: 60}, 0},
		{"test", `{"prompt_tokens":100,"cost":7}`, llm.Usage{Input: 100}, 0},
		{
			"openrouter", `{"prompt_tokens":100,"prompt_tokens_details":{"cached_tokens":50,"cache_write_tokens":30},"cost":0.25,"cost_details":{"upstream_inference_cost":0.25}}`,
			llm.Usage{Input: 20, CacheRead: 50, CacheWrite: 30},
			0.25,
		},
		{"openrouter", `{"prompt_tokens":100,"cost":0.25,"is_byok":true,"cost_details":{"upstream_inference_cost":2}}`, llm.Usage{Input: 100}, 2.25},
	} {
		stream := events(`{"choices":[{"finish_reason":"stop"}],"usage":` + test.usage + `}`)
		reply := call{api: config.OpenAIChat, provider: test.provider, url: serve(t, 200, nil, stream)}.reply(t)
		if reply.Usage != test.want || (reply.Cost == nil) != (test.cost == 0) || reply.Cost != nil && *reply.Cost != test.cost {
			t.Errorf("%s: got %+v at %v, want %+v at %v", test.usage, reply.Usage, reply.Cost, test.want, test.cost)
		}
	}
}

func TestKeepAlivesAreSignsOfLifeButNoProgress(t *testing.T) {
	for api, keepAlive := range map[config.API]string{
		config.Anthropic:       "event: ping\n" + events(`{"type":"ping"}`),
		config.OpenAIChat:      ": OPENROUTER PROCESSING\n\n" + events(`{"choices":[{"delta":{"content":""}}]}`),
		config.OpenAIResponses: events(`{"type":"keepalive"}`),
		config.Gemini:          "\n",
	} {
		heard := &signs{}
		call{api: api, url: serve(t, 200, nil, keepAlive+endOf[api]), observer: observer{signs: heard}}.reply(t)
		// The first is for the headers.
		if heard.keepAlives < 2 || heard.progress != 0 {
			t.Errorf("%s: got %+v, want keep-alives and no progress", api, heard)
		}
	}
}

func TestCallThatIsCutInHiddenThinkingWasWorkAndIsPaid(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	heard := &signs{onThinking: cancel}
	url := serveAndHold(t, events(`{"type":"response.output_item.added","item":{"type":"reasoning","id":"rs_1"}}`))
	reply, err := call{api: config.OpenAIResponses, url: url, observer: observer{signs: heard}}.makeIn(ctx, t)
	if !errors.Is(err, context.Canceled) || !reply.Paid || heard.thinking {
		t.Errorf("got %v, paid: %v, still thinking: %v", err, reply.Paid, heard.thinking)
	}
}

func TestServerThatBuffersCallsIsWaitedForAfterOneSilence(t *testing.T) {
	for api, patient := range map[config.API]bool{config.Gemini: true, config.Anthropic: false} {
		client, err := llm.New(config.Model{ID: "big", API: api, BaseURL: serve(t, 200, nil, endOf[api])}, "", nil)
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		request := llm.Request{Messages: []llm.Message{{Text: "hello"}}}
		waits := 0
		listener := observer{signs: &signs{onThinking: func() { waits++ }}}

		cut, cancel := context.WithCancelCause(t.Context())
		cancel(&agents.ProviderError{Failure: agents.Transient})
		if _, err := client.Stream(cut, request, listener); !errors.Is(err, context.Canceled) || waits != 0 {
			t.Fatalf("%s: got %v after %d waits", api, err, waits)
		}
		if _, err := client.Stream(t.Context(), request, listener); err != nil || (waits == 1) != patient {
			t.Errorf("%s: got %v after %d waits", api, err, waits)
		}
	}
}

func TestCallsWithNeitherIndexesNorIDsAreToldApart(t *testing.T) {
	delta := func(arguments string) string {
		return `{"choices":[{"delta":{"tool_calls":[{"id":"","function":{"name":"ls","arguments":` + strconv.Quote(arguments) + `}}]}}]}`
	}
	stream := events(delta(`{"path":"}`), delta(`{"}`), delta(`{"path":"b"}`), delta(""), `{"choices":[{"finish_reason":"stop"}]}`)
	parts := call{api: config.OpenAIChat, url: serve(t, 200, nil, stream)}.reply(t).Parts
	if len(parts) != 2 || parts[0].Call.Args != `{"path":"}{"}` || parts[1].Call.Args != `{"path":"b"}` {
		t.Errorf("got %+v", parts)
	}
}

func TestReplyThatIsNotStreamedIsNotPaidForAgain(t *testing.T) {
	const whole = `{"error":null,"choices":[{"message":{"content":"a"},"finish_reason":"stop"}]}`
	_, err := call{api: config.OpenAIChat, url: serve(t, 200, http.Header{"Content-Type": {"application/json"}}, whole)}.make(t)
	if refusal(t, err).Failure != agents.Rejected {
		t.Errorf("got %v, which would be retried", err)
	}
}
