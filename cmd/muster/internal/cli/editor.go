package cli

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"strings"

	"github.com/agent-muster/muster/runtime"
)

// editorCommand is a subcommand of agents that opens the file which find gives, and checks it afterwards.
func editorCommand(word, summary string, names completer, find func(fleet *runtime.Fleet, dir, name string) (string, error)) command {
	return command{
		name:     "agents " + word,
		operands: []operand{{name: "NAME", complete: names}},
		summary:  summary,
		about: "It opens the file in $VISUAL or $EDITOR, checks it, and prints its path. With neither set it uses vi, or with no terminal only checks the file. " +
			"A broken file is kept, and gives the exit status 1.",
		examples: []string{"muster agents " + word + " tester"},
		setup: func(flags *flagSet) action {
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				path, err := find(fleet, ".", operands[0])
				if err == nil {
					err = a.editAgent(ctx, fleet, path)
				}
				if err != nil {
					return err
				}
				return a.printPath(path, *asJSON)
			})
		},
	}
}

func (a *app) editAgent(ctx context.Context, fleet *runtime.Fleet, path string) error {
	for {
		if err := a.edit(path); err != nil {
			return err
		}
		name, warnings, err := fleet.CheckAgentFile(".", path)
		if err == nil {
			a.warn(warnings)
			a.notef(`To launch it: muster run %s "TASK"`, name)
			return nil
		}
		if !a.canAsk() {
			return err
		}
		a.notef("muster: %v", err)
		if answer, err := a.ask(ctx, "Edit it again? [Y/n]"); err != nil || strings.HasPrefix(strings.ToLower(answer), "n") {
			return fmt.Errorf("%s is kept as it is, and its agent cannot be launched", path)
		}
	}
}

// edit returns once the user's editor has. Ctrl+C is the editor's to handle, so it takes no context.
func (a *app) edit(path string) error {
	env := a.process.Env
	editor := cmp.Or(env.Get("VISUAL"), env.Get("EDITOR"))
	if editor == "" && !a.canAsk() {
		return nil
	}
	editor = cmp.Or(editor, "vi")
	// The variable is a shell command, such as "code --wait". The path stays out of its text.
	command := exec.Command("/bin/sh", "-c", editor+` "$1"`, "sh", path)
	command.Env, command.Stdin, command.Stdout, command.Stderr = env, a.process.Stdin, a.process.Stderr, a.process.Stderr
	if err := command.Run(); err != nil {
		return fmt.Errorf("the editor %s failed: %w; set EDITOR to one that works, or open %s yourself", editor, err, path)
	}
	return nil
}
