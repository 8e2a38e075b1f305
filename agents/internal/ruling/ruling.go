// Package ruling weighs permission rules against one another.
package ruling

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// FromLog gives back the rules that a run has kept of its agent.
func FromLog(kept []artifacts.Rule) config.Rules {
	var rules config.Rules
	for _, rule := range kept {
		rules = append(rules, config.Rule{Tool: rule.Tool, Pattern: rule.Pattern, Action: config.Action(rule.Action)})
	}
	return rules
}

// Stricter returns the stricter of a and b. The empty action, which says nothing, is the loosest.
func Stricter(a, b config.Action) config.Action {
	order := []config.Action{config.Allow, config.Ask, config.Deny}
	if slices.Index(order, b) > slices.Index(order, a) {
		return b
	}
	return a
}

// Outranks reports whether a wins over b where both fit a call: the pattern with more text that is
// not *, then the tool with more, then the stricter action.
func Outranks(a, b config.Rule) bool {
	literal := func(pattern string) int { return len(pattern) - strings.Count(pattern, "*") }
	if order := cmp.Or(cmp.Compare(literal(a.Pattern), literal(b.Pattern)), cmp.Compare(literal(a.Tool), literal(b.Tool))); order != 0 {
		return order > 0
	}
	return Stricter(a.Action, b.Action) != b.Action
}

// Blanket reports whether a rule fits every call of its tool.
func Blanket(rule config.Rule) bool { return strings.Trim(rule.Pattern, "*") == "" }

// For returns the rules about a tool.
func For(rules config.Rules, tool string) config.Rules {
	return slices.DeleteFunc(slices.Clone(rules), func(rule config.Rule) bool { return !config.Match(rule.Tool, tool) })
}

// Best returns the winner among the rules that fit. If none does, its action is empty.
func Best(rules config.Rules, fits func(config.Rule) bool) config.Rule {
	var best config.Rule
	for _, rule := range rules {
		if Outranks(rule, best) && fits(rule) {
			best = rule
		}
	}
	return best
}

// Range returns the loosest and the strictest that the rules can say about a call of a tool.
func Range(rules config.Rules, tool string) (loosest, strictest config.Action) {
	rules = For(rules, tool)
	loosest = Best(rules, Blanket).Action
	strictest = loosest
	for _, rule := range rules {
		if Blanket(rule) {
			continue
		}
		strictest = Stricter(strictest, rule.Action)
		if Stricter(loosest, rule.Action) == loosest {
			loosest = rule.Action
		}
	}
	return loosest, strictest
}
