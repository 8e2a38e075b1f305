package agents

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/config/document"
	"github.com/agent-muster/muster/config/suggest"
)

// codexDialect is that of Codex. A file may hold any of that CLI's settings, and has no list of tools.
func codexDialect() dialect { return dialect{inTOML: true, translate: translateCodex} }

// codexGuards are the keys without which an agent could do more.
func codexGuards() []string {
	return []string{"sandbox_mode", "approval_policy", "default_permissions"}
}

func translateCodex(t *translation, key, node *yaml.Node) {
	t.refuseBuriedGuards(key.Value, node)
	isTable := node.Kind == yaml.MappingNode
	switch folded := foldKey(key.Value); {
	case folded == "developerinstructions":
		t.keep(textNode("prompt", key.Line), node)
	case folded == "modelreasoningeffort":
		t.effort(key, strings.ToLower(node.Value))
	case folded == "nicknamecandidates":
	case folded == "sandboxmode":
		t.read(key, node, func(v *value) { t.sandbox(key, v.required("read-only", "workspace-write", "danger-full-access")) })
	case folded == "defaultpermissions":
		t.read(key, node, func(v *value) { t.sandbox(key, v.required(":read-only", ":workspace", ":danger-full-access")) })
	case folded == "approvalpolicy" && !isTable:
		t.read(key, node, func(v *value) {
			if v.required("untrusted", "on-request", "on-failure", "never") == "untrusted" {
				t.agent.dialectRules = config.Rules{
					{Tool: ToolBash, Pattern: "*", Action: config.Ask}, {Tool: ToolEdit, Pattern: "*", Action: config.Ask}, {Tool: ToolWrite, Pattern: "*", Action: config.Ask},
				}
			}
		})
	case folded == "websearch":
		t.read(key, node, func(v *value) {
			if mode := v.text(); mode == "disabled" || mode == "false" {
				t.exclude("WebSearch")
			} else {
				t.ignore(key)
			}
		})
	case isTable && (folded == "features" || folded == "tools"):
		t.read(key, node, func(v *value) { t.switches(key, v) })
	case isTable && folded == "mcpservers":
		t.read(key, node, t.serverSwitches)
		t.note(key, "muster starts no server from an agent's file; put it in mcp_servers of config.yaml, or in Codex's own settings")
	case isTable && folded == "permissions":
		t.refuse(key, "muster cannot honour Codex's permission profiles; use sandbox_mode, or rules in agents.overrides")
	case isTable && folded == "skills":
		t.ignore(key)
	case fieldOf(key.Value) != "":
		t.keep(key, node)
	default:
		t.unknownSetting(key, node)
	}
}

// refuseBuriedGuards finds a guard that was added at the end of a file, and so belongs to the last table.
func (t *translation) refuseBuriedGuards(table string, node *yaml.Node) {
	for key, inner := range document.Pairs(node) {
		if slices.Contains(codexGuards(), key.Value) {
			t.refuse(key, "%s is inside [%s], where it guards nothing; move it above the first table", key.Value, table)
		}
		t.refuseBuriedGuards(table+"."+key.Value, inner)
	}
}

// effort passes over a level that muster lacks, since a model may have levels of its own.
func (t *translation) effort(key *yaml.Node, level string) {
	if level == "none" || slices.Contains(config.ThinkingLevels(), level) {
		t.set(key, "thinking", level)
		return
	}
	t.note(key, "%s = %.40q is ignored, since it is none of %s", key.Value, level, strings.Join(config.ThinkingLevels(), ", "))
}

// sandbox has an agent read-only if its sandbox is. An agent's file cannot loosen anything.
func (t *translation) sandbox(key *yaml.Node, mode string) {
	if mode == "read-only" || mode == ":read-only" {
		t.agent.readOnly = true
		return
	}
	t.note(key, "%s = %q is ignored: your permissions, and the driver's own sandbox if it has one, decide what this agent may do", key.Value, mode)
}

// switches takes away the tools that a table turns off.
func (t *translation) switches(key *yaml.Node, table *value) {
	table.each(func(name string, part *value) {
		tool := map[string]string{"shell_tool": ToolBash, "web_search": "WebSearch", "multi_agent": ToolSubagent}[name]
		switch {
		case tool == "" || part.node.Kind != yaml.ScalarNode:
			t.ignore(textNode(part.key, key.Line))
		case !part.flag(true):
			t.exclude(tool)
		}
	})
}

// serverSwitches takes away the servers and their tools that a file turns off, since the user may have them elsewhere.
func (t *translation) serverSwitches(servers *value) {
	servers.each(func(server string, settings *value) {
		if settings.node.Kind != yaml.MappingNode {
			settings.fail("a table")
			return
		}
		settings.each(func(name string, part *value) {
			switch name {
			case "enabled":
				if !part.flag(true) {
					t.exclude("mcp__" + server)
				}
			case "disabled_tools":
				for _, tool := range part.list() {
					t.exclude("mcp__" + server + "__" + tool)
				}
			case "enabled_tools":
				t.exclude("mcp__" + server)
				t.note(part.node, "muster cannot honour %s, so the agent goes without that server", part.key)
			}
		})
	})
}

func (t *translation) exclude(tool string) {
	t.excluded = append(t.excluded, toolEntry{written: tool, name: config.ToolName(tool)})
}

// unknownSetting names each of Codex's other settings at launch, and refuses the typo of a guard.
func (t *translation) unknownSetting(key, node *yaml.Node) {
	meant := suggest.Nearest(key.Value, codexGuards())
	if slices.Contains([]string{"read-only", ":read-only"}, node.Value) {
		meant = "sandbox_mode"
	}
	if meant != "" && meant != key.Value && node.Kind == yaml.ScalarNode {
		t.refuse(key, "unknown setting %q; did you mean %q?", key.Value, meant)
	}
	t.ignore(key)
}
