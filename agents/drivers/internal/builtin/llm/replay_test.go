package llm_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agent-muster/muster/agents/drivers/internal/builtin/llm"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// provider answers with streams that a test has written out, and keeps the requests.
type provider struct {
	url    string
	mu     sync.Mutex
	bodies []string
}

// startProvider refuses with a 400 where answer gives JSON, and otherwise streams what it gives.
func startProvider(t *testing.T, answer func(body string) string) *provider {
	p := &provider{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // A short body fails the test's own checks.
		p.mu.Lock()
		p.bodies = append(p.bodies, string(body))
		p.mu.Unlock()
		reply := answer(string(body))
		w.Header().Set("Content-Type", "text/event-stream")
		if strings.HasPrefix(reply, "{") {
			w.WriteHeader(http.StatusBadRequest)
		}
		fmt.Fprint(w, reply)
	}))
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

func (p *provider) requests() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.bodies)
}

func checkBody(t *testing.T, body string, want, unwanted []string) {
	t.Helper()
	for _, text := range want {
		if !strings.Contains(body, text) {
			t.Errorf("%s is not in %s", text, body)
		}
	}
	for _, text := range unwanted {
		if strings.Contains(body, text) {
			t.Errorf("%s is in %s", text, body)
		}
	}
}

// after is a conversation with this reply, as it is read from a log, and a result for each of its calls.
func after(t *testing.T, model string, parts []artifacts.Part) []llm.Message {
	t.Helper()
	logged, err := json.Marshal(artifacts.Assistant{Model: model, Parts: parts})
	if err != nil {
		t.Fatal(err)
	}
	var reply artifacts.Assistant
	if err := json.Unmarshal(logged, &reply); err != nil {
		t.Fatal(err)
	}
	messages := []llm.Message{{Text: "hello"}, {Reply: &reply}}
	for _, part := range parts {
		if part.Call != nil {
			messages = append(messages, llm.Message{Result: &llm.Result{Call: part.Call.ID, Text: "ok"}})
		}
	}
	return append(messages, llm.Message{Text: "go on"})
}

const (
	chatCall = `{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"functions.ls:0","function":{"name":"ls","arguments":"{}"}}]},"finish_reason":"tool_calls"}]}`
	// The key order and the field that we do not know must both survive.
	reasoningItem = `{"id":"rs_1","type":"reasoning","encrypted_content":"SEALED","summary":[{"type":"summary_text","text":"why"}],"novel":1}`
	responsesCall = `{"type":"response.output_item.done","output_index":2,"item":{"type":"function_call","id":"fc_1","call_id":"c1","name":"ls","arguments":"{}"}}`
	completed     = `{"type":"response.completed","response":{}}`
)

