package cli

import (
	"context"
	"errors"
	"os"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func attachCommand() command {
	return command{
		name:     "attach",
		operands: []operand{{name: "ID", complete: completeRuns(accepts(artifacts.Attach))}},
		summary:  "Park a run, and open its conversation in its CLI's own screen",
		about: "It works on pi, claude and codex. Nothing else can resume the run meanwhile. When you quit the CLI, your turns, changes and cost " +
			"join the run, and muster asks whether it should go on in the background. With --json it asks nothing, and prints the run.",
		examples: []string{"muster attach cache", "muster attach cache --resume"},
		setup: func(flags *flagSet) action {
			resume := flags.Bool("resume", false, "go on in the background afterwards, without asking")
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				run, err := a.attach(ctx, fleet, operands[0])
				if err != nil {
					return err
				}
				if *resume || !*asJSON && a.offerToGoOn(ctx, run) {
					// A Ctrl+C that was meant for the CLI may have ended ctx.
					if run, err = fleet.Resume(context.WithoutCancel(ctx), run.ID, runtime.ResumeSpec{}); err != nil {
						return err
					}
				}
				return a.print(*asJSON, run, func() string { return outcome(run) })
			})
		},
	}
}

func (a *app) attach(ctx context.Context, fleet *runtime.Fleet, ref string) (artifacts.Run, error) {
	run, err := fleet.Get(ref)
	if err != nil {
		return run, err
	}
	if err := runtime.Refusal(run, artifacts.Attach); err != nil {
		return run, err
	}
	// The screen goes to standard error if the output is a pipe, as for --json.
	screen := a.process.Stdout
	if !isTerminal(screen) {
		screen = a.process.Stderr
	}
	if !isTerminal(a.process.Stdin) || !isTerminal(screen) {
		return run, errors.New("attach needs a terminal, and the run is left as it is; over ssh, use ssh -t")
	}
	a.notef("Opening %s in %s. Quit that to hand the run back.", title(run), run.Driver)
	in, _ := a.process.Stdin.(*os.File) // Only a file is a terminal.
	out, _ := screen.(*os.File)
	return fleet.Attach(ctx, run.ID, runtime.Terminal{In: in, Out: out})
}

// offerToGoOn asks whether to resume a run that has work left.
func (a *app) offerToGoOn(ctx context.Context, run artifacts.Run) bool {
	return run.State == artifacts.Parked && run.Error == nil && a.canAsk() && ctx.Err() == nil &&
		a.confirm(ctx, "Go on in the background?") == nil
}
