// Package codex drives Codex through its app-server.
package codex

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/internal/ruling"
	"github.com/agent-muster/muster/agents/permission"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// builtinProvider is the provider that Codex uses unless its settings name another.
const builtinProvider = "openai"

const noSandbox = "danger-full-access"

// New returns the driver.
func New() child.CLI {
	return child.CLI{
		Name: "codex", Package: "@openai/codex", Oldest: "0.168.0", Login: "to sign in, run: codex login",
		PromptTokens: 11_000, Dial: dial, Refusal: checkRestrictions, Listing: listing,
		Instructions: child.Instructions{Names: []string{"AGENTS.override.md", "AGENTS.md"}},
	}
}

func readingTools(role artifacts.Role) []string {
	return slices.DeleteFunc([]string{agents.ToolRead, agents.ToolGrep, agents.ToolFind, agents.ToolLs},
		func(tool string) bool { return !agents.HasTool(role, tool) })
}

// checkRestrictions refuses what Codex cannot honour. It has no list of tools, and reads through its shell.
func checkRestrictions(spec agents.Spec) error {
	role := spec.Launch.Agent
	writes := agents.CanWrite(role)
	if writes && !agents.HasTool(role, agents.ToolBash) {
		return fmt.Errorf("codex cannot give %s edits without bash, since it reads through its shell; "+
			"add bash to the agent's tools, or use another driver", role.Name)
	}
	if role.ToolBudget.Hard > 0 {
		return fmt.Errorf("codex cannot honour the hard toolBudget of %s, since it does not show each call first; "+
			"give toolBudget as a number, which parks the run, or use another driver", role.Name)
	}
	for _, tool := range readingTools(role) {
		// A rule for every tool is honoured on the commands that read, where those can be asked about.
		restriction := child.Restriction(spec, tool)
		singledOut := slices.ContainsFunc(ruling.For(child.AllRules(spec), tool), func(rule config.Rule) bool {
			return rule.Action != config.Allow && (rule.Tool != "*" || !ruling.Blanket(rule))
		})
		if restriction != "" && (!writes || singledOut) {
			return fmt.Errorf("codex cannot honour %s for %s, since it reads through its shell; "+
				"change the rule, or use another driver", restriction, tool)
		}
	}
	return nil
}

// confine sets the sandbox and the approvals. Where the permissions are silent, Codex's own settings stand.
func (p *protocol) confine(params *threadParams, user userConfig) {
	role, policy := p.Spec.Launch.Agent, permission.New(p.Spec.Settings, p.Spec.Launch)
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
	case child.Restriction(p.Spec, agents.ToolBash, agents.ToolEdit, agents.ToolWrite) != "":
		params.ApprovalPolicy, params.ApprovalsReviewer = askAlways, "user"
		if edits || p.Spec.Launch.Permissions == permission.PresetEdits {
			params.Sandbox = "workspace-write"
		}
	case edits && allowsAll(agents.ToolBash):
		params.Sandbox = noSandbox
	}
	// Without its sandbox, Codex would patch the checkout from a worktree and ask nobody.
	unconfined := cmp.Or(params.Sandbox, user.SandboxMode) == noSandbox && params.ApprovalPolicy == ""
	if unconfined && p.Spec.Launch.Workspace.Place != nil {
		params.ApprovalPolicy, params.ApprovalsReviewer, p.unconfined = "untrusted", "user", true
	}

	// Codex does not show us a search first, so the tool is there unrestricted or not at all.
	if !p.HasTool("websearch") || child.Restriction(p.Spec, "websearch") != "" {
		params.Config["web_search"] = "disabled"
	}
	p.confineServers(params, user)
}

// confineServers has Codex ask about each call to an MCP server that a rule restricts, or turns the server off.
func (p *protocol) confineServers(params *threadParams, user userConfig) {
	// A policy that is not a name is a list of the prompts that Codex may show.
	policy := cmp.Or(params.ApprovalPolicy, child.Decode[string](user.ApprovalPolicy))
	asks := policy != "never" && (policy != "" || !bytes.HasPrefix(user.ApprovalPolicy, []byte("{")))
	for name, server := range user.MCPServers {
		key := "mcp_servers." + name
		restriction := child.Restriction(p.Spec, p.ruledTools("mcp__"+name+"__")...)
		switch {
		// Through muster's own server, an agent would launch runs outside its tree's depth and budget.
		case name == "muster" || p.Spec.Launch.Agent.Tools != nil:
			params.Config[key+".enabled"] = false
		case restriction == "":
		case asks && !server.hasOwnApprovals():
			params.ApprovalsReviewer = "user"
			params.Config[key+".default_tools_approval_mode"] = "prompt"
		default:
			params.Config[key+".enabled"] = false
			p.Transcript.Notice(artifacts.NoticeWarning, "the MCP server "+name+" is off, since codex cannot honour "+restriction+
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
func (p *protocol) ruledTools(prefix string) []string {
	tools := []string{prefix + "tool"}
	for _, rule := range child.AllRules(p.Spec) {
		if strings.HasPrefix(rule.Tool, prefix) {
			tools = append(tools, rule.Tool)
		}
	}
	return tools
}