func TestWhatAProviderSealsGoesBackAsItCame(t *testing.T) {
	tests := map[string]struct {
		api            config.API
		stream         string
		want, unwanted []string
	}{
		"signed and hidden thinking": {
			api: config.Anthropic,
			stream: events(
				`{"type":"content_block_start","index":0,"content_block":{"type":"thinking"}}`,
				`{"type":"content_block_delta","index":0,"delta":{"thinking":"why"}}`,
				`{"type":"content_block_delta","index":0,"delta":{"signature":"SEALED1"}}`,
				`{"type":"content_block_start","index":1,"content_block":{"type":"redacted_thinking","data":"SEALED2"}}`,
				`{"type":"content_block_start","index":2,"content_block":{"type":"thinking"}}`,
				`{"type":"content_block_delta","index":2,"delta":{"signature":"SEALED3"}}`,
				`{"type":"content_block_start","index":3,"content_block":{"type":"tool_use","id":"toolu_1","name":"ls","input":{}}}`,
				`{"type":"content_block_delta","index":3,"delta":{"partial_json":"{\"z\":1,\"a\":12345678901234567890}"}}`,
				`{"type":"message_delta","delta":{"stop_reason":"tool_use"}}`),
			want: []string{
				`[{"signature":"SEALED1","thinking":"why","type":"thinking"},{"data":"SEALED2","type":"redacted_thinking"},{"signature":"SEALED3","thinking":"",`,
				`"id":"toolu_1","input":{"z":1,"a":12345678901234567890}`, `"tool_use_id":"toolu_1"`,
			},
		},
		"reasoning items and phases": {
			api: config.OpenAIResponses,
			stream: events(`{"type":"response.output_item.done","item":`+reasoningItem+`}`,
				`{"type":"response.output_item.done","output_index":1,"item":{"type":"message","id":"msg_1","phase":"commentary","content":[{"text":"Looking."}]}}`,
				responsesCall, completed),
			want: []string{reasoningItem, `"id":"msg_1"`, `"phase":"commentary"`, `"id":"fc_1"`, `"call_id":"c1"`},
		},
		"reasoning that is encrypted only in the last event": {
			api: config.OpenAIResponses,
			stream: events(`{"type":"response.output_item.done","item":{"id":"rs_1","type":"reasoning"}}`, responsesCall,
				`{"type":"response.completed","response":{"output":[`+reasoningItem+`]}}`),
			want: []string{reasoningItem, `"id":"fc_1"`},
		},
		"reasoning that is only an id": {
			api:    config.OpenAIResponses,
			stream: events(`{"type":"response.output_item.done","item":{"id":"rs_1","type":"reasoning"}}`, responsesCall, completed),
			want:   []string{`"call_id":"c1"`}, unwanted: []string{"rs_1", "fc_1"},
		},
		"signatures on their own parts": {
			api: config.Gemini,
			stream: events(`{"candidates":[{"content":{"parts":[{"text":"a","thoughtSignature":"SEALED1"},{"text":"b"},{"text":"c"}]}}]}`,
				`{"candidates":[{"content":{"parts":[{"functionCall":{"name":"ls"},"thoughtSignature":"SEALED2"},{"functionCall":{"id":"g2","name":"ls"}},`+
					`{"text":"","thoughtSignature":"SEALED3"}]},"finishReason":"STOP"}]}`),
			want: []string{
				`[{"text":"a","thoughtSignature":"SEALED1"},{"text":"bc"},{"thoughtSignature":"SEALED2","functionCall":{"name":"ls","args":{}}},` +
					`{"functionCall":{"id":"g2","name":"ls","args":{}}},{"text":"","thoughtSignature":"SEALED3"}]`,
				`[{"functionResponse":{"name":"ls",`, `{"functionResponse":{"id":"g2",`,
			},
		},
		"details of a gateway": {
			api: config.OpenAIChat,
			stream: events(
				`{"choices":[{"delta":{"reasoning":"w","reasoning_details":[{"type":"reasoning.text","text":"w","signature":"","index":0,"format":"f"}]}}]}`,
				`{"choices":[{"delta":{"reasoning":"hy","reasoning_details":[{"type":"reasoning.text","text":"hy","index":0}]}}]}`,
				`{"choices":[{"delta":{"reasoning_details":[{"type":"reasoning.text","signature":"SEALED1","index":0}]}}]}`,
				chatCall, `{"choices":[{"delta":{"reasoning_details":[{"type":"reasoning.encrypted","data":"SEALED2","index":0}]}}]}`),
			want: []string{
				`"reasoning_details":[{"format":"f","index":0,"signature":"SEALED1","text":"why","type":"reasoning.text"},{"data":"SEALED2","index":0,"type":"reasoning.encrypted"}]`,
			},
			unwanted: []string{"reasoning_content"},
		},
		"thinking in reasoning": {
			api: config.OpenAIChat, stream: events(`{"choices":[{"delta":{"reasoning":"SEALED"}}]}`, chatCall),
			want: []string{`"reasoning":"SEALED"`, `"id":"functions.ls:0"`, `"tool_call_id":"functions.ls:0"`}, unwanted: []string{"reasoning_content"},
		},
		"thinking in reasoning_content": {
			api: config.OpenAIChat, stream: events(`{"choices":[{"delta":{"reasoning_content":"SEALED"}}]}`, chatCall),
			want: []string{`"reasoning_content":"SEALED"`}, unwanted: []string{`"reasoning":`},
		},
		"a signature beside a call": {
			api:    config.OpenAIChat,
			stream: events(`{"choices":[{"delta":{"tool_calls":[{"id":"a","extra_content":{"google":{"thought_signature":"SEALED"}},"function":{"name":"ls"}}]},"finish_reason":"stop"}]}`),
			want:   []string{`"extra_content":{"google":{"thought_signature":"SEALED"}}`},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			server := startProvider(t, func(string) string { return test.stream })
			claimed := 0
			c := call{api: test.api, url: server.url}
			c.request.ClaimID = func(string) string { claimed++; return fmt.Sprint("ours", claimed) }
			reply := c.reply(t)

			c.request.Messages = after(t, "test/big", reply.Parts)
			c.reply(t)
			checkBody(t, server.requests()[1], test.want, append(test.unwanted, "ours"))

			c.request.Messages[1].WithoutThinking = true
			c.reply(t)
			checkBody(t, server.requests()[2], nil, []string{"SEALED", "fc_1"})

			c.request.Messages = after(t, "other/big", reply.Parts)
			c.reply(t)
			checkBody(t, server.requests()[3], []string{"ours1"}, []string{"SEALED", "why", "fc_1"})
		})
	}
}

