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
		a.printf("%s", table(listRows(runs, met, time.Now()), a.width()))
	}
	return nil
}

func listRows(runs []artifacts.Run, met overlaps, now time.Time) [][]string {
	rows := [][]string{{"ID", "NAME", "AGENT", "STATE", "TIME", "COST", "WORK", "TASK"}}
	names := shortIDs(runs)
	for _, node := range arrange(runs) {
		run := node.run
		task := run.Task
		if run.State == artifacts.Unreadable && run.Error != nil {
			task = run.Error.Message
		}
		rows = append(rows, []string{
			names[run.ID], node.branch + cmp.Or(run.Name, run.Key, "-"), agentOf(run), joinWith(" ", standing(run), progress(run)),
			shortDuration(run.WorkedAt(now)), cost(node.usage), cmp.Or(workInShort(run, met[run.ID]), "-"), task,
		})
	}
	const workColumn = 6
	if !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[workColumn] != "-" }) {
		for i, row := range rows {
			rows[i] = slices.Delete(row, workColumn, workColumn+1)
		}
	}
	return rows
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

// shortIDs cuts the long ids of pi-subagents to a prefix that commands still take, where that is unique.
func shortIDs(runs []artifacts.Run) map[string]string {
	const length = 8
	prefix := func(run artifacts.Run) string { return run.ID[:min(len(run.ID), length)] }
	sharers, names := map[string]int{}, map[string]string{}
	for _, run := range runs {
		sharers[prefix(run)]++
	}
	for _, run := range runs {
		names[run.ID] = run.ID
		if sharers[prefix(run)] == 1 && run.Source != artifacts.SourceMuster {
			names[run.ID] = prefix(run)
		}
	}
	return names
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
