package builtin_test

import (
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/config"
)

// The strict model knows which thinking settings each of these takes, and newRun fails at a refusal.
func TestEveryThinkingLevelIsOneThatTheModelTakes(t *testing.T) {
	for _, provider := range []struct {
		name   string
		api    config.API
		models []string
	}{
		{"anthropic", config.Anthropic, []string{"claude-haiku-4-5", "claude-sonnet-4-6", "claude-opus-5", "claude-opus-5-5", "claude-fable-5-1"}},
		{"openai", config.OpenAIResponses, []string{"gpt-4.1", "gpt-5", "gpt-5.5", "gpt-5.6-sol", "gpt-6.2-sol"}},
		{"gemini", config.Gemini, []string{"gemini-2.5-pro", "gemini-3.1-pro-preview", "gemini-3.5-flash", "gemini-3.8-flash"}},
	} {
		for _, model := range provider.models {
			t.Run(model, func(t *testing.T) {
				t.Parallel()
				r := newRun(t, provider.api, inOrder())
				r.spec.Settings.Providers[provider.name] = config.Provider{BaseURL: r.model.BaseURL(provider.api), APIKeyEnv: "TEST_KEY"}
				r.spec.Launch.Model = provider.name + "/" + model
				for _, level := range []string{"", "off", "minimal", "low", "medium", "high", "xhigh", "max"} {
					r.spec.Launch.Thinking = level
					if answer, err := r.turn(t.Context()); answer != "Done." {
						t.Errorf("at the level %q: %v", level, err)
					}
				}
			})
		}
	}
}

func TestAServersSchemaArrivesWhole(t *testing.T) {
	const schema = `{"$defs":{"size":{"enum":["S","L"],"type":["string","null"]}},"properties":{"size":{"anyOf":[{"$ref":"#/$defs/size"}]}},"type":"object"}`
	onEachAPI(t, func(t *testing.T, api config.API) {
		r := newRun(t, api, inOrder(scripted.Reply{Text: "Done."}))
		r.useServer("local")
		r.spec.Settings.MCPServers["local"] = handMade(`printf %s '{"name":"a","inputSchema":`+schema+`}'`, "read -r line")
		r.finish()
		contains(t, string(r.lastRequest().Body), `"$defs":{"size":{"enum":["S","L"],"type":["string","null"]}}`, `{"anyOf":[{"$ref":"#/$defs/size"}]}`)
	})
}
