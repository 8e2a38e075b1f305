package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/runtime"
)

func backlogCommand() command {
	notStarted := func(task runtime.Task) bool { return task.Run == "" }
	isHeld := func(task runtime.Task) bool {
		return task.State == runtime.TaskHeld || task.State == runtime.TaskDropped
	}
	return command{
		name:    "backlog",
		summary: "List the tasks in order, with what each waits for",
		about: "A task is held, waiting, blocked, started or dropped. One that is blocked goes on by itself once the cause is mended. " +
			"A NAME may also be a task's id.",
		examples: []string{"muster backlog", "muster backlog --mission cache --json"},
		setup: func(flags *flagSet) action {
			var mission string
			flags.word(&mission, "mission", "list only the tasks of the mission of this `NAME`", completeMissions)
			asJSON := flags.json()
			return onFleet(func(_ context.Context, a *app, fleet *runtime.Fleet, _ []string) error {
				tasks, err := fleet.Backlog().List()
				if mission != "" && err == nil {
					_, err = fleet.Missions().Show(mission)
					tasks = slices.DeleteFunc(tasks, func(task runtime.Task) bool { return task.Mission != mission })
				}
				if err != nil {
					return err
				} else if len(tasks) == 0 && !*asJSON {
					a.notef("No tasks. To add one: muster add TASK")
					return nil
				}
				return a.print(*asJSON, tasks, func() string { return taskTable(tasks, mission == "", a.width()) })
			})
		},
		subcommands: []command{
			backlogEditCommand(), backlogMoveCommand(),
			backlogVerb("hold", "Keep tasks from starting", notStarted, runtime.Backlog.Hold),
			backlogVerb("start", "Let held or dropped tasks start, each when its turn comes", isHeld, runtime.Backlog.Start),
			backlogVerb("drop", "Give tasks up; those that come after them are blocked", runtime.Task.Pending, runtime.Backlog.Drop),
		},
	}
}

// taskTable gives the reason of a blocked task a line of its own, since it has the next step and must not be cut.
func taskTable(tasks []runtime.Task, withMissions bool, width int) string {
	const widestReason = 40
	withMissions = withMissions && slices.ContainsFunc(tasks, func(task runtime.Task) bool { return task.Mission != "" })
	rows := [][]string{{"NAME", "MISSION", "STATE", "WHY", "TASK"}}
	var causes []string
	for _, task := range tasks {
		why := clip(plain.Line(task.Reason), widestReason)
		if why != task.Reason && task.State != runtime.TaskWaiting {
			causes = append(causes, task.Name+": "+task.Reason)
		}
		state := cmp.Or(when(task.Finished, "finished"), string(task.State))
		rows = append(rows, []string{task.Name, cmp.Or(task.Mission, "-"), state, cmp.Or(why, "-"), task.Title()})
	}
	for i := range rows {
		if !withMissions {
			rows[i] = slices.Delete(rows[i], 1, 2)
		}
	}
	return joinWith("\n\n", table(rows, width), strings.Join(causes, "\n"))
}

func backlogEditCommand() command {
	return command{
		name:     "backlog edit",
		operands: []operand{{name: "NAME", complete: completeTasks(runtime.Task.Pending)}},
		summary:  "Change a task that has not started",
		about: "It changes what the flags name, and leaves the rest. --after and --gate replace their lists. " +
			"An empty --after, --gate, --mission, --driver or --model takes that back, and --hold=false lets the task go.",
		examples: []string{`muster backlog edit lookup --task "Read prices through the cache, but not for staff"`, `muster backlog edit lookup --after table,api`},
		setup: func(flags *flagSet) action {
			var text string
			flags.word(&text, "task", "its new `TEXT`, or - for standard input", nil)
			task, asJSON := declareTaskFlags(flags), flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				changes := false
				flags.Visit(func(flag *pflag.Flag) { changes = changes || flag.Name != "json" })
				if !changes {
					return usagef("say what to change, such as --task TEXT or --after NAME")
				}
				text, err := a.text(ctx, []string{text}, 0)
				if err == nil {
					text, err = task.withIssue(ctx, a, fleet, task.launch.spec.Cwd, text)
				}
				if err != nil {
					return err
				}
				changed, err := fleet.Backlog().Edit(ctx, operands[0], func(spec *runtime.TaskSpec) error {
					if flags.Changed("task") || flags.Changed("issue") {
						spec.Launch.Task = text
					}
					return task.applyTo(spec)
				})
				return a.printTasks(changed, err, *asJSON)
			})
		},
	}
}

func backlogMoveCommand() command {
	return command{
		name:     "backlog move",
		operands: []operand{{name: "NAME", complete: completeTasks(runtime.Task.Pending)}},
		summary:  "Put a task before another, or at the end",
		about:    "Of the tasks that are ready, the first gets the next slot. The order never overrides --after.",
		examples: []string{"muster backlog move docs --before lookup"},
		setup: func(flags *flagSet) action {
			var before string
			flags.word(&before, "before", "put it before the task of this `NAME`", completeTasks(runtime.Task.Pending))
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				changed, err := fleet.Backlog().Move(ctx, operands[0], before)
				return a.printTasks(changed, err, *asJSON)
			})
		},
	}
}

// backlogVerb is a subcommand that does one thing to each task named.
func backlogVerb(word, summary string, suits func(runtime.Task) bool, act func(runtime.Backlog, context.Context, ...string) (runtime.ChangedTasks, error)) command {
	return command{
		name:     "backlog " + word,
		operands: []operand{{name: "NAME", repeated: true, complete: completeTasks(suits)}},
		summary:  summary,
		examples: []string{"muster backlog " + word + " docs"},
		setup: func(flags *flagSet) action {
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, refs []string) error {
				changed, err := act(fleet.Backlog(), ctx, refs...)
				return a.printTasks(changed, err, *asJSON)
			})
		},
	}
}

// printTasks prints one task as an object, and several as a list.
func (a *app) printTasks(changed runtime.ChangedTasks, err error, asJSON bool) error {
	if err != nil {
		return err
	}
	a.warn(changed.Notes)
	if asJSON && len(changed.Tasks) == 1 {
		return a.printJSON(changed.Tasks[0])
	}
	return a.print(asJSON, changed.Tasks, func() string {
		lines := make([]string, len(changed.Tasks))
		for i, task := range changed.Tasks {
			lines[i] = task.Summary()
		}
		return strings.Join(lines, "\n")
	})
}

func completeTasks(suits func(runtime.Task) bool) completer {
	list := func(fleet *runtime.Fleet, _ string) ([]runtime.Task, error) { return fleet.Backlog().List() }
	return func(a *app) []candidate {
		return fromFleet(a, list, func(task runtime.Task) []candidate {
			if !suits(task) {
				return nil
			}
			return []candidate{{task.Name, string(task.State) + ": " + task.Title()}}
		})
	}
}
