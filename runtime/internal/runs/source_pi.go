package runs

import (
	"context"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/pisubagents"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// piSource is the runs of the pi-subagents extension.
type piSource struct{ *pisubagents.Source }

// PiSubagents returns the source of the runs that pi-subagents keeps for the user of env.
func PiSubagents(env config.Env) Source { return piSource{pisubagents.Open(env)} }

func (piSource) Name() string { return artifacts.SourcePiSubagents }

func (p piSource) Load(id string) (artifacts.Status, error) {
	run, err := p.Source.Load(id)
	return piStatus(run), err
}

// piStatus has little but the run, since the extension records no launch.
func piStatus(run artifacts.Run) artifacts.Status {
	return artifacts.Status{Run: run, Launch: artifacts.Launch{ID: run.ID, Cwd: run.Cwd}}
}

func (p piSource) List(keep func(artifacts.Run) bool) ([]artifacts.Run, error) {
	return p.RunsWhere(keep)
}

func (p piSource) Descendants(id string) []artifacts.Status {
	runs, _ := p.RunsWhere(func(run artifacts.Run) bool { return isBelow(run, id) }) // A listing tells of a fault.
	var below []artifacts.Status
	for _, run := range runs {
		below = append(below, piStatus(run))
	}
	return below
}

func (p piSource) Watch(ctx context.Context, options artifacts.WatchOptions) <-chan Update {
	updates := make(chan Update)
	go func() {
		defer close(updates)
		for update := range p.Source.Watch(ctx) {
			pass(ctx, updates, p.narrow(update, options))
		}
	}()
	return updates
}

// narrow keeps the runs that the options take, and reads whole those that they name.
func (p piSource) narrow(update Update, options artifacts.WatchOptions) Update {
	if options.Match != nil {
		update.Runs = slices.DeleteFunc(update.Runs, func(run artifacts.Run) bool { return !options.Match(run) })
	}
	for i, run := range update.Runs {
		if !run.Brief || !slices.Contains(options.Runs, run.ID) {
			continue
		}
		if whole, err := p.Source.Load(run.ID); err == nil {
			update.Runs[i] = whole
		}
	}
	return update
}

func (piSource) Refusal(run artifacts.Run, verb artifacts.Verb) error {
	return pisubagents.Refusal(run, verb)
}

func (p piSource) Send(ctx context.Context, status artifacts.Status, command artifacts.Command) (artifacts.Receipt, error) {
	if runner.IsMoot(status.Run, command.Verb) {
		return alreadyDone(command), nil
	}
	if command.Attached != nil {
		return artifacts.Receipt{}, fmt.Errorf("run %s belongs to pi-subagents, which takes no pictures with a message; send the text alone", status.Run.Label())
	}
	return p.Source.Send(ctx, status.Run.ID, command)
}
