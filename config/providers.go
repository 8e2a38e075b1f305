package config

// knownProvider is a provider that needs no settings. Its models are in the catalogue.
type knownProvider struct {
	name         string
	api          API
	baseURL      string
	keyEnv       string
	defaultModel string
}

// knownProviders is in the order in which their keys are tried.
func knownProviders() []knownProvider {
	return []knownProvider{
		{"anthropic", Anthropic, "https://api.anthropic.com", "ANTHROPIC_API_KEY", "claude-sonnet-5-5"},
		{"openai", OpenAIResponses, "https://api.openai.com/v1", "OPENAI_API_KEY", "gpt-6.2-sol"},
		{"gemini", Gemini, "https://generativelanguage.googleapis.com", "GEMINI_API_KEY", "gemini-3.8-flash"},
		{"openrouter", OpenAIChat, "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "anthropic/claude-sonnet-5.5"},
		{"deepseek", OpenAIChat, "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY", "deepseek-v4-pro"},
		{"xai", OpenAIChat, "https://api.x.ai/v1", "XAI_API_KEY", "grok-4.7"},
		{"moonshot", OpenAIChat, "https://api.moonshot.ai/v1", "MOONSHOT_API_KEY", "kimi-k3"},
		{"zai", OpenAIChat, "https://api.z.ai/api/coding/paas/v4", "ZAI_API_KEY", "glm-5.3"},
		{"groq", OpenAIChat, "https://api.groq.com/openai/v1", "GROQ_API_KEY", "openai/gpt-oss-120b"},
		{"cerebras", OpenAIChat, "https://api.cerebras.ai/v1", "CEREBRAS_API_KEY", "gpt-oss-120b"},
		{"fireworks", OpenAIChat, "https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY", "accounts/fireworks/models/kimi-k3"},
	}
}

func findKnown(name string) (knownProvider, bool) {
	for _, provider := range knownProviders() {
		if provider.name == name {
			return provider, true
		}
	}
	return knownProvider{}, false
}
