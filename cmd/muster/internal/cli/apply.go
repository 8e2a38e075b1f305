package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func applyCommand() command {
	return command{
		name:     "apply",
		operands: []operand{{name: "ID", repeated: true, complete: completeRuns(hasWorkAtRest)}},
		summary:  "Merge the work of runs into the checkout",
		about: "It applies the runs in order, each whole or not at all, and leaves your index, HEAD, stash and own edits as they are. " +
			"At a conflict or a failed gate it writes nothing of that run, stops there, and gives the exit status 1.",
		examples: []string{
			"muster apply cache docs", `muster apply cache --commit --gate "make test"`, "muster apply cache --branch add-cache", "muster apply cache --undo",
		},
		setup: func(flags *flagSet) action {
			var spec runtime.ApplySpec
			flags.BoolVar(&spec.Commit, "commit", false, "also commit those changes, and only those")
			flags.word(&spec.Branch, "branch", "put them on a new branch `NAME` from the starting commit instead", nil)
			flags.BoolVar(&spec.Ignored, "ignored", false, "also write the ignored files that the agent wrote")
			flags.StringVarP(&spec.Message, "message", "m", "", "the commit's `TEXT`, if not the run's task")
			flags.StringArrayVar(&spec.Gates, "gate", nil, "a `COMMAND` that the merged result must pass first; repeatable")
			flags.BoolVar(&spec.Resolve, "resolve", false, "at a conflict, send the agent back to resolve it")
			undo := flags.Bool("undo", false, "take an apply or a discard back")
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, refs []string) error {
				if err := checkApplyFlags(flags, spec); err != nil {
					return err
				}
				ctx = runtime.WithWaitListener(ctx, a.warnOf)
				if *undo {
					results, err := fleet.Undo(ctx, refs)
					return errors.Join(a.printApplied(results, *asJSON), err)
				}
				results, err := fleet.Apply(ctx, refs, spec)
				if left := len(refs) - len(results) - 1; err != nil && results != nil && left > 0 {
					err = errors.Join(err, errors.New("that leaves "+count(left, "later run")+" unapplied"))
				}
				return errors.Join(a.printApplied(results, *asJSON), err)
			})
		},
	}
}

func checkApplyFlags(flags *flagSet, spec runtime.ApplySpec) error {
	switch {
	case flags.Changed("undo") && slices.ContainsFunc([]string{"commit", "branch", "ignored", "message", "gate", "resolve"}, flags.Changed):
		return usagef("--undo goes with no other flag but --json")
	case spec.Commit && spec.Branch != "":
		return usagef("--commit and --branch do not go together; choose one")
	case spec.Ignored && spec.Branch != "":
		return usagef("--ignored and --branch do not go together; choose one")
	case spec.Message != "" && !spec.Commit && spec.Branch == "":
		return usagef("--message needs --commit or --branch")
	default:
		return nil
	}
}

// hasWorkAtRest includes work that was applied or discarded, for --undo.
func hasWorkAtRest(run artifacts.Run) bool { return workOutcome(run) != "" }

func (a *app) printApplied(results []runtime.Applied, asJSON bool) error {
	for _, result := range results {
		if !asJSON {
			a.printf("%s: %s", result.Run, result.Summary)
		}
		a.warn(result.Notes)
	}
	if asJSON {
		return a.printJSON(orEmpty(results))
	}
	return nil
}
