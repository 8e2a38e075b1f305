package acp

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/files"
	"github.com/agent-muster/muster/agents/drivers/internal/lodging"
	"github.com/agent-muster/muster/config"
)

func gemini() profile {
	return profile{
		CLI: child.CLI{
			Package: "@google/gemini-cli", Oldest: "0.72.0", Login: "to sign in, run gemini by hand, or set GEMINI_API_KEY", PromptTokens: 9_000,
			Packer:       lodging.Gemini,
			Instructions: child.Instructions{Names: []string{"GEMINI.md"}, Nested: true},
		},
		prepare: prepareGemini,
		// A .env can name another server for the model, or a program to start with.
		projectFiles: []string{".gemini", ".env"}, ignoresProject: true,
		tools: map[string]string{
			"run_shell_command": agents.ToolBash, "replace": agents.ToolEdit, "write_file": agents.ToolWrite,
			"read_file": agents.ToolRead, "read_many_files": barred, "grep_search": agents.ToolGrep, "glob": agents.ToolFind, "list_directory": agents.ToolLs,
			"web_fetch": "webfetch", "google_web_search": "websearch", "activate_skill": "skill", "write_todos": todoTool, "update_topic": todoTool,
			"list_background_processes": agents.ToolBash, "read_background_output": agents.ToolBash,
			"invoke_agent": barred, "ask_user": barred, "enter_plan_mode": barred,
		},
		toolName: func(u update) string {
			name, _, _ := strings.Cut(u.ToolCallID, "__")
			return name
		},
		mcpName: mcpName{prefix: "mcp_", separator: "_"},
		serial:  true, thinksApart: true, setsModel: true, forgetful: true, ignoresRejection: true, patience: 9 * time.Minute,
	}
}

func prepareGemini(s *setup) {
	launch := s.Spec.Launch
	home := filepath.Join(cmp.Or(s.env.Get("GEMINI_CLI_HOME"), s.env.Get("HOME")), ".gemini")
	// The flag takes the place of the user's own folder of policies, so that is named too.
	own := filepath.Join(home, "policies")
	policy := s.WriteFile("policy.toml", geminiPolicy(s))
	if strings.Contains(policy+own, ",") {
		s.Check(s.Errorf("cannot take a policy from %s or %s, since it splits a path at a comma; use a folder with none", policy, own))
	}
	s.args = []string{"--acp", "--policy=" + own, "--policy=" + policy}
	if launch.Model != "" {
		s.args = append(s.args, "--model="+launch.Model)
	}
	if s.isLimited() {
		s.args = append(s.args, "--allowed-mcp-server-names="+serverName)
	}
	if s.replacesPrompt() {
		s.env = s.env.With("GEMINI_SYSTEM_MD", s.WriteFile("role.md", []byte(s.takePrompt())))
	}
	// In a folder that it does not trust, it reads none of the project's files, and has no MCP server at all.
	trusts := !s.untrusted && !launch.Agent.SkipProjectContext
	if !trusts {
		s.loseServers()
		usersFile, _ := files.Read(s.Spec.Files(), filepath.Join(home, ".env"), 1<<20) // Most users have none.
		s.env = withGeminiLogin(s.env, string(usersFile))
	}
	s.env = s.env.With("GEMINI_CLI_TRUST_WORKSPACE", fmt.Sprint(trusts)).With("GEMINI_CLI_NO_RELAUNCH", "true")
	s.hideKeysFromBash("GEMINI_CLI")
}

// withGeminiLogin adds the login from the user's own .env, which Gemini CLI skips in a folder that it does not trust.
func withGeminiLogin(env config.Env, usersFile string) config.Env {
	const names = `GEMINI_API_KEY|GOOGLE_API_KEY|GOOGLE_GEMINI_BASE_URL|GOOGLE_CLOUD_PROJECT|GOOGLE_CLOUD_LOCATION`
	setting := regexp.MustCompile(`(?m)^[\x{feff} \t]*(?:export[ \t]+)?(` + names + `)[ \t]*=[ \t]*["']?([^\s"'#\x00]+)`)
	joined := env
	for _, match := range setting.FindAllStringSubmatch(usersFile, -1) {
		if env.Get(match[1]) == "" {
			joined = joined.With(match[1], match[2])
		}
	}
	return joined
}

func geminiPolicy(s *setup) []byte {
	var policy strings.Builder
	rule := func(match, decision string, priority int) {
		fmt.Fprintf(&policy, "[[rule]]\n%s\ndecision = %q\npriority = %d\n\n", match, decision, priority)
	}
	rule(fmt.Sprintf("toolName = \"*\"\nmcpName = %q", serverName), "allow", 999)
	for _, name := range s.withheld() {
		rule(fmt.Sprintf("toolName = %q", name), "deny", 999)
	}
	for _, name := range s.toAsk() {
		// A rule with no pattern would let through the commands that Gemini CLI takes for safe.
		rule(fmt.Sprintf("toolName = %q\nargsPattern = \".\"", name), "ask_user", 998)
	}
	if s.watched[anyMCPTool] {
		rule("toolName = \"*\"\nmcpName = \"*\"", "ask_user", 998)
	}
	return []byte(policy.String())
}
