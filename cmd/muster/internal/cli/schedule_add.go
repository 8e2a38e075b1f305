package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/runtime"
)

func scheduleAddCommand() command {
	return command{
		name:     "schedule add",
		operands: []operand{{name: "AGENT", optional: true, complete: completeAgents}, {name: "TASK", optional: true, text: true}},
		summary:  "Add a schedule, and print its id",
		about: "It takes one of --at, --every and --cron, and the flags of run. With --workflow or --team, the one operand is the GOAL. " +
			"The crontab line that fires schedules goes to standard error.\n\n" +
			"A firing is skipped while the last one still runs. After downtime only the latest is made up.",
		examples: []string{
			`muster schedule add scout "Summarise the new commits" --every 6h --name digest`,
			`muster schedule add worker "Update the dependencies" --at 23:30 --worktree`,
			`muster schedule add --workflow review --cron "0 3 * * 1-5" --name nightly`,
		},
		setup: func(flags *flagSet) action {
			s := &scheduleFlags{flags: flags, spec: runtime.ScheduleSpec{CatchUp: runtime.CatchUpLatest}}
			flags.text(&s.spec.At, "at", `once, at a `+"`TIME`"+` such as 18:30, "2030-01-31 09:00" or +2h`, nil)
			flags.text(&s.spec.Every, "every", "again after each `DURATION`, such as 6h or 2d", nil)
			flags.text(&s.spec.Cron, "cron", "by a cron `RULE` of five fields", nil)
			flags.choice(&s.spec.CatchUp, "catch-up", "what to make up after downtime", runtime.CatchUpLatest, runtime.CatchUpNone)
			flags.word(&s.flow.Workflow, "workflow", "launch the workflow of this `NAME`, or file", completeWorkflows)
			flags.word(&s.flow.Chain, "chain", "launch these `STEPS`, as chain takes them", nil)
			declareScriptFlags(flags, &s.flow)
			declareApprovePlan(flags, &s.flow)
			s.launch = declareSpecFlags(flags)
			flags.on(&s.launch.spec.On)
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				spec, err := s.complete(ctx, a, operands)
				if err != nil {
					return err
				}
				added, err := fleet.AddSchedule(ctx, spec)
				if err != nil {
					return err
				}
				err = a.print(*asJSON, added, func() string { return added.Schedule.ID })
				a.warn(append([]string{describeSchedule(added.Schedule)}, added.Notes...))
				if added.Crontab != "" {
					// It is for pasting, so it must not be masked. It holds no key.
					fmt.Fprintln(a.process.Stderr, plain.Strip(added.Crontab))
				}
				return err
			})
		},
	}
}

// scheduleFlags are the flags of schedule add.
type scheduleFlags struct {
	flags  *flagSet
	spec   runtime.ScheduleSpec
	flow   runtime.WorkflowSpec
	launch *specFlags
}

func (s *scheduleFlags) complete(ctx context.Context, a *app, operands []string) (runtime.ScheduleSpec, error) {
	spec, isWorkflow := s.spec, slices.ContainsFunc([]string{"workflow", "chain", "team"}, s.flags.Changed)
	times := slices.DeleteFunc([]string{"at", "every", "cron"}, func(name string) bool { return !s.flags.Changed(name) })
	switch {
	case len(times) != 1:
		return spec, usagef("give one of --at, --every and --cron")
	case isWorkflow && len(operands) > 1:
		return spec, usagef("a workflow takes no AGENT, and one GOAL; put the whole GOAL in quotes")
	case !isWorkflow && len(operands) < 2:
		return spec, usagef("give an AGENT and a TASK, or --workflow NAME")
	case !isWorkflow && slices.ContainsFunc([]string{"args", "approve-plan"}, s.flags.Changed):
		return spec, usagef("--args and --approve-plan are for a workflow; name it with --workflow")
	}
	launch, err := s.launch.complete()
	if err != nil {
		return spec, err
	}
	if isWorkflow {
		s.flow.Defaults, spec.Workflow = launch, &s.flow
		s.flow.Goal, err = a.text(ctx, operands, 0)
	} else {
		launch.Agent, spec.Launch = operands[0], &launch
		launch.Task, err = a.text(ctx, operands, 1)
	}
	return spec, err
}
