package cli

import (
	"context"
	"slices"
	"time"

	"github.com/agent-muster/muster/runtime"
)

func adoptCommand() command {
	return command{
		name:     "adopt",
		operands: []operand{{name: "SESSION", optional: true, complete: completeConversations}, {name: "TEXT", optional: true, text: true}},
		summary:  "List the conversations that you began in an agent CLI, or make a run from one",
		about: "With no SESSION it lists this project's conversations in pi, claude and codex, latest first. With one, or a unique prefix of one, " +
			"it makes a run from a copy, and prints its id. The run starts on TEXT, and with none it is parked. " +
			"It works in the conversation's own folder, unless you give --worktree or --cwd. The original is never changed.",
		examples: []string{"muster adopt", `muster adopt 545de479 "Finish this, and run the tests" --name cache`},
		setup: func(flags *flagSet) action {
			all := flags.Bool("all", false, "list the conversations of every project")
			var agent string
			flags.text(&agent, "agent", "the `AGENT` whose role the run takes, if not worker", completeAgents)
			launch := declareLaunchFlags(flags)
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				spec, err := launch.complete()
				if err != nil {
					return err
				}
				if len(operands) == 0 {
					return a.listConversations(fleet, spec, *all, *launch.json)
				}
				if *launch.wait && len(operands) == 1 {
					return usagef("--wait needs a TEXT, since without one the run is parked")
				}
				spec.Agent = agent
				if spec.Task, err = a.text(ctx, operands, 1); err != nil {
					return err
				}
				launched, err := fleet.Adopt(ctx, operands[0], spec)
				if err != nil {
					return err
				}
				return launch.report(ctx, a, fleet, launched)
			})
		},
	}
}

// shortSession is how much of an id a terminal shows. pi's and Codex's begin with the time, and this has all of it.
const shortSession = 13

// listConversations goes by the spec's folder and driver, if it names them.
func (a *app) listConversations(fleet *runtime.Fleet, spec runtime.LaunchSpec, all, asJSON bool) error {
	found, warnings := fleet.Conversations(spec.Cwd, all)
	found = slices.DeleteFunc(found, func(c runtime.Conversation) bool { return spec.Driver != "" && c.Driver != spec.Driver })
	a.warn(warnings)
	switch {
	case asJSON:
		return a.printJSON(orEmpty(found))
	case len(found) == 0 && all:
		a.notef("No conversation was started by hand in pi, claude or codex.")
		return nil
	case len(found) == 0:
		a.notef("No conversation was started by hand in this project; --all looks in every project.")
		return nil
	}
	const folderColumn = 3
	rows, now := [][]string{{"SESSION", "DRIVER", "UPDATED", "FOLDER", "TITLE"}}, time.Now()
	for _, c := range found {
		if isTerminal(a.process.Stdout) {
			c.Session = c.Session[:min(len(c.Session), shortSession)]
		}
		updated := clockTime(c.Updated, now)
		if c.Live {
			updated += ", open"
		}
		rows = append(rows, []string{c.Session, c.Driver, updated, c.Cwd, c.Title})
	}
	if !all {
		for i, row := range rows {
			rows[i] = slices.Delete(row, folderColumn, folderColumn+1)
		}
	}
	a.printf("%s", table(rows, a.width()))
	return nil
}

func completeConversations(a *app) []candidate {
	list := func(fleet *runtime.Fleet, dir string) ([]runtime.Conversation, error) {
		found, _ := fleet.Conversations(dir, false) // The command itself names what is damaged.
		return found, nil
	}
	return fromFleet(a, list, func(c runtime.Conversation) []candidate { return []candidate{{c.Session, c.Driver + ": " + c.Title}} })
}
