package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-muster/muster/config/suggest"
)

// ErrNoModel means that neither the settings nor the keys in the environment give a model.
var ErrNoModel = errors.New("no model to use")

// provider fills in what the settings leave out of a known provider. Its usual key goes only to its
// usual address: a server elsewhere gets a key only if api_key_env names one.
func (s *Settings) provider(name string) (Provider, bool) {
	provider, configured := s.Providers[name]
	known, isKnown := findKnown(name)
	if isKnown && (provider.BaseURL == "" || provider.BaseURL == known.baseURL) {
		provider.BaseURL = known.baseURL
		provider.APIKeyEnv = cmp.Or(provider.APIKeyEnv, known.keyEnv)
	}
	provider.API = cmp.Or(provider.API, known.api, OpenAIChat)
	return provider, configured || isKnown
}

// providerNames has the user's providers first.
func (s *Settings) providerNames() []string {
	names := slices.Sorted(maps.Keys(s.Providers))
	for _, known := range knownProviders() {
		if !slices.Contains(names, known.name) {
			names = append(names, known.name)
		}
	}
	return names
}

func (s *Settings) usableProviders(env Env) []string {
	return slices.DeleteFunc(s.providerNames(), func(name string) bool {
		provider, _ := s.provider(name)
		return provider.APIKeyEnv != "" && strings.TrimSpace(env.Get(provider.APIKeyEnv)) == ""
	})
}

// modelIDs lists a provider's models: those of the settings, its usual one, and the catalogue's.
func (s *Settings) modelIDs(provider string) []string {
	ids := slices.Sorted(maps.Keys(s.Providers[provider].Models))
	if known, ok := findKnown(provider); ok {
		ids = append(ids, known.defaultModel)
	}
	return withoutRepeats(append(ids, s.catalogue().IDs(provider)...))
}

