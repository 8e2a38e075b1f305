package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// landFlags are the flags of muster land.
type landFlags struct {
	spec                 runtime.LandSpec
	wait, cancel, output bool
	asJSON               *bool
}

func landCommand() command {
	return command{
		name:     "land",
		operands: []operand{{name: "ID", optional: true, repeated: true, complete: completeRuns(mayLand)}},
		summary:  "Queue runs to be tested and committed on their branch",
		about: "Each run's work is put on the tip of the branch that it was launched from, passes its gates there, and is committed with your hooks and signature. " +
			"A conflict, a failed gate or a refusing hook goes back to its agent, twice at most. The queue goes on without a terminal. With no ID it lists the queue.\n\n" +
			"With --wait the exit status is 0 once all have landed, and 1 if any has not.",
		examples: []string{"muster land cache docs --wait", `muster land cache --onto release --gate "make test"`, "muster land", "muster land --cancel cache"},
		setup: func(flags *flagSet) action {
			var f landFlags
			flags.word(&f.spec.Onto, "onto", "the `BRANCH` to land on, if not that of the launch", nil)
			flags.StringArrayVar(&f.spec.Gates, "gate", nil, "a `COMMAND` that must pass too; repeatable")
			flags.BoolVar(&f.spec.Squash, "squash", false, "make one commit, even if the agent has made its own")
			flags.StringVarP(&f.spec.Message, "message", "m", "", "make one commit, with this `TEXT`")
			flags.word(&f.spec.Before, "before", "put them ahead of this `RUN` in the queue", completeRuns(isQueued))
			flags.BoolVar(&f.wait, "wait", false, "wait until each has landed or failed; with no ID, all in the queue")
			flags.BoolVar(&f.cancel, "cancel", false, "take the runs out of the queue; their work stays")
			flags.BoolVar(&f.output, "output", false, "print the latest output of a run's gates and hooks")
			f.asJSON = flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, refs []string) error {
				if err := checkLandFlags(flags, refs); err != nil {
					return err
				}
				return f.run(ctx, a, fleet, refs)
			})
		},
	}
}

func checkLandFlags(flags *flagSet, refs []string) error {
	queuing := []string{"onto", "gate", "squash", "message", "before"}
	for _, name := range append([]string{"cancel", "output"}, queuing...) {
		if flags.Changed(name) && len(refs) == 0 {
			return usagef("--%s needs the ID of a run", name)
		}
	}
	switch others := slices.ContainsFunc(append(queuing, "wait"), flags.Changed); {
	case flags.Changed("cancel") && (others || flags.Changed("output")):
		return usagef("--cancel goes with no other flag but --json")
	case flags.Changed("output") && (others || len(refs) > 1):
		return usagef("--output takes one run, and no other flag but --json")
	default:
		return nil
	}
}

func mayLand(run artifacts.Run) bool { return run.HasUnappliedWork() || run.Landing.State != "" }

func isQueued(run artifacts.Run) bool { return run.Landing.State.Open() }

func (f *landFlags) run(ctx context.Context, a *app, fleet *runtime.Fleet, refs []string) error {
	queue := fleet.MergeQueue()
	switch {
	case f.cancel:
		return f.cancelAll(a, queue, refs)
	case f.output:
		output, err := queue.Output(refs[0])
		if err != nil {
			return err
		}
		return a.print(*f.asJSON, map[string]string{"output": output}, func() string {
			return cmp.Or(strings.TrimRight(output, "\n"), "No gate or hook has run for it yet.")
		})
	}
	items, err := f.itemsFor(ctx, a, fleet, refs)
	switch {
	case err != nil:
		return err
	case f.wait:
		return f.waitFor(ctx, a, queue, items)
	case len(refs) == 0:
		return a.print(*f.asJSON, items, func() string { return describeQueue(items, a.width()) })
	}
	return a.print(*f.asJSON, items, func() string {
		var lines []string
		for _, item := range items {
			lines = append(lines, landingLine(item))
		}
		return strings.Join(lines, "\n") + "\nTo see the queue: muster land. To wait for it: muster land --wait"
	})
}

