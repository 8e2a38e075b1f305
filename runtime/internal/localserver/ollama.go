package localserver

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/agent-muster/muster/config"
)

const (
	ollamaPort    = "11434"
	ollamaTimeout = 2 * time.Second
	// leastWindow is the smallest window, in tokens, that holds an agent's prompt and some work.
	leastWindow = 32_000
	// widen has the window that Ollama's own manual advises for agents.
	widen = "start Ollama with OLLAMA_CONTEXT_LENGTH=64000 or more, and give the same number as each model's context in config.yaml"
)

// Warning is something about a server that will spoil runs.
type Warning struct{ Detail, Remedy string }

// LooksLikeOllama tells from a provider's name, its address and any list of its models, and asks nothing.
func LooksLikeOllama(name, address string, models []Model) bool {
	for _, model := range models {
		if model.OwnedBy == "library" {
			return true
		}
	}
	parsed, err := url.Parse(address)
	return name == "ollama" || err == nil && parsed.Port() == ollamaPort
}

// OllamaWarnings tells of windows in which Ollama would drop a conversation's oldest messages, as it
// does in silence. Only a loaded model's window can be seen. It returns nothing for another kind of
// server, unless isOllama says that this is one.
func OllamaWarnings(ctx context.Context, provider config.Provider, env config.Env, isOllama bool) []Warning {
	ctx, cancel := context.WithTimeout(ctx, ollamaTimeout)
	defer cancel()
	var loaded struct {
		Models []struct {
			Name          string `json:"name"`
			ContextLength int64  `json:"context_length"`
		} `json:"models"`
	}
	err := getJSON(ctx, strings.TrimSuffix(provider.BaseURL, "/v1")+"/api/ps", "", &loaded)
	isOllama = isOllama || err == nil && loaded.Models != nil
	if !isOllama {
		return nil
	}
	var warnings []Warning
	sawWindow := false
	for _, model := range loaded.Models {
		spec, listed := provider.Models[model.Name]
		if !listed {
			spec, listed = provider.Models[strings.TrimSuffix(model.Name, ":latest")]
		}
		window := model.ContextLength
		if window <= 0 || !listed && len(provider.Models) > 0 {
			continue
		}
		sawWindow = true
		detail := fmt.Sprintf("Ollama gives %s a window of %d tokens, and past that drops the oldest messages in silence", model.Name, window)
		switch {
		case window < leastWindow:
			warnings = append(warnings, Warning{detail, widen})
		case spec.Context == 0 || spec.Context > window:
			warnings = append(warnings, Warning{detail, fmt.Sprintf("give the model context: %d in config.yaml, so that a run compacts in time", window)})
		}
	}
	stated, _ := strconv.Atoi(env.Get("OLLAMA_CONTEXT_LENGTH")) // Anything but a number states nothing.
	if !sawWindow && stated < leastWindow {
		return []Warning{{"Ollama's window is 4k tokens by default on most laptops, and past that it drops the oldest messages in silence. " +
			"The window shows only while a model is loaded", widen}}
	}
	return warnings
}
