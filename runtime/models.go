package runtime

import (
	"context"
	"slices"
	"time"

	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/routing"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// catalogue lists the drivers and models that a launch may name.
type catalogue struct {
	site runner.Site
}

func (c catalogue) Models(dir string) ([]string, error) {
	settings, err := c.site.Settings(dir)
	if err != nil {
		return nil, err
	}
	return settings.UsableModels(c.site.Env), nil
}

// DriverInfo is a driver that a launch may name.
type DriverInfo struct {
	Name      string `json:"name"`
	Available bool   `json:"available"`
	// Hint says how to make it available.
	Hint string `json:"hint,omitempty"`
}

func (c catalogue) Drivers(dir string) ([]DriverInfo, error) {
	settings, err := c.site.Settings(dir)
	if err != nil {
		return nil, err
	}
	return c.driverInfos(settings), nil
}

func (c catalogue) driverInfos(settings *config.Settings) (infos []DriverInfo) {
	for _, name := range config.GeneralDrivers() {
		info := DriverInfo{Name: name, Available: true}
		if _, err := c.site.Router(settings).ChooseUsable(routing.Ask{Driver: name}); err != nil {
			info.Available, info.Hint = false, err.Error()
		}
		infos = append(infos, info)
	}
	return infos
}

// Setback is why a model is at the back of every pool.
type Setback struct {
	Driver string `json:"driver"`
	// Model is empty for a CLI's own default.
	Model string `json:"model"`
	// Failure is "transient", "rate_limit", "auth", "billing" or "not_found".
	Failure string    `json:"failure"`
	Message string    `json:"message"`
	Until   time.Time `json:"until"`
}

func setbacksOf(found []routing.Setback) []Setback {
	setbacks := []Setback{}
	for _, s := range found {
		setbacks = append(setbacks, Setback{Driver: s.Driver, Model: s.Model, Failure: string(s.Failure), Message: s.Message, Until: s.Until})
	}
	return setbacks
}

func (c catalogue) Setbacks(dir string) ([]Setback, error) {
	settings, err := c.site.Settings(dir)
	if err != nil {
		return nil, err
	}
	return setbacksOf(c.site.Router(settings).Setbacks()), nil
}

func (c catalogue) ClearSetbacks(dir, model string) ([]Setback, error) {
	settings, err := c.site.Settings(dir)
	if err != nil {
		return nil, err
	}
	router := c.site.Router(settings)
	if !slices.ContainsFunc(router.Setbacks(), func(setback routing.Setback) bool { return setback.Model == model }) && model != "" {
		found, err := router.Resolve(drivers.Builtin, model, "")
		if err != nil {
			return nil, err
		}
		model = found.Model
	}
	cleared, err := router.Clear(model)
	return setbacksOf(cleared), err
}

func (c catalogue) RefreshModels(ctx context.Context) (config.CatalogueInfo, error) {
	return config.RefreshCatalogue(ctx, c.site.Paths, c.site.Env)
}

// ModelInfo is a model of the built-in driver. Its JSON is what "muster models --json" prints.
type ModelInfo struct {
	Name    string `json:"name"`
	Default bool   `json:"default"`
	// Context is in tokens, and 0 if it is unknown.
	Context int64 `json:"context"`
	// InputUSD and OutputUSD are for a million tokens, and nil if they are unknown.
	InputUSD  *float64 `json:"input_usd"`
	OutputUSD *float64 `json:"output_usd"`
	Vision    bool     `json:"vision"`
	Setback   *Setback `json:"setback"`
}

func (c catalogue) ModelInfos(dir string) ([]ModelInfo, error) {
	settings, err := c.site.Settings(dir)
	if err != nil {
		return nil, err
	}
	router := c.site.Router(settings)
	usual, _ := router.Choose(routing.Ask{Driver: drivers.Builtin}) // With no default, none is marked.
	setbacks := setbacksOf(router.Setbacks())
	infos := []ModelInfo{}
	for _, name := range settings.UsableModels(c.site.Env) {
		if model, err := settings.Model(name); err == nil {
			infos = append(infos, describeModel(model, name == usual.Model, setbacks))
		}
	}
	return infos, nil
}

func describeModel(model config.Model, usual bool, setbacks []Setback) ModelInfo {
	info := ModelInfo{Name: model.Name(), Default: usual, Context: model.Context, Vision: model.Sees}
	if model.Price != nil {
		info.InputUSD, info.OutputUSD = &model.Price.Input, &model.Price.Output
	}
	if at := slices.IndexFunc(setbacks, func(setback Setback) bool {
		return config.DriverNamed(setback.Driver).UsesCatalogue && setback.Model == info.Name
	}); at >= 0 {
		info.Setback = &setbacks[at]
	}
	return info
}
