package cli

import (
	"context"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/pflag"

	"github.com/agent-muster/muster/config/suggest"
)

const helpWidth = 80

func helpCommand() command {
	return command{
		name:     "help",
		operands: []operand{{name: "COMMAND", optional: true, repeated: true, complete: completeCommands}},
		summary:  "Show the help of a command",
		examples: []string{"muster help steer"},
		setup: func(*flagSet) action {
			return func(_ context.Context, a *app, operands []string) error {
				cmd, rest := pick(operands)
				if len(rest) > 0 {
					return usagef("unknown command %q%s", rest[0], suggest.Hint(rest[0], commandNames()))
				}
				a.printf("%s", cmd.help())
				return nil
			}
		},
	}
}

// help is what --help prints. The dashboard's is also the overview of all commands.
func (c command) help() string {
	sections := []string{c.summary + ".", "Usage: " + c.synopsis()}
	if c.name == "" {
		sections[1] += "\n       muster COMMAND ..."
		sections = append(sections, overview())
	}
	if len(c.subcommands) > 0 {
		var rows [][]string
		for _, sub := range c.subcommands {
			rows = append(rows, []string{sub.word(), sub.summary})
		}
		sections[1] += "\n       " + c.path() + " COMMAND ..."
		sections = append(sections, "Commands:\n"+indent(table(rows, 0)))
	}
	if c.about != "" {
		sections = append(sections, ansi.Wordwrap(c.about, helpWidth, ""))
	}
	if rows := c.flagRows(); len(rows) > 0 {
		sections = append(sections, "Flags:\n"+indent(table(rows, 0)))
	}
	sections = append(sections, "Examples:\n"+indent(strings.Join(c.examples, "\n")))
	return strings.Join(sections, "\n\n")
}

// overview lists the commands under their headings, in columns that line up across all of them.
func overview() string {
	var rows [][]string
	for _, cmd := range commands() {
		rows = append(rows, []string{cmd.name, cmd.summary})
	}
	lines := strings.Split(table(rows, 0), "\n")
	var sections []string
	for _, g := range groups() {
		sections = append(sections, g.title+":\n"+indent(strings.Join(lines[:len(g.commands)], "\n")))
		lines = lines[len(g.commands):]
	}
	return strings.Join(sections, "\n\n")
}

// flagRows gives each flag but --help as it is typed, and what it does.
func (c command) flagRows() [][]string {
	flags, _ := c.prepare()
	var rows [][]string
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name == "help" {
			return
		}
		value, usage := pflag.UnquoteUsage(flag)
		typed := strings.TrimSpace("--" + flag.Name + " " + value)
		if flag.Shorthand != "" {
			typed = "-" + flag.Shorthand + ", " + typed
		}
		if flag.DefValue != "" && flag.DefValue != "false" && flag.DefValue != "[]" && flag.DefValue != "0" {
			usage += " (default: " + flag.DefValue + ")"
		}
		rows = append(rows, []string{typed, usage})
	})
	return rows
}
