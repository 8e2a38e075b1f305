package cli

import (
	"context"
	"sync"

	"github.com/agent-muster/muster/runtime"
)

// app is what an action works with: the console and the fleet.
type app struct {
	*console
	// fleet opens the fleet on first use, so that help and usage errors touch no file.
	fleet func() (*runtime.Fleet, error)
}

func newApp(process Process) *app {
	return &app{
		console: &console{process: process, out: &output{w: process.Stdout}},
		fleet:   sync.OnceValues(func() (*runtime.Fleet, error) { return runtime.Open(process.Env) }),
	}
}

// fleetAction is an action that needs the fleet.
type fleetAction func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error

// onFleet makes an action of one that needs the fleet. It first clears what a killed process has left.
func onFleet(act fleetAction) action {
	return onFleetAsItIs(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
		a.tidy(ctx, fleet)
		return act(ctx, a, fleet, operands)
	})
}

func (a *app) tidy(ctx context.Context, fleet *runtime.Fleet) {
	if err := fleet.Tidy(ctx); err != nil {
		a.warnOf(err.Error())
	}
}

// onFleetAsItIs is onFleet for a command that changes nothing.
func onFleetAsItIs(act fleetAction) action {
	return func(ctx context.Context, a *app, operands []string) error {
		fleet, err := a.fleet()
		if err != nil {
			return err
		}
		return act(ctx, a, fleet, operands)
	}
}
