package config

import (
	"strings"
	"sync"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"
)

// knownProvider is a provider that needs no settings. All but its models is listed here, so that
// finding a key or a URL does not pay for parsing the catalogue.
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
		{"anthropic", Anthropic, "https://api.anthropic.com", "ANTHROPIC_API_KEY", "claude-sonnet-4-6"},
		{"openai", OpenAIResponses, "https://api.openai.com/v1", "OPENAI_API_KEY", "gpt-5.6-sol"},
		{"gemini", Gemini, "https://generativelanguage.googleapis.com", "GEMINI_API_KEY", "gemini-3.1-pro-preview-customtools"},
		{"openrouter", OpenAIChat, "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "anthropic/claude-sonnet-4.6"},
		{"deepseek", OpenAIChat, "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY", "deepseek-v4-pro"},
		{"xai", OpenAIChat, "https://api.x.ai/v1", "XAI_API_KEY", "grok-4.5"},
		{"moonshot", OpenAIChat, "https://api.moonshot.ai/v1", "MOONSHOT_API_KEY", "kimi-k3"},
		{"zai", OpenAIChat, "https://api.z.ai/api/coding/paas/v4", "ZAI_API_KEY", "glm-5.2"},
		{"groq", OpenAIChat, "https://api.groq.com/openai/v1", "GROQ_API_KEY", "moonshotai/kimi-k2-instruct-0905"},
		{"cerebras", OpenAIChat, "https://api.cerebras.ai/v1", "CEREBRAS_API_KEY", "gpt-oss-120b"},
		{"fireworks", OpenAIChat, "https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY", "accounts/fireworks/models/deepseek-v4-pro-0813"},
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

// catalogue takes about 20 ms to parse.
var catalogue = sync.OnceValue(func() map[string][]catwalk.Model {
	models := map[string][]catwalk.Model{}
	for _, provider := range embedded.GetAll() {
		if _, ok := findKnown(string(provider.ID)); ok {
			models[string(provider.ID)] = provider.Models
		}
	}
	return models
})

// catalogued returns a provider's models. Only a known provider has any, or has the catalogue parsed.
func catalogued(provider string) []catwalk.Model {
	if _, ok := findKnown(provider); !ok {
		return nil
	}
	return catalogue()[provider]
}

// findCatalogued also takes an id without its date, as the providers do.
func findCatalogued(provider, id string) (model catwalk.Model, found bool) {
	for _, entry := range catalogued(provider) {
		if entry.ID == id {
			return entry, true
		}
		date, ok := strings.CutPrefix(entry.ID, id+"-")
		if ok && !found && len(date) == len("20060102") && strings.Trim(date, "0123456789") == "" {
			model, found = entry, true
		}
	}
	return model, found
}

// cataloguePrice tells the two cache prices apart by their size, since some entries have them swapped.
func cataloguePrice(entry catwalk.Model) *Price {
	if entry.CostPer1MIn <= 0 && entry.CostPer1MOut <= 0 && !strings.HasSuffix(entry.ID, ":free") {
		return nil
	}
	price := Price{
		Input:      entry.CostPer1MIn,
		Output:     entry.CostPer1MOut,
		CacheRead:  entry.CostPer1MIn,
		CacheWrite: max(entry.CostPer1MInCached, entry.CostPer1MIn),
	}
	for _, cached := range []float64{entry.CostPer1MOutCached, entry.CostPer1MInCached} {
		if cached > 0 && cached < price.Input {
			price.CacheRead = cached
			break
		}
	}
	return &price
}
