package cli

import (
	"context"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func retargetCommand() command {
	return command{
		name:     "retarget",
		operands: []operand{{name: "ID", complete: completeRuns(accepts(artifacts.Retarget))}, {name: "TEXT", text: true}},
		summary:  "Give a run a new objective, and print the receipt",
		about:    "It cuts what the run is doing, and keeps its id and its conversation. A run at rest is resumed.",
		examples: []string{`muster retarget cache "Leave the cache, and profile the lookup"`},
		setup: func(flags *flagSet) action {
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				text, err := a.text(ctx, operands, 1)
				if err != nil {
					return err
				}
				receipt, err := fleet.Retarget(ctx, operands[0], text)
				if err != nil {
					return err
				}
				return a.printReceipt(receipt, *asJSON)
			})
		},
	}
}
