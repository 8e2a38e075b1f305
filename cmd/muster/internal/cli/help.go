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
		examples: []string{"muster help steer", "muster help --all"},
		setup: func(flags *flagSet) action {
			all := flags.Bool("all", false, "list every command, with what it does")
			return func(_ context.Context, a *app, operands []string) error {
				if *all && len(operands) > 0 {
					return usagef("give either a COMMAND or --all, not both")
				} else if *all {
					a.printf("%s", everyCommand())
					return nil
				}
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
		sections = append(sections, wrap(c.about))
	}
	if rows := c.flagRows(); len(rows) > 0 {
		sections = append(sections, "Flags:\n"+indent(table(rows, 0)))
	}
	sections = append(sections, "Examples:\n"+indent(strings.Join(c.examples, "\n")))
	return strings.Join(sections, "\n\n")
}

// wrap breaks the lines of a text at spaces alone. ansi.Wordwrap also breaks at a dash, which splits a flag.
func wrap(text string) string {
	var lines []string
	for paragraph := range strings.SplitSeq(text, "\n") {
		line := ""
		for word := range strings.SplitSeq(paragraph, " ") {
			if line != "" && ansi.StringWidth(line+word) > helpWidth {
				lines = append(lines, strings.TrimRight(line, " "))
				line = ""
			}
			line += word + " "
		}
		lines = append(lines, strings.TrimRight(line, " "))
	}
	return strings.Join(lines, "\n")
}

// overview has to fit on one screen. So it describes only the commands of a day's work, and names the others.
func overview() string {
	var daily, named [][]string
	for _, cmd := range []command{
		runCommand(), digestCommand(), replyCommand(), steerCommand(), diffCommand(), landCommand(), addCommand(),
	} {
		daily = append(daily, []string{cmd.name, cmd.summary})
	}
	for _, g := range groups() {
		var names []string
		for _, cmd := range g.commands {
			names = append(names, cmd.name)
		}
		named = append(named, []string{g.title + ":", strings.Join(names, " ")})
	}
	return "Every day:\n" + indent(table(daily, 0)) + "\n\nAll commands (muster help --all says what each does):\n" + indent(table(named, 0))
}

// everyCommand lists the commands under their headings, in columns that line up across all of them.
func everyCommand() string {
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
