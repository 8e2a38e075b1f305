package codex

import (
	"encoding/json"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/contact"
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
			p.findSkills(func() {
				chosen := setup{Session: p.Session}
				params := chosen.threadParams(result.Config)
				p.unconfined = chosen.unconfined
				p.openThread(params)
			})
		})
	})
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