// withoutRepeats keeps the first of each name.
func withoutRepeats(names []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(names, func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}

// modelNames is modelIDs, as provider/id.
func (s *Settings) modelNames(provider string) []string {
	names := s.modelIDs(provider)
	for i, id := range names {
		names[i] = provider + "/" + id
	}
	return names
}

// takesAnyID reports whether the provider is a server of the user's whose models nobody has listed.
func (s *Settings) takesAnyID(name string) bool {
	provider := s.Providers[name]
	known, _ := findKnown(name)
	return len(provider.Models) == 0 && provider.BaseURL != "" && provider.BaseURL != known.baseURL
}

// Model returns the model named provider/id. It does not ask whether models.allow has it.
func (s *Settings) Model(name string) (Model, error) {
	providerName, id, _ := strings.Cut(name, "/")
	if providerName == "" || id == "" {
		return Model{}, fmt.Errorf("model %q is not of the form provider/id; `muster models` lists them", name)
	}
	provider, ok := s.provider(providerName)
	if !ok {
		return Model{}, fmt.Errorf("unknown provider %q in model %q%s", providerName, name,
			cmp.Or(suggest.Hint(providerName, s.providerNames()), "; add it under providers in config.yaml"))
	}
	model := Model{Provider: providerName, ID: id, API: provider.API, BaseURL: provider.BaseURL, KeyEnv: provider.APIKeyEnv, Thinks: true}
	spec, found := provider.Models[id]
	if !spec.complete() {
		if entry, ok := s.catalogue().Find(providerName, id); ok {
			found = true
			model.Context, model.MaxOutput, model.Price = entry.Context, entry.MaxOutput, cataloguePrice(entry.Prices)
			model.Thinks, model.Sees, model.levels = entry.Thinks, entry.Sees, entry.Levels
		}
	}
	if !found && !s.takesAnyID(providerName) {
		return Model{}, unknownID(providerName, id, s.modelIDs(providerName))
	}
	if vision, _ := s.expandAlias(s.Models.Vision); vision == name || vision == id {
		model.Sees = true
	}
	return spec.over(model), nil
}

// unknownID refuses an id that is not among a provider's ids.
func unknownID(provider, id string, ids []string) error {
	hint := fmt.Sprintf("%s has %s.", provider, some(withoutRepeats(slices.Clone(ids))))
	if nearest := suggest.Nearest(id, ids); nearest != "" {
		hint = fmt.Sprintf("did you mean %q?", provider+"/"+nearest)
	}
	remedy := "add it under providers." + provider + ".models"
	if _, ok := findKnown(provider); ok {
		remedy = "run `muster models --refresh`, or " + remedy
	}
	message := fmt.Sprintf("unknown model %q; %s If it is new, %s", provider+"/"+id, hint, remedy)
	return &unknownModelError{provider: provider, id: id, message: message}
}

// some lists the first few names.
func some(names []string) string {
	const shown = 6
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

// complete reports whether the settings say all that they can about a model, and so replace the catalogue.
func (spec ModelSpec) complete() bool {
	return spec.Context > 0 && spec.MaxOutput > 0 && spec.Price != nil && spec.Thinking != nil && spec.Vision != nil
}

func (spec ModelSpec) over(model Model) Model {
	model.Context = cmp.Or(spec.Context, model.Context)
	model.MaxOutput = cmp.Or(spec.MaxOutput, model.MaxOutput)
	if spec.Price != nil {
		model.Price = spec.Price.withCachePrices()
	}
	if spec.Thinking != nil {
		model.Thinks = *spec.Thinking
	}
	if spec.Vision != nil {
		model.Sees = *spec.Vision
	}
	return model
}

// expandAlias follows aliases, and keeps the first thinking level on the way. A loop ends where it
// meets itself.
func (s *Settings) expandAlias(name string) (model, level string) {
	model, level = SplitModel(name)
	var seen []string
	for s.Models.Aliases[model] != "" && !slices.Contains(seen, model) {
		seen = append(seen, model)
		target, targetLevel := SplitModel(s.Models.Aliases[model])
		model, level = target, cmp.Or(level, targetLevel)
	}
	return model, level
}

// ResolveModel finds a model by provider/id, alias or bare id, each with an optional :thinking, and
// refuses one outside models.allow. A bare id is looked for at preferProvider, or else at the default
// model's provider, and then at the other providers that have a key in env.
func (s *Settings) ResolveModel(name, preferProvider string, env Env) (Model, error) {
	name, level := s.expandAlias(name)
	model, err := s.lookUp(name, preferProvider, env)
	if err != nil {
		return Model{}, err
	}
	if err := s.checkAllowed(model.Name()); err != nil {
		return Model{}, err
	}
	model.Level = level
	return model, nil
}

func (s *Settings) lookUp(name, prefer string, env Env) (Model, error) {
	first, rest, qualified := strings.Cut(name, "/")
	if _, ok := s.provider(first); ok && qualified {
		return s.Model(name)
	}
	if qualified && first == "google" { // What pi and opencode call it.
		return s.Model("gemini/" + rest)
	}
	if prefer == "" {
		usual, _ := s.expandAlias(s.Models.Default)
		prefer, _, _ = strings.Cut(usual, "/")
	}
	if found := s.withID(name, []string{prefer}); len(found) > 0 {
		return s.Model(found[0])
	}
	usable := s.usableProviders(env)
	for _, providers := range [][]string{slices.Sorted(maps.Keys(s.Providers)), usable} {
		found := s.withID(name, providers)
		if len(found) == 1 {
			return s.Model(found[0])
		}
		// maker/model is OpenRouter's form of a name, which a few other providers borrow.
		if qualified && slices.Contains(found, "openrouter/"+name) {
			return s.Model("openrouter/" + name)
		}
		if len(found) > 1 {
			return Model{}, fmt.Errorf("model %q is ambiguous; name one of %s", name, some(found))
		}
	}
	if qualified {
		return s.Model(name)
	}
	if found := s.withID(name, s.providerNames()); len(found) > 0 {
		model, _ := s.Model(found[0]) // It was just found.
		return Model{}, fmt.Errorf("model %q is %s, which has no key: set %s, choose another with --model, or map it under models.aliases", name, found[0], model.KeyEnv)
	}
	if s.takesAnyID(prefer) {
		return s.Model(prefer + "/" + name)
	}
	names := slices.Sorted(maps.Keys(s.Models.Aliases))
	for _, provider := range usable {
		names = append(names, s.modelIDs(provider)...)
	}
	hint := cmp.Or(suggest.Hint(name, names), "; write it as provider/id, or see `muster models`")
	return Model{}, &unknownModelError{id: name, message: fmt.Sprintf("unknown model %q%s", name, hint)}
}

// withID returns provider/id for each of the providers that is known to have the id.
func (s *Settings) withID(id string, providers []string) []string {
	var found []string
	for _, provider := range providers {
		if _, ok := s.Providers[provider].Models[id]; ok {
			found = append(found, provider+"/"+id)
		} else if _, ok := s.catalogue().Find(provider, id); ok {
			found = append(found, provider+"/"+id)
		} else if provider == "anthropic" {
			found = append(found, s.newestOfFamily(id)...)
		}
	}
	return found
}

// newestOfFamily reads sonnet, opus and haiku as Claude Code's agent files mean them.
func (s *Settings) newestOfFamily(family string) []string {
	if strings.Contains(family, "-") {
		return nil
	}
	var newest []string
	var highest []int
	for _, id := range s.catalogue().IDs("anthropic") {
		rest, ok := strings.CutPrefix(id, "claude-"+family+"-")
		if !ok {
			continue
		}
		version := versionNumbers(rest)
		if newest == nil || slices.Compare(version, highest) > 0 {
			newest, highest = []string{"anthropic/" + id}, version
		}
	}
	return newest
}

// versionNumbers reads 4-5-20251001 as 4 and 5.
func versionNumbers(version string) []int {
	var numbers []int
	for part := range strings.SplitSeq(version, "-") {
		number, err := strconv.Atoi(part)
		if err != nil || len(part) == len("20060102") {
			break
		}
		numbers = append(numbers, number)
	}
	return numbers
}

// Allows reports whether models.allow, both the user's and the project's, has the model provider/id.
func (s *Settings) Allows(name string) bool { return s.checkAllowed(name) == nil }

func (s *Settings) checkAllowed(name string) error {
	for _, patterns := range [][]string{s.Models.Allow, s.Project.Allow} {
		if patterns != nil && !slices.ContainsFunc(patterns, func(pattern string) bool { return Match(pattern, name) }) {
			return fmt.Errorf("model %s is outside models.allow [%s]; choose another, or add it there", name, strings.Join(patterns, ", "))
		}
	}
	return nil
}

// DefaultModel returns models.default, as it is written. Without one it picks the first model of the
// user's own providers, or else the usual model of the first provider with a key in env.
func (s *Settings) DefaultModel(env Env) (name, reason string, err error) {
	if s.Models.Default != "" {
		return s.Models.Default, "models.default", nil
	}
	for _, providerName := range s.usableProviders(env) {
		provider, _ := s.provider(providerName)
		for _, id := range slices.Sorted(maps.Keys(provider.Models)) {
			if name := providerName + "/" + id; s.Allows(name) {
				return name, "the first model under providers." + providerName, nil
			}
		}
		known, ok := findKnown(providerName)
		if !ok || provider.APIKeyEnv == "" {
			continue
		}
		reason := provider.APIKeyEnv + " is set"
		if name := providerName + "/" + known.defaultModel; s.Allows(name) {
			return name, reason, nil
		}
		for _, name := range s.modelNames(providerName) {
			if s.Allows(name) {
				return name, reason + ", and models.allow has this model", nil
			}
		}
	}
	if s.Models.Allow != nil || s.Project.Allow != nil {
		return "", "", fmt.Errorf("%w: none in models.allow has a key; set its provider's key, or models.default", ErrNoModel)
	}
	return "", "", fmt.Errorf("%w: set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or OPENROUTER_API_KEY, "+
		"or name a provider and models.default in config.yaml. `muster demo` needs no key", ErrNoModel)
}

// UsableModels lists as provider/id the allowed models whose provider has its key in env, or needs
// none: the user's own first, then the catalogue's in its order.
func (s *Settings) UsableModels(env Env) []string {
	var names []string
	for _, provider := range s.usableProviders(env) {
		names = append(names, s.modelNames(provider)...)
		if !s.takesAnyID(provider) {
			continue
		}
		// All that is known of such a server's models is which ones the settings use.
		for _, used := range slices.Concat([]string{s.Models.Default, s.Models.Subagent}, s.Models.Fallbacks, slices.Sorted(maps.Keys(s.Models.Aliases))) {
			if name, _ := s.expandAlias(used); strings.HasPrefix(name, provider+"/") && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !s.Allows(name) })
}

// KeysIn names the variables of env that hold a provider's key.
func (s *Settings) KeysIn(env Env) []string {
	names := []string{}
	for _, name := range s.usableProviders(env) {
		if provider, _ := s.provider(name); provider.APIKeyEnv != "" && !slices.Contains(names, provider.APIKeyEnv) {
			names = append(names, provider.APIKeyEnv)
		}
	}
	return names
}
