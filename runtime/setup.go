package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/routing"
	"github.com/agent-muster/muster/runtime/internal/runner"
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
	// Warnings tell what about a new server would spoil runs, each with its remedy.
	Warnings []string `json:"warnings,omitempty"`
}

// installer writes the user's first settings.
type installer struct {
	site runner.Site
}

func (i installer) PreviewSetup(ctx context.Context, spec SetupSpec) (SetupReport, error) {
	report, _, err := i.planSetup(ctx, spec)
	return report, err
}

func (i installer) Setup(ctx context.Context, spec SetupSpec) (SetupReport, error) {
	report, changes, err := i.planSetup(ctx, spec)
	if err == nil && len(changes) > 0 {
		err = config.Edit(i.site.Paths, changes...)
	}
	return report, err
}

// setupDraft is the user's settings as they will be, with the changes that make them so.
type setupDraft struct {
	settings *config.Settings
	router   routing.Router
	changes  []config.Change
	warnings []string
}

func (d *setupDraft) set(value any, key ...string) {
	d.changes = append(d.changes, config.Change{Key: key, Value: value})
}

func (i installer) planSetup(ctx context.Context, spec SetupSpec) (SetupReport, []config.Change, error) {
	settings, err := config.LoadUser(i.site.Paths)
	if err != nil {
		return SetupReport{}, nil, err
	}
	draft := &setupDraft{settings: settings, router: i.site.Router(settings).ForCheck(ctx)}
	var served []string
	if spec.Server != "" {
		if served, err = draft.addServer(ctx, spec); err != nil {
			return SetupReport{}, nil, err
		}
		if spec.Model == "" && settings.Models.Default == "" && config.DriverNamed(cmp.Or(spec.Driver, settings.Driver, drivers.Builtin)).UsesCatalogue {
			spec.Model = served[0]
		}
	} else if spec.Provider != "" || spec.KeyEnv != "" {
		return SetupReport{}, nil, errors.New("a provider's name and key go with its server; give that too, with --server URL")
	}
	if err := draft.chooseModels(spec); err != nil {
		return SetupReport{}, nil, err
	}
	if spec.DailyCost != nil {
		draft.set(*spec.DailyCost, "limits", "daily_cost")
	}
	report := i.setupReport(settings)
	report.Warnings = draft.warnings
	report.Models = slices.Concat(served, slices.DeleteFunc(report.Models, func(name string) bool { return slices.Contains(served, name) }))
	report.Models = append([]string{}, report.Models...)
	for _, change := range draft.changes {
		report.Changes = append(report.Changes, fmt.Sprintf("%s: %v", strings.Join(change.Key, "."), change.Value))
	}
	return report, draft.changes, nil
}

func (i installer) setupReport(settings *config.Settings) SetupReport {
	report := SetupReport{File: i.site.Paths.File(), Keys: settings.KeysIn(i.site.Env), Models: settings.UsableModels(i.site.Env), Changes: []string{}}
	report.Drivers = catalogue(i).driverInfos(settings)
	route, err := i.site.Router(settings).ChooseUsable(routing.Ask{})
	report.Driver, report.Model = route.Driver, route.Model
	if err != nil {
		report.Problem = err.Error()
	}
	return report
}

func (d *setupDraft) chooseModels(spec SetupSpec) error {
	if spec.Driver == "" && spec.Model == "" && spec.Fallbacks == nil {
		return nil
	}
	settings, router := d.settings, d.router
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
	if config.DriverNamed(driver).UsesCatalogue {
		block, chosen = []string{"models"}, config.CLI{Default: settings.Models.Default, Fallbacks: settings.Models.Fallbacks}
	}
	if spec.Driver != "" {
		settings.Driver = driver
		d.set(driver, "driver")
	}
	if spec.Model != "" {
		chosen.Default, pool = pool[0], pool[1:]
		d.set(chosen.Default, append(slices.Clip(block), "default")...)
	}
	if spec.Fallbacks != nil {
		chosen.Fallbacks = pool
		d.set(pool, append(slices.Clip(block), "fallbacks")...)
	}
	if config.DriverNamed(driver).UsesCatalogue {
		settings.Models.Default, settings.Models.Fallbacks = chosen.Default, chosen.Fallbacks
	} else {
		settings.Drivers = map[string]config.CLI{driver: chosen}
	}
	_, err = router.ChooseUsable(routing.Ask{Driver: driver})
	return err
}
