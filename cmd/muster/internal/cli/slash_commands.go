package cli

import (
	"context"

	"github.com/agent-muster/muster/runtime"
)

func slashCommandsCommand() command {
	return command{
		name:     "agents commands",
		operands: []operand{{name: "AGENT", optional: true, complete: completeAgents}},
		summary:  "List the slash commands that a task or a steer can start with",
		about: "It asks the agent's CLI, and calls no model. AGENT is worker unless you name another. " +
			"Only an agent with no tools list has commands, on pi, Claude Code or Codex.",
		examples: []string{"muster agents commands --driver claude"},
		setup: func(flags *flagSet) action {
			spec := runtime.LaunchSpec{Agent: "worker"}
			flags.text(&spec.Driver, "driver", "the `DRIVER` that would run the agent", completeDrivers)
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				if len(operands) > 0 {
					spec.Agent = operands[0]
				}
				commands, err := fleet.SlashCommands(ctx, spec)
				switch {
				case err != nil:
					return err
				case *asJSON:
					return a.printJSON(orEmpty(commands))
				case len(commands) == 0:
					a.notef("No commands. Only an agent with no tools list has them, on pi, Claude Code or Codex.")
					return nil
				}
				rows := [][]string{{"COMMAND", "DESCRIPTION"}}
				for _, command := range commands {
					rows = append(rows, []string{"/" + command.Name, command.Description})
				}
				a.printf("%s", table(rows, a.width()))
				return nil
			})
		},
	}
}
