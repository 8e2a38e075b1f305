package config

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

func serve(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func answer(t *testing.T, body string) string {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
}

// folderWith returns a user's folders with these settings.
func folderWith(t *testing.T, settings string) Paths {
	home := t.TempDir()
	paths := Paths{Config: home, State: home}
	if err := os.WriteFile(paths.File(), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	return paths
}

func settingsIn(t *testing.T, paths Paths) *Settings {
	t.Helper()
	s, err := LoadUser(paths)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func modelOf(t *testing.T, s *Settings, name string) Model {
	t.Helper()
	model, err := s.Model(name)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func TestEveryNameThatAReleaseTookIsTaken(t *testing.T) {
	names, err := os.ReadFile("testdata/released_models.txt")
	if err != nil || len(names) == 0 {
		t.Fatal(err)
	}
	for name := range strings.FieldsSeq(string(names)) {
		modelOf(t, Defaults(), name)
	}
	model, err := Defaults().ResolveModel("qwen/qwen3.8-27b", "", Env{"GROQ_API_KEY=k", "OPENROUTER_API_KEY=k"})
	if model.Provider != "openrouter" {
		t.Errorf("got %+v, %v", model, err)
	}
}

func TestEveryBundledModelCanBeRead(t *testing.T) {
	for _, known := range knownProviders() {
		for _, name := range Defaults().modelNames(known.name) {
			if model := modelOf(t, Defaults(), name); model.Context == 0 || model.MaxOutput > model.Context {
				t.Errorf("got %+v", model)
			}
		}
	}
}

func TestNearestLevel(t *testing.T) {
	s := loadText(t, servers)
	for _, c := range []struct{ model, asked, want string }{
		{"openai/gpt-5.6-sol", "minimal", "low"},
		{"openai/gpt-5.6-sol", "off", "off"},
		{"openai/gpt-5.6-sol", "", ""},
		{"openai/gpt-5", "off", "minimal"},
		{"openai/gpt-5", "max", "high"},
		{"anthropic/claude-opus-5", "off", "off"},
		{"anthropic/claude-opus-5-5", "off", "low"},
		{"anthropic/claude-sonnet-4-6", "xhigh", "max"},
		{"deepseek/deepseek-v4-pro", "minimal", "high"},
		{"local/big", "max", "max"},
	} {
		if got := modelOf(t, s, c.model).NearestLevel(c.asked); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestLongPromptsAndCacheWritesArePriced(t *testing.T) {
	s := loadText(t, `providers: {own: {base_url: "http://127.0.0.1:1", models: {m: {price: {input: 1, output: 2, cache_read: 0.1,
  tiers: [{above: 500000, input: 4, output: 8}, {above: 100000, input: 2, output: 4}]}}}}}`)
	for _, c := range []struct {
		model                      string
		input, output, read, write int64
		want                       float64
	}{
		{"gemini/gemini-3.1-pro-preview", 200_000, 1000, 0, 0, 0.412},
		{"gemini/gemini-3.1-pro-preview", 400_000, 1000, 0, 0, 1.618},
		{"openai/gpt-5.6-sol", 0, 0, 0, 100_000, 0.5},
		{"openai/gpt-5.6-sol", 100_000, 1000, 200_000, 100_000, 1.99},
		{"openai/gpt-6.3-astra", 1000, 0, 0, 0, 0.008},
		{"anthropic/claude-opus-5-6", 500_000, 10_000, 10_000, 10_000, 2.252},
		{"anthropic/claude-sonnet-5-6", 500_000, 10_000, 10_000, 10_000, 1.126},
		{"own/m", 100_000, 0, 0, 0, 0.1},
		{"own/m", 0, 0, 100_000, 100_000, 0.22},
		{"own/m", 1_000_000, 1_000_000, 0, 0, 12},
	} {
		if got := modelOf(t, s, c.model).Price.Cost(c.input, c.output, c.read, c.write); math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%+v: got %v", c, got)
		}
	}
	if price := modelOf(t, s, "openrouter/openrouter/auto").Price; price != nil {
		t.Errorf("a model with no price costs %+v", price)
	}
	for tiers, want := range map[string]string{
		"[{above: 5, input: 1}]": "needs above, input and output", "[{input: 1, output: 1}]": "needs above", "[5]": "a mapping", "[1, 2, 3, 4, 5]": "limit of 4",
	} {
		_, err := LoadUser(folderWith(t, "providers: {openai: {models: {m: {price: {input: 1, output: 1, tiers: "+tiers+"}}}}}"))
		wantText(t, err, want)
	}
}

func boxAt(t *testing.T, api API, address string) Paths {
	return folderWith(t, fmt.Sprintf("providers: {box: {api: %s, base_url: '%s', api_key_env: KEY, models: [old]}}", api, address))
}

func TestANewModelIsFoundInItsProvidersList(t *testing.T) {
	for _, c := range []struct {
		api                                  API
		base, path, keyHeader, cursor, first string
		second, want                         string
	}{
		{OpenAIResponses, "/v1", "/v1/models", "Authorization", "", `{"data": [{"id": "newest", "pricing": 3}]}`, "", "0 0 true false max <nil>"},
		{
			OpenAIChat, "/v1", "/v1/models", "Authorization", "",
			`{"data": [{"id": "newest", "context_length": 9000, "top_provider": {"max_completion_tokens": 500},
			"architecture": {"input_modalities": ["text", "image"]}, "pricing": {"prompt": "0.000002", "completion": "0.000008"}}]}`,
			"", "9000 500 true true max 10",
		},
		{
			Anthropic, "", "/v1/models", "X-Api-Key", "after_id", `{"data": [{"id": "more"}], "has_more": true, "last_id": "more"}`,
			`{"data": [{"id": "newest-20270101", "max_input_tokens": 9000, "max_tokens": 500, "capabilities": {"image_input": {"supported": true},
			"effort": {"supported": true, "high": {"supported": true}, "xhigh": null, "max": {"supported": false}}}}], "last_id": "newest-20270101"}`,
			"9000 500 true true high <nil>",
		},
		{
			Gemini, "/v1beta", "/v1beta/models", "X-Goog-Api-Key", "pageToken", `{"models": [{"name": "models/other"}], "nextPageToken": "more"}`,
			`{"models": [{"name": "models/newest", "inputTokenLimit": 9000, "outputTokenLimit": 500, "supportedGenerationMethods": ["generateContent"]}]}`,
			"9000 500 false true max <nil>",
		},
	} {
		t.Run(string(c.api), func(t *testing.T) {
			var asked atomic.Int32
			paths := boxAt(t, c.api, serve(t, func(w http.ResponseWriter, r *http.Request) {
				asked.Add(1)
				switch {
				case r.URL.Path != c.path || strings.TrimPrefix(r.Header.Get(c.keyHeader), "Bearer ") != "secret":
					w.WriteHeader(http.StatusUnauthorized)
				case r.URL.Query().Get(c.cursor) == "more":
					fmt.Fprint(w, c.second)
				default:
					fmt.Fprint(w, c.first)
				}
			})+c.base)
			s, env := settingsIn(t, paths), Env{"KEY=secret"}
			_, err := s.FindModel(t.Context(), "box/newst", "", env)
			wantText(t, err, "unknown model", "newest", "lacks it too")

			runner := settingsIn(t, paths)
			if found, err := s.FindModel(t.Context(), "newest:low", "", env); err != nil || found.Level != "low" {
				t.Fatalf("got %+v, %v", found, err)
			}
			_, err = runner.Model("box/newest")
			wantText(t, err, "unknown model")
			if err := s.SaveFoundModels(); err != nil {
				t.Fatal(err)
			}
			asked.Store(0)
			model, err := runner.FindModel(t.Context(), "box/newest", "", env)
			var cost any
			if model.Price != nil {
				cost = math.Round(model.Price.Cost(1e6, 1e6, 0, 0))
			}
			got := fmt.Sprintf("%v %v %v %v %v %v", model.Context, model.MaxOutput, model.Thinks, model.Sees, model.NearestLevel("max"), cost)
			if got != c.want || err != nil || asked.Load() != 0 {
				t.Errorf("got %s, %v, after %d more requests", got, err, asked.Load())
			}
			if listed := runner.UsableModels(env); !slices.Equal(listed, []string{"box/old", "box/newest"}) {
				t.Errorf("got %v", listed)
			}
		})
	}
}

func TestWithNoListAnUnknownModelIsRefusedWithTheReason(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("another server was reached") })
	for address, want := range map[string]string{
		serve(t, http.RedirectHandler(elsewhere, http.StatusFound).ServeHTTP): "302",
		answer(t, "<html>"): "not a list of models",
		answer(t, `{"data": [], "has_more": true, "last_id": "again"}`): "limit of 50 pages",
	} {
		_, err := settingsIn(t, boxAt(t, Anthropic, address)).FindModel(t.Context(), "box/olt", "", Env{"KEY=secret"})
		wantText(t, err, `did you mean "box/old"`, "could not be checked", want)
	}
	s := settingsIn(t, boxAt(t, OpenAIChat, elsewhere))
	_, err := s.FindModel(t.Context(), "box/new", "", nil)
	wantText(t, err, "KEY holds no key")
	s.Models.Allow = []string{"box/old"}
	_, err = s.FindModel(t.Context(), "box/new", "", Env{"KEY=secret"})
	wantText(t, err, "unknown model")
}

func TestAListIsAskedForThroughTheProxy(t *testing.T) {
	proxy := answer(t, `{"data": [{"id": "new"}]}`)
	s := settingsIn(t, boxAt(t, OpenAIChat, "http://box.invalid/v1"))
	if _, err := s.FindModel(t.Context(), "box/new", "", Env{"KEY=secret", "http_proxy=" + proxy}); err != nil {
		t.Error(err)
	}
}

const publicCatalogue = `{
"google": {"models": {
  "gemini-9": {"tool_call": true, "reasoning": true, "reasoning_options": [{"type": "toggle"}, {"type": "effort", "values": [null, "low", "high"]}],
    "modalities": {"input": ["text", "image"], "output": ["text"]}, "limit": {"context": 2000000, "output": 64000},
    "cost": {"input": 1, "output": 4, "tiers": [{"input": 2, "output": 6, "tier": {"type": "context", "size": 300000}}]}},
  "embedding": {"tool_call": false}, "retired": {"tool_call": true, "status": "deprecated"},
  "odd": {"tool_call": true, "limit": "vast"}, "paid-to-use": {"tool_call": true, "cost": {"input": -1, "output": 1}}, "a\nb": {"tool_call": true}}},
"anthropic": {"models": {
  "claude-opus-5": {"tool_call": true, "reasoning": true, "reasoning_options": [{"type": "effort", "values": ["low"]}], "cost": {"input": 1, "output": 2}},
  "claude-sonnet-5": {"tool_call": true, "cost": {"input": 0, "output": 0}}}},
"stranger": 7}`

func TestARefreshAddsModelsAndPrices(t *testing.T) {
	paths := folderWith(t, "")
	s := settingsIn(t, paths)
	modelOf(t, s, "openai/gpt-5")
	refresh := func(body string) (CatalogueInfo, error) {
		return RefreshCatalogue(t.Context(), paths, Env{catalogueURLVar + "=" + answer(t, body)})
	}
	info, err := refresh(publicCatalogue)
	if err != nil || !info.Refreshed || !slices.Equal(info.Added, []string{"gemini/gemini-9"}) {
		t.Fatalf("got %+v, %v", info, err)
	}
	added := modelOf(t, s, "gemini/gemini-9")
	if added.Context != 2e6 || !added.Sees || added.levels != "off low high" || added.Price.Cost(1e6, 1e6, 0, 0) != 8 {
		t.Errorf("got %+v", added)
	}
	if changed := modelOf(t, s, "anthropic/claude-opus-5"); changed.Price.Input != 1 || changed.Context != 1e6 || changed.levels != "off low" {
		t.Errorf("got %+v", changed)
	}
	if price := modelOf(t, s, "anthropic/claude-sonnet-5").Price; price.Input != 2 {
		t.Errorf("a price of nothing replaced the known one: %+v", price)
	}

	file := filepath.Join(paths.State, "catalogue", "refreshed.txt")
	stored, _ := os.ReadFile(file)
	for _, bad := range []string{"", "<html>", "{}", "[]", "null", publicCatalogue[:400], `{"openai": {"models": {}}}`} {
		_, err := refresh(bad)
		wantText(t, err, "Nothing was changed")
		if now, err := os.ReadFile(file); err != nil || string(now) != string(stored) {
			t.Errorf("%q changed the catalogue: %v", bad, err)
		}
	}

	if _, err := refresh(`{"groq": {"models": {"later": {"tool_call": true}}}}`); err != nil {
		t.Fatal(err)
	}
	modelOf(t, s, "groq/later")
	modelOf(t, s, "gemini/gemini-9")

	if err := os.WriteFile(file, stored[:len(stored)-20], 0o600); err != nil {
		t.Fatal(err)
	}
	_, err = DescribeCatalogue(paths)
	wantText(t, err, "refreshed.txt is ignored")
	if price := modelOf(t, settingsIn(t, paths), "anthropic/claude-opus-5").Price; price.Input != 5 {
		t.Errorf("got %+v", price)
	}
}
