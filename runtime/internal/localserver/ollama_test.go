package localserver

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/agent-muster/muster/config"
)

func TestOllamasWindow(t *testing.T) {
	loaded := func(name string, window int) string {
		return fmt.Sprintf(`{"models": [{"name": %q, "context_length": %d}]}`, name, window)
	}
	for name, c := range map[string]struct {
		running string
		env     config.Env
		want    string
	}{
		"small":                  {loaded("qwen:latest", 4096), config.Env{"OLLAMA_CONTEXT_LENGTH=64000"}, "4096 tokens, and past that drops the oldest messages in silence start Ollama with OLLAMA_CONTEXT_LENGTH"},
		"less than the settings": {loaded("qwen", 32768), nil, "context: 32768"},
		"large":                  {loaded("qwen", 64000), nil, ""},
		"not loaded":             {loaded("other", 64000), nil, "OLLAMA_CONTEXT_LENGTH"},
		"set in the shell":       {`{"models": []}`, config.Env{"OLLAMA_CONTEXT_LENGTH=64000"}, ""},
		"another server":         {`{"error": "no such route"}`, nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			routes := http.NewServeMux()
			routes.HandleFunc("GET /api/ps", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, c.running) })
			server := httptest.NewServer(routes)
			defer server.Close()
			provider := config.Provider{BaseURL: server.URL + "/v1", Models: map[string]config.ModelSpec{"qwen": {Context: 64000}}}
			warnings := OllamaWarnings(t.Context(), provider, c.env, false)
			if (len(warnings) == 0) != (c.want == "") || !strings.Contains(fmt.Sprint(warnings), c.want) {
				t.Errorf("got %v, want %q", warnings, c.want)
			}
		})
	}
}
