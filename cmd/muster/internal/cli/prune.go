package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/agent-muster/muster/runtime"
)

func pruneCommand() command {
	return command{
		name:    "prune",
		summary: "Delete old runs",
		about: "A run goes, with its children, only if it is both outside the newest --keep and older than --older-than. " +
			"One that is live or parked, or holds unapplied work, always stays. The record of costs stays too.",
		examples: []string{"muster prune --dry-run", "muster prune --keep 0 --older-than 30d"},
		setup: func(flags *flagSet) action {
			spec := runtime.PruneSpec{Keep: runtime.DefaultKeep, OlderThan: runtime.DefaultOlderThan}
			flags.Var((*decimalValue)(&spec.Keep), "keep", "keep the newest `N` ended runs")
			flags.duration(&spec.OlderThan, "older-than", "keep those that ended within this time")
			flags.BoolVarP(&spec.DryRun, "dry-run", "n", false, "only show what would go")
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, _ []string) error {
				if spec.Keep < 0 {
					return usagef("--keep cannot be negative; give 0 to keep none")
				}
				pruned, err := fleet.Prune(ctx, spec)
				if err == nil && len(pruned.Deleted)+len(pruned.Kept) == 0 {
					a.notef("There is nothing to prune outside the newest %d ended runs and the last %s. To change those: --keep, --older-than",
						spec.Keep, shortDuration(spec.OlderThan))
				}
				a.warn(pruned.Notes)
				printErr := a.print(*asJSON, pruned, func() string { return describePruned(pruned, spec.DryRun, err) })
				return errors.Join(err, printErr)
			})
		},
	}
}

// describePruned leaves out a reason that is one of the faults, since those are printed as errors.
func describePruned(pruned runtime.Pruned, dryRun bool, faults error) string {
	verb := "deleted "
	if dryRun {
		verb = "would delete "
	}
	var lines []string
	for _, id := range pruned.Deleted {
		lines = append(lines, verb+id)
	}
	for _, kept := range pruned.Kept {
		isFault := faults != nil && strings.Contains(faults.Error(), kept.Reason)
		lines = append(lines, "kept "+kept.Run+when(!isFault, ": "+kept.Reason))
	}
	return strings.Join(lines, "\n")
}
