package acp

import (
	"path/filepath"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/lodging"
)

func copilot() profile {
	return profile{
		CLI: child.CLI{
			Package: "@github/copilot", Oldest: "1.0.102", Login: "to sign in, run: copilot login", PromptTokens: 9_000,
			Packer: lodging.Copilot,
			Instructions: child.Instructions{
				Also: []string{"AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md"}, Folder: ".github/instructions",
				// Its flag to leave them out has no effect under ACP.
				Always: true, Nested: true,
			},
		},
		prepare: prepareCopilot,
		projectFiles: []string{
			".github/hooks", ".github/extensions", ".github/copilot/settings.json", ".github/copilot/settings.local.json",
			".github/mcp.json", ".github/lsp.json", ".mcp.json", ".claude/settings.json", ".claude/settings.local.json",
		},
		tools: map[string]string{
			"bash": agents.ToolBash, "read_bash": agents.ToolBash, "stop_bash": agents.ToolBash, "list_bash": agents.ToolBash,
			"edit": agents.ToolEdit, "apply_patch": agents.ToolEdit, "create": agents.ToolWrite,
			"view": agents.ToolRead, "grep": agents.ToolGrep, "rg": agents.ToolGrep, "glob": agents.ToolFind,
			"web_fetch": "webfetch", "web_search": "websearch", "skill": "skill",
			"task": barred, "read_agent": barred, "write_agent": barred, "list_agents": barred,
		},
		mcpName: mcpName{separator: "-"},
		unseen:  []string{agents.ToolRead, agents.ToolGrep, agents.ToolFind},
		counts:  wholeProcess, setsModel: true, setsThinking: true, talksOver: true, replaysLate: true,
	}
}

func prepareCopilot(s *setup) {
	launch := s.Spec.Launch
	s.args = []string{"--acp", "--no-ask-user", "--allow-tool=" + serverName, "--secret-env-vars=" + strings.Join(s.HiddenKeys(), ",")}
	if s.isLimited() {
		kept := append(s.kept(), serverName+"-"+agents.ToolContactSupervisor)
		s.args = append(s.args, "--disable-builtin-mcps", "--available-tools="+strings.Join(kept, ","))
	} else {
		s.args = append(s.args, "--excluded-tools="+strings.Join(s.withheld(), ","))
	}
	if len(s.toAsk()) > 0 || launch.Workspace.Place != nil {
		s.env = s.env.Without("COPILOT_ALLOW_ALL", "COPILOT_ASSISTED_APPROVAL")
	}
	s.model = s.env.Get("COPILOT_MODEL")
	if launch.Model != "" {
		s.args = append(s.args, "--model="+launch.Model)
	}
	switch launch.Thinking {
	case "":
	case "off":
		s.args = append(s.args, "--reasoning-effort=none")
	default:
		s.args = append(s.args, "--reasoning-effort="+launch.Thinking)
	}

	if launch.Agent.SkipProjectContext {
		s.warn("copilot always reads the project's instructions, so inheritProjectContext has no effect")
	}
	const variable = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS"
	if dir := filepath.Join(s.Spec.Dir, "role"); s.prompt != "" && !strings.Contains(dir, ",") {
		s.WriteFile("role/.github/instructions/role.instructions.md", []byte("---\n---\n"+s.takePrompt()))
		s.env = s.env.With(variable, strings.TrimPrefix(s.env.Get(variable)+","+dir, ","))
	}
}
