package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// group is a heading of the help, with its commands.
type group struct {
	title    string
	commands []command
}

// groups is the one table of commands, in the order of the help.
func groups() []group {
	return []group{
		{"Launch", []command{demoCommand(), runCommand(), adoptCommand(), workflowCommand(), chainCommand(), scheduleCommand()}},
		{"Plan", []command{addCommand(), backlogCommand(), missionCommand()}},
		{"Watch", []command{
			digestCommand(), listCommand(), statusCommand(), logCommand(), waitCommand(), requestsCommand(), searchCommand(), costCommand(),
		}},
		{"Direct", []command{
			steerCommand(), replyCommand(), parkCommand(), resumeCommand(), retargetCommand(), forkCommand(), attachCommand(), moveCommand(), stopCommand(),
		}},
		{"Review", []command{
			diffCommand(), commentCommand(), previewCommand(), portCommand(), applyCommand(), landCommand(), prCommand(), discardCommand(),
			compareCommand(), keepCommand(), pathCommand(),
		}},
		{"Grid", []command{serveCommand(), joinCommand(), hostsCommand()}},
		{"Set up", []command{setupCommand(), agentsCommand(), modelsCommand(), trustCommand(), allowedCommand(), doctorCommand()}},
		{"Other", []command{archiveCommand(), renameCommand(), pruneCommand(), mcpCommand(), completionCommand(), helpCommand()}},
	}
}

// commands returns every command that users are told of.
func commands() []command {
	var all []command
	for _, g := range groups() {
		all = append(all, g.commands...)
	}
	return all
}

// allCommands is commands, each followed by its subcommands.
func allCommands() []command {
	var all []command
	for _, cmd := range commands() {
		all = append(append(all, cmd), cmd.subcommands...)
	}
	return all
}

func commandNames() []string {
	var names []string
	for _, cmd := range commands() {
		names = append(names, cmd.name)
	}
	return names
}

func findCommand(name string) (command, bool) {
	all := append(allCommands(), completeCommand())
	if i := slices.IndexFunc(all, func(cmd command) bool { return cmd.name == name }); i >= 0 {
		return all[i], true
	}
	return command{}, false
}

// command describes one thing that muster can be told to do.
type command struct {
	// name is empty for the dashboard. That of a subcommand begins with its parent's.
	name     string
	operands []operand
	// summary is one line with no full stop, and about is the rest of the help.
	summary, about string
	examples       []string
	// setup declares the flags, and returns the action that reads them.
	setup       func(*flagSet) action
	subcommands []command
}

// action does a command's work. It is given as many operands as the command declares.
type action func(ctx context.Context, a *app, operands []string) error

// operand is a word of a command that is not a flag.
type operand struct {
	name               string
	optional, repeated bool
	// text marks free text, which users forget to quote.
	text     bool
	complete completer
}

func (o operand) String() string {
	name := o.name
	if o.repeated {
		name += "..."
	}
	if o.optional {
		return "[" + name + "]"
	}
	return name
}

func (c command) path() string { return strings.TrimSpace("muster " + c.name) }

// word is the last word of the name.
func (c command) word() string { return c.name[strings.LastIndexByte(c.name, ' ')+1:] }

func (c command) synopsis() string {
	words := []string{c.path()}
	for _, o := range c.operands {
		words = append(words, o.String())
	}
	return strings.Join(words, " ")
}

// operandAt returns the operand that the word at this index stands for.
func (c command) operandAt(index int) (operand, bool) {
	if index < len(c.operands) {
		return c.operands[index], true
	}
	last := c.lastOperand()
	return last, last.repeated
}

// prepare returns the command's flags, unparsed, and the action that is bound to them.
func (c command) prepare() (*flagSet, action) {
	flags := newFlagSet()
	return flags, c.setup(flags)
}

func (c command) execute(ctx context.Context, a *app, words []string) error {
	flags, act := c.prepare()
	operands, err := flags.parse(words)
	if err != nil {
		return err
	}
	if flags.help {
		a.printf("%s", c.help())
		return nil
	}
	if err := c.checkOperands(operands); err != nil {
		return err
	}
	return act(ctx, a, operands)
}

func (c command) checkOperands(given []string) error {
	required := slices.DeleteFunc(slices.Clone(c.operands), func(o operand) bool { return o.optional })
	if len(given) < len(required) {
		return usagef("%s is missing", required[len(given)].name)
	}
	last := c.lastOperand()
	if len(given) <= len(c.operands) || last.repeated {
		return nil
	}
	extra := given[len(c.operands)]
	if len(c.subcommands) > 0 {
		var words []string
		for _, sub := range c.subcommands {
			words = append(words, sub.word())
		}
		return cmp.Or(checkChoice(extra, words), usagef("%s goes before the flags", extra))
	}
	if last.text {
		return usagef("%q is one word too many; put the whole %s in quotes", extra, last.name)
	}
	return usagef("%q is one word too many", extra)
}

func (c command) lastOperand() operand {
	if len(c.operands) == 0 {
		return operand{}
	}
	return c.operands[len(c.operands)-1]
}
