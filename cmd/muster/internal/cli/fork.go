package cli

import (
	"context"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func forkCommand() command {
	return command{
		name:     "fork",
		operands: []operand{{name: "ID", complete: completeRuns(accepts(artifacts.Fork))}, {name: "TEXT", optional: true, text: true}},
		summary:  "Launch a run from another's conversation, and print its id",
		about:    "The source is unchanged, and may be in any state. Both work in the same folder.",
		examples: []string{`muster fork cache "Try it with flat files" --name flat`},
		setup: func(flags *flagSet) action {
			var spec runtime.ForkSpec
			flags.text(&spec.Name, "name", "a `NAME` for the new run", nil)
			flags.text(&spec.Model, "model", "another `MODEL` for the new run", completeModels)
			flags.on(&spec.On)
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) (err error) {
				if spec.Text, err = a.text(ctx, operands, 1); err != nil {
					return err
				}
				run, err := fleet.Fork(ctx, operands[0], spec)
				if err != nil {
					return err
				}
				return a.printNewRun(run, *asJSON)
			})
		},
	}
}
