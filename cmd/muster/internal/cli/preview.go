package cli

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// address is what muster preview and muster port print as JSON.
type address struct {
	URL string `json:"url"`
}

func previewCommand() command {
	return command{
		name:     "preview",
		operands: []operand{{name: "ID", complete: completeRuns(hasWorktree)}},
		summary:  "Start the project's server in a run's worktree",
		about: "It runs worktree.preview, inside the run's sandbox if it has one, and prints the URL once the server listens. " +
			"The server outlives the run and this terminal. It ends with --stop, or when the work is applied, landed or discarded.",
		examples: []string{"muster preview cache", "muster preview cache --output", "muster preview cache --stop"},
		setup: func(flags *flagSet) action {
			stop := flags.Bool("stop", false, "end the server")
			output := flags.Bool("output", false, "print the end of the server's output")
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				switch {
				case *stop && *output:
					return usagef("--stop and --output do not go together; choose one")
				case *stop:
					return stopPreview(ctx, a, fleet, operands[0], *asJSON)
				case *output:
					return printPreviewOutput(a, fleet, operands[0], *asJSON)
				}
				url, err := fleet.Preview(ctx, operands[0])
				if err != nil {
					return err
				}
				return a.print(*asJSON, address{url}, func() string { return url })
			})
		},
	}
}

func hasWorktree(run artifacts.Run) bool { return run.Worktree != nil && run.Remote == nil }

func stopPreview(ctx context.Context, a *app, fleet *runtime.Fleet, ref string, asJSON bool) error {
	stopped, err := fleet.StopPreview(ctx, ref)
	if err != nil {
		return err
	}
	return a.print(asJSON, map[string]bool{"stopped": stopped}, func() string {
		return cmp.Or(when(stopped, "The preview has ended."), "It had no preview running.")
	})
}

func printPreviewOutput(a *app, fleet *runtime.Fleet, ref string, asJSON bool) error {
	output, err := fleet.PreviewOutput(ref)
	if err != nil {
		return err
	}
	return a.print(asJSON, map[string]string{"output": output}, func() string {
		return cmp.Or(strings.TrimRight(output, "\n"), "The server has printed nothing.")
	})
}

func portCommand() command {
	return command{
		name:     "port",
		operands: []operand{{name: "ID", complete: completeRuns(func(run artifacts.Run) bool { return run.Sandbox && run.Remote == nil })}, {name: "PORT"}},
		summary:  "Print a URL that leads to a port in a run's sandbox",
		about:    "The URL is on this machine's loopback, and holds while the run or its preview is at work. A run with no sandbox has its ports here already.",
		examples: []string{"muster port cache 3000"},
		setup: func(flags *flagSet) action {
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				port, err := strconv.ParseUint(operands[1], 10, 16)
				if err != nil || port == 0 {
					return usagef("%q is no port; give a number from 1 to 65535", operands[1])
				}
				url, err := fleet.Port(ctx, operands[0], int(port))
				if err != nil {
					return err
				}
				return a.print(*asJSON, address{url}, func() string { return url })
			})
		},
	}
}
