package config

import (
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

// Rule gives the action for some calls. In Tool and Pattern, * stands for any text.
type Rule struct {
	Tool string
	// Pattern is matched against a command, or against a file tool's path. It is "*" for every call.
	Pattern string
	Action  Action
}

// Rules are permission rules, of which the most specific wins.
type Rules []Rule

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
	name = strings.ToLower(strings.TrimSpace(name))
	switch name {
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
