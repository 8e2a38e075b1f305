package llm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/builtin/llm"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

const wholeSchema = `{"type":"object","$defs":{"mode":{"enum":["a","b"]}},` +
	`"properties":{"z":{"$ref":"#/$defs/mode"},"n":{"type":["integer","null"]},"a":{"anyOf":[{"type":"string"},{"type":"number"}]}},"additionalProperties":false}`

// afterFallback is a request whose one reply came from another model.
func afterFallback(t *testing.T, schema string) llm.Request {
	return llm.Request{
		System: "be good", CacheKey: "run", Tools: []llm.Tool{{Name: "ls", Schema: []byte(schema)}},
		Messages: after(t, "other/big", []artifacts.Part{{Call: &artifacts.ToolCall{ID: "1", Name: "ls"}}}),
	}
}

func TestSchemaArrivesWhole(t *testing.T) {
	for _, api := range apis {
		body := call{api: api, request: afterFallback(t, wholeSchema)}.sent(t).Body
		checkBody(t, string(body), []string{
			`"$defs":{"mode":{"enum":["a","b"]}}`, `"additionalProperties":false`,
			`{"z":{"$ref":"#/$defs/mode"},"n":{"type":["integer","null"]},"a":{"anyOf":[{"type":"string"},{"type":"number"}]}}`,
		}, nil)
	}
}

func TestEachModelIsSpokenToInItsDialect(t *testing.T) {
	type texts = []string
	for _, test := range []struct {
		call
		want, unwanted texts
	}{
		{call{api: config.Anthropic, id: "claude-opus-5"}, texts{`"thinking":{"display":"summarized","type":"adaptive"}`, `"eager_input_streaming":true`}, texts{"effort"}},
		{call{api: config.Anthropic, id: "claude-opus-5", thinking: "off"}, texts{`"thinking":{"type":"disabled"}`}, texts{"effort"}},
		{call{api: config.Anthropic, id: "claude-opus-4-7"}, nil, texts{"thinking"}},
		{call{api: config.Anthropic, id: "claude-sonnet-4-6", thinking: "xhigh"}, texts{`"effort":"high"`, "summarized"}, nil},
		{call{api: config.Anthropic, id: "claude-haiku-4-5", thinking: "minimal"}, texts{`"budget_tokens":1024`}, texts{"effort"}},
		{call{api: config.OpenAIResponses}, texts{`"reasoning":{"summary":"auto"}`, `"include":["reasoning.encrypted_content"]`, `"strict":false`}, nil},
		{call{api: config.OpenAIResponses, thinking: "off"}, texts{`"reasoning":{"effort":"none"}`}, texts{"include"}},
		{call{api: config.Gemini}, texts{`"thinkingConfig":{"includeThoughts":true}`, "parametersJsonSchema", "skip_thought_signature_validator"}, nil},
		{call{api: config.Gemini, id: "gemini-2.5-flash", thinking: "off"}, texts{`"thinkingConfig":{"thinkingBudget":0}`}, nil},
		{call{api: config.OpenAIChat}, texts{`"include_usage":true`}, texts{"reasoning", "cache"}},
		{call{api: config.OpenAIChat, provider: "deepseek", thinking: "off"}, texts{`"reasoning_content":""`, `"thinking":{"type":"disabled"}`}, texts{"effort"}},
		{call{api: config.OpenAIChat, provider: "moonshot", id: "kimi-k3", thinking: "high"}, texts{`"reasoning_content":""`, `"reasoning_effort":"high"`}, texts{`"thinking"`}},
		{call{api: config.OpenAIChat, provider: "zai", id: "glm-4.7", thinking: "high"}, texts{`"tool_stream":true`, `"thinking":{"type":"enabled"}`}, texts{"effort"}},
		{call{api: config.OpenAIChat, provider: "openrouter", id: "openai/gpt-6", thinking: "low"}, texts{`"reasoning":{"effort":"low"}`}, texts{"reasoning_effort", "cache_control"}},
	} {
		t.Run(fmt.Sprint(test.api, " ", test.provider, " ", test.id, " ", test.thinking), func(t *testing.T) {
			test.request = afterFallback(t, `{"type":"object"}`)
			checkBody(t, string(test.sent(t).Body), test.want, test.unwanted)
		})
	}
}

func TestClaudeBehindAGatewayIsCached(t *testing.T) {
	c := call{api: config.OpenAIChat, provider: "openrouter", id: "anthropic/claude-sonnet-5.5", request: afterFallback(t, `{}`)}
	for _, last := range []string{"go on", "ok"} {
		body := string(c.sent(t).Body)
		for _, marked := range []string{"be good", "hello", last} {
			checkBody(t, body, []string{`"text":"` + marked + `","type":"text","cache_control":{"type":"ephemeral"}`}, nil)
		}
		if marks := strings.Count(body, "cache_control"); marks != 3 {
			t.Errorf("got %d marks, want 3", marks)
		}
		c.request.Messages = c.request.Messages[:3]
	}
}

