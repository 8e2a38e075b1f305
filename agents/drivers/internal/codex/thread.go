package codex

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/contact"
	"github.com/agent-muster/muster/agents/drivers/internal/failure"
	"github.com/agent-muster/muster/config"
)

func (p *protocol) Command(env config.Env) ([]string, config.Env) { return []string{"app-server"}, env }

const hello = `{"clientInfo":{"name":"muster","version":"1"},"capabilities":{"experimentalApi":true}}`

func (p *protocol) Greet() {
	p.must("initialize", json.RawMessage(hello), func(result) {
		p.Send(outgoing{Method: "initialized"})
		p.call("account/read", struct{}{}, func(result result, _ *rpcError) {
			p.subscription = result.Account.Type == "chatgpt"
			p.signedOut = result.RequiresOpenaiAuth && result.Account.Type == ""
		})
		p.must("config/read", map[string]string{"cwd": p.Spec.Launch.Cwd}, func(result result) {
			p.ownServer = result.Config.BaseURL != "" || p.Spec.Env.Get("OPENAI_BASE_URL") != ""
			p.findSkills(func() { p.openThread(p.threadParams(result.Config)) })
		})
	})
}

// threadParams has every option, since a resume or a fork forgets some.
func (p *protocol) threadParams(user userConfig) threadParams {
	launch := p.Spec.Launch
	params := threadParams{Model: launch.Model, Config: map[string]any{
		"features.instant_interrupt":            false, // or a steer would cut the reply
		"features.unbounded_connection_retries": false,
		"features.apply_patch_streaming_events": true,
		"features.goals":                        false,
		// Inside Codex's script tool, a question would be given up after 30 s.
		"features.code_mode.direct_only_tool_namespaces": []string{"functions"},
	}}
	p.chooseTools(params.Config, user)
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
	if p.WasRefused(failure.Picture) {
		params.Config["features.view_image"] = false
	}
	// A key is set to nothing, since a list to exclude would replace the user's own.
	settings, env := p.Spec.Settings, p.Spec.Env
	for _, name := range settings.KeyVars() {
		if slices.Contains(settings.Secrets(env), strings.TrimSpace(env.Get(name))) {
			params.Config["shell_environment_policy.set."+name] = ""
		}
	}
	// A login shell may set PATH afresh, and lose the worktree's tools or the active virtualenv.
	if launch.Workspace.Place != nil || env.Get("VIRTUAL_ENV") != "" {
		params.Config["allow_login_shell"] = false
	}
	p.confine(&params, user)
	return params
}

// chooseTools turns Codex's subagents, its questions and its to-do list on or off.
func (p *protocol) chooseTools(config map[string]any, user userConfig) {
	// Codex does not ask before it starts a subagent, so a rule that restricts them turns them off.
	if !child.MayDelegate(p.Spec.Launch.Agent) || child.Restriction(p.Spec, agents.ToolSubagent) != "" {
		config["agents.enabled"] = false
	}
	if !p.IsWhole() {
		config["tools.experimental_request_user_input.enabled"] = false
		return
	}
	config["features.default_mode_request_user_input"] = true // or it could ask only in its plan mode
	if user.Tools.UpdatePlan.Enabled == nil {
		config["tools.update_plan.enabled"] = true
	}
}

// A handle is "THREAD@TURN", with the latest turn at the time, where a fork ends.
func (p *protocol) handle() string { return p.thread + "@" + p.turn }

func (p *protocol) openThread(params threadParams) {
	if p.from.Handle != "" {
		thread, turn, _ := strings.Cut(p.from.Handle, "@")
		params.ThreadID, params.ExcludeTurns, params.Cwd = thread, true, p.Spec.Launch.Cwd
		if p.from.Fork {
			params.LastTurnID = turn
			p.takeUp("thread/fork", params)
		} else {
			p.takeUp("thread/resume", params)
		}
		return
	}
	// cwd is left out: with it, Codex would mark the project as trusted in the user's settings.
	role := p.Spec.Launch.Agent
	if role.ReplacePrompt {
		params.BaseInstructions = role.Prompt
	} else {
		params.DeveloperInstructions = role.Prompt
	}
	if params.ApprovalPolicy == askAlways {
		params.DeveloperInstructions = strings.TrimSpace(params.DeveloperInstructions + "\n\n" + escalationAdvice)
	}
	if p.HasTool(agents.ToolContactSupervisor) {
		params.DynamicTools = []dynamicTool{{"function", agents.ToolContactSupervisor, contact.Description, contact.Schema()}}
	}
	p.must("thread/start", params, p.opened)
}

func (p *protocol) takeUp(method string, params threadParams) {
	p.call(method, params, func(result result, err *rpcError) {
		switch {
		case err == nil:
			p.opened(result)
		case strings.Contains(err.Message, "no rollout found"):
			p.Reopen("")
		case params.LastTurnID != "":
			// Codex does not end a fork at a turn that is in progress.
			params.LastTurnID = ""
			p.takeUp(method, params)
		default:
			p.Check(p.Errorf("refused %s: %s", method, err.Message))
		}
	})
}

func (p *protocol) opened(thread result) {
	p.thread, p.model, p.provider = thread.Thread.ID, thread.Model, thread.ModelProvider
	if p.from.Handle == "" || p.from.Fork || p.Outbox.Pending() == 0 {
		p.Ready()
		return
	}
	// A runner that died may have handed over messages whose receipts it never wrote.
	p.call("thread/items/list", struct {
		ThreadID  string `json:"threadId"`
		Limit     int    `json:"limit"`
		Direction string `json:"sortDirection"`
	}{p.thread, 8, "desc"}, func(latest result, _ *rpcError) {
		for _, entry := range latest.Data {
			if ids := p.messageIDs(entry.Item.ClientID); len(ids) > 0 {
				p.Outbox.Joined(ids...)
			}
		}
		p.Ready()
	})
}

// clientID names a batch by its run and its messages, which Codex keeps with it.
func (p *protocol) clientID(batch child.Batch) string {
	if len(batch.IDs) == 0 {
		return ""
	}
	return p.Spec.Launch.ID + ":" + strings.Join(batch.IDs, ",")
}

func (p *protocol) messageIDs(clientID string) []string {
	if ids, ours := strings.CutPrefix(clientID, p.Spec.Launch.ID+":"); ours {
		return strings.Split(ids, ",")
	}
	return nil
}
