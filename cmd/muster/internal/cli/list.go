package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func listCommand() command {
	return command{
		name:     "list",
		summary:  "List the runs",
		about:    "It lists the runs that are live, parked or lost, or ended in the last day, oldest first.",
		examples: []string{"muster list --here", "muster list --all --state failed,lost --json"},
		setup: func(flags *flagSet) action {
			var filter runtime.Filter
			flags.BoolVarP(&filter.All, "all", "a", false, "include older runs")
			flags.Var((*statesValue)(&filter.States), "state", "only runs in this `STATE`; repeatable, or with commas")
			flags.completers["state"] = oneOf(stateNames()...)
			here := flags.Bool("here", false, "only the runs of this project")
			asJSON := flags.json()
			return onFleet(func(_ context.Context, a *app, fleet *runtime.Fleet, _ []string) (err error) {
				if *here {
					if filter.Dir, err = workingDir(); err != nil {
						return err
					}
				}
				return printList(a, fleet, filter, *asJSON)
			})
		},
	}
}

func printList(a *app, fleet *runtime.Fleet, filter runtime.Filter, asJSON bool) error {
	runs, err := fleet.List(filter)
	switch {
	case err != nil:
		return err
	case asJSON:
		return a.printJSON(orEmpty(runs))
	case len(runs) == 0 && (filter.Dir != "" || len(filter.States) > 0):
		a.notef("No runs match.")
	case len(runs) == 0:
		a.notef(`No runs. To launch one: muster run worker "TASK". To look around first: muster demo`)
	default:
		a.printf("%s", table(listRows(runs, time.Now()), a.width()))
	}
	return nil
}

func listRows(runs []artifacts.Run, now time.Time) [][]string {
	rows := [][]string{{"ID", "NAME", "AGENT", "STATE", "TIME", "COST", "TASK"}}
	for _, run := range runs {
		task := run.Task
		if run.State == artifacts.Unreadable && run.Error != nil {
			task = run.Error.Message
		}
		rows = append(rows, []string{
			run.ID, cmp.Or(run.Name, "-"), cmp.Or(run.Agent, "-"), standing(run), shortDuration(run.WorkedAt(now)), cost(run.Usage), task,
		})
	}
	return rows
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
