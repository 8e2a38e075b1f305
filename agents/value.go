package agents

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/config/document"
	"github.com/agent-muster/muster/config/suggest"
)

const (
	maxName = 128
	// maxEntries bounds a list of tools, skills, models or other names.
	maxEntries = 1000
)

// value reads the value of one field, and keeps the first thing that was wrong with it.
type value struct {
	file string
	key  string
	node *yaml.Node
	err  error
}

func (v *value) fail(what string) {
	v.err = cmp.Or(v.err, document.At(v.file, v.node.Line, "%s must be %s, not %s", v.key, what, document.Describe(v.node)))
}

// fits reports whether a list may have so many entries.
func (v *value) fits(entries int) bool {
	if entries > maxEntries {
		v.err = cmp.Or(v.err, document.At(v.file, v.node.Line, "%s has more than the limit of %d entries", v.key, maxEntries))
	}
	return entries <= maxEntries
}

// each visits the entries of a mapping.
func (v *value) each(visit func(key string, part *value)) {
	if !v.fits(len(v.node.Content) / 2) {
		return
	}
	for key, node := range document.Pairs(v.node) {
		part := &value{file: v.file, key: v.key + "." + key.Value, node: node}
		visit(key.Value, part)
		v.err = cmp.Or(v.err, part.err)
	}
}

func (v *value) text() string {
	if v.node.Kind != yaml.ScalarNode {
		v.fail("text")
	}
	if document.IsNull(v.node) {
		return ""
	}
	return strings.TrimSpace(v.node.Value)
}

// prose also takes text that YAML read as something else, such as "[beta]".
func (v *value) prose() string {
	if v.node.Kind == yaml.ScalarNode {
		return v.text()
	}
	text, _ := yaml.Marshal(v.node) // It was just parsed.
	return strings.TrimSpace(string(text))
}

// optional is text in which the dialects' words for "not set" are empty.
func (v *value) optional() string {
	text := v.text()
	if slices.Contains([]string{"inherit", "false", "none", "default"}, strings.ToLower(text)) {
		return ""
	}
	return text
}

func (v *value) name() string {
	name := v.text()
	if !validName(name) {
		v.fail("one line of at most " + strconv.Itoa(maxName) + " bytes that does not start with -")
		return ""
	}
	return name
}

func validName(name string) bool {
	return len(name) <= maxName && !strings.HasPrefix(name, "-") && !strings.ContainsFunc(name, unicode.IsControl)
}

func (v *value) oneOf(choices ...string) string {
	choice := strings.ToLower(v.optional())
	if choice != "" && !slices.Contains(choices, choice) {
		v.err = cmp.Or(v.err, document.At(v.file, v.node.Line, "%s must be one of %s, not %s%s",
			v.key, strings.Join(choices, ", "), document.Describe(v.node), suggest.Hint(choice, choices)))
	}
	return choice
}

// required is oneOf for a guard, which no word may leave unset.
func (v *value) required(choices ...string) string {
	choice := v.oneOf(choices...)
	if choice == "" {
		v.fail("one of " + strings.Join(choices, ", "))
	}
	return choice
}

func (v *value) level() string {
	switch strings.ToLower(v.node.Value) {
	case "false", "no", "none":
		return "off"
	case "true", "yes", "on":
		return "medium"
	}
	return v.oneOf(config.ThinkingLevels()...)
}

func (v *value) flag(unset bool) bool {
	switch strings.ToLower(v.text()) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
		return false
	case "":
	default:
		v.fail("true or false")
	}
	return unset
}

func (v *value) count() int {
	text := strings.ReplaceAll(cmp.Or(v.optional(), "0"), "_", "")
	n, ok := document.Count(text)
	// 1.000 is a thousand in much of the world.
	if !ok || n > math.MaxInt32 || strings.Contains(text, ".") {
		v.fail("a whole number, 0 or more")
	}
	return int(n)
}

func (v *value) milliseconds() time.Duration {
	if duration, ok := document.Duration(strings.ReplaceAll(v.node.Value, " ", "")); ok {
		return duration
	}
	return time.Duration(v.count()) * time.Millisecond
}

// items returns the entries of a list, or the one text that stands in its place.
func (v *value) items() []string {
	if v.node.Kind == yaml.ScalarNode {
		return []string{v.text()}
	}
	var items []string
	for _, item := range v.node.Content {
		if v.node.Kind != yaml.SequenceNode || item.Kind != yaml.ScalarNode {
			v.fail("a list of names, such as [a, b]")
			return nil
		}
		items = append(items, item.Value)
	}
	return items
}

// list takes a YAML list, or names with commas between them.
func (v *value) list() []string {
	if v.node.Kind == yaml.ScalarNode && v.optional() == "" {
		return nil
	}
	var names []string
	for name := range strings.SplitSeq(strings.Join(v.items(), ","), ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	if !v.fits(len(names)) {
		return nil
	}
	return names
}

// argv takes text only where no shell would read it otherwise than as words.
func (v *value) argv() []string {
	if v.node.Kind != yaml.ScalarNode {
		return v.items()
	}
	if strings.ContainsAny(v.node.Value, "\"'\\|&;<>$`") {
		v.fail("a list such as [program, argument], since no shell reads it")
	}
	return strings.Fields(v.text())
}

// toolBudget reads a count of calls, or {soft, hard, block}.
func (v *value) toolBudget() (maxCalls int, budget artifacts.ToolBudget) {
	if v.node.Kind != yaml.MappingNode {
		return v.count(), budget
	}
	v.each(func(key string, part *value) {
		switch key {
		case "soft":
			budget.Soft = part.count()
		case "hard":
			budget.Hard = part.count()
		case "block":
			for _, name := range part.list() {
				budget.Block = append(budget.Block, config.ToolName(name))
			}
		default:
			part.err = document.At(v.file, part.node.Line, "%s takes soft, hard and block, not %q", v.key, key)
		}
	})
	if slices.Contains(budget.Block, "*") {
		budget.Block = nil
	}
	if budget.Hard > 0 && budget.Soft > budget.Hard {
		v.err = cmp.Or(v.err, document.At(v.file, v.node.Line, "%s.soft must not be above hard", v.key))
	}
	return 0, budget
}

// turnBudget reads a count of turns, or {maxTurns, graceTurns}, which add up.
func (v *value) turnBudget() (turns int) {
	if v.node.Kind != yaml.MappingNode {
		return v.count()
	}
	v.each(func(key string, part *value) {
		if key = foldKey(key); key != "maxturns" && key != "graceturns" {
			part.err = document.At(v.file, part.node.Line, "%s takes maxTurns and graceTurns, or a number", v.key)
			return
		}
		turns += part.count()
	})
	return turns
}

// rules also returns notes about those that may fit no call.
func (v *value) rules() (rules config.Rules, notes []string) {
	if document.IsNull(v.node) {
		return nil, nil
	}
	rules, err := config.ParseRules(v.file, v.node)
	lost, doubtful := config.CheckRules(v.file, v.node)
	v.err = cmp.Or(v.err, err, cmp.Or(lost...))
	for _, doubt := range doubtful {
		notes = append(notes, doubt.Error())
	}
	// In opencode, whose field this is, edit stands for every change to a file.
	if !slices.ContainsFunc(rules, func(rule config.Rule) bool { return rule.Tool == ToolWrite }) {
		for _, rule := range rules {
			if rule.Tool == ToolEdit {
				rule.Tool = ToolWrite
				rules = append(rules, rule)
			}
		}
	}
	return rules, notes
}
