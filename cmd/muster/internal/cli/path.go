package cli

import (
	"context"
	"fmt"

	"github.com/agent-muster/muster/runtime"
)

func pathCommand() command {
	return command{
		name:     "path",
		operands: []operand{{name: "ID", complete: completeRuns(anyRun)}},
		summary:  "Print the folder that a run works in",
		about:    "That is in its worktree, if it has one. For a run on another machine, it is HOST:PATH.",
		examples: []string{`cd "$(muster path cache)"`},
		setup: func(flags *flagSet) action {
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				path, err := fleet.Path(ctx, operands[0])
				if err != nil {
					return err
				}
				return a.printPath(path, *asJSON)
			})
		},
	}
}

// printPath gives a program the exact path, since one that was cleaned would lead somewhere else.
func (a *app) printPath(path string, asJSON bool) error {
	if !asJSON && !isTerminal(a.process.Stdout) {
		_, err := fmt.Fprintln(a.out, path)
		return err
	}
	return a.print(asJSON, struct {
		Path string `json:"path"`
	}{path}, func() string { return path })
}
