package config

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/agent-muster/muster/config/internal/catalogue"
)

const servers = `providers:
  local:
    base_url: http://127.0.0.1:1/v1
    models:
      big: {context: 1000, price: {input: 3, output: 15}}
      small:
      "qwen3:8b": {thinking: false}
  other: {base_url: "http://127.0.0.1:2", api: anthropic, api_key_env: $OTHER_KEY, models: [small, tiny]}
  open: {base_url: "http://127.0.0.1:3"}
models:
  aliases: {deep: "local/big:high", deeper: deep, loop: loop}
  vision: other/tiny
`

func TestResolveModel(t *testing.T) {
	s := loadText(t, servers)
	env := Env{"ANTHROPIC_API_KEY=k", "OPENROUTER_API_KEY=k"}
	for _, c := range []struct{ name, prefer, want, level string }{
		{"local/big", "", "local/big", ""},
		{"big:low", "", "local/big", "low"},
		{"qwen3:8b", "", "local/qwen3:8b", ""},
		{"deeper", "", "local/big", "high"},
		{"deep:off", "", "local/big", "off"},
		{"small", "other", "other/small", ""},
		{"open/any/thing", "", "open/any/thing", ""},
		{"whatever", "open", "open/whatever", ""},
		{"claude-sonnet-4-6", "local", "anthropic/claude-sonnet-4-6", ""},
		{"anthropic/claude-haiku-4-5", "", "anthropic/claude-haiku-4-5", ""},
		{"haiku", "", "anthropic/claude-haiku-5-5", ""},
		{"sonnet", "", "anthropic/claude-sonnet-5-6", ""},
		{"anthropic/claude-opus-4-1", "", "anthropic/claude-opus-4-1", ""},
		{"google/gemini-2.5-pro", "", "gemini/gemini-2.5-pro", ""},
		{"openrouter/anthropic/claude-sonnet-4.6", "", "openrouter/anthropic/claude-sonnet-4.6", ""},
	} {
		if got, err := s.ResolveModel(c.name, c.prefer, env); err != nil || got.Name() != c.want || got.Level != c.level {
			t.Errorf("%s: got %+v, %v", c.name, got, err)
		}
	}
	for name, want := range map[string]string{
		"local/smal":                 `did you mean "local/small"?`,
		"local/zebra":                "local has big, qwen3:8b, small",
		"locl/big":                   `did you mean "local"?`,
		"anthropic/claude-sonet-4-6": `did you mean "anthropic/claude-sonnet-4-6"?`,
		"small":                      "ambiguous; name one of local/small, other/small",
		"bigg":                       `did you mean "big"?`,
		"gpt-5-mini":                 "set OPENAI_API_KEY",
		"loop":                       "unknown model",
		"local/":                     "provider/id",
		"":                           "unknown model",
	} {
		_, err := s.ResolveModel(name, "", env)
		wantText(t, err, want)
	}
}

func TestAModelHasAllThatACallNeeds(t *testing.T) {
	s := loadText(t, servers)
	big, _ := s.Model("local/big")
	if key, err := big.Key(Env{"OPENAI_API_KEY=mine"}); key != "" || err != nil {
		t.Errorf("a local server got the key %q, %v", key, err)
	}
	if big.API != OpenAIChat || big.Context != 1000 || big.Sees || *big.Price != (Price{Input: 3, Output: 15, CacheRead: 3, CacheWrite: 3}) {
		t.Errorf("got %+v, %+v", big, big.Price)
	}
	tiny, _ := s.Model("other/tiny")
	if tiny.API != Anthropic || tiny.Price != nil || !tiny.Sees {
		t.Errorf("got %+v", tiny)
	}
	_, err := tiny.Key(Env{"OTHER_KEY= "})
	wantText(t, err, "set OTHER_KEY")
	if key, _ := tiny.Key(Env{"OTHER_KEY=k\r"}); key != "k" {
		t.Errorf("got %q", key)
	}
}

func TestAKnownProvidersKeyGoesOnlyToItsOwnAddress(t *testing.T) {
	s := loadText(t, "providers:\n  openai: {base_url: 'http://127.0.0.1:1'}\n  anthropic: {models: {new: {context: 5}}}\n")
	if moved, err := s.Model("openai/gpt-5"); err != nil || moved.KeyEnv != "" || moved.Price == nil {
		t.Errorf("got %+v, %v", moved, err)
	}
	if added, err := s.Model("anthropic/new"); err != nil || added.KeyEnv != "ANTHROPIC_API_KEY" || added.BaseURL != "https://api.anthropic.com" {
		t.Errorf("got %+v, %v", added, err)
	}
}

