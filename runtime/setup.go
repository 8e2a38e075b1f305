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

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/routing"
)

// The bounds on asking a server for its models.
const (
	serverTimeout   = 15 * time.Second
	maxModelList    = 8 << 20
	maxServerModels = 500
)

// SetupSpec is the choices of a set-up. What it leaves out stays as it is.
type SetupSpec struct {
	// Server is the base URL of an OpenAI-compatible server on this machine or a private network. It is
	// added as the provider Provider, which is "local" if that is empty. KeyEnv names its key's variable.
	Server, Provider, KeyEnv string
	Driver                   string
	// Model and Fallbacks are those of the driver.
	Model     string
	Fallbacks []string
	// DailyCost is in dollars, and 0 turns the limit off.
	DailyCost *float64
}

// SetupReport is what there is to run agents on.
type SetupReport struct {
	// File is the user's config.yaml, which need not exist.
	File string `json:"file"`
	// Keys names the variables that hold a provider's key.
	Keys    []string     `json:"keys"`
	Drivers []DriverInfo `json:"drivers"`
	// Models are the usable ones of the built-in driver, a new server's first.
	Models []string `json:"models"`
	// Driver and Model are what a launch gets that names none. Problem says why it could not start.
	Driver  string `json:"driver"`
	Model   string `json:"model"`
	Problem string `json:"problem,omitempty"`
	// Changes are the settings that the choices write, each as "key: value".
	Changes []string `json:"changes"`
}

// PreviewSetup tells how things would stand after Setup, and writes nothing. With an empty spec that is
// how they stand now. The only server that it contacts is the one in spec.
func (f *Fleet) PreviewSetup(ctx context.Context, spec SetupSpec) (SetupReport, error) {
	report, _, err := f.planSetup(ctx, spec)
	return report, err
}

// Setup checks that the choices are usable, and writes them to the user's config.yaml. The rest of that
// file stays as it is, comments included.
func (f *Fleet) Setup(ctx context.Context, spec SetupSpec) (SetupReport, error) {
	report, changes, err := f.planSetup(ctx, spec)
	if err == nil && len(changes) > 0 {
		err = config.Edit(f.site.Paths, changes...)
	}
	return report, err
}

// setupDraft is the user's settings as they will be, with the changes that make them so.
type setupDraft struct {
	settings *config.Settings
	changes  []config.Change
}

func (d *setupDraft) set(value any, key ...string) {
	d.changes = append(d.changes, config.Change{Key: key, Value: value})
}

func (f *Fleet) planSetup(ctx context.Context, spec SetupSpec) (SetupReport, []config.Change, error) {
	settings, err := config.LoadUser(f.site.Paths)
	if err != nil {
		return SetupReport{}, nil, err
	}
	draft := &setupDraft{settings: settings}
	var served []string
	if spec.Server != "" {
		if served, err = f.addServer(ctx, draft, spec); err != nil {
			return SetupReport{}, nil, err
		}
		if spec.Model == "" && settings.Models.Default == "" && cmp.Or(spec.Driver, settings.Driver, drivers.Builtin) == drivers.Builtin {
			spec.Model = served[0]
		}
	} else if spec.Provider != "" || spec.KeyEnv != "" {
		return SetupReport{}, nil, errors.New("a provider's name and key go with its server; give that too, with --server URL")
	}
	if err := f.chooseModels(draft, spec); err != nil {
		return SetupReport{}, nil, err
	}
	if spec.DailyCost != nil {
		draft.set(*spec.DailyCost, "limits", "daily_cost")
	}
	report := f.setupReport(settings)
	report.Models = slices.Concat(served, slices.DeleteFunc(report.Models, func(name string) bool { return slices.Contains(served, name) }))
	report.Models = append([]string{}, report.Models...)
	for _, change := range draft.changes {
		report.Changes = append(report.Changes, fmt.Sprintf("%s: %v", strings.Join(change.Key, "."), change.Value))
	}
	return report, draft.changes, nil
}

func (f *Fleet) setupReport(settings *config.Settings) SetupReport {
	report := SetupReport{File: f.site.Paths.File(), Keys: settings.KeysIn(f.site.Env), Models: settings.UsableModels(f.site.Env), Changes: []string{}}
	for _, name := range drivers.Names() {
		if name == drivers.Command {
			continue
		}
		info := DriverInfo{Name: name, Available: true}
		if _, err := f.usableRoute(settings, name); err != nil {
			info.Available, info.Hint = false, err.Error()
		}
		report.Drivers = append(report.Drivers, info)
	}
	route, err := f.usableRoute(settings, "")
	if report.Driver, report.Model = route.Driver, route.Model; err != nil {
		report.Problem = err.Error()
	}
	return report
}

// usableRoute is the route of an agent that names no model, on this driver or on the usual one.
func (f *Fleet) usableRoute(settings *config.Settings, driver string) (routing.Route, error) {
	router := f.router(settings)
	route, err := router.Choose(routing.Ask{Driver: driver})
	if err == nil {
		err = router.Usable(route, agents.Definition{})
	}
	return route, err
}

func (f *Fleet) chooseModels(draft *setupDraft, spec SetupSpec) error {
	if spec.Driver == "" && spec.Model == "" && spec.Fallbacks == nil {
		return nil
	}
	settings, router := draft.settings, f.router(draft.settings)
	// Only the driver is wanted: the model that is there now may be what the user has come to mend.
	route, err := router.Choose(routing.Ask{Driver: spec.Driver, Model: spec.Model})
	driver := route.Driver
	if driver == "" {
		return err
	}
	var pool []string
	for _, name := range slices.DeleteFunc(append([]string{spec.Model}, spec.Fallbacks...), func(name string) bool { return name == "" }) {
		found, err := router.Resolve(driver, name, "")
		if err == nil {
			err = router.Usable(routing.Route{Driver: driver, Model: found.Model}, agents.Definition{})
		}
		if err != nil {
			return err
		}
		pool = append(pool, strings.TrimSuffix(found.Model+":"+found.Thinking, ":"))
	}
	block, chosen := []string{"drivers", driver}, settings.Drivers[driver]
	if driver == drivers.Builtin {
		block, chosen = []string{"models"}, config.CLI{Default: settings.Models.Default, Fallbacks: settings.Models.Fallbacks}
	}
	if spec.Driver != "" {
		settings.Driver = driver
		draft.set(driver, "driver")
	}
	if spec.Model != "" {
		chosen.Default, pool = pool[0], pool[1:]
		draft.set(chosen.Default, append(slices.Clip(block), "default")...)
	}
	if spec.Fallbacks != nil {
		chosen.Fallbacks = pool
		draft.set(pool, append(slices.Clip(block), "fallbacks")...)
	}
	if driver == drivers.Builtin {
		settings.Models.Default, settings.Models.Fallbacks = chosen.Default, chosen.Fallbacks
	} else {
		settings.Drivers = map[string]config.CLI{driver: chosen}
	}
	_, err = f.usableRoute(settings, driver)
	return err
}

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
