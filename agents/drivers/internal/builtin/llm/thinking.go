package llm

import (
	"strings"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/anthropic"
	"charm.land/fantasy/providers/google"
	"charm.land/fantasy/providers/openai"
	"charm.land/fantasy/providers/openaicompat"
	"github.com/openai/openai-go/v3/option"

	"github.com/agent-muster/muster/config"
)

// options puts the thinking level, and what else a call needs, in the API's own terms.
func (c *Client) options(outputLimit int64, cacheKey string) fantasy.ProviderOptions {
	switch {
	case c.model.API == config.OpenAIResponses && cacheKey != "":
		return fantasy.ProviderOptions{openai.Name: &openai.ResponsesProviderOptions{PromptCacheKey: &cacheKey}}
	case c.thinking == "":
		return nil
	case c.model.API == config.OpenAIChat:
		effort := openai.ReasoningEffort(openAIEffort(c.thinking))
		return fantasy.ProviderOptions{c.language.Provider(): &openaicompat.ProviderOptions{ReasoningEffort: &effort}}
	case c.model.API == config.Anthropic:
		return fantasy.ProviderOptions{anthropic.Name: anthropicThinking(c.model.ID, c.thinking, outputLimit)}
	case c.model.API == config.Gemini:
		return fantasy.ProviderOptions{google.Name: &google.ProviderOptions{ThinkingConfig: geminiThinking(c.model.ID, c.thinking)}}
	}
	return nil
}

func openAIEffort(level string) string {
	if level == "off" {
		return "none"
	}
	return level
}

// responsesThinking goes round the library, which drops the level for a model that it does not know.
func responsesThinking(level string) []option.RequestOption {
	if level == "" {
		return nil
	}
	options := []option.RequestOption{option.WithJSONSet("reasoning.effort", openAIEffort(level))}
	if level != "off" {
		options = append(options, option.WithJSONSet("reasoning.summary", "auto"))
	}
	return options
}

// budget is a level in tokens, for the models that take no word for it.
func budget(level string) int64 {
	switch level {
	case "off", "minimal":
		return 1024
	case "low":
		return 4096
	case "medium":
		return 10_240
	case "high":
		return 20_480
	}
	return 32_768
}

func anthropicThinking(id, level string, outputLimit int64) *anthropic.ProviderOptions {
	if level == "off" {
		return &anthropic.ProviderOptions{}
	}
	if !strings.Contains(id, "claude") || containsAny(id, "claude-3", "-4-0", "-4-1", "-4-5", "-4-2025") {
		// The budget is part of the reply's limit, and must leave room for the answer.
		tokens := max(min(budget(level), outputLimit*3/4), budget("minimal"))
		return &anthropic.ProviderOptions{Thinking: &anthropic.ThinkingProviderOption{BudgetTokens: tokens}}
	}
	effort := anthropic.Effort(level)
	switch {
	case level == "minimal":
		effort = anthropic.EffortLow
	case level == "xhigh" && strings.Contains(id, "-4-6"):
		effort = anthropic.EffortHigh
	}
	return &anthropic.ProviderOptions{Effort: &effort}
}

func geminiThinking(id, level string) *google.ThinkingConfig {
	thinking := &google.ThinkingConfig{IncludeThoughts: new(level != "off")}
	switch {
	case strings.Contains(id, "gemini-2"):
		thinking.ThinkingBudget = new(min(budget(level), 24_576))
	case level == "off" || level == "minimal" || level == "low":
		thinking.ThinkingLevel = new(google.ThinkingLevelLow) // The least that every model takes.
	case level == "medium":
		thinking.ThinkingLevel = new(google.ThinkingLevelMedium)
	default:
		thinking.ThinkingLevel = new(google.ThinkingLevelHigh)
	}
	return thinking
}
