package cli

import (
	"context"
	"fmt"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func discardCommand() command {
	return command{
		name:     "discard",
		operands: []operand{{name: "ID", complete: completeRuns(artifacts.Run.HasUnappliedWork)}},
		summary:  "Remove a run's worktree, and keep only its patch",
		about:    "It asks first, and with no terminal needs --yes. Until the run is pruned, muster apply --undo brings the worktree back.",
		examples: []string{"muster discard cache", "muster discard cache --yes"},
		setup: func(flags *flagSet) action {
			yes := flags.BoolP("yes", "y", false, "do not ask")
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				run, err := fleet.Get(operands[0])
				if err == nil && !*yes {
					err = confirmDiscard(ctx, a, fleet, run)
				}
				if err != nil {
					return err
				}
				result, err := fleet.Discard(runtime.WithWaitListener(ctx, a.warnOf), run.ID)
				if err != nil {
					return err
				}
				a.warn(result.Notes)
				return a.print(*asJSON, result, func() string { return result.Run + ": " + result.Summary })
			})
		},
	}
}

func confirmDiscard(ctx context.Context, a *app, fleet *runtime.Fleet, run artifacts.Run) error {
	if run.AtRest() && run.State != artifacts.Unreadable && run.Worktree == nil && run.SeenWork().State == "" {
		return fmt.Errorf("run %s has no worktree, so there is nothing to discard; to see what it changed: muster diff %s", title(run), a.refOf(run))
	}
	if !a.canAsk() {
		return usagef("there is no terminal to ask on; to discard the work of run %s, add --yes", title(run))
	}
	size := ""
	if diff, err := fleet.Diff(ctx, run.ID); err == nil { // Discard will tell of the error.
		size = fmt.Sprintf(": %s, %s", count(len(diff.Files), "file"), lineCounts(diff.Added, diff.Removed))
	}
	return a.confirm(ctx, fmt.Sprintf("Discard the work of run %s%s?", title(run), size))
}
