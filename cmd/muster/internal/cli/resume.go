package cli

import (
	"context"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func resumeCommand() command {
	return command{
		name: "resume",
		operands: []operand{
			{name: "ID", optional: true, complete: completeRuns(accepts(artifacts.Resume))},
			{name: "TEXT", optional: true, text: true},
		},
		summary:  "Go on with a run that is parked, lost, failed or done",
		about:    "The run keeps its id and its conversation, and no finished tool call is run again. A budget counts from the launch, so give one above what the run has used. With --json it prints the run, or with --all a list.",
		examples: []string{"muster resume cache", `muster resume cache "Now add a test for it"`, "muster resume cache --max-cost 5", "muster resume --all"},
		setup: func(flags *flagSet) action {
			var spec runtime.ResumeSpec
			flags.text(&spec.Model, "model", "go on with another `MODEL`", completeModels)
			flags.on(&spec.On)
			declareBudgetFlags(flags, &spec.Budget)
			all := flags.Bool("all", false, "resume every run that is parked or lost")
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) (err error) {
				if err := checkIDsOrAll(operands, *all); err != nil {
					return err
				}
				if *all {
					runs, err := fleet.ResumeAll(ctx, spec)
					return a.reportAll(artifacts.Resume, runs, err, *asJSON)
				}
				if spec.Text, err = a.text(ctx, operands, 1); err != nil {
					return err
				}
				run, err := fleet.Resume(ctx, operands[0], spec)
				if err != nil {
					return err
				}
				return a.print(*asJSON, run, func() string { return outcome(run) })
			})
		},
	}
}
