package cli

import (
	"context"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func moveCommand() command {
	return command{
		name:     "move",
		operands: []operand{{name: "ID", complete: completeRuns(accepts(artifacts.Move))}, {name: "MODEL", complete: completeModels}},
		summary:  "Put a run on another model",
		about:    "The run keeps its conversation, and uses the model from its next call on. One that waits for a usage limit to reset goes on at once.",
		examples: []string{"muster move cache openai/gpt-5-mini"},
		setup: func(flags *flagSet) action {
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				run, err := fleet.Move(ctx, operands[0], operands[1])
				if err != nil {
					return err
				}
				return a.print(*asJSON, run, func() string {
					return title(run) + " is " + standing(run) + ", and its next call goes to " + operands[1]
				})
			})
		},
	}
}
