package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/agent-muster/muster/runtime"
)

func agentsCommand() command {
	return command{
		name:     "agents",
		summary:  "List the agents that can be launched here",
		about:    "Standard error tells which agent files were skipped, and why an agent is unavailable.",
		examples: []string{"muster agents", "muster agents --json", "muster agents new tester"},
		subcommands: []command{
			editorCommand("new", "Write a new agent of your own, from a template", nil, (*runtime.Fleet).NewAgentFile),
			editorCommand("edit", "Change an agent's file; a bundled one is copied first", completeAgents, (*runtime.Fleet).AgentFile),
			slashCommandsCommand(),
		},
		setup: func(flags *flagSet) action {
			asJSON := flags.json()
			return onFleet(func(_ context.Context, a *app, fleet *runtime.Fleet, _ []string) error {
				dir, err := workingDir()
				if err != nil {
					return err
				}
				agents, warnings, err := fleet.Agents(dir)
				if err != nil {
					return err
				}
				a.warn(warnings)
				if *asJSON {
					return a.printJSON(orEmpty(agents))
				}
				rows := [][]string{{"NAME", "SOURCE", "DRIVER", "MODEL", "DESCRIPTION"}}
				var problems []string
				for _, agent := range agents {
					driver := cmp.Or(agent.Driver, "-")
					if !agent.Available {
						driver += " (unavailable)"
					}
					if agent.Problem != "" && !slices.Contains(problems, agent.Problem) {
						problems = append(problems, agent.Problem)
					}
					rows = append(rows, []string{agent.Name, agent.Source, driver, cmp.Or(agent.Model, "-"), agent.Description})
				}
				a.printf("%s", table(rows, a.width()))
				a.warn(problems)
				return nil
			})
		},
	}
}