// itemsFor queues the runs that are named. With none it lists the queue, or as much of it as can be waited for.
func (f *landFlags) itemsFor(ctx context.Context, a *app, fleet *runtime.Fleet, refs []string) ([]runtime.LandItem, error) {
	queue := fleet.MergeQueue()
	if len(refs) == 0 {
		items, err := queue.List()
		return slices.DeleteFunc(items, func(item runtime.LandItem) bool { return f.wait && item.State == artifacts.LandingLanded }), err
	}
	items, err := queue.Add(ctx, refs, f.spec)
	if err != nil {
		return nil, err
	}
	// A project that is not trusted has its land.gates ignored.
	if settings, err := fleet.Settings(items[0].Checkout); err == nil {
		a.warn(settings.Warnings)
	}
	return items, nil
}

func (f *landFlags) cancelAll(a *app, queue *runtime.MergeQueue, refs []string) error {
	var faults []error
	items := []runtime.LandItem{}
	for _, ref := range refs {
		item, err := queue.Cancel(ref)
		if err != nil {
			faults = append(faults, err)
			continue
		}
		items = append(items, item)
		if !*f.asJSON {
			a.printf("%s is out of the queue, and its work stays in its worktree%s", labelOfItem(item),
				when(item.State == artifacts.LandingSentBack, "; its agent goes on"))
		}
	}
	if *f.asJSON {
		faults = append(faults, a.printJSON(items))
	}
	return errors.Join(faults...)
}

func (f *landFlags) waitFor(ctx context.Context, a *app, queue *runtime.MergeQueue, items []runtime.LandItem) error {
	var ids []string
	for _, item := range items {
		ids = append(ids, item.Run)
	}
	if len(ids) == 0 {
		a.notef("The merge queue is empty, so there is nothing to wait for.")
	}
	items, err := queue.Wait(ctx, ids, func(item runtime.LandItem) {
		if !item.State.Open() && !*f.asJSON {
			a.printf("%s", landingLine(item))
		} else if item.State.Open() && item.Reason != "" {
			a.notef("%s", landingLine(item))
		}
	})
	switch {
	case ctx.Err() != nil:
		a.notef("\nThe queue goes on. To see it: muster land")
		return exitError(exitInterrupted)
	case err == nil && *f.asJSON:
		err = a.printJSON(items)
	}
	if err == nil && slices.ContainsFunc(items, func(item runtime.LandItem) bool { return item.State != artifacts.LandingLanded }) {
		return exitError(exitFailed)
	}
	return err
}

func labelOfItem(item runtime.LandItem) string { return cmp.Or(item.Name, item.Run) }

// landingLine says in a sentence how a run stands in the queue.
func landingLine(item runtime.LandItem) string {
	standing := map[artifacts.LandingState]string{
		artifacts.LandingWaiting:  "waits to land on " + item.Branch,
		artifacts.LandingTesting:  "is being tested on " + item.Branch,
		artifacts.LandingSentBack: "was sent back to its agent",
		artifacts.LandingLanded:   fmt.Sprintf("has landed on %s as %.7s", item.Branch, item.Commit),
		artifacts.LandingFailed:   "has not landed",
	}[item.State]
	return joinWith(": ", labelOfItem(item)+" "+standing, item.Reason)
}

func describeQueue(items []runtime.LandItem, width int) string {
	if len(items) == 0 {
		return "The merge queue is empty. To add a run: muster land ID"
	}
	several := slices.ContainsFunc(items, func(item runtime.LandItem) bool { return item.Checkout != items[0].Checkout })
	rows := [][]string{{"RUN", "STATE", "BRANCH", "COMMIT", "DETAIL"}}
	var troubles []string
	for _, item := range items {
		branch := when(several, filepath.Base(item.Checkout)+":") + item.Branch
		rows = append(rows, []string{labelOfItem(item), stateInWords(item.State), branch, fmt.Sprintf("%.7s", item.Commit), cmp.Or(item.Reason, item.Title)})
		if width > 0 && (item.Blocked || item.State == artifacts.LandingFailed) { // The table may cut what the user has to act on.
			troubles = append(troubles, landingLine(item))
		}
	}
	return joinWith("\n\n", table(rows, width), strings.Join(troubles, "\n"))
}

func stateInWords(state artifacts.LandingState) string {
	return strings.ReplaceAll(string(state), "_", " ")
}

// landingFact says how a run stands in the queue. It is empty for one that is not there.
func landingFact(landing artifacts.Landing) string {
	return joinWith(": ", stateInWords(landing.State), landing.Reason)
}
