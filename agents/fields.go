package agents

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/config/document"
	"github.com/agent-muster/muster/config/suggest"
)

// spellings lists each field, then its names in other dialects. Case, - and _ do not matter.
func spellings() [][]string {
	return [][]string{
		{"name"},
		{"description"},
		{"aliases", "alias"},
		{"package"},
		{"disabled", "disable"},
		{"enabled"},
		{"driver", "cli"},
		{"runner"},
		{"command"},
		{"model"},
		{"fallbackModels", "fallbackModel", "fallbacks"},
		{"thinking", "effort", "reasoningEffort"},
		{"tools", "allowedTools"},
		{"excludeTools", "disallowedTools", "denyTools", "excludedTools"},
		{"permission", "permissions"},
		{"permissionMode"},
		{"readOnly"},
		{"prompt", "systemPrompt"},
		{"systemPromptMode", "promptMode"},
		{"inheritProjectContext"},
		{"inheritSkills"},
		{"skills", "skill"},
		{"defaultContext", "inheritContext"},
		{"defaultReads", "reads"},
		{"output"},
		{"outputMode"},
		{"timeoutMs"},
		{"toolTimeoutMs"},
		{"toolBudget", "maxToolCalls"},
		{"turnBudget", "maxTurns", "steps", "maxSteps"},
		{"allowNestedSubagents", "spawning"},
		{"maxSubagentDepth"},
	}
}

var fieldsByKey = sync.OnceValue(func() map[string]string {
	fields := map[string]string{}
	for _, names := range spellings() {
		for _, name := range names {
			fields[foldKey(name)] = names[0]
		}
	}
	return fields
})

func foldKey(key string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(key), func(r rune) bool { return strings.ContainsRune("_- \u00a0", r) }), "")
}

// fieldOf returns the field that a key spells, or "".
func fieldOf(key string) string { return fieldsByKey()[foldKey(key)] }

// restricts reports whether an agent would gain powers if the field were lost.
func restricts(field string) bool {
	return slices.Contains([]string{"tools", "excludeTools", "permission", "permissionMode", "readOnly"}, field)
}

// bounds reports whether an agent could run or spend more if the field were lost.
func bounds(field string) bool {
	return slices.Contains([]string{"timeoutMs", "toolTimeoutMs", "toolBudget", "turnBudget", "maxSubagentDepth"}, field)
}

// isStrayGuard reports whether a key that is no field was meant as a limit or a rule, such as one that has
// lost its indentation.
func isStrayGuard(key string, node *yaml.Node) bool {
	if slices.Contains([]string{"maxcost", "dailycost", "worktime", "hard", "deny"}, foldKey(key)) {
		return true
	}
	rules, err := config.ParseRules("", node)
	return err == nil && slices.ContainsFunc(rules, func(rule config.Rule) bool { return rule.Action != config.Allow })
}

// parsedAgent is an agent as its file and its overrides are read.
type parsedAgent struct {
	Definition
	dialect      dialect
	pkg          string
	disabled     bool
	allowed      toolList
	excluded     toolList
	rules        config.Rules
	projectRules config.Rules
	// dialectRules are those that the settings of another tool stand for.
	dialectRules config.Rules
	readOnly     bool
	// readOnlyRunner is set for an adapter of pi-subagents that runs its CLI without permission to write.
	readOnlyRunner bool
	// nesting is nil where the file leaves it to the list of tools.
	nesting    *bool
	noChildren bool
	skillNames []string
	warnings   []string
	// err is why the agent cannot be launched. It still hides the agents of its name that came before
	// it, since one of those may have more powers.
	err error
}

// apply sets the fields of a mapping, and returns the first that is wrong.
func (d *parsedAgent) apply(file string, mapping *yaml.Node) error {
	var first error
	seen := map[string]*yaml.Node{}
	for key, node := range document.Pairs(mapping) {
		v := &value{file: file, key: key.Value, node: node}
		field := fieldOf(key.Value)
		switch earlier := seen[field]; {
		case field == "":
			v.err = d.unknown(file, key, node)
		case earlier != nil && (restricts(field) || earlier.Value == key.Value):
			v.err = document.At(file, key.Line, "%s repeats %s of line %d; keep one", key.Value, earlier.Value, earlier.Line)
		default:
			seen[field] = key
			d.set(field, v)
		}
		first = cmp.Or(first, v.err)
	}
	return first
}

