package config

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/agent-muster/muster/config/document"
	"github.com/agent-muster/muster/config/suggest"
)

// Action is what a permission rule says about a tool call.
type Action string

// The actions, from the loosest to the strictest.
const (
	Allow Action = "allow"
	Ask   Action = "ask"
	Deny  Action = "deny"
)

// Stricter returns the stricter of a and b. The empty action, which says nothing, is the loosest.
func Stricter(a, b Action) Action {
	order := []Action{Allow, Ask, Deny}
	if slices.Index(order, b) > slices.Index(order, a) {
		return b
	}
	return a
}

// Rule gives the action for some calls. In Tool and Pattern, * stands for any text.
type Rule struct {
	Tool string
	// Pattern is matched against a command, or against a file tool's path. It is "*" for every call.
	Pattern string
	Action  Action
}

// Rules are permission rules, of which the most specific wins.
type Rules []Rule

// Outranks reports whether r wins over other where both fit a call: the pattern with more text that
// is not *, then the tool with more, then the stricter action.
func (r Rule) Outranks(other Rule) bool {
	literal := func(pattern string) int { return len(pattern) - strings.Count(pattern, "*") }
	if order := cmp.Or(cmp.Compare(literal(r.Pattern), literal(other.Pattern)), cmp.Compare(literal(r.Tool), literal(other.Tool))); order != 0 {
		return order > 0
	}
	return Stricter(r.Action, other.Action) != other.Action
}

// Blanket reports whether the rule fits every call of its tool.
func (r Rule) Blanket() bool { return strings.Trim(r.Pattern, "*") == "" }

// For returns the rules about a tool.
func (rules Rules) For(tool string) Rules {
	return slices.DeleteFunc(slices.Clone(rules), func(rule Rule) bool { return !Match(rule.Tool, tool) })
}

// Best returns the winner among the rules that fit. If none does, its action is empty.
func (rules Rules) Best(fits func(Rule) bool) Rule {
	var best Rule
	for _, rule := range rules {
		if rule.Outranks(best) && fits(rule) {
			best = rule
		}
	}
	return best
}

// Range returns the loosest and the strictest that the rules can say about a call of a tool.
func (rules Rules) Range(tool string) (loosest, strictest Action) {
	rules = rules.For(tool)
	loosest = rules.Best(Rule.Blanket).Action
	strictest = loosest
	for _, rule := range rules {
		if rule.Blanket() {
			continue
		}
		strictest = Stricter(strictest, rule.Action)
		if Stricter(loosest, rule.Action) == loosest {
			loosest = rule.Action
		}
	}
	return loosest, strictest
}

// ParseRules reads one action for every tool, or a mapping from a tool to its action or to the actions
// of its patterns.
func ParseRules(file string, node *yaml.Node) (Rules, error) {
	var rules Rules
	add := func(tool, pattern string, value *yaml.Node) error {
		action := Action(strings.ToLower(strings.TrimSpace(value.Value)))
		if action != Allow && action != Ask && action != Deny {
			return document.At(file, value.Line, "the permission for %q must be allow, ask or deny, not %s%s",
				tool, document.Describe(value), suggest.Hint(value.Value, []string{"allow", "ask", "deny"}))
		}
		rules = append(rules, Rule{Tool: ToolName(tool), Pattern: NormalPattern(pattern), Action: action})
		return nil
	}
	if node.Kind != yaml.MappingNode {
		err := add("*", "*", node)
		return rules, err
	}
	for tool, value := range document.Pairs(node) {
		if value.Kind != yaml.MappingNode {
			if err := add(tool.Value, "*", value); err != nil {
				return nil, err
			}
		}
		for pattern, action := range document.Pairs(value) {
			if err := add(tool.Value, pattern.Value, action); err != nil {
				return nil, err
			}
		}
	}
	return rules, nil
}

// NormalPattern evens out a pattern's spaces, and reads Claude Code's "git diff:*" as "git diff*".
func NormalPattern(pattern string) string {
	if head, ok := strings.CutSuffix(pattern, ":*"); ok {
		pattern = head + "*"
	}
	return strings.Join(strings.Fields(pattern), " ")
}

// ToolName returns muster's name for a tool of Claude Code, pi or opencode. A tool that muster lacks
// is returned in lower case. An MCP tool is mcp__SERVER__TOOL, with * for all of a server's.
func ToolName(name string) string {
	if entry, ok := strings.CutPrefix(name, "mcp:"); ok {
		name = "mcp__" + strings.Replace(entry, "/", "__", 1)
	}
	if entry, ok := strings.CutPrefix(name, "mcp__"); ok {
		if !strings.Contains(entry, "__") && !strings.HasSuffix(entry, "*") {
			return name + "__*"
		}
		return name
	}
	switch name = strings.ToLower(strings.TrimSpace(name)); name {
	case "glob":
		return "find"
	case "list":
		return "ls"
	case "shell":
		return "bash"
	case "multiedit", "patch", "apply_patch":
		return "edit"
	case "task", "agent":
		return "subagent"
	case "askuserquestion", "question":
		return "contact_supervisor"
	}
	return name
}
