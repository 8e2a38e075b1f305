package doctor

import (
	"context"
	"errors"
	"sync"

	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/routing"
)

func (d Doctor) examineDrivers(ctx context.Context, e *examination, settings *config.Settings, dir string) {
	e.section = "drivers"
	usual, _ := d.site.Router(settings).ChooseUsable(routing.Ask{}) // Its fault is found again below.
	names := config.GeneralDrivers()
	for i, err := range d.checkDrivers(ctx, names, settings, dir) {
		name := names[i]
		installed, _ := drivers.Installed(name, d.site.Env)
		switch {
		case err == nil && config.DriverNamed(name).Untested:
			e.add(SeverityOK, name, "installed, but muster is untested with it", "")
		case err == nil && name == usual.Driver:
			e.add(SeverityOK, name, "ready, and used for agents that name no driver", "")
		case err == nil:
			e.add(SeverityOK, name, "ready", "")
		case name == usual.Driver:
			e.add(SeverityFault, name, err.Error(), "agents that name no driver use this one; to choose again: muster setup")
		case installed && !errors.Is(err, config.ErrNoModel):
			e.add(SeverityWarning, name, err.Error(), "")
		default:
			e.add(SeverityAbsent, name, err.Error(), "")
		}
	}
}

// checkDrivers gives each driver's fault, or nil. The CLIs are asked side by side, since some take seconds to name their version.
func (d Doctor) checkDrivers(ctx context.Context, names []string, settings *config.Settings, dir string) []error {
	router := d.site.Router(settings)
	routes, faults := make([]routing.Route, len(names)), make([]error, len(names))
	// Choosing may add a model to the settings, so that is done before any check reads them.
	for i, name := range names {
		routes[i], faults[i] = router.ChooseUsable(routing.Ask{Driver: name})
	}
	var checks sync.WaitGroup
	for i, name := range names {
		if faults[i] == nil {
			launch := artifacts.Launch{Driver: name, Model: routes[i].Model, Thinking: routes[i].Thinking, Cwd: dir}
			checks.Go(func() { faults[i] = d.site.Check(ctx, launch, settings) })
		}
	}
	checks.Wait()
	return faults
}
