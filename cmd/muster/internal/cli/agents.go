package cli

import (
	"cmp"
	"context"

	"github.com/agent-muster/muster/runtime"
)

func agentsCommand() command {
	return command{
		name:     "agents",
		summary:  "List the agents that can be launched here",
		about:    "Agent files that were skipped are named on standard error, with the reason.",
		examples: []string{"muster agents", "muster agents --json"},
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
				for _, agent := range agents {
					driver, about := cmp.Or(agent.Driver, "-"), agent.Description
					if !agent.Available {
						driver += " (unavailable)"
						about = cmp.Or(agent.Problem, about)
					}
					rows = append(rows, []string{agent.Name, agent.Source, driver, cmp.Or(agent.Model, "-"), about})
				}
				a.printf("%s", table(rows, a.width()))
				return nil
			})
		},
	}
}
