package agents

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// geminiDialect is that of Gemini CLI.
func geminiDialect() dialect {
	return dialect{translate: translateGemini, skips: func(name string) bool { return strings.HasPrefix(name, "_") }}
}

func translateGemini(t *translation, key, node *yaml.Node) {
	switch folded := foldKey(key.Value); {
	case listsTools(key):
		t.renameTools(key, node, geminiTools)
	case folded == "timeoutmins":
		t.read(key, node, func(v *value) { t.set(key, "timeoutMs", strconv.Itoa(v.count())+"m") })
	case folded == "kind" && strings.EqualFold(node.Value, "local"), folded == "displayname":
	case folded == "kind" || strings.HasPrefix(folded, "agentcard"):
		t.refuse(key, "muster runs only agents of kind: local; use a remote agent from Gemini CLI")
	case fieldOf(key.Value) == "" && folded != "temperature" && folded != "mcpservers":
		// Gemini CLI refuses such a file too, and the key may be a guard that is misspelt.
		t.refuse(key, "unknown field %q; Gemini CLI's are name, description, tools, model, max_turns, timeout_mins, temperature and mcp_servers", key.Value)
	default:
		t.keep(key, node)
	}
}

func geminiTools(name string) []string {
	switch strings.ToLower(name) {
	case "read_file", "read_many_files":
		return []string{ToolRead}
	case "grep_search", "search_file_content":
		return []string{ToolGrep}
	case "list_directory":
		return []string{ToolLs}
	case "run_shell_command":
		return []string{ToolBash}
	case "replace":
		return []string{ToolEdit}
	case "write_file":
		return []string{ToolWrite}
	case "ask_user":
		return []string{ToolContactSupervisor}
	case "web_fetch":
		return []string{"WebFetch"}
	case "google_web_search":
		return []string{"WebSearch"}
	}
	// The form is mcp_SERVER_TOOL, in which the server's name has no underscore.
	if rest, isMCP := strings.CutPrefix(name, "mcp_"); isMCP && !strings.HasPrefix(rest, "_") {
		return []string{"mcp__" + strings.Replace(rest, "_", "__", 1)}
	}
	return []string{name}
}
