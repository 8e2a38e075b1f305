package config

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/agent-muster/muster/config/document"
	"github.com/agent-muster/muster/config/suggest"
)

// A guard is a setting that bounds what a run may do or spend. A key that is not understood is a warning,
// unless it looks meant as a guard. Then the settings still load, so that runs can be watched and
// stopped, but none may start.

// CheckGuards says why no run may start with these settings, or returns nil.
func (s *Settings) CheckGuards() error {
	if s.lostGuard == "" {
		return nil
	}
	return fmt.Errorf("%s. A limit or a rule would be lost, so no run starts until this is mended", strings.TrimSuffix(s.lostGuard, "."))
}

// guardPaths lists the settings that are guards.
func guardPaths() []string {
	return []string{
		"permissions", "limits", "limits.daily_cost", "limits.max_cost", "limits.max_tokens", "limits.max_turns",
		"limits.max_tool_calls", "limits.work_time", "limits.max_depth", "limits.bash_timeout", "limits.gate_timeout",
		"models.allow", "agents.enabled", "agents.overrides", "sandbox", "sandbox.enabled",
	}
}

// unknown reports a key that the section at path does not have.
func (d *decoder) unknown(path string, key, value *yaml.Node, siblings []string) {
	isNumber := key.Value != "" && strings.Trim(key.Value, "0123456789.") == ""
	if isNumber && document.IsNull(value) {
		d.refuse(document.At(d.file, key.Line, "in %s, a comma cuts a number before %q; write it as 0.5 or 500000", cmp.Or(path, "the file"), key.Value))
		return
	}
	meant := suggest.Nearest(key.Value, siblings)
	hint := hintForKey(key.Value, siblings)
	if hint == "" && path == "limits" {
		hint = "; limits takes " + alternatives(siblings)
	}
	problem := document.At(d.file, key.Line, "unknown setting %q is ignored%s", join(path, key.Value), hint)
	if meansLandGates(path, key.Value, meant) {
		d.lostGate = cmp.Or(d.lostGate, problem.Error())
	}
	switch {
	case slices.Contains(guardPaths(), join(path, meant)), path == "limits" && meant == "", path == "sandbox":
		d.refuse(problem)
	// A key of the user's own may hold an anchor, which counts where it is used.
	case value.Anchor == "" && holdsGuard(key.Value, value):
		d.refuse(problem)
	default:
		d.warnings = append(d.warnings, problem.Error())
	}
}

func (d *decoder) refuse(problem error) {
	d.warnings = append(d.warnings, problem.Error())
	d.lostGuard = cmp.Or(d.lostGuard, problem.Error())
}

// holdsGuard reports whether a key, or one below it, is a guard that stands in the wrong place.
func holdsGuard(key string, value *yaml.Node) bool {
	if namesGuard(key) || value.Kind == yaml.ScalarNode && restricts(value) {
		return true
	}
	for inner, node := range document.Pairs(value) {
		if holdsGuard(inner.Value, node) {
			return true
		}
	}
	return false
}

// namesGuard takes any case and any marks between the words, and a whole path such as limits.daily_cost.
func namesGuard(key string) bool {
	letters := func(text string) string {
		return strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }), "")
	}
	key = letters(key)
	if slices.Contains([]string{"deny", "ask", "permission", "budget", "tools", "excludetools", "disallowedtools", "readonly"}, key) {
		return true
	}
	return slices.ContainsFunc(guardPaths(), func(path string) bool {
		name := path[strings.IndexByte(path, '.')+1:]
		// Too many things can be enabled for that word alone to tell.
		return key == letters(path) || key == letters(name) && name != "enabled"
	})
}

// noteMisnamed tells of a config.yml in a folder that has no settings.
func (s *Settings) noteMisnamed(folder string) {
	misnamed := filepath.Join(folder, "config.yml")
	if !exists(misnamed) {
		return
	}
	problem := misnamed + " is ignored; rename it to " + settingsFile
	s.Warnings = append(s.Warnings, problem)
	if top, err := readYAML(misnamed); err != nil || top != nil && holdsGuard("", top) {
		s.lostGuard = cmp.Or(s.lostGuard, problem)
	}
}
