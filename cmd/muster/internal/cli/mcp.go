package cli

import (
	"context"

	"github.com/agent-muster/muster/cmd/internal/build"
	"github.com/agent-muster/muster/cmd/muster/internal/mcp"
	"github.com/agent-muster/muster/runtime"
)

func mcpCommand() command {
	return command{
		name:     "mcp",
		summary:  "Serve a parent agent its tools, over MCP on stdio",
		about:    "A parent agent starts this itself. Its runs work in the current folder, outlive it, and show in the dashboard. It may answer a decision, but only a person may grant an approval.",
		examples: []string{"claude mcp add muster -- muster mcp", "codex mcp add muster -- muster mcp"},
		setup: func(flags *flagSet) action {
			var dir string
			flags.text(&dir, "cwd", "the `FOLDER` for its runs, if not this one", completeFolders)
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, _ []string) error {
				if isTerminal(a.process.Stdin) {
					a.notef("This speaks MCP to a parent agent; muster mcp --help says how to add it to one. Ctrl+C ends it.")
				}
				return mcp.Serve(ctx, fleet, dir, a.process.Stdin, a.process.Stdout, build.Read(a.process.Commit).Version)
			})
		},
	}
}
