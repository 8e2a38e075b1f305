package landing

import (
	"context"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/work"
)

// gatesOf lists the gates of an entry, each once: the run's own, those that it was queued with, and the settings'.
func (q *Queue) gatesOf(e *entry) ([]string, error) {
	host, err := q.site.Store.Load(e.Run)
	if err != nil {
		return nil, err
	}
	settings, err := config.Load(q.site.Paths, host.Launch.Cwd)
	if err != nil {
		return nil, err
	} else if err := settings.Land.Check(); err != nil {
		return nil, err
	} else if err := work.CheckGates(settings.Land.Gates); err != nil {
		return nil, fmt.Errorf("land.gates: %w", err)
	}
	all := slices.Clone(host.Launch.Workspace.Gates)
	for _, id := range []string{e.Agent, host.Run.SeenWork().Guest} {
		stage, err := q.site.Store.Load(id)
		if id != "" && err == nil && work.MayName(host.Run, stage.Run) {
			all = append(all, stage.Launch.Workspace.Gates...)
		}
	}
	var gates []string
	for _, gate := range slices.Concat(all, e.Spec.Gates, settings.Land.Gates) {
		if !slices.Contains(gates, gate) {
			gates = append(gates, gate)
		}
	}
	return gates, nil
}

// gateError is a gate that did not pass.
type gateError struct{ command, outcome, output string }

func (e *gateError) Error() string { return fmt.Sprintf("gate failed: %s (%s)", e.command, e.outcome) }

func (a *attempt) pass(ctx context.Context, stage *work.Stage, gates []string) error {
	for _, gate := range gates {
		if err := a.update(a.entry, func(e *entry) { e.Reason = reasonOf("gate: " + gate) }); err != nil {
			return err
		} else if err := stage.SetUp(ctx); err != nil {
			return err
		}
		a.out.Line("$ %s", gate)
		result, err := stage.Gate(ctx, gate)
		if err != nil {
			return err
		}
		a.out.Line("[%s]", result.Outcome)
		if result.Unmoved != "" {
			a.out.Line("[%s]", result.Unmoved)
		}
		if !result.Passed {
			return &gateError{gate, result.Outcome, result.Output}
		}
	}
	return nil
}
