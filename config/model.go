package config

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// API is a protocol that a provider speaks.
type API string

// The APIs of the built-in driver.
const (
	OpenAIChat      API = "openai-chat"
	OpenAIResponses API = "openai-responses"
	Anthropic       API = "anthropic"
	Gemini          API = "gemini"
)

// Model is a model of the built-in driver, with all that is needed to call it but the key itself.
type Model struct {
	Provider string
	ID       string
	API      API
	BaseURL  string
	// KeyEnv names the variable that holds the key. It is empty for a server that needs none.
	KeyEnv string
	// Context and MaxOutput are in tokens, and 0 where they are unknown.
	Context   int64
	MaxOutput int64
	// Price is nil where it is unknown.
	Price *Price
	// Thinks and Sees say whether it takes a thinking level, and images.
	Thinks bool
	Sees   bool
	// Level is the thinking level that came with the name or its alias, if any.
	Level string

	// levels holds the thinking levels that the model takes, with spaces between. It is empty where
	// they are unknown. It is not a slice, so that a Model can be compared.
	levels string
}

// Name is provider/id.
func (m Model) Name() string { return m.Provider + "/" + m.ID }

// Key returns the model's key from env, or "" for a server that needs none.
func (m Model) Key(env Env) (string, error) {
	if m.KeyEnv == "" {
		return "", nil
	}
	key := strings.TrimSpace(env.Get(m.KeyEnv))
	if key == "" {
		return "", fmt.Errorf("no key for %s: set %s in the environment, or choose another model with --model", m.Name(), m.KeyEnv)
	}
	if strings.ContainsFunc(key, unicode.IsControl) {
		return "", fmt.Errorf("the key in %s holds a line break or a control character; set it again", m.KeyEnv)
	}
	return key, nil
}

// NearestLevel returns the thinking level nearest to level that the model is known to take. Of two
// that are equally near it picks the higher, and it gives "off" only when asked for that. Where the
// model's levels are unknown it returns level itself, and for "" it returns "".
func (m Model) NearestLevel(level string) string {
	all, taken := ThinkingLevels(), strings.Fields(m.levels)
	asked := slices.Index(all, level)
	if asked < 0 || slices.Contains(taken, level) {
		return level
	}
	for distance := 1; distance < len(all); distance++ {
		for _, i := range []int{asked + distance, asked - distance} {
			if i > 0 && i < len(all) && slices.Contains(taken, all[i]) {
				return all[i]
			}
		}
	}
	return level
}

// ThinkingLevels lists the thinking levels, from the least to the most.
func ThinkingLevels() []string {
	return []string{"off", "minimal", "low", "medium", "high", "xhigh", "max"}
}

// SplitModel takes the thinking level off provider/id[:thinking]. Any other suffix, such as that of
// qwen3:8b, is part of the id.
func SplitModel(name string) (model, thinking string) {
	name = strings.TrimSpace(name)
	i := strings.LastIndexByte(name, ':')
	if i >= 0 && slices.Contains(ThinkingLevels(), name[i+1:]) {
		return name[:i], name[i+1:]
	}
	return name, ""
}
