package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/localserver"
)

// addServer makes a provider of a server, and returns the models that it has.
func (d *setupDraft) addServer(ctx context.Context, spec SetupSpec) (served []string, err error) {
	name, settings := cmp.Or(spec.Provider, "local"), d.settings
	address, err := localserver.Address(spec.Server)
	if err != nil {
		return nil, err
	}
	provider := settings.Providers[name]
	if provider.BaseURL != "" && provider.BaseURL != address && spec.Provider == "" {
		return nil, fmt.Errorf("the provider local is %s already; add this server under another name with --provider NAME, or replace that one with --provider local", provider.BaseURL)
	}
	// The key of the server that was there is not this one's to see.
	if provider.BaseURL != address || spec.KeyEnv != "" {
		if provider.APIKeyEnv != spec.KeyEnv {
			d.set(spec.KeyEnv, "providers", name, "api_key_env")
		}
		provider.APIKeyEnv = spec.KeyEnv
	}
	key, err := config.Model{KeyEnv: provider.APIKeyEnv}.Key(d.router.Env)
	if err != nil {
		// The name is not repeated, since a key may have been pasted in its place.
		return nil, errors.New("the variable for the server's key holds none; export it, and give its name, such as LOCAL_KEY, to --key-env")
	}
	models, err := localserver.Models(ctx, address, key)
	if err != nil {
		return nil, fmt.Errorf("ask %s for its models: %w", address, err)
	}
	provider.BaseURL = address
	d.set(address, "providers", name, "base_url")
	listed := map[string]config.ModelSpec{}
	maps.Copy(listed, provider.Models)
	for _, model := range models {
		served = append(served, name+"/"+model.ID)
		if _, known := listed[model.ID]; known {
			continue
		}
		window := model.Window()
		listed[model.ID] = config.ModelSpec{Context: window}
		if window > 0 {
			d.set(window, "providers", name, "models", model.ID, "context")
		} else {
			d.set(struct{}{}, "providers", name, "models", model.ID)
		}
	}
	provider.Models = listed
	if settings.Providers == nil {
		settings.Providers = map[string]config.Provider{}
	}
	settings.Providers[name] = provider
	if localserver.LooksLikeOllama(name, address, models) {
		for _, warning := range localserver.OllamaWarnings(ctx, provider, d.router.Env, true) {
			d.warnings = append(d.warnings, warning.Detail+"; "+warning.Remedy)
		}
	}
	served = slices.DeleteFunc(served, func(model string) bool { return !settings.Allows(model) })
	if len(served) == 0 {
		return nil, fmt.Errorf("none of the server's models is in models.allow; add %s/* there", name)
	}
	return served, nil
}
