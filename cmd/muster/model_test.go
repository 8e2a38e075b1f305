package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"
	"go.yaml.in/yaml/v3"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/config"
)

// rule is an entry of a story's replies.yaml.
type rule struct {
	When   string         `yaml:"when"`
	Say    string         `yaml:"say"`
	Think  string         `yaml:"think"`
	Call   string         `yaml:"call"`
	Args   map[string]any `yaml:"args"`
	Status int            `yaml:"status"`
	Hold   bool           `yaml:"hold"`
	Length bool           `yaml:"length"`
	API    config.API     `yaml:"api"`
	// RetryAfter is in seconds.
	RetryAfter string `yaml:"retry_after"`
}

// storyModel is the scripted model of one story.
type storyModel struct {
	*scripted.Server
	rules    []rule
	released chan struct{}
	release  func()
}

type modelKey struct{}

// startModel serves the story's replies as the providers local, responses, claude and google, one
// for each API, and puts them before whatever the story has in home/config.yaml.
func startModel(env *testscript.Env, home string) error {
	model := &storyModel{released: make(chan struct{})}
	model.release = sync.OnceFunc(func() { close(model.released) })
	replies, err := readIfPresent(filepath.Join(env.WorkDir, "replies.yaml"))
	if err != nil {
		return err
	}
	decoder := yaml.NewDecoder(strings.NewReader(replies))
	decoder.KnownFields(true)
	if err := decoder.Decode(&model.rules); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("replies.yaml: %w", err)
	}
	if model.Server, err = scripted.Start(model.reply); err != nil {
		return err
	}
	env.Defer(model.Close)
	env.Values[modelKey{}] = model
	env.Setenv("MODEL_URL", model.BaseURL(config.OpenAIChat))
	server, err := listModelsBefore(model.URL())
	if err != nil {
		return err
	}
	env.Defer(server.Close)
	env.Setenv("SERVER_URL", server.URL+"/v1")

	var settings strings.Builder
	settings.WriteString("driver: builtin\nmodels: {default: local/big}\nproviders:\n")
	for name, api := range map[string]config.API{
		"local": config.OpenAIChat, "responses": config.OpenAIResponses, "claude": config.Anthropic, "google": config.Gemini,
	} {
		fmt.Fprintf(&settings, "  %s: {api: %s, base_url: %q, models: {big: {context: 200000, price: {input: 3, output: 15}}, small: {context: 100000}}}\n",
			name, api, model.BaseURL(api))
	}
	path := filepath.Join(home, "config.yaml")
	own, err := readIfPresent(path)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(home, 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(settings.String()+own), 0o600)
}

// listModelsBefore is a local server as set-up meets one: it lists its models, and passes their calls on.
func listModelsBefore(modelURL string) (*httptest.Server, error) {
	target, err := url.Parse(modelURL)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("POST /", httputil.NewSingleHostReverseProxy(target))
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"data": [{"id": "nomic-embed-text"}, {"id": "big", "max_model_len": 32768}, {"id": "qwen3:8b"}]}`)
	})
	mux.HandleFunc("GET /v1/api.json", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"groq": {"models": {"newest": {"tool_call": true, "limit": {"context": 9000}, "cost": {"input": 1, "output": 2}}}}}`)
	})
	return httptest.NewServer(mux), nil
}

func readIfPresent(path string) (string, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(data), err
}

func (m *storyModel) reply(request scripted.Request) scripted.Reply {
	i := slices.IndexFunc(m.rules, func(r rule) bool {
		return strings.Contains(request.Last().Text, r.When) && (r.API == "" || r.API == request.API)
	})
	if i < 0 {
		return scripted.Reply{Text: "All done."}
	}
	r := m.rules[i]
	var reply scripted.Reply
	if r.Call != "" {
		reply = scripted.Tool(r.Call, r.Args)
	}
	reply.Text, reply.Thinking, reply.Status, reply.Length = r.Say, r.Think, r.Status, r.Length
	if r.RetryAfter != "" {
		reply.Header = http.Header{"Retry-After": {r.RetryAfter}}
	}
	if r.Hold {
		reply.Hold = m.released
	}
	return reply
}

func release(ts *testscript.TestScript, _ []string) { ts.Value(modelKey{}).(*storyModel).release() }

func sent(ts *testscript.TestScript, negated bool, texts []string) {
	model := ts.Value(modelKey{}).(*storyModel)
	matches := func(request scripted.Request) bool {
		all := fmt.Sprintf("api=%s model=%s\n%s\n%s", request.API, request.Model, request.System, request.Text())
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(all, text) })
	}
	if negated {
		if slices.ContainsFunc(model.Requests(), matches) {
			ts.Fatalf("the model was sent %q", texts)
		}
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	request, err := model.Await(ctx, matches)
	if err != nil {
		ts.Fatalf("none of the model's %d requests has %q", len(model.Requests()), texts)
	}
	ts.Check(json.NewEncoder(ts.Stdout()).Encode(request.UserTexts()))
}