func TestOwnModelsLeaveTheCatalogueUnparsed(t *testing.T) {
	parse := catalogue.Bundled
	t.Cleanup(func() { catalogue.Bundled = parse })
	catalogue.Bundled = func() catalogue.Table {
		t.Error("the catalogue was parsed")
		return catalogue.Table{}
	}
	s := loadText(t, strings.Replace(servers, "providers:\n", "providers:\n  openai: {models: {x: {context: 1, max_output: 1, price: {input: 1, output: 1}, thinking: true, vision: true}}}\n", 1))
	for _, name := range []string{"local/big", "deep", "open/x", "openai/x"} {
		if _, err := s.ResolveModel(name, "", Env{"ANTHROPIC_API_KEY=k"}); err != nil {
			t.Error(err)
		}
	}
	s.KeyVars()
	if _, _, err := Defaults().DefaultModel(Env{"GEMINI_API_KEY=k"}); err != nil {
		t.Error(err)
	}
}

func TestModelsOutsideAllowAreRefused(t *testing.T) {
	s := loadText(t, servers+"  allow: [other/*, openai/gpt-5-mini]\n")
	_, err := s.ResolveModel("deep", "", nil)
	wantText(t, err, "local/big is outside models.allow")
	env := Env{"OPENAI_API_KEY=k", "ANTHROPIC_API_KEY=k"}
	if got := s.UsableModels(env); !slices.Equal(got, []string{"openai/gpt-5-mini"}) {
		t.Errorf("got %v", got)
	}
	if name, _, err := s.DefaultModel(env); name != "openai/gpt-5-mini" {
		t.Errorf("got %q, %v", name, err)
	}
	if loadText(t, "models: {allow: []}").Allows("openai/gpt-5") {
		t.Error("an empty list allows a model")
	}
}

func TestDefaultModel(t *testing.T) {
	if name, reason, _ := Defaults().DefaultModel(Env{"OPENAI_API_KEY=k", "GEMINI_API_KEY=k"}); !strings.HasPrefix(name, "openai/") || reason != "OPENAI_API_KEY is set" {
		t.Errorf("got %q, %q", name, reason)
	}
	if name, _, _ := loadText(t, servers).DefaultModel(Env{"OPENAI_API_KEY=k"}); name != "local/big" {
		t.Errorf("got %q", name)
	}
	if _, _, err := Defaults().DefaultModel(nil); !errors.Is(err, ErrNoModel) {
		t.Errorf("got %v", err)
	}
}

func TestKeyVarsLeavesOutWhatIsPassed(t *testing.T) {
	got := loadText(t, servers+"pass_env: [OPENAI_API_KEY]\n").KeyVars()
	if !slices.Contains(got, "OTHER_KEY") || !slices.Contains(got, "ANTHROPIC_API_KEY") || slices.Contains(got, "OPENAI_API_KEY") || slices.Contains(got, "") {
		t.Errorf("got %v", got)
	}
}

// A slip in the table would send a user's key to the wrong place, and no test calls the real services.
func TestKnownProvidersKeepTheirAddressesAndKeys(t *testing.T) {
	published := map[string]string{
		"anthropic":  "ANTHROPIC_API_KEY https://api.anthropic.com",
		"openai":     "OPENAI_API_KEY https://api.openai.com/v1",
		"gemini":     "GEMINI_API_KEY https://generativelanguage.googleapis.com",
		"openrouter": "OPENROUTER_API_KEY https://openrouter.ai/api/v1",
		"deepseek":   "DEEPSEEK_API_KEY https://api.deepseek.com/v1",
		"xai":        "XAI_API_KEY https://api.x.ai/v1",
		"moonshot":   "MOONSHOT_API_KEY https://api.moonshot.ai/v1",
		"zai":        "ZAI_API_KEY https://api.z.ai/api/coding/paas/v4",
		"groq":       "GROQ_API_KEY https://api.groq.com/openai/v1",
		"cerebras":   "CEREBRAS_API_KEY https://api.cerebras.ai/v1",
		"fireworks":  "FIREWORKS_API_KEY https://api.fireworks.ai/inference/v1",
	}
	for _, known := range knownProviders() {
		if got := known.keyEnv + " " + known.baseURL; got != published[known.name] {
			t.Errorf("%s has %q, want %q", known.name, got, published[known.name])
		}
	}
}

func TestEachKnownProvidersDefaultIsInTheCatalogue(t *testing.T) {
	for _, known := range knownProviders() {
		model, err := Defaults().Model(known.name + "/" + known.defaultModel)
		if err != nil || model.Context == 0 || model.Price == nil || !strings.HasPrefix(model.BaseURL, "https://") {
			t.Errorf("got %+v, %v", model, err)
		}
	}
}
