package cli

import (
	"context"

	"github.com/agent-muster/muster/runtime"
)

func runCommand() command {
	return command{
		name:     "run",
		operands: []operand{{name: "AGENT", optional: true, complete: completeAgents}, {name: "TASK", text: true}},
		summary:  "Launch an agent on a task, and print the run's id",
		about: "With no AGENT, it is worker. The run goes on in the background, and outlives the terminal. " +
			"A writer gets a worktree by default if another is at work in the same checkout.\n\n" +
			"With --wait, muster prints the answer in place of the id, and any failed tool calls on standard error. " +
			"It then exits as wait does, with no time limit of its own. Ctrl+C ends the waiting and leaves the run going.",
		examples: []string{
			`muster run "Fix the failing test in ./cart"`,
			`muster run worker "Add a cache to the price lookup" --name cache`,
			`muster run scout "Where are sessions checked?" --wait`,
			`muster run worker "Fix the flaky test" --worktree --gate "make test" --max-cost 2`,
			`muster run "Make the lookup fast" --try claude --try codex`,
			`muster run worker "Add a cache" --on box`,
			"git diff | muster run reviewer - --wait",
		},
		setup: func(flags *flagSet) action {
			launch, tries := declareLaunchFlags(flags), declareTriesFlags(flags)
			flags.on(&launch.spec.On)
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				spec, err := launch.complete()
				if err != nil {
					return err
				}
				if spec.Agent, err = agentIn(fleet, spec.Cwd, operands); err != nil {
					return err
				}
				if spec.Task, err = a.text(ctx, operands, len(operands)-1); err != nil {
					return err
				}
				if tries.given() {
					return tries.launch(ctx, a, fleet, spec, launch)
				}
				launched, err := fleet.Launch(ctx, spec)
				if err != nil {
					return err
				}
				return launch.report(ctx, a, fleet, launched)
			})
		},
	}
}

// agentIn returns the agent that the operands of run ask for.
func agentIn(fleet *runtime.Fleet, dir string, operands []string) (string, error) {
	if len(operands) > 1 {
		return operands[0], nil
	}
	isAgent, err := fleet.IsAgent(dir, operands[0])
	if isAgent {
		return "", usagef("TASK is missing")
	}
	return "worker", err
}
