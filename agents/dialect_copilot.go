package agents

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/agent-muster/muster/config/document"
)

// copilotDialect is that of GitHub Copilot, in its CLI, on github.com and in VS Code.
func copilotDialect() dialect { return dialect{namedByFile: true, translate: translateCopilot} }

func translateCopilot(t *translation, key, node *yaml.Node) {
	switch folded := foldKey(key.Value); {
	case listsTools(key):
		t.renameTools(key, joinServerNames(node), copilotTools)
	case folded == "name":
		// Copilot knows an agent by its file, and only shows the name, which is often a title.
		t.read(key, node, func(v *value) {
			if name := v.name(); name != "" && name != t.agent.Name {
				t.agent.Aliases = append(t.agent.Aliases, name)
			}
		})
	case folded == "model":
		t.read(key, node, func(v *value) {
			models := v.items()
			if len(models) > 0 {
				t.set(key, "model", copilotModel(models[0]))
			}
			if len(models) > 1 {
				t.note(key, "only the first of these models is used; name others in fallbackModels")
			}
		})
	case folded == "agents":
		t.read(key, node, func(v *value) {
			names := v.list()
			if slices.Contains(names, "*") {
				return
			}
			t.excluded = append(t.excluded, toolEntry{name: ToolSubagent})
			if len(names) > 0 {
				t.note(key, "muster cannot hold an agent to these children, so it launches none")
			}
		})
	case slices.Contains([]string{"handoffs", "disablemodelinvocation", "infer"}, folded):
		t.ignore(key)
	default:
		t.keep(key, node)
	}
}

// joinServerNames keeps an entry such as 'Azure MCP/search' in one piece, where a list is otherwise split at spaces.
func joinServerNames(list *yaml.Node) *yaml.Node {
	if list.Kind != yaml.SequenceNode {
		return list
	}
	joined := *list
	joined.Content = slices.Clone(list.Content)
	for i, item := range list.Content {
		if !document.IsNull(item) && strings.Contains(item.Value, "/") && !strings.ContainsAny(item.Value, ",(") {
			joined.Content[i] = textNode(strings.Join(strings.Fields(item.Value), "-"), item.Line)
		}
	}
	return &joined
}

// copilotModel turns a title such as "Claude Sonnet 4.5 (copilot)" into the id that Copilot's CLI takes.
func copilotModel(title string) string {
	title, _, _ = strings.Cut(title, " (")
	if strings.Contains(title, "/") {
		return title
	}
	return strings.ToLower(strings.Join(strings.Fields(title), "-"))
}

// copilotTools maps Copilot's aliases, the names in its CLI, and VS Code's SET/TOOL. Any other A/B is a server's tool.
func copilotTools(name string) []string {
	tool := strings.ToLower(name)
	switch set, member, inSet := strings.Cut(tool, "/"); {
	case !inSet || strings.HasPrefix(set, "mcp:"):
	case !slices.Contains([]string{"read", "search", "edit", "execute", "web", "agent", "vscode", "runcommands"}, set):
		return []string{"mcp__" + strings.Replace(name, "/", "__", 1)}
	case member == "*":
		tool = set
	default:
		tool = member
	}
	switch tool {
	case "view", "readfile", "notebookread", "read":
		return []string{ToolRead}
	case "search":
		return []string{ToolGrep, ToolFind, ToolLs}
	case "codebase":
		return []string{ToolRead, ToolGrep, ToolFind, ToolLs}
	case "textsearch", "usages", "rg":
		return []string{ToolGrep}
	case "changes":
		return []string{ToolDiff}
	case "filesearch":
		return []string{ToolFind}
	case "listdirectory":
		return []string{ToolLs}
	case "edit", "editfiles", "str_replace_editor":
		return []string{ToolEdit, ToolWrite}
	case "str_replace":
		return []string{ToolEdit}
	case "create", "createfile":
		return []string{ToolWrite}
	case "execute", "powershell", "runcommands", "runinterminal":
		return []string{ToolBash}
	case "agent", "custom-agent", "runsubagent":
		return []string{ToolSubagent}
	case "ask_user", "askquestions":
		return []string{ToolContactSupervisor}
	case "web":
		return []string{"WebFetch", "WebSearch"}
	case "fetch", "web_fetch":
		return []string{"WebFetch"}
	case "web_search":
		return []string{"WebSearch"}
	}
	return []string{name}
}
