package runtime

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/agent-muster/muster/config"
)

// The bounds on asking a server for its models.
const (
	serverTimeout   = 15 * time.Second
	maxModelList    = 8 << 20
	maxServerModels = 500
)

// addServer makes a provider of a server, and returns the models that it has.
func (f *Fleet) addServer(ctx context.Context, draft *setupDraft, spec SetupSpec) (served []string, err error) {
	name, settings := cmp.Or(spec.Provider, "local"), draft.settings
	address, err := serverAddress(spec.Server)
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
			draft.set(spec.KeyEnv, "providers", name, "api_key_env")
		}
		provider.APIKeyEnv = spec.KeyEnv
	}
	key, err := config.Model{KeyEnv: provider.APIKeyEnv}.Key(f.site.Env)
	if err != nil {
		// The name is not repeated, since a key may have been pasted in its place.
		return nil, errors.New("the variable for the server's key holds none; export it, and give its name, such as LOCAL_KEY, to --key-env")
	}
	models, err := askForModels(ctx, address, key)
	if err != nil {
		return nil, fmt.Errorf("ask %s for its models: %w", address, err)
	}
	provider.BaseURL = address
	draft.set(address, "providers", name, "base_url")
	listed := map[string]config.ModelSpec{}
	maps.Copy(listed, provider.Models)
	for _, model := range models {
		served = append(served, name+"/"+model.ID)
		if _, known := listed[model.ID]; known {
			continue
		}
		window := max(model.ContextLength, model.MaxModelLen, 0)
		if listed[model.ID] = (config.ModelSpec{Context: window}); window > 0 {
			draft.set(window, "providers", name, "models", model.ID, "context")
		} else {
			draft.set(struct{}{}, "providers", name, "models", model.ID)
		}
	}
	provider.Models = listed
	if settings.Providers == nil {
		settings.Providers = map[string]config.Provider{}
	}
	settings.Providers[name] = provider
	if served = slices.DeleteFunc(served, func(model string) bool { return !settings.Allows(model) }); len(served) == 0 {
		return nil, fmt.Errorf("none of the server's models is in models.allow; add %s/* there", name)
	}
	return served, nil
}

// serverAddress completes what people type, such as localhost:11434.
func serverAddress(typed string) (string, error) {
	if typed = strings.TrimSpace(typed); !strings.Contains(typed, "://") {
		typed = "http://" + typed
	}
	address, err := url.Parse(typed)
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" || address.User != nil || address.RawQuery != "" {
		return "", errors.New("the server must be a plain URL such as http://127.0.0.1:11434/v1, with its key in --key-env")
	}
	address.Path = cmp.Or(strings.TrimRight(address.Path, "/"), "/v1")
	return address.String(), nil
}

// servedModel is an entry of a server's list. Servers differ in what they call its window.
type servedModel struct {
	ID            string `json:"id"`
	ContextLength int64  `json:"context_length"`
	MaxModelLen   int64  `json:"max_model_len"`
}

// askForModels goes straight to the server, through no proxy and no redirect, and only if it is local.
func askForModels(ctx context.Context, address, key string) ([]servedModel, error) {
	dialer := net.Dialer{Control: func(_, target string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(target); err != nil || !to.Addr().IsLoopback() && !to.Addr().IsPrivate() {
			return errNotLocal
		}
		return nil
	}}
	client := http.Client{
		Timeout:       serverTimeout,
		Transport:     &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address+"/models", nil)
	if err != nil {
		return nil, err
	}
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := client.Do(request)
	if errors.Is(err, errNotLocal) {
		return nil, errNotLocal
	} else if err != nil {
		return nil, fmt.Errorf("%w; check that it is running", errors.Unwrap(err))
	}
	defer response.Body.Close()
	var list struct {
		Data []servedModel `json:"data"`
	}
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return nil, fmt.Errorf("it answered %s; name the variable that holds its key with --key-env", response.Status)
	case status != http.StatusOK:
		return nil, fmt.Errorf("it answered %s; check the URL, which usually ends in /v1", response.Status)
	case json.NewDecoder(io.LimitReader(response.Body, maxModelList)).Decode(&list) != nil:
		return nil, errors.New("its answer is not a list of models; check that it is an OpenAI-compatible server")
	}
	models := slices.DeleteFunc(list.Data, func(model servedModel) bool {
		return model.ID == "" || strings.Contains(strings.ToLower(model.ID), "embed") // An embedding model cannot converse.
	})
	if len(models) == 0 {
		return nil, errors.New("it has no model to converse with; load one into it first")
	} else if len(models) > maxServerModels {
		return nil, fmt.Errorf("it has more than the limit of %d models; add it under providers in config.yaml, with no list", maxServerModels)
	}
	return models, nil
}

var errNotLocal = errors.New("it is not on this machine or a private network; add it under providers in config.yaml")
