package config

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/width"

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
// of its patterns. A tool may carry its pattern as in Claude Code: Bash(git push:*).
func ParseRules(file string, node *yaml.Node) (Rules, error) {
	var rules Rules
	add := func(written, pattern string, value *yaml.Node) error {
		action := actionOf(value)
		if action != Allow && action != Ask && action != Deny {
			return document.At(file, value.Line, "the permission for %q must be allow, ask or deny, not %s%s",
				written, document.Describe(value), suggest.Hint(value.Value, []string{"allow", "ask", "deny"}))
		}
		rules = append(rules, rulesOf(written, pattern, action)...)
		return nil
	}
	if node.Kind != yaml.MappingNode {
		err := add("*", "*", node)
		return rules, err
	}
	for tool, value := range document.Pairs(node) {
		_, inside := cutToolPattern(tool.Value)
		if value.Kind != yaml.MappingNode || inside != "" {
			if err := add(tool.Value, cmp.Or(inside, "*"), value); err != nil {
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

func actionOf(value *yaml.Node) Action {
	return Action(strings.ToLower(strings.TrimSpace(value.Value)))
}

// cutToolPattern splits Bash(git push:*) into muster's name of the tool and the pattern, which may be missing.
func cutToolPattern(written string) (tool, pattern string) {
	written = unquote(written)
	name, rest, _ := strings.Cut(written, "(")
	if pattern, closed := strings.CutSuffix(rest, ")"); closed {
		return ToolName(name), pattern
	}
	return ToolName(written), ""
}

// rulesOf returns the rules that do what one written rule means.
func rulesOf(written, pattern string, action Action) Rules {
	tool, inside := cutToolPattern(written)
	if named, own := cutToolPattern(pattern); named == tool && own != "" {
		pattern, inside = own, own
	}
	pattern = NormalPattern(pattern)
	tools, patterns := []string{tool}, []string{pattern}
	host, isDomain := strings.CutPrefix(pattern, "domain:")
	switch {
	case tool == "webfetch" && isDomain:
		patterns = []string{"http://" + host, "https://" + host, "http://" + host + "/*", "https://" + host + "/*"}
	case slices.Contains(fileTools(), tool):
		patterns = pathPatterns(pattern, action, inside != "")
	}
	// In Claude Code, a rule for Edit holds for every change to a file.
	if tool == "edit" && inside != "" {
		tools = append(tools, "write")
	}
	var rules Rules
	for _, tool := range tools {
		for _, pattern := range patterns {
			rules = append(rules, Rule{Tool: tool, Pattern: pattern, Action: action})
		}
	}
	return rules
}

// pathPatterns returns what the pattern of a file tool may mean. Where that is in doubt, only a rule that
// asks or denies gets the wider meaning.
func pathPatterns(pattern string, action Action, fromClaude bool) []string {
	for _, home := range []string{"$HOME/", "${HOME}/"} {
		if rest, ok := strings.CutPrefix(pattern, home); ok {
			pattern = "~/" + rest
		}
	}
	if action != Allow && strings.HasSuffix(pattern, "/") {
		pattern += "*"
	}
	switch {
	case strings.HasPrefix(pattern, "//"):
		return []string{pattern[1:]}
	// In Claude Code, one slash starts from the project.
	case fromClaude && action != Allow && strings.HasPrefix(pattern, "/"):
		return []string{pattern, pattern[1:]}
	}
	return []string{pattern}
}

// NormalPattern evens out a pattern's spaces, and reads Claude Code's "git diff:*" as "git diff*".
func NormalPattern(pattern string) string {
	pattern = unquote(pattern)
	if head, ok := strings.CutSuffix(pattern, ":*"); ok {
		pattern = head + "*"
	}
	return strings.Join(strings.Fields(pattern), " ")
}

// unquote takes off what pasted text brings along: invisible characters, and quotes that YAML does not know.
func unquote(text string) string {
	visible := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, text)
	return strings.Trim(strings.TrimSpace(visible), "“”„‘’«»")
}

// ToolName returns muster's name for a tool of Claude Code, pi or opencode. A tool that muster lacks
// is returned in lower case. An MCP tool is mcp__SERVER__TOOL, with * for all of a server's.
func ToolName(name string) string {
	name = width.Fold.String(name) // An East Asian keyboard may give full-width letters.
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
