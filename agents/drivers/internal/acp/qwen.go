package acp

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/lodging"
	"github.com/agent-muster/muster/config/document"
)

// maxArgument is well within what Linux takes for one argument.
const maxArgument = 100 << 10

func qwen() profile {
	return profile{
		CLI: child.CLI{
			Package: "@qwen-code/qwen-code", Oldest: "0.24.4", Login: "to sign in, run qwen by hand, and then /auth", PromptTokens: 16_000,
			Packer:       lodging.Qwen,
			Instructions: child.Instructions{Also: []string{"QWEN.md", "AGENTS.md"}},
		},
		prepare:      prepareQwen,
		projectFiles: []string{".qwen", ".mcp.json", ".env"}, ignoresProject: true,
		tools: map[string]string{
			"run_shell_command": agents.ToolBash, "edit": agents.ToolEdit, "notebook_edit": agents.ToolEdit, "write_file": agents.ToolWrite,
			"read_file": agents.ToolRead, "zoom_image": agents.ToolRead, "grep_search": agents.ToolGrep, "glob": agents.ToolFind, "list_directory": agents.ToolLs,
			"web_fetch": "webfetch", "web_search": "websearch", "skill": "skill", "todo_write": todoTool, "tool_search": "toolsearch", "tool_call": "toolsearch",
			"agent": barred, "list_agents": barred, "ask_user_question": barred, "enter_plan_mode": barred, "exit_plan_mode": barred,
			"get_goal": barred, "update_goal": barred, "monitor": barred, "enter_worktree": barred, "exit_worktree": barred,
			"send_message": barred, "task_stop": barred, "record_artifact": barred, "report_findings": barred, "read_mcp_resource": "read_mcp_resource",
		},
		toolName: func(u update) string { return u.Meta.ToolName },
		mcpName:  mcpName{prefix: mcpPrefix, separator: "__"},
		steer:    drains, fork: branchOfOpen, counts: eachCall, connectsLate: true, patience: 9 * time.Minute,
	}
}

// qwenSettings go in the system's file of settings, which a user's and a project's cannot undo.
type qwenSettings struct {
	Permissions struct {
		Ask   []string `json:"ask,omitempty"`
		Allow []string `json:"allow"`
	} `json:"permissions"`
	Tools struct {
		Visible  []string `json:"visible"`
		Disabled []string `json:"disabled"`
	} `json:"tools"`
	Context struct {
		FileName string `json:"fileName"`
	} `json:"context,omitzero"`
	Security struct {
		FolderTrust struct {
			Enabled bool `json:"enabled"`
		} `json:"folderTrust"`
	} `json:"security,omitzero"`
}

func prepareQwen(s *setup) {
	launch := s.Spec.Launch
	var settings qwenSettings
	contact := []string{mcpPrefix + serverName + "__" + agents.ToolContactSupervisor}
	settings.Tools.Visible, settings.Permissions.Allow = contact, contact
	settings.Tools.Disabled, settings.Permissions.Ask = s.withheld(), s.toAsk()
	if s.watched[anyMCPTool] {
		settings.Permissions.Ask = append(settings.Permissions.Ask, mcpPrefix+"*")
	}
	if place := launch.Workspace.Place; place != nil {
		settings.Permissions.Ask = append(settings.Permissions.Ask, "Edit(/"+place.Checkout+"/**)")
	}
	if launch.Agent.SkipProjectContext {
		settings.Context.FileName = ".muster-no-instructions"
	}
	if s.untrusted {
		s.loseServers()
		settings.Security.FolderTrust.Enabled = true
		folders := s.overlay(nil, "", map[string]string{launch.Cwd: "DO_NOT_TRUST"})
		s.env = s.env.With("QWEN_CODE_TRUSTED_FOLDERS_PATH", s.WriteFile("trust.json", folders))
	}
	addQwenSettings(s, settings)

	s.args = []string{"--acp"}
	if launch.Permissions != "" || len(s.toAsk()) > 0 {
		// In its other modes, a model approves calls or nobody does.
		s.args = append(s.args, "--approval-mode=default")
	}
	if s.isLimited() {
		s.args = append(s.args, "--allowed-mcp-server-names="+serverName)
	}
	switch {
	case s.prompt == "" || len(s.prompt) > maxArgument || strings.ContainsRune(s.prompt, 0):
	case s.replacesPrompt():
		s.args = append(s.args, "--system-prompt="+s.takePrompt())
	default:
		s.args = append(s.args, "--append-system-prompt="+s.takePrompt())
	}
	// A schedule or a workflow would start turns of its own.
	s.env = s.env.With("QWEN_CODE_NO_RELAUNCH", "true").With("QWEN_CODE_DISABLE_CRON", "1").With("QWEN_CODE_DISABLE_WORKFLOWS", "1")
	s.hideKeysFromBash("QWEN_CODE")
}

// addQwenSettings points Qwen Code at a copy of the system's settings that also has these.
func addQwenSettings(s *setup, settings qwenSettings) {
	const settingsVar, defaultsVar = "QWEN_CODE_SYSTEM_SETTINGS_PATH", "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
	usual := "/etc/qwen-code/settings.json"
	if runtime.GOOS == "darwin" {
		usual = "/Library/Application Support/QwenCode/settings.json"
	}
	path := cmp.Or(s.env.Get(settingsVar), usual)
	system, err := document.Read(path)
	if !errors.Is(err, fs.ErrNotExist) {
		s.Check(err)
	}
	defaults := cmp.Or(s.env.Get(defaultsVar), filepath.Join(filepath.Dir(path), "system-defaults.json"))
	s.env = s.env.With(defaultsVar, defaults).With(settingsVar, s.WriteFile("settings.json", s.overlay([]byte(system), path, settings)))
}
