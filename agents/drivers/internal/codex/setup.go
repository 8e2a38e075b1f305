package codex

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/failure"
	"github.com/agent-muster/muster/agents/permission"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// setup works out the options of a run's thread, from its launch and the user's settings of Codex.
type setup struct {
	*child.Session
	// unconfined is set if Codex asks about commands and patches only because muster has told it to.
	unconfined bool
}

// threadParams has every option, since a resume or a fork forgets some.
func (s *setup) threadParams(user userConfig) threadParams {
	launch := s.Spec.Launch
	params := threadParams{Model: launch.Model, Config: map[string]any{
		"features.instant_interrupt":            false, // or a steer would cut the reply
		"features.unbounded_connection_retries": false,
		"features.apply_patch_streaming_events": true,
		"features.goals":                        false,
		// Inside Codex's script tool, a question would be given up after 30 s.
		"features.code_mode.direct_only_tool_namespaces": []string{"functions"},
	}}
	s.chooseTools(params.Config, user)
	// Only a provider of the user's own can have its retries turned off.
	for name := range user.Providers {
		if !strings.Contains(name, ".") && !strings.HasPrefix(name, "amazon-bedrock") {
			params.Config["model_providers."+name+".request_max_retries"] = 0
			params.Config["model_providers."+name+".stream_max_retries"] = 0
		}
	}
	if launch.Agent.SkipProjectContext {
		params.Config["project_doc_max_bytes"] = 0
	}
	if s.WasRefused(failure.Picture) {
		params.Config["features.view_image"] = false
	}
	// A key is set to nothing, since a list to exclude would replace the user's own.
	settings, env := s.Spec.Settings, s.Spec.Env
	for _, name := range settings.KeyVars() {
		if slices.Contains(settings.Secrets(env), strings.TrimSpace(env.Get(name))) {
			params.Config["shell_environment_policy.set."+name] = ""
		}
	}
	// A login shell may set PATH afresh, and lose the worktree's tools or the active virtualenv.
	if launch.Workspace.Place != nil || env.Get("VIRTUAL_ENV") != "" {
		params.Config["allow_login_shell"] = false
	}
	s.confine(&params, user)
	return params
}

// chooseTools turns Codex's subagents, its questions and its to-do list on or off.
func (s *setup) chooseTools(config map[string]any, user userConfig) {
	// Codex does not ask before it starts a subagent, so a rule that restricts them turns them off.
	if !child.MayDelegate(s.Spec.Launch.Agent) || child.Restriction(s.Spec, agents.ToolSubagent) != "" {
		config["agents.enabled"] = false
	}
	if !s.IsWhole() {
		config["tools.experimental_request_user_input.enabled"] = false
		return
	}
	config["features.default_mode_request_user_input"] = true // or it could ask only in its plan mode
	if user.Tools.UpdatePlan.Enabled == nil {
		config["tools.update_plan.enabled"] = true
	}
}

// confine sets the sandbox and the approvals. Where the permissions are silent, Codex's own settings stand.
func (s *setup) confine(params *threadParams, user userConfig) {
	role, policy := s.Spec.Launch.Agent, permission.New(s.Spec.Settings, s.Spec.Launch)
	allowsAll := func(tool string) bool {
		action, _ := policy.Whole(tool)
		return action == config.Allow
	}
	edits := allowsAll(agents.ToolEdit) && allowsAll(agents.ToolWrite)
	switch {
	case !agents.CanWrite(role):
		// An approval would lift the sandbox, so there are none.
		params.Sandbox, params.ApprovalPolicy = "read-only", "never"
		if len(readingTools(role)) == 0 {
			params.Config["features.shell_tool"] = false
		}
	case child.Restriction(s.Spec, agents.ToolBash, agents.ToolEdit, agents.ToolWrite) != "":
		params.ApprovalPolicy, params.ApprovalsReviewer = askAlways, "user"
		if edits || s.Spec.Launch.Permissions == permission.PresetEdits {
			params.Sandbox = "workspace-write"
		}
	case edits && allowsAll(agents.ToolBash):
		params.Sandbox = noSandbox
	}
	if s.Spec.Sandbox != nil { // Codex's own may fail inside muster's, where a reader's worktree is read-only.
		params.Sandbox = noSandbox
	}
	// Without its sandbox, Codex would patch the checkout from a worktree and ask nobody.
	unconfined := cmp.Or(params.Sandbox, user.SandboxMode) == noSandbox && params.ApprovalPolicy == ""
	if unconfined && s.Spec.Launch.Workspace.Place != nil && s.Spec.Sandbox == nil {
		params.ApprovalPolicy, params.ApprovalsReviewer, s.unconfined = askAlways, "user", true
	}

	// Codex does not show us a search first, so the tool is there unrestricted or not at all.
	if !s.HasTool("websearch") || child.Restriction(s.Spec, "websearch") != "" {
		params.Config["web_search"] = "disabled"
	}
	s.confineServers(params, user)
}

// confineServers has Codex ask about each call to an MCP server that a rule restricts, or turns the server off.
func (s *setup) confineServers(params *threadParams, user userConfig) {
	// A policy that is not a name is a list of the prompts that Codex may show.
	policy := cmp.Or(params.ApprovalPolicy, child.Decode[string](user.ApprovalPolicy))
	asks := policy != "never" && (policy != "" || !bytes.HasPrefix(user.ApprovalPolicy, []byte("{")))
	for name, server := range user.MCPServers {
		key := "mcp_servers." + name
		restriction := child.Restriction(s.Spec, s.ruledTools("mcp__"+name+"__")...)
		switch {
		// Through muster's own server, an agent would launch runs outside its tree's depth and budget.
		case name == "muster" || s.Spec.Launch.Agent.Tools != nil:
			params.Config[key+".enabled"] = false
		case restriction == "":
		case asks && !server.hasOwnApprovals():
			params.ApprovalsReviewer = "user"
			params.Config[key+".default_tools_approval_mode"] = "prompt"
		default:
			params.Config[key+".enabled"] = false
			s.Transcript.Notice(artifacts.NoticeWarning, "the MCP server "+name+" is off, since codex cannot honour "+restriction+
				" for it; its own settings let calls run unasked")
		}
	}
}

// hasOwnApprovals reports whether the user's settings let a tool of the server run unasked, whatever the server's default.
func (s mcpServer) hasOwnApprovals() bool {
	for _, tool := range s.Tools {
		if tool.ApprovalMode != "" && tool.ApprovalMode != "prompt" {
			return true
		}
	}
	return false
}

// ruledTools returns a name for any tool with this prefix, and those that the rules single out.
func (s *setup) ruledTools(prefix string) []string {
	tools := []string{prefix + "tool"}
	for _, rule := range child.AllRules(s.Spec) {
		if strings.HasPrefix(rule.Tool, prefix) {
			tools = append(tools, rule.Tool)
		}
	}
	return tools
}
