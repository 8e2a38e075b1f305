package cli

import (
	"context"

	"github.com/agent-muster/muster/runtime"
)

func renameCommand() command {
	return command{
		name:     "rename",
		operands: []operand{{name: "ID", complete: completeRuns(anyRun)}, {name: "NAME", text: true}},
		summary:  "Give a run another name",
		about:    "The run may be at work. Its id, worktree and branch stay as they are, and its old name is free again.",
		examples: []string{"muster rename k3f9 cache"},
		setup: func(flags *flagSet) action {
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				run, err := fleet.Rename(ctx, operands[0], operands[1])
				if err != nil {
					return err
				}
				return a.print(*asJSON, run, func() string { return run.ID + " is now " + run.Name })
			})
		},
	}
}
