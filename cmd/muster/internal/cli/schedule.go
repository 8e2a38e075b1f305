package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/agent-muster/muster/runtime"
)

func scheduleCommand() command {
	list := scheduleListCommand()
	return command{
		name:    "schedule",
		summary: "Launch runs at set times",
		about: "There is no daemon: schedules fire while a dashboard is open, and whenever cron or you call run-due. " +
			"With no command it lists them. A SCHEDULE is its id, a unique prefix of that, or its name.",
		examples: []string{`muster schedule add scout "Summarise the new commits" --every 6h`, "muster schedule"},
		setup:    list.setup,
		subcommands: []command{
			scheduleAddCommand(), list, scheduleHistoryCommand(),
			scheduleVerb("pause", "Keep schedules from firing", (*runtime.Fleet).PauseSchedule),
			scheduleVerb("resume", "Let paused schedules fire again, from their next time on", (*runtime.Fleet).ResumeSchedule),
			scheduleVerb("remove", "Delete schedules and their history; their runs stay", (*runtime.Fleet).RemoveSchedule),
			scheduleRunDueCommand(),
		},
	}
}

func scheduleListCommand() command {
	return command{
		name:     "schedule list",
		summary:  "List the schedules, the next to fire first",
		examples: []string{"muster schedule list --json"},
		setup: func(flags *flagSet) action {
			asJSON := flags.json()
			return onFleet(func(_ context.Context, a *app, fleet *runtime.Fleet, _ []string) error {
				schedules, err := fleet.Schedules()
				if err != nil {
					return err
				} else if len(schedules) == 0 && !*asJSON {
					a.notef("No schedules. To add one: muster schedule add --help")
					return nil
				}
				return a.print(*asJSON, schedules, func() string { return table(scheduleRows(schedules, time.Now()), a.width()) })
			})
		},
	}
}

func scheduleRows(schedules []runtime.Schedule, now time.Time) [][]string {
	rows := [][]string{{"ID", "NAME", "STATE", "WHEN", "NEXT", "LAST", "LAUNCHES"}}
	for _, s := range schedules {
		next, last := "-", "-"
		if s.Next != nil {
			next = clockTime(*s.Next, now) + when(now.Sub(*s.Next) > 2*time.Minute, " (overdue)")
		}
		if s.Last != nil {
			last = joinWith(" ", string(s.Last.Outcome), s.Last.Run)
		}
		rows = append(rows, []string{s.ID, cmp.Or(s.Name, "-"), string(s.State), cmp.Or(s.When, "-"), next, last, cmp.Or(s.Problem, s.Job.String())})
	}
	return rows
}

func scheduleHistoryCommand() command {
	return command{
		name:     "schedule history",
		operands: []operand{{name: "SCHEDULE", optional: true, complete: completeSchedules}},
		summary:  "Show what became of the latest firings",
		examples: []string{"muster schedule history nightly"},
		setup: func(flags *flagSet) action {
			asJSON := flags.json()
			return onFleet(func(_ context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				history, err := fleet.ScheduleHistory(strings.Join(operands, ""))
				if err != nil {
					return err
				} else if len(history) == 0 && !*asJSON {
					a.notef("Nothing has fired yet.")
					return nil
				}
				return a.print(*asJSON, history, func() string {
					rows := [][]string{{"SCHEDULE", "DUE", "OUTCOME", "RUN", "WHY"}}
					for _, f := range history {
						result := string(f.Outcome) + when(f.Repeats > 0, fmt.Sprintf(" %d times", f.Repeats+1))
						rows = append(rows, []string{f.Schedule, clockTime(f.Due, time.Now()), result, cmp.Or(joinWith(" ", f.Run, string(f.State)), "-"), f.Reason})
					}
					return table(rows, 0)
				})
			})
		},
	}
}

// scheduleVerb is a subcommand that does one thing to each schedule named.
func scheduleVerb(word, summary string, act func(*runtime.Fleet, context.Context, string) (runtime.Schedule, error)) command {
	return command{
		name:     "schedule " + word,
		operands: []operand{{name: "SCHEDULE", repeated: true, complete: completeSchedules}},
		summary:  summary,
		examples: []string{"muster schedule " + word + " nightly"},
		setup: func(flags *flagSet) action {
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, refs []string) error {
				changed := []runtime.Schedule{}
				var lines []string
				var failures []error
				for _, ref := range refs {
					schedule, err := act(fleet, ctx, ref)
					if err != nil {
						failures = append(failures, err)
						continue
					}
					line := describeSchedule(schedule)
					if word == "remove" {
						line = "schedule " + schedule.Label() + " is removed"
					}
					changed, lines = append(changed, schedule), append(lines, line)
				}
				failures = append(failures, a.print(*asJSON, changed, func() string { return strings.Join(lines, "\n") }))
				return errors.Join(failures...)
			})
		},
	}
}

func describeSchedule(schedule runtime.Schedule) string {
	text := fmt.Sprintf("schedule %s is %s", schedule.Label(), schedule.State)
	if schedule.Next != nil {
		text += ", and fires next at " + clockTime(*schedule.Next, time.Now())
	}
	return text
}

func scheduleRunDueCommand() command {
	return command{
		name:    "schedule run-due",
		summary: "Fire the schedules whose time has come",
		about: "It also resumes the runs whose usage limit is over, and starts the tasks that are ready. It is safe to call from cron, and twice at once, and prints nothing if nothing was due. " +
			"A firing that could not launch its run gives the exit status 1.",
		examples: []string{"muster schedule run-due"},
		setup: func(flags *flagSet) action {
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, _ []string) error {
				due, err := fleet.RunDue(ctx)
				due.Resumed = orEmpty(due.Resumed)
				printErr := a.print(*asJSON, due, func() string {
					var lines []string
					for _, f := range due.Firings {
						lines = append(lines, joinWith(": ", f.Schedule, joinWith(" ", string(f.Outcome), f.Run), f.Reason))
					}
					for _, run := range due.Resumed {
						lines = append(lines, title(run)+" is resumed")
					}
					for _, task := range due.Started {
						lines = append(lines, task.Summary())
					}
					return strings.Join(lines, "\n")
				})
				return errors.Join(err, printErr)
			})
		},
	}
}

func completeSchedules(a *app) []candidate {
	list := func(fleet *runtime.Fleet, _ string) ([]runtime.Schedule, error) { return fleet.Schedules() }
	return fromFleet(a, list, func(s runtime.Schedule) []candidate { return []candidate{{s.Label(), s.When + ": " + s.Job.String()}} })
}