func TestThinkingOfFormat1GoesBack(t *testing.T) {
	for _, test := range []struct {
		api                    config.API
		provider, opaque, want string
	}{
		{config.Anthropic, "test", `{"anthropic":"SIGNED"}`, `{"signature":"SIGNED","thinking":"why","type":"thinking"}`},
		{config.Anthropic, "test", `{"redacted":"HIDDEN"}`, `{"data":"HIDDEN","type":"redacted_thinking"}`},
		{config.Gemini, "test", `{"gemini":"//4A"}`, `"parts":[{"thoughtSignature":"//4A","functionCall":`},
		{config.OpenAIChat, "test", `null`, `"reasoning_content":"why"`},
		{config.OpenAIChat, "groq", `null`, `"reasoning":"why"`},
	} {
		c := call{api: test.api, provider: test.provider}
		c.request.Messages = after(t, test.provider+"/big", []artifacts.Part{
			{Text: "why", Thinking: true, Opaque: []byte(test.opaque)}, {Call: &artifacts.ToolCall{ID: "1", Name: "ls"}},
		})
		checkBody(t, string(c.sent(t).Body), []string{test.want}, nil)
	}
}

func TestCallsAreToldApartWhateverTheirIndexes(t *testing.T) {
	delta := func(calls string) string { return `{"choices":[{"delta":{"tool_calls":[` + calls + `]}}]}` }
	const end = `{"choices":[{"finish_reason":"tool_calls"}]}`
	for name, stream := range map[string]string{
		"interleaved": events(delta(`{"index":0,"id":"1","function":{"name":"a","arguments":"{\"x\""}},{"index":1,"id":"2","function":{"name":"b"}}`),
			delta(`{"index":0,"function":{"arguments":":1}"}}`), end),
		"one index": events(delta(`{"index":0,"id":"1","function":{"name":"a","arguments":"{\"x\":1}"}}`), delta(`{"index":0,"id":"2","function":{"name":"b"}}`), end),
		"no index":  events(delta(`{"id":"1","function":{"name":"a","arguments":{"x":1}}},{"id":"2","function":{"name":"b","arguments":"null"}}`), end),
	} {
		var got []artifacts.ToolCall
		for _, part := range (call{api: config.OpenAIChat, url: serve(t, 200, nil, stream)}).reply(t).Parts {
			got = append(got, *part.Call)
		}
		if want := []artifacts.ToolCall{{ID: "1", Name: "a", Args: `{"x":1}`}, {ID: "2", Name: "b", Args: "{}"}}; !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestCommentaryIsNoPartOfTheAnswer(t *testing.T) {
	message := func(phase, text string) string {
		return `{"type":"response.output_item.done","item":{"type":"message","phase":"` + phase + `","content":[{"text":"` + text + `"}]}}`
	}
	stream := events(message("commentary", "Checking."), message("final_answer", "It works."), completed)
	reply := artifacts.Assistant{Parts: call{api: config.OpenAIResponses, url: serve(t, 200, nil, stream)}.reply(t).Parts}
	if reply.Answer() != "It works." || reply.Text() != "Checking.\n\nIt works." {
		t.Errorf("got the answer %q and the text %q", reply.Answer(), reply.Text())
	}
}

func TestClientThatGoesOnSendsWhatANewOneWould(t *testing.T) {
	for _, api := range apis {
		server := startProvider(t, func(string) string { return endOf[api] })
		model := config.Model{Provider: "test", ID: "anthropic/big", API: api, BaseURL: server.url, Thinks: true}
		kept, err := llm.New(model, "", nil)
		if err != nil {
			t.Fatal(err)
		}
		defer kept.Close()
		request := llm.Request{System: "be good", CacheKey: "run", Messages: []llm.Message{{Text: "hello"}}}
		grow := func() {
			call := &artifacts.ToolCall{ID: fmt.Sprint("c", len(request.Messages)), Name: "ls"}
			parts := []artifacts.Part{{Text: "why", Thinking: true}, {Call: call}}
			request.Messages = append(request.Messages, after(t, model.Name(), parts)[1:3]...)
		}
		for i, change := range []func(){
			grow, grow, grow, grow,
			func() { request.Messages = append(request.Messages, llm.Message{Text: "a steer"}) }, grow,
			func() { request.Messages[1].WithoutThinking = true }, grow,
			func() { request.Messages[2].Result = &llm.Result{Call: "c1", Text: "another result"} },
			func() { request.Messages[0].Images = []llm.Image{{MediaType: "image/png", Data: []byte("x")}} },
			func() { request.Messages = request.Messages[:3] }, grow,
		} {
			change()
			if _, err := kept.Stream(t.Context(), request, observer{signs: &signs{}}); err != nil {
				t.Fatal(err)
			}
			call{api: api, url: server.url, id: model.ID, request: request}.reply(t)
			if got, want := server.requests()[2*i], server.requests()[2*i+1]; got != want || !json.Valid([]byte(got)) {
				t.Fatalf("%s, change %d: got %s, want %s", api, i, got, want)
			}
		}
	}
}
