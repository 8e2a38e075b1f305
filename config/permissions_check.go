package config

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/agent-muster/muster/config/document"
	"github.com/agent-muster/muster/config/suggest"
)

// CheckRules looks for rules that would fit no call. lost has those that ask or deny and are surely
// miswritten. doubtful has the rest, such as a rule for a tool that only some CLI may have.
func CheckRules(file string, node *yaml.Node) (lost, doubtful []error) {
	note := func(key *yaml.Node, isLost bool, format string, args ...any) {
		problem := document.At(file, key.Line, format, args...)
		if isLost {
			lost = append(lost, problem)
		} else {
			doubtful = append(doubtful, problem)
		}
	}
	for key, value := range document.Pairs(node) {
		tool, inside := cutToolPattern(key.Value)
		if hint, isWrong := faultOfTool(tool); hint != "" && (isWrong || restricts(value)) {
			note(key, isWrong && restricts(value), "permissions has a rule for %q, which is not one of muster's tools%s", key.Value, hint)
		}
		checkPattern := func(at *yaml.Node, pattern string, action *yaml.Node) {
			if fault := faultOfPattern(tool, NormalPattern(pattern)); fault != "" {
				note(at, restricts(action), "the pattern %q would fit nothing: %s", pattern, fault)
			}
		}
		checkPattern(key, inside, value)
		for pattern, action := range document.Pairs(value) {
			checkPattern(pattern, pattern.Value, action)
		}
	}
	return lost, doubtful
}

// restricts reports whether a value is ask or deny, or a mapping that has one.
func restricts(value *yaml.Node) bool {
	for _, inner := range document.Pairs(value) {
		if restricts(inner) {
			return true
		}
	}
	action := actionOf(value)
	return action == Ask || action == Deny
}

func fileTools() []string { return []string{"read", "grep", "find", "ls", "edit", "write"} }

// faultOfTool returns the end of a message about a tool that muster does not know, and whether no CLI can have it either.
func faultOfTool(tool string) (hint string, isWrong bool) {
	own := append(fileTools(), "bash", "diff", "contact_supervisor", "subagent", "webfetch", "websearch", "request_permissions")
	absent := []string{"todowrite", "todoread", "skill", "notebookedit", "lsp", "codesearch", "doom_loop"}
	fitsKnown := slices.ContainsFunc(slices.Concat(own, absent, []string{"mcp__server__tool"}), func(name string) bool { return Match(tool, name) })
	meant := suggest.Nearest(tool, own)
	switch extra := len(tool) - len(meant); {
	case fitsKnown:
		return "", false
	case !regexp.MustCompile(`^[\pL\pN_*][\pL\pN_*.-]*$`).MatchString(tool):
		return `; give one tool a line, with its patterns under it, as in bash: {"git push*": deny}`, true
	case strings.HasPrefix(tool, "mcp__"):
		return "", false
	case meant != "" && extra >= -1 && extra <= 1:
		return suggest.Hint(tool, own), true
	}
	return ", so it holds only if a CLI has a tool of that name; a command goes under bash", false
}

// faultOfPattern knows the marks of other kinds of pattern, which here would stand for themselves.
func faultOfPattern(tool, pattern string) string {
	switch {
	case strings.HasPrefix(pattern, "^"):
		return "it is no regular expression, and only * is special"
	case regexp.MustCompile(`(^| )[–—]\pL`).MatchString(pattern):
		return "it has a dash in place of an option's hyphens"
	case slices.Contains(fileTools(), tool) && regexp.MustCompile(`\?|\{.*,.*\}`).MatchString(pattern):
		return "only * is special, so give each name a rule of its own"
	}
	return ""
}
