package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func listCommand() command {
	return command{
		name:     "list",
		summary:  "List the runs",
		about:    "It lists the runs that are live, parked or lost, hold unapplied work, or ended in the last day, oldest first. Children stand under their parents, whose cost is that of the whole tree; in JSON each has its own.",
		examples: []string{"muster list --here", "muster list --all --state failed,lost --json"},
		setup: func(flags *flagSet) action {
			var filter runtime.Filter
			flags.BoolVarP(&filter.All, "all", "a", false, "include older runs, and archived ones")
			flags.BoolVar(&filter.Archived, "archived", false, "only the archived runs")
			flags.Var((*statesValue)(&filter.States), "state", "only runs in this `STATE`; repeatable, or with commas")
			flags.completers["state"] = oneOf(stateNames()...)
			here := flags.Bool("here", false, "only the runs of this project")
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, _ []string) (err error) {
				if *here {
					if filter.Dir, err = workingDir(); err != nil {
						return err
					}
				}
				return printList(ctx, a, fleet, filter, *asJSON)
			})
		},
	}
}

func printList(ctx context.Context, a *app, fleet *runtime.Fleet, filter runtime.Filter, asJSON bool) error {
	filter.Warn = a.warnOf
	runs, met, err := withOverlaps(ctx, a, fleet, filter, !asJSON)
	switch {
	case err != nil:
		return err
	case asJSON:
		return a.printJSON(orEmpty(runs))
	case len(runs) == 0 && (filter.Dir != "" || filter.Archived || len(filter.States) > 0):
		a.notef("No runs match.")
	case len(runs) == 0:
		a.notef(`No runs. To launch one: muster run worker "TASK". To look around first: muster demo`)
	default:
		ids := shortIDs(runs, rivalsOf(fleet, runs))
		a.printf("%s", joinWith("\n\n", table(listRows(runs, ids, met, time.Now()), a.width()), describeWaits(runs, ids)))
	}
	return nil
}

func listRows(runs []artifacts.Run, ids map[string]string, met overlaps, now time.Time) [][]string {
	rows := [][]string{{"ID", "NAME", "AGENT", "MACHINE", "STATE", "TIME", "COST", "WORK", "TASK"}}
	for _, node := range arrange(runs) {
		run := node.run
		task := run.Task
		if run.State == artifacts.Unreadable && run.Error != nil {
			task = run.Error.Message
		}
		rows = append(rows, []string{
			ids[run.ID], node.branch + cmp.Or(run.Name, run.Key, "-"), agentOf(run), machineOf(run, now), joinWith(" ", standing(run), progress(run)),
			worked(run, now), cost(node.usage), cmp.Or(workInShort(run, met[run.ID]), "-"), task,
		})
	}
	dropColumn(rows, "WORK", "-")
	dropColumn(rows, "MACHINE", "here")
	return rows
}

// dropColumn takes out the column with a heading, if each row has the same dull word in it.
func dropColumn(rows [][]string, heading, dull string) {
	column := slices.Index(rows[0], heading)
	if slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != dull }) {
		return
	}
	for i, row := range rows {
		rows[i] = slices.Delete(row, column, column+1)
	}
}

func agentOf(run artifacts.Run) string {
	switch {
	case run.Source != artifacts.SourceMuster:
		return joinWith(" ", run.Agent, "("+run.Source+")")
	case run.Progress != nil && run.Progress.Name != "":
		return run.Progress.Name + " (workflow)"
	default:
		return cmp.Or(run.Agent, "-")
	}
}

func stateNames() []string {
	var names []string
	for _, state := range []artifacts.State{
		artifacts.Queued, artifacts.Running, artifacts.Parked, artifacts.Lost,
		artifacts.Done, artifacts.Failed, artifacts.Stopped, artifacts.Unreadable,
	} {
		names = append(names, string(state))
	}
	return names
}

type statesValue []artifacts.State

func (s *statesValue) String() string { return "" }
func (s *statesValue) Type() string   { return "STATE" }

func (s *statesValue) Set(list string) error {
	for word := range strings.SplitSeq(list, ",") {
		word = strings.TrimSpace(word)
		if err := checkChoice(word, stateNames()); err != nil {
			return err
		}
		*s = append(*s, artifacts.State(word))
	}
	return nil
}