// endOf is the shortest whole reply of each API.
var endOf = map[config.API]string{
	config.OpenAIChat:      events(`{"choices":[{"finish_reason":"stop"}]}`),
	config.OpenAIResponses: events(completed),
	config.Anthropic:       events(`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`),
	config.Gemini:          events(`{"candidates":[{"finishReason":"STOP"}]}`),
}

func TestCallDoesWithoutWhatIsRefused(t *testing.T) {
	for _, test := range []struct {
		call
		refused, message string
	}{
		{call{api: config.OpenAIResponses}, `"summary"`, "Your organization must be verified to generate reasoning summaries."},
		{call{api: config.OpenAIResponses}, `"include"`, "Encrypted content is not supported with this model."},
		{call{api: config.OpenAIResponses}, `"reasoning"`, "Unsupported parameter: 'reasoning' is not supported with this model."},
		{call{api: config.OpenAIResponses, thinking: "minimal"}, `"minimal"`, "Unsupported value: 'minimal' is not supported with the 'big' model."},
		{call{api: config.OpenAIResponses}, `"oneOf":`, "schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level."},
		{call{api: config.Anthropic, id: "claude-next"}, `"display"`, "thinking.adaptive.display: Extra inputs are not permitted"},
		{call{api: config.Anthropic, id: "claude-next", thinking: "off"}, `"disabled"`, "thinking.type.disabled is not supported for this model."},
		{call{api: config.Anthropic}, "eager_input", "tools.0.custom.eager_input_streaming: Extra inputs are not permitted"},
		{call{api: config.Gemini}, "thinkingConfig", "Thinking is not supported by this model."},
		{call{api: config.OpenAIChat}, "stream_options", "Unrecognized request argument supplied: stream_options"},
	} {
		server := startProvider(t, func(body string) string {
			if strings.Contains(body, test.refused) {
				return `{"error":{"message":"` + test.message + `"}}`
			}
			return endOf[test.api]
		})
		heard := &signs{}
		test.url, test.observer.signs, test.request = server.url, heard, afterFallback(t, `{"oneOf":[{"required":["a"]}]}`)
		if _, err := test.make(t); err != nil || len(server.requests()) != 2 || len(heard.warnings) != 1 || !strings.Contains(heard.warnings[0], test.message) {
			t.Errorf("%s: got %v after %d requests, and the warnings %q", test.message, err, len(server.requests()), heard.warnings)
		}
	}
}

func TestAdaptingEndsAgainstAServerThatRefusesAll(t *testing.T) {
	const message = "summary display encrypted_content eager_input_streaming cache_control prompt_cache_key stream_options " +
		"at the top level must be passed back 'reasoning' is unsupported thinking disabled minimal xhigh 'max'"
	for _, api := range apis {
		for _, level := range append(config.ThinkingLevels(), "") {
			server := startProvider(t, func(string) string { return `{"error":{"message":"` + message + `"}}` })
			_, err := call{api: api, url: server.url, thinking: level}.make(t)
			if n := len(server.requests()); refusal(t, err).Failure != agents.Rejected || n > 10 {
				t.Errorf("%s at %q: got %v after %d requests", api, level, err, n)
			}
		}
	}
}

func TestLimitOfAReplyComesDownToTheProvidersOwn(t *testing.T) {
	for _, words := range []string{
		"max_tokens: 16384 > 8192, which is the maximum allowed number of output tokens for big-9001",
		"max_tokens is too large: 16384. This model supports at most 8192 completion tokens, whereas you provided 16384.",
		"Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
		"`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens` is less than the `context_window` for this model",
		"it has a maxOutputTokens value of 16384 but the supported range is from 1 (inclusive) to 8193 (exclusive).",
	} {
		server := startProvider(t, func(body string) string {
			if strings.Contains(body, `"max_tokens":8192`) {
				return events(`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`)
			}
			return events(`{"type":"error","error":{"type":"invalid_request_error","message":"` + words + `"}}`)
		})
		heard := &signs{}
		call{api: config.Anthropic, url: server.url, observer: observer{signs: heard}}.reply(t)
		if len(server.requests()) != 2 || len(heard.warnings) != 1 || !strings.Contains(heard.warnings[0], "limited to 8192") {
			t.Errorf("%s: got %d requests and the warnings %q", words, len(server.requests()), heard.warnings)
		}
	}
}
