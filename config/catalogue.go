package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/config/internal/catalogue"
)

// catalogueURLVar names the variable that gives another address for the public catalogue.
const catalogueURLVar = "MUSTER_CATALOGUE_URL"

// catalogue has only the bundled models where the settings were not loaded from a user's folders.
func (s *Settings) catalogue() *catalogue.Catalogue {
	if s.known == nil {
		return catalogue.Open("")
	}
	return s.known
}

// CatalogueInfo describes the catalogue of models. Its JSON is what "muster models --refresh --json" prints.
type CatalogueInfo struct {
	// Date is when its facts were gathered, by a refresh if Refreshed is true, or else for this release.
	Date      time.Time `json:"date"`
	Refreshed bool      `json:"refreshed"`
	Models    int       `json:"models"`
	// Added names the models that a refresh has just brought, as provider/id.
	Added []string `json:"added"`
}

// DescribeCatalogue also returns an error if what a refresh stored is damaged. The description then
// holds for the rest.
func DescribeCatalogue(paths Paths) (CatalogueInfo, error) {
	status, err := catalogue.Open(paths.State).Status()
	return describeCatalogue(status, status), err
}

func describeCatalogue(now, before catalogue.Status) CatalogueInfo {
	info := CatalogueInfo{Date: now.Date, Refreshed: now.Refreshed, Models: len(now.Names), Added: []string{}}
	old := slices.Sorted(slices.Values(before.Names))
	for _, name := range now.Names {
		if _, found := slices.BinarySearch(old, name); !found {
			info.Added = append(info.Added, name)
		}
	}
	return info
}

// RefreshCatalogue downloads current models and prices into the state folder. If it fails, nothing has changed.
func RefreshCatalogue(ctx context.Context, paths Paths, env Env) (CatalogueInfo, error) {
	address, err := url.Parse(cmp.Or(strings.TrimSpace(env.Get(catalogueURLVar)), catalogue.PublicURL))
	if err != nil || !isWebAddress(address) {
		return CatalogueInfo{}, fmt.Errorf("%s must be a URL that starts with http:// or https://", catalogueURLVar)
	}
	known := catalogue.Open(paths.State)
	before, _ := known.Status() // A damaged table is about to be replaced.
	if err := known.Refresh(ctx, address.String(), env.Proxy()); err != nil {
		return CatalogueInfo{}, fmt.Errorf("refresh the catalogue from %s: %w. Nothing was changed; try again later, or give another address in %s",
			address.Host, err, catalogueURLVar)
	}
	now, err := known.Status()
	return describeCatalogue(now, before), err
}

func isWebAddress(address *url.URL) bool {
	return address.Host != "" && (address.Scheme == "http" || address.Scheme == "https")
}

// unknownModelError is the refusal of an id that a provider may have all the same.
type unknownModelError struct {
	// provider is empty for a bare id.
	provider, id string
	message      string
}

func (e *unknownModelError) Error() string { return e.message }

// FindModel is ResolveModel, except that it looks in the provider's own list before it refuses an id
// as unknown. For a bare id that is the list of preferProvider, or else of the default model's provider.
// What it finds there is known to s alone, until SaveFoundModels.
func (s *Settings) FindModel(ctx context.Context, name, preferProvider string, env Env) (Model, error) {
	model, err := s.ResolveModel(name, preferProvider, env)
	unknown, isUnknown := errors.AsType[*unknownModelError](err)
	if !isUnknown {
		return model, err
	}
	provider := cmp.Or(unknown.provider, preferProvider, s.defaultProvider(env))
	_, exists := s.provider(provider)
	full := provider + "/" + unknown.id
	if !exists || unknown.id == "" || !s.Allows(full) {
		return Model{}, err
	}
	listed, listErr := s.askForList(ctx, provider, env)
	if ctx.Err() != nil {
		return Model{}, ctx.Err()
	}
	if listErr != nil {
		return Model{}, fmt.Errorf("%w (%s's own list could not be checked: %w)", err, provider, listErr)
	}
	entry, found := listed.Find(full)
	if !found && unknown.provider == "" {
		return Model{}, err
	}
	if !found {
		ids := slices.Concat(s.modelIDs(provider), listed.IDs(provider))
		return Model{}, fmt.Errorf("%w (%s's own list lacks it too)", unknownID(provider, unknown.id, ids), provider)
	}
	if s.known == nil {
		s.known = catalogue.Open("")
	}
	s.known.AddFound(full, entry)
	return s.ResolveModel(name, provider, env)
}

// SaveFoundModels writes the models that FindModel has found to the state folder, where all settings
// then know them.
func (s *Settings) SaveFoundModels() error { return s.catalogue().SaveFound() }

func (s *Settings) defaultProvider(env Env) string {
	name, _, _ := s.DefaultModel(env) // With no default model there is no provider to ask.
	name, _ = s.expandAlias(name)
	provider, _, _ := strings.Cut(name, "/")
	return provider
}

func (s *Settings) askForList(ctx context.Context, name string, env Env) (catalogue.Table, error) {
	provider, _ := s.provider(name)
	key, err := Model{KeyEnv: provider.APIKeyEnv}.Key(env)
	if err != nil {
		return catalogue.Table{}, fmt.Errorf("%s holds no key", provider.APIKeyEnv)
	}
	server := catalogue.Provider{Name: name, API: string(provider.API), BaseURL: provider.BaseURL, Key: key, Proxy: env.Proxy()}
	return server.List(ctx)
}