// unknown ignores the many keys that only other tools read, but reports a typo.
func (d *parsedAgent) unknown(file string, key, node *yaml.Node) error {
	var near []string
	folded := foldKey(key.Value)
	for _, name := range slices.Concat(spellings()...) {
		if extra := len(name) - len(folded); extra >= -1 && extra <= 2 {
			near = append(near, name)
		}
	}
	meant := suggest.Nearest(folded, near)
	switch {
	case slices.Contains([]string{"mode", "role", "hooks"}, folded):
	// Other tools give timeout in seconds or in minutes, and their agents must still run.
	case restricts(fieldOf(meant)) || bounds(fieldOf(meant)) && folded != "timeout":
		return document.At(file, key.Line, "unknown field %q; did you mean %q?", key.Value, meant)
	case isStrayGuard(key.Value, node):
		return document.At(file, key.Line, "unknown field %q, so it would guard nothing; indent a rule under permission, and put a limit on cost in the settings", key.Value)
	case meant == "":
	default:
		d.warnings = append(d.warnings, document.At(file, key.Line, "unknown field %q is ignored; did you mean %q?", key.Value, meant).Error())
	}
	if slices.Contains([]string{"hooks", "mcpservers", "extensions", "temperature", "memory", "isolation", "initialprompt", "maxtokens", "limits", "budget"}, folded) {
		d.notes = append(d.notes, document.At(file, key.Line, "muster has no use for %s, so it is ignored", key.Value).Error())
	}
	return nil
}

func (d *parsedAgent) set(field string, v *value) {
	switch field {
	case "name":
		d.Name = cmp.Or(v.name(), d.Name)
	case "description":
		d.Description = v.prose()
	case "aliases":
		d.Aliases = v.list()
	case "package":
		d.pkg = v.name()
	case "disabled":
		d.disabled = v.flag(false)
	case "enabled":
		d.disabled = !v.flag(true)
	case "driver":
		d.Driver = v.oneOf(config.DriverNames()...)
	case "runner":
		d.setRunner(v)
	case "command":
		d.Command = v.argv()
	case "model":
		model, level := config.SplitModel(v.optional())
		d.Model, d.Thinking = model, cmp.Or(level, d.Thinking)
	case "fallbackModels":
		d.FallbackModels = v.list()
	case "thinking":
		d.Thinking = v.level()
	case "tools":
		d.allowed = v.tools()
	case "excludeTools":
		d.excluded = v.excludedTools()
	case "permission":
		var notes []string
		d.rules, notes = v.rules()
		d.notes = append(d.notes, notes...)
	case "permissionMode":
		// Claude Code's other modes loosen the permissions, which an agent's file may not do.
		d.readOnly = d.readOnly || strings.EqualFold(v.text(), "plan")
	case "readOnly":
		d.readOnly = v.flag(false) || d.readOnly
	case "prompt":
		d.Prompt = v.text()
	case "systemPromptMode":
		d.replacePrompt = v.oneOf("append", "replace") == "replace"
	case "inheritProjectContext":
		d.skipProjectContext = !v.flag(true)
	case "inheritSkills":
		d.skipSkills = !v.flag(true)
	case "skills":
		d.skillNames = v.list()
	case "defaultContext":
		d.ForkContext = strings.EqualFold(v.node.Value, "true") || v.oneOf("fresh", "fork") == "fork"
	case "defaultReads":
		d.DefaultReads = v.list()
	case "output":
		if d.Output = v.optional(); d.Output != "" && !filepath.IsLocal(d.Output) {
			v.fail("a relative path with no ..")
		}
	case "outputMode":
		d.outputFileOnly = v.oneOf("inline", "file-only") == "file-only"
	case "timeoutMs":
		d.Timeout = v.milliseconds()
	case "toolTimeoutMs":
		d.toolTimeout = v.milliseconds()
	case "toolBudget":
		d.MaxToolCalls, d.ToolBudget = v.toolBudget()
	case "turnBudget":
		d.MaxTurns = v.turnBudget()
	case "allowNestedSubagents":
		d.nesting = new(v.flag(false))
	case "maxSubagentDepth":
		d.MaxDepth = v.count()
		d.noChildren = d.MaxDepth == 0 && !document.IsNull(v.node)
	}
}

// setRunner reads the way in which pi-subagents names an external CLI.
func (d *parsedAgent) setRunner(v *value) {
	if v.node.Kind != yaml.MappingNode {
		d.set("driver", v)
		return
	}
	var command, args []string
	v.each(func(key string, part *value) {
		switch key {
		case "command":
			command = part.argv()
		case "args":
			args = part.argv()
		case "adapter":
			d.readOnlyRunner = slices.Contains([]string{"codex-exec", "claude-code", "cursor-agent"}, part.text())
		}
	})
	if len(command) == 0 {
		return
	}
	known := config.KnownDrivers()
	cli := slices.IndexFunc(known, func(driver config.Driver) bool {
		return driver.Program == filepath.Base(command[0]) && !driver.LastResort
	})
	switch {
	case cli >= 0:
		d.Driver = known[cli].Name
		if len(args) > 0 {
			v.err = document.At(v.file, v.node.Line, "muster cannot pass runner.args to %s; remove them, or use driver: command", d.Driver)
		}
	case d.readOnlyRunner:
		v.err = document.At(v.file, v.node.Line, "muster cannot keep %s from writing; use driver: command, with that program's own read-only flags", command[0])
	default:
		d.Driver, d.Command = config.CommandDriver, slices.Concat(command, args)
	}
}
