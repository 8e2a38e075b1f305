package cli

import (
	"context"
	"errors"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func parkCommand() command {
	return command{
		name:     "park",
		operands: []operand{{name: "ID", optional: true, repeated: true, complete: completeRuns(accepts(artifacts.Park))}},
		summary:  "Put runs to rest, to resume them later",
		about:    "It returns once they are at rest. A parked run has no process, and keeps its conversation, its requests and its queued messages.",
		examples: []string{"muster park cache", "muster park --all"},
		setup:    bringToRest(artifacts.Park, "park every live run", (*runtime.Fleet).Park, (*runtime.Fleet).ParkAll),
	}
}

// bringToRest sets up a verb that takes either ids or --all.
func bringToRest(
	verb artifacts.Verb, allUsage string,
	one func(*runtime.Fleet, context.Context, string) (artifacts.Run, error),
	every func(*runtime.Fleet, context.Context) ([]artifacts.Run, error),
) func(*flagSet) action {
	return func(flags *flagSet) action {
		all := flags.Bool("all", false, allUsage)
		asJSON := flags.json()
		return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, refs []string) error {
			if err := checkIDsOrAll(refs, *all); err != nil {
				return err
			}
			if *all {
				runs, err := every(fleet, ctx)
				return a.reportAll(verb, runs, err, *asJSON)
			}
			// One bad id must not leave the other runs at work.
			var runs []artifacts.Run
			var failures []error
			for _, ref := range refs {
				if run, err := one(fleet, ctx, ref); err != nil {
					failures = append(failures, err)
				} else {
					runs = append(runs, run)
				}
			}
			failures = append(failures, a.printChanged(runs, *asJSON))
			return errors.Join(failures...)
		})
	}
}

func checkIDsOrAll(operands []string, all bool) error {
	switch {
	case all && len(operands) > 0:
		return usagef("give either an ID or --all, not both")
	case !all && len(operands) == 0:
		return usagef("ID is missing; for every run, use --all")
	default:
		return nil
	}
}

// reportAll tells what a verb did with --all, which may have failed for some runs only.
func (a *app) reportAll(verb artifacts.Verb, runs []artifacts.Run, err error, asJSON bool) error {
	if len(runs) == 0 && err == nil {
		a.notef("There is no run to %s.", verb)
	}
	return errors.Join(err, a.printChanged(runs, asJSON))
}
