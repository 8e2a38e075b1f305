package codex

import (
	"encoding/json"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/contact"
)

const hello = `{"clientInfo":{"name":"muster","version":"1"},"capabilities":{"experimentalApi":true}}`

// opening leads a new app-server from its greeting to an open thread: a new one, a resumed one or a fork.
type opening struct {
	p    *protocol
	from child.Origin
}

// greet says hello, and reads the account and the settings that the thread depends on.
func (o opening) greet() {
	o.p.must("initialize", json.RawMessage(hello), func(result) {
		o.p.Send(outgoing{Method: "initialized"})
		o.p.call("account/read", struct{}{}, func(result result, _ *rpcError) {
			o.p.subscription = result.Account.Type == "chatgpt"
			o.p.signedOut = result.RequiresOpenaiAuth && result.Account.Type == ""
		})
		o.p.must("config/read", map[string]string{"cwd": o.p.Spec.Launch.Cwd}, func(result result) {
			o.p.ownServer = result.Config.BaseURL != "" || o.p.Spec.Env.Get("OPENAI_BASE_URL") != ""
			o.findSkills(func() {
				chosen := setup{Session: o.p.Session}
				params := chosen.threadParams(result.Config)
				o.p.unconfined = chosen.unconfined
				o.openThread(params)
			})
		})
	})
}

// findSkills offers the commands, and then calls then. A Codex that refuses to list its skills has none.
func (o opening) findSkills(then func()) {
	if !o.p.IsWhole() {
		then()
		return
	}
	o.p.call("skills/list", skillsRequest(o.p.Spec), func(listed result, _ *rpcError) {
		o.p.skills = skillsIn(listed, o.p.Spec)
		o.p.Outbox.Offer(commandsOf(o.p.skills))
		then()
	})
}

func (o opening) openThread(params threadParams) {
	if o.from.Handle != "" {
		thread, turn, _ := strings.Cut(o.from.Handle, "@")
		params.ThreadID, params.ExcludeTurns, params.Cwd = thread, true, o.p.Spec.Launch.Cwd
		if o.from.Fork {
			params.LastTurnID = turn
			o.takeUp("thread/fork", params)
		} else {
			o.takeUp("thread/resume", params)
		}
		return
	}
	// cwd is left out: with it, Codex would mark the project as trusted in the user's settings.
	role := o.p.Spec.Launch.Agent
	if role.ReplacePrompt {
		params.BaseInstructions = role.Prompt
	} else {
		params.DeveloperInstructions = role.Prompt
	}
	if params.ApprovalPolicy == askAlways {
		params.DeveloperInstructions = strings.TrimSpace(params.DeveloperInstructions + "\n\n" + escalationAdvice)
	}
	if o.p.HasTool(agents.ToolContactSupervisor) {
		params.DynamicTools = []dynamicTool{{"function", agents.ToolContactSupervisor, contact.Description, contact.Schema()}}
	}
	o.p.must("thread/start", params, o.opened)
}

func (o opening) takeUp(method string, params threadParams) {
	o.p.call(method, params, func(result result, err *rpcError) {
		switch {
		case err == nil:
			o.opened(result)
		case strings.Contains(err.Message, "no rollout found"):
			o.p.Reopen("")
		case params.LastTurnID != "":
			// Codex does not end a fork at a turn that is in progress.
			params.LastTurnID = ""
			o.takeUp(method, params)
		default:
			o.p.Check(o.p.Errorf("refused %s: %s", method, err.Message))
		}
	})
}

func (o opening) opened(thread result) {
	o.p.thread, o.p.model, o.p.provider = thread.Thread.ID, thread.Model, thread.ModelProvider
	if o.from.Handle == "" || o.from.Fork || o.p.Outbox.Pending() == 0 {
		o.p.Ready()
		return
	}
	// A runner that died may have handed over messages whose receipts it never wrote.
	o.p.call("thread/items/list", struct {
		ThreadID  string `json:"threadId"`
		Limit     int    `json:"limit"`
		Direction string `json:"sortDirection"`
	}{o.p.thread, 8, "desc"}, func(latest result, _ *rpcError) {
		for _, entry := range latest.Data {
			if ids := o.p.messageIDs(entry.Item.ClientID); len(ids) > 0 {
				o.p.Outbox.Joined(ids...)
			}
		}
		o.p.Ready()
	})
}
