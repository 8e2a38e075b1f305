package llm_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/builtin/llm"
	"github.com/agent-muster/muster/agents/drivers/internal/failure"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

const key = "key-of-the-test-provider"

var apis = []config.API{config.OpenAIChat, config.OpenAIResponses, config.Anthropic, config.Gemini}

type observer struct {
	sentErr, deltaErr error
	*signs
}

func (o observer) Sent() error                 { return o.sentErr }
func (o observer) Delta(artifacts.Delta) error { return o.deltaErr }

// signs is what an observer hears beside the reply.
type signs struct {
	progress, keepAlives int
	thinking             bool
	onThinking           func()
	warnings             []string
}

func (s *signs) Progress()  { s.progress++ }
func (s *signs) KeepAlive() { s.keepAlives++ }

func (s *signs) Thinking() func() {
	s.thinking = true
	if s.onThinking != nil {
		s.onThinking()
	}
	return func() { s.thinking = false }
}

func (s *signs) Warn(text string) error {
	s.warnings = append(s.warnings, text)
	return nil
}

// call is one call of a model, with defaults for what a test leaves out.
type call struct {
	api      config.API
	url, id  string
	provider string
	keyless  bool
	thinking string
	env      config.Env
	request  llm.Request
	observer observer
}

func (c call) make(t *testing.T) (llm.Reply, error) {
	t.Helper()
	return c.makeIn(t.Context(), t)
}

// reply makes a call that must succeed.
func (c call) reply(t *testing.T) llm.Reply {
	t.Helper()
	reply, err := c.make(t)
	if err != nil {
		t.Fatalf("%s: %v", c.api, err)
	}
	return reply
}

func (c call) makeIn(ctx context.Context, t *testing.T) (llm.Reply, error) {
	t.Helper()
	c.observer.signs = cmp.Or(c.observer.signs, &signs{})
	model := config.Model{Provider: cmp.Or(c.provider, "test"), ID: cmp.Or(c.id, "big"), API: c.api, BaseURL: c.url, KeyEnv: "TEST_KEY", Thinks: true}
	if c.keyless {
		model.KeyEnv = ""
	}
	client, err := llm.New(model, c.thinking, c.env.With("TEST_KEY", key))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if c.request.Messages == nil {
		c.request.Messages = []llm.Message{{Text: "hello"}}
	}
	return client.Stream(ctx, c.request, c.observer)
}

// sent makes the call of a scripted model, and returns the one request that it got.
func (c call) sent(t *testing.T) scripted.Request {
	t.Helper()
	model := startModel(t)
	c.url = model.BaseURL(c.api)
	c.reply(t)
	if n := len(model.Requests()); n != 1 {
		t.Fatalf("%s: got %d requests, want 1", c.api, n)
	}
	return model.Requests()[0]
}

func startModel(t *testing.T) *scripted.Server {
	model, err := scripted.Start(func(scripted.Request) scripted.Reply { return scripted.Reply{Text: "ok"} })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(model.Close)
	return model
}

