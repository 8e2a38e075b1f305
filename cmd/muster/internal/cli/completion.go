package cli

import (
	"context"
	"embed"
	"fmt"
)

// The scripts hold no knowledge of the commands: they ask "muster __complete".
//
//go:embed shells
var shellScripts embed.FS

func completionCommand() command {
	shells := []string{"bash", "zsh", "fish"}
	return command{
		name:     "completion",
		operands: []operand{{name: "SHELL", complete: oneOf(shells...)}},
		summary:  "Print the completion script for bash, zsh or fish",
		about:    "It completes commands, flags, runs, requests, agents and models. Put the line for your shell in its start-up file; in zsh, after compinit.",
		examples: []string{`eval "$(muster completion bash)"`, "source <(muster completion zsh)", "muster completion fish | source"},
		setup: func(*flagSet) action {
			return func(_ context.Context, a *app, operands []string) error {
				if err := checkChoice(operands[0], shells); err != nil {
					return err
				}
				script, err := shellScripts.ReadFile("shells/muster." + operands[0])
				if err != nil {
					return fmt.Errorf("reading the script: %w", err)
				}
				_, err = a.out.Write(script)
				return err
			}
		},
	}
}
