package permission

import (
	"path"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents/internal/ruling"
	"github.com/agent-muster/muster/config"
)

// maxWords bounds the work on a wrapper's arguments, each of which may start a command.
const maxWords = 256

// judgeLine returns the strictest of what the rules say about the commands of a line.
func judgeLine(rules config.Rules, line string, commands []command) config.Action {
	if len(commands) == 0 {
		return ruling.Best(rules, ruling.Blanket).Action
	}
	action := config.Allow
	for _, c := range commands {
		action = worst(action, judgeCommand(rules, c))
	}
	// A pattern such as "curl * | sh" can only be meant for the line as a whole.
	line = strings.Join(strings.Fields(line), " ")
	for _, rule := range rules {
		if rule.Action != config.Allow && strings.ContainsAny(rule.Pattern, "|;&<>") && fitsCommand(rule.Pattern, line) {
			action = ruling.Stricter(action, rule.Action)
		}
	}
	return action
}

// judgeCommand allows a command only as it is written. Its variants can only bring in a stricter rule.
func judgeCommand(rules config.Rules, c command) config.Action {
	written := c.text()
	action := judgeWithEffects(rules, c)
	if len(c.words) > maxWords && isWrapper(c.words[0]) {
		return ruling.Stricter(action, judgeText(rules, unknown))
	}
	var others config.Rules
	for _, rule := range rules {
		// A rule that fits the command as it is written has been counted already.
		if rule.Action == config.Allow || !fitsCommand(rule.Pattern, written) {
			others = append(others, rule)
		}
	}
	for variant := range c.variants {
		if said := judgeText(others, variant); said == config.Ask || said == config.Deny {
			action = ruling.Stricter(action, said)
		}
	}
	return action
}

// judgeWithEffects keeps the leave for one program from covering what that runs or writes on the side, unless
// the rule spells it out. Such a part needs leave of its own.
func judgeWithEffects(rules config.Rules, c command) config.Action {
	action := config.Allow
	// named holds the words of the patterns that have given leave so far.
	var named []string
	for i, part := range append([]command{c}, c.wrapped()...) {
		text := part.text()
		if i == 0 || !slices.Contains(named, part.words[0]) {
			action = worst(action, judgeText(rules, text))
			leave := ruling.Best(rules, func(rule config.Rule) bool { return fitsCommand(rule.Pattern, text) })
			if action != config.Allow || i == 0 && (ruling.Blanket(leave) || leave.Pattern == text) {
				return action
			}
			named = append(named, strings.FieldsFunc(leave.Pattern, func(r rune) bool { return strings.ContainsRune(" *=", r) })...)
		}
		for _, effect := range part.hiddenEffects() {
			if !slices.Contains(named, effect) {
				action = worst(action, ruling.Best(rules, ruling.Blanket).Action)
			}
		}
	}
	return action
}

// judgeText counts a rule that the unknown part of a command could fit as if it did.
func judgeText(rules config.Rules, text string) config.Action {
	best := ruling.Best(rules, func(rule config.Rule) bool { return fitsCommand(rule.Pattern, text) })
	action := best.Action
	if known, _, partial := strings.Cut(text, unknown); partial {
		for _, rule := range rules {
			head, _, wild := strings.Cut(rule.Pattern, "*")
			couldFit := strings.HasPrefix(head, known) || wild && strings.HasPrefix(known, head)
			if couldFit && rule.Action != config.Allow && ruling.Outranks(rule, best) {
				action = ruling.Stricter(action, rule.Action)
			}
		}
	}
	return action
}

// fitsCommand lets "git *" fit a bare "git".
func fitsCommand(pattern, text string) bool {
	return config.Match(pattern, text) || strings.HasSuffix(pattern, " *") && config.Match(pattern[:len(pattern)-2], text)
}

// variants spells the command without what may hide it from a pattern: variables that are set for it,
// wrappers such as sudo, the program's folder, and options before a subcommand, as in git -C dir push.
// They come one at a time, since a long line can have thousands.
func (c command) variants(yield func(string) bool) {
	for _, start := range c.starts() {
		program, args := c.words[start], c.words[start+1:]
		if !strings.Contains(program, unknown) {
			program = path.Base(program)
		}
		if !yield(strings.Join(c.words[start:], " ")) || !yield(strings.Join(append([]string{program}, args...), " ")) {
			return
		}
		isOption := func(i int) bool { return i >= 0 && strings.HasPrefix(args[i], "-") }
		for i := 1; i < min(len(args), maxWords) && (isOption(i-1) || isOption(i-2)); i++ {
			if !isOption(i) && !strings.HasPrefix(args[i], unknown) && !yield(program+" "+strings.Join(args[i:], " ")) {
				return
			}
		}
	}
}
