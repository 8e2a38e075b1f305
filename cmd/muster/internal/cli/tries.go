package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/runtime"
)

// triesFlags are the flags of run that ask for several tries.
type triesFlags struct {
	flags *flagSet
	times int
	ways  []string
}

func declareTriesFlags(flags *flagSet) *triesFlags {
	t := &triesFlags{flags: flags}
	flags.Var((*decimalValue)(&t.times), "tries", "run the task `N` times, each in a worktree")
	flags.StringArrayVar(&t.ways, "try", nil, "run one try on this `DRIVER[:MODEL]`; repeatable")
	flags.completers["try"] = completeDrivers
	return t
}

func (t *triesFlags) given() bool { return t.flags.Changed("tries") || len(t.ways) > 0 }

func (t *triesFlags) spec() (runtime.TriesSpec, error) {
	spec := runtime.TriesSpec{Times: t.times}
	if t.flags.Changed("tries") && t.times < 1 {
		return spec, usagef("--tries takes 1 or more")
	}
	for _, way := range t.ways {
		driver, model, _ := strings.Cut(way, ":")
		if driver == "" || strings.Contains(driver, "/") {
			return spec, usagef("--try %q names no driver; write it as claude, claude:opus or builtin:provider/model", way)
		}
		spec.Ways = append(spec.Ways, runtime.Way{Driver: driver, Model: model})
	}
	return spec, nil
}

// launch starts the tries and prints their ids, or with --wait their comparison.
func (t *triesFlags) launch(ctx context.Context, a *app, fleet *runtime.Fleet, task runtime.LaunchSpec, flags *launchFlags) error {
	spec, err := t.spec()
	if err != nil {
		return err
	}
	launched, launchErr := fleet.LaunchTries(ctx, task, spec)
	if len(launched) == 0 {
		return launchErr
	}
	var runs []artifacts.Run
	var ids, notes []string
	for _, one := range launched {
		runs, ids = append(runs, one.Run), append(ids, one.Run.ID)
		notes = append(notes, slices.DeleteFunc(one.Notes, func(note string) bool { return slices.Contains(notes, note) })...)
	}
	a.warn(notes)
	if !*flags.wait || launchErr != nil {
		return errors.Join(launchErr, a.print(*flags.json, runs, func() string { return strings.Join(ids, "\n") }))
	}
	a.notef("Waiting for runs %s.", strings.Join(ids, ", "))
	result, err := fleet.Wait(ctx, runtime.WaitSpec{Refs: ids, All: true, Warn: a.warnOf})
	if err != nil {
		return a.explainInterrupt(ctx, err, strings.Join(ids, " "))
	}
	if err := printTries(a, fleet, ids[0], *flags.json); err != nil {
		return err
	}
	for _, request := range result.Requests {
		a.notef("%s", describeRequest(request, a.askerOf(request)))
	}
	return waitStatus(result)
}

func isTry(run artifacts.Run) bool { return run.Try.Group != "" }

func compareCommand() command {
	return command{
		name:     "compare",
		operands: []operand{{name: "ID", complete: completeRuns(isTry)}, {name: "OTHER", optional: true, complete: completeRuns(hasChanges)}},
		summary:  "Put the tries of a task side by side, or show the diff between two",
		about:    "With one run it shows the gate, size, cost, time and answer of each try of its task. With two, it shows the diff from the files of the first to those of the second.",
		examples: []string{"muster compare cache-1", "muster compare cache-1 cache-3"},
		setup: func(flags *flagSet) action {
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				if len(operands) == 1 {
					return printTries(a, fleet, operands[0], *asJSON)
				}
				diff, err := fleet.Changes(ctx, operands[1], runtime.DiffSpec{Against: operands[0]})
				switch {
				case err != nil:
				case *asJSON:
					err = a.printJSON(diff)
				case len(diff.Files) == 0:
					a.notef("The two have the same files.")
				case isTerminal(a.process.Stdout):
					a.printDiff(diff.Text)
				default:
					_, err = fmt.Fprint(a.out, diff.Text)
				}
				return err
			})
		},
	}
}

func printTries(a *app, fleet *runtime.Fleet, ref string, asJSON bool) error {
	group, err := fleet.Tries(ref)
	if err != nil {
		return err
	}
	return a.print(asJSON, group, func() string { return describeTries(group, time.Now()) })
}

func describeTries(group []artifacts.Run, now time.Time) string {
	rows := [][]string{{"RUN", "STATE", "DRIVER", "MODEL", "TIME", "COST", "FILES", "WORK"}}
	var answers []string
	for _, run := range group {
		rows = append(rows, []string{
			run.Label(), string(run.State), run.Driver, run.Model, shortDuration(run.WorkedAt(now)), cost(run.Usage),
			fmt.Sprint(run.SeenWork().Files), workInShort(run, nil),
		})
		answer := run.Output
		if run.Error != nil {
			answer = run.Error.Message
		}
		if answer != "" {
			answers = append(answers, plain.Line(run.Label())+":\n"+indent(strings.TrimSpace(plain.Text(answer))))
		}
	}
	return joinWith("\n\n", append([]string{table(rows, 0)}, answers...)...)
}

func keepCommand() command {
	return command{
		name:     "keep",
		operands: []operand{{name: "ID", complete: completeRuns(isTry)}},
		summary:  "Keep one try for review, and discard the others",
		about:    "Those that are still at work are stopped. Each keeps its patch, and muster apply --undo brings its worktree back.",
		examples: []string{"muster keep cache-2"},
		setup: func(flags *flagSet) action {
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				kept, err := fleet.KeepTry(runtime.WithWaitListener(ctx, a.warnOf), operands[0])
				if kept.Run == "" {
					return err
				}
				a.warn(kept.Notes)
				lines := []string{kept.Run + ": kept for review"}
				for _, other := range kept.Discarded {
					a.warn(other.Notes)
					lines = append(lines, other.Run+": "+other.Summary)
				}
				return errors.Join(err, a.print(*asJSON, kept, func() string { return strings.Join(lines, "\n") }))
			})
		},
	}
}
