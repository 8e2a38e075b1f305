package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config/suggest"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui"
)

func dashboardCommand() command {
	return command{
		operands: []operand{{name: "ID", optional: true, complete: completeRuns(anyRun)}},
		summary:  "Run a fleet of coding agents in the background, and direct them from one screen",
		about: "With no command, muster opens the dashboard, on the run ID if one is given. With no terminal it prints the list of runs.\n\n" +
			"An ID is a run's id, a unique prefix of it, or its name. A TEXT or TASK of - is read from standard input, up to 1 MiB. " +
			"Every command has --help.",
		examples: []string{"muster demo", `muster run worker "Fix the failing test in ./cart"`, "muster"},
		setup: func(flags *flagSet) action {
			showVersion := flags.Bool("version", false, "print the version and the commit")
			asJSON := flags.json()
			return func(ctx context.Context, a *app, operands []string) error {
				if *showVersion {
					return a.printVersion(*asJSON)
				}
				return openDashboard(ctx, a, operands, *asJSON)
			}
		},
	}
}

func openDashboard(ctx context.Context, a *app, operands []string, asJSON bool) error {
	fleet, err := a.fleet()
	if err != nil {
		return err
	}
	a.tidy(ctx, fleet)
	var options tui.Options
	if len(operands) > 0 {
		run, err := fleet.Get(operands[0])
		if errors.Is(err, artifacts.ErrNoRun) {
			if _, ok := findCommand(operands[0]); ok {
				return usagef("the command goes before its flags: muster %s ...", operands[0])
			}
			return fmt.Errorf("%w\nnor is it a command; muster --help lists those", err)
		} else if err != nil {
			return err
		}
		options.Run = run.ID
	}
	if asJSON || !a.interactive() {
		return printList(ctx, a, fleet, runtime.Filter{}, asJSON)
	}
	if options.Dir, err = workingDir(); err != nil {
		return err
	}
	return tui.Run(ctx, fleet, options)
}

// mistypedCommand returns the error for a first word that is no run and looks like a command, or
// has more words behind it than the dashboard takes. Otherwise it returns nil.
func mistypedCommand(a *app, words []string) error {
	if len(words) == 0 || words[0] == "" || words[0][0] == '-' {
		return nil
	}
	if fleet, err := a.fleet(); err == nil {
		if _, err := fleet.Get(words[0]); !errors.Is(err, artifacts.ErrNoRun) {
			return nil
		}
	}
	// These are too far from our names to be found by spelling.
	habits := map[string]string{"ls": "list", "ps": "list", "kill": "stop", "pause": "park", "version": "--version"}
	if ours, ok := habits[words[0]]; ok {
		return usagef("unknown command %q; did you mean %q?", words[0], ours)
	}
	if hint := suggest.Hint(words[0], commandNames()); hint != "" || len(words) > 1 && words[1] != "--json" {
		return usagef("unknown command %q%s", words[0], hint)
	}
	return nil
}

func workingDir() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("the current folder cannot be read: %w; change to one that exists", err)
	}
	return dir, nil
}