// serve answers every request with these bytes.
func serve(t *testing.T, status int, header http.Header, body string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for name, values := range header {
			w.Header().Set(name, values[0])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func refusal(t *testing.T, err error) *agents.ProviderError {
	t.Helper()
	failed, ok := errors.AsType[*agents.ProviderError](err)
	if !ok {
		t.Fatalf("got %v, want a provider's error", err)
	}
	return failed
}

func causeOf(err error) failure.Cause {
	if refused, ok := errors.AsType[*llm.RefusalError](err); ok {
		return refused.Cause
	}
	return ""
}

func TestAmbientCredentialsAreNeverSent(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("ANTHROPIC_CONFIG_DIR", home)
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Extra: ambient")
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Extra: ambient")
	for _, name := range []string{"OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "GEMINI_API_KEY", "GOOGLE_API_KEY"} {
		t.Setenv(name, "ambient")
	}
	anthropicVars := []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_PROFILE"}
	for _, set := range anthropicVars {
		for _, name := range anthropicVars {
			t.Setenv(name, "")
		}
		t.Setenv(set, "ambient")
		for _, api := range apis {
			for keyless, keys := range map[bool]int{true: 0, false: 1} {
				header := fmt.Sprint(call{api: api, keyless: keyless}.sent(t).Header)
				if strings.Contains(header, "ambient") || strings.Contains(header, "placeholder") || strings.Count(header, key) != keys {
					t.Errorf("%s with %s set: want %d keys and nothing ambient in %s", api, set, keys, header)
				}
			}
		}
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	var reached atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer other.Close()
	for _, api := range apis {
		_, err := call{api: api, url: serve(t, 307, http.Header{"Location": {other.URL}}, "")}.make(t)
		if refusal(t, err).Failure != agents.Rejected || !strings.Contains(err.Error(), "base_url") || reached.Load() {
			t.Errorf("%s: got %v; the other server was reached: %v", api, err, reached.Load())
		}
	}
}

func TestProxyComesFromTheRunsEnvironment(t *testing.T) {
	// Loopback is never proxied, so the provider has a reserved name, which only the proxy is told.
	proxy := startModel(t)
	for _, api := range apis {
		if _, err := (call{api: api, url: "http://provider.invalid", env: config.Env{"http_proxy=" + proxy.URL()}}).make(t); err != nil {
			t.Errorf("%s: %v", api, err)
		}
	}
	if n := len(proxy.Requests()); n != len(apis) {
		t.Errorf("the proxy got %d requests, want %d", n, len(apis))
	}
}

func TestCheckRefusesWhatCannotBeCalled(t *testing.T) {
	for want, model := range map[string]config.Model{
		"unknown api":  {ID: "big", API: "soap", BaseURL: "http://127.0.0.1"},
		"base_url":     {ID: "big", API: config.OpenAIChat, BaseURL: "localhost:8080"},
		"set TEST_KEY": {ID: "big", API: config.OpenAIChat, BaseURL: "http://127.0.0.1", KeyEnv: "TEST_KEY"},
	} {
		if err := llm.Check(model, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestRefusalsAreClassified(t *testing.T) {
	inAnHour := time.Now().Add(time.Hour).UTC()
	tests := []struct {
		status   int
		header   http.Header
		body     string
		want     agents.Failure
		wait     time.Duration
		tooLarge bool
	}{
		{status: 401, body: `{"error":{"message":"bad key ` + key + `"}}`, want: agents.Unauthorized},
		{status: 400, body: `[{"error":{"code":400,"message":"x","details":[{"reason":"API_KEY_INVALID"}]}}]`, want: agents.Unauthorized},
		{status: 402, want: agents.OutOfCredit},
		{status: 429, body: `{"error":{"code":"insufficient_quota","message":"x"}}`, want: agents.OutOfCredit},
		{status: 400, body: `{"error":{"message":"Your credit balance is too low"}}`, want: agents.OutOfCredit},
		{status: 404, body: `{"error":"no such model"}`, want: agents.ModelNotFound},
		{status: 400, body: `{"error":{"message":"bad field"}}`, want: agents.Rejected},
		{status: 400, body: `{"error":{"code":"context_length_exceeded","message":"x"}}`, want: agents.Rejected, tooLarge: true},
		{status: 400, body: `{"error":{"message":"prompt is too long: 9 tokens > 8"}}`, want: agents.Rejected, tooLarge: true},
		{status: 413, want: agents.Rejected, tooLarge: true},
		{status: 502, body: strings.Repeat("<p>\n", 50_000), want: agents.Transient},
		{status: 200, header: http.Header{"Content-Type": {"text/html"}}, body: "<p>", want: agents.Rejected},
		{status: 529, header: http.Header{"X-Ratelimit-Reset-Tokens": {"1h"}}, want: agents.Transient},
		{status: 503, header: http.Header{"Retry-After": {inAnHour.Format(http.TimeFormat)}}, want: agents.Transient, wait: time.Hour},
		{status: 429, header: http.Header{"Retry-After": {"-5"}}, want: agents.RateLimited},
		{status: 429, header: http.Header{"Retry-After-Ms": {"3600000"}}, want: agents.RateLimited, wait: time.Hour},
		{status: 429, header: http.Header{"Anthropic-Ratelimit-Tokens-Reset": {inAnHour.Format(time.RFC3339)}}, want: agents.RateLimited, wait: time.Hour},
		{status: 429, header: http.Header{"X-Ratelimit-Reset": {fmt.Sprint(inAnHour.UnixMilli())}}, want: agents.RateLimited, wait: time.Hour},
		{status: 429, want: agents.RateLimited, wait: time.Hour, header: http.Header{
			"X-Ratelimit-Reset-Tokens": {"1h"}, "X-Ratelimit-Remaining-Tokens": {"0"},
			"X-Ratelimit-Reset-Requests": {"9h"}, "X-Ratelimit-Remaining-Requests": {"5"},
		}},
		{status: 429, body: `{"error":{"message":"check your plan and billing","details":[{"retryDelay":"3600s"}]}}`, want: agents.RateLimited, wait: time.Hour},
		{status: 429, body: fmt.Sprintf(`{"error":{"type":"usage_limit_reached","resets_at":%d}}`, inAnHour.Unix()), want: agents.RateLimited, wait: time.Hour},
		{status: 429, body: `{"error":{"message":"Please try again in 59m59.5s."}}`, want: agents.RateLimited, wait: time.Hour},
	}
	for i, test := range tests {
		url := serve(t, test.status, test.header, test.body)
		for _, api := range apis {
			_, err := call{api: api, url: url}.make(t)
			got := refusal(t, err)
			if got.Failure != test.want || got.Status != test.status || got.RetryAfter > test.wait || got.RetryAfter < test.wait*9/10 ||
				(causeOf(err) == failure.TooLarge) != test.tooLarge || strings.Contains(got.Message, key) || len(got.Message) > 1000 {
				t.Errorf("case %d on %s: got %+v, want %s after %s", i, api, *got, test.want, test.wait)
			}
		}
	}
}

func TestFaultsInMidStreamAreClassified(t *testing.T) {
	const halfCall = `{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"name":"bash","arguments":"{\"comm"}}]}}]}`
	tests := []struct {
		api  config.API
		body string
		want agents.Failure
		says string
	}{
		{config.Anthropic, "event: error\n" + events(`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`), agents.Transient, "Overloaded"},
		{config.OpenAIResponses, events(`{"type":"response.failed","response":{"error":{"code":"server_error","message":"broke"}}}`), agents.Transient, "broke"},
		{config.OpenAIResponses, events(`{"type":"error","code":"rate_limit_exceeded","message":"slow"}`), agents.RateLimited, "slow"},
		{config.OpenAIChat, events(`{"error":{"code":402,"message":"pay"}}`), agents.OutOfCredit, "pay"},
		{config.OpenAIChat, events(halfCall, "[DONE]"), agents.Transient, "cut"},
		{config.OpenAIChat, events(`{"choices":[{"delta":{"content":"a"},"finish_reason":"error"}]}`), agents.Transient, "cut"},
		{config.Gemini, events(`{"candidates":[{"content":{"parts":[{"functionCall":{"name":"ls"}}]}}]}`), agents.Transient, "cut"},
		{config.Gemini, events(`{"error":{"code":503,"message":"busy"}}`), agents.Transient, "busy"},
		{config.Gemini, events(`{"promptFeedback":{"blockReason":"SAFETY"}}`), agents.Rejected, "SAFETY"},
	}
	for i, test := range tests {
		_, err := call{api: test.api, url: serve(t, 200, nil, test.body)}.make(t)
		if got := refusal(t, err); got.Failure != test.want || !strings.Contains(got.Message, test.says) {
			t.Errorf("case %d: got %+v, want %s with %q", i, *got, test.want, test.says)
		}
	}
}

func TestUsageIsTheLastThatWasReported(t *testing.T) {
	const counts = `"usageMetadata":{"promptTokenCount":1000,"cachedContentTokenCount":800,"totalTokenCount":1050,"thoughtsTokenCount":20,"candidatesTokenCount":`
	for api, body := range map[config.API]string{
		config.OpenAIChat: events(
			`{"choices":[{"delta":{"content":"a"}}],"usage":{"prompt_tokens":1000,"completion_tokens":50,"prompt_tokens_details":{"cached_tokens":800}}}`,
			`{"choices":[{"delta":{},"finish_reason":"stop"}],"usage":null}`, "[DONE]"),
		config.Gemini: events(
			`{"candidates":[{"content":{"parts":[{"text":"a"}]}}],`+counts+`10}}`,
			`{"candidates":[{"finishReason":"STOP"}],`+counts+`30}}`),
	} {
		reply, err := call{api: api, url: serve(t, 200, nil, body)}.make(t)
		if want := (llm.Usage{Input: 200, Output: 50, CacheRead: 800}); err != nil || reply.Usage != want {
			t.Errorf("%s: got %+v, %v; want %+v", api, reply.Usage, err, want)
		}
	}
}

func TestObserversErrorEndsTheCall(t *testing.T) {
	model, full := startModel(t), errors.New("the disk is full")
	for _, api := range apis {
		for _, o := range []observer{{sentErr: full}, {deltaErr: full}} {
			if _, err := (call{api: api, url: model.BaseURL(api), observer: o}).make(t); !errors.Is(err, full) {
				t.Errorf("%s: got %v, want the observer's error", api, err)
			}
		}
	}
}

func TestRequestsAreInEachAPIsTerms(t *testing.T) {
	tools := []llm.Tool{{Name: "edit", Schema: []byte(`{"type":"object","properties":{"z":{"type":"string"},"a":{"type":"string"}},"required":["z"]}`)}}
	const ordered, needed = `"properties":{"z":{"type":"string"},"a"`, `"required":["z"]`
	foreign := []llm.Message{
		{Text: "go"},
		{Reply: &artifacts.Assistant{Model: "other/big", Parts: []artifacts.Part{{Call: &artifacts.ToolCall{ID: "1", Name: "edit", Args: "{}"}}}}},
		{Result: &llm.Result{Call: "1", Text: "no", Failed: true}},
	}
	tests := []struct {
		call
		want []string
	}{
		{call{api: config.OpenAIChat, thinking: "high"}, []string{`"reasoning_effort":"high"`, ordered, needed, "Error: no"}},
		{call{api: config.OpenAIResponses, thinking: "low"}, []string{`"effort":"low"`, `"store":false`, `"prompt_cache_key":"run"`, `"input":`, ordered, needed}},
		{call{api: config.Anthropic, thinking: "high", id: "claude-haiku-4-5"}, []string{`"budget_tokens":12288`, `"max_tokens":16384`, ordered, needed}},
		{call{api: config.Anthropic, thinking: "max", id: "claude-opus-4-7"}, []string{`"effort":"max"`, `"adaptive"`, `"is_error":true`}},
		{call{api: config.Gemini, thinking: "low", id: "gemini-2.5-pro"}, []string{`"thinkingBudget":4096`, needed}},
		{call{api: config.Gemini, thinking: "xhigh"}, []string{`"thinkingLevel":"HIGH"`, `"thoughtSignature"`}},
	}
	for _, test := range tests {
		test.request = llm.Request{System: "be good", Messages: foreign, Tools: tools, CacheKey: "run"}
		request := test.sent(t)
		body := string(request.Body)
		for _, want := range test.want {
			if !strings.Contains(body, want) {
				t.Errorf("%s: %s is not in %s", test.api, want, body)
			}
		}
		if marks := strings.Count(body, "cache_control"); request.System != "be good" || (test.api == config.Anthropic) != (marks == 3) {
			t.Errorf("%s: got the system prompt %q and %d cache marks", test.api, request.System, marks)
		}
	}
}

func TestReplyThatNeverEndsIsCutAtALimit(t *testing.T) {
	t.Parallel()
	// endless sends start, and then piece until the client has gone.
	endless := func(start, piece string) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			_, err := io.WriteString(w, start)
			for sent := 0; err == nil && sent < 32<<20; sent += len(piece) {
				_, err = io.WriteString(w, piece)
			}
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	want := func(api config.API, url, reason string) {
		t.Helper()
		_, err := call{api: api, url: url}.make(t)
		if failure := refusal(t, err); failure.Failure != agents.Rejected || !strings.Contains(failure.Message, reason) {
			t.Errorf("%s: got %.300v (%s), want %q", api, err, failure.Failure, reason)
		}
	}
	text := strings.Repeat("x", 256<<10)
	want(config.OpenAIChat, endless("", events(`{"choices":[{"delta":{"content":"`+text+`"}}]}`)), "4 MiB of text")
	want(config.OpenAIChat, endless(events(`{"choices":[{"delta":{"tool_calls":[{"id":"c","type":"function","function":{"name":"write","arguments":"["}}]}}]}`),
		events(`{"choices":[{"delta":{"tool_calls":[{"function":{"arguments":"`+text+`"}}]}}]}`)), "4 MiB of text")
	want(config.Gemini, endless("data: ", text), "a line of more than 16 MiB")
}

func TestEventNestedTooDeeplyFailsTheCall(t *testing.T) {
	deep := `{"type":"message_start","more":` + strings.Repeat("[", 10_000) + strings.Repeat("]", 10_000) + `}`
	for _, api := range apis {
		start := ""
		if api == config.Anthropic {
			start = "event: message_start\n"
		}
		_, err := call{api: api, url: serve(t, http.StatusOK, nil, start+events(deep))}.make(t)
		if message := refusal(t, err).Message; !strings.Contains(message, "cut before its end") {
			t.Errorf("%s: got %.200s", api, message)
		}
	}
}
