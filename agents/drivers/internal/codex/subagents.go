package codex

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
)

// subagent is a thread that Codex has started beside the run's own. It has the same sandbox and approvals.
type subagent struct {
	// parent is the id of the call that started it.
	parent, model string
	// turn is the id of its turn in progress, and starting is set until its first has begun.
	turn     string
	starting bool
	// counted is its total of tokens when usage was last recorded.
	counted int64
}

// subagents holds them by their threads.
type subagents map[string]*subagent

// on returns the one on a thread. Its first events can come before the word of who started it.
func (all subagents) on(thread string) *subagent {
	if all[thread] == nil {
		all[thread] = &subagent{parent: thread, starting: true}
	}
	return all[thread]
}

// parentOf returns the parent of the calls on a thread, which is empty for the run's own.
func (p *protocol) parentOf(thread string) string {
	if thread == "" || thread == p.thread {
		return ""
	}
	return p.subagents.on(thread).parent
}

// subagentNotified takes a notification of another thread than the run's.
func (p *protocol) subagentNotified(method string, params params) {
	thread := params.ThreadID
	switch method {
	case "turn/started":
		agent := p.subagents.on(thread)
		agent.turn, agent.starting = params.Turn.ID, false
		if p.Cutting() {
			p.interruptSubagents()
		}
	case "item/started":
		p.startCalls(params.Item, p.parentOf(thread))
	case "item/completed":
		p.endCalls(params.Item, thread)
	case "serverRequest/resolved":
		p.Requests.Withdraw(string(params.RequestID))
	case "thread/tokenUsage/updated":
		p.countSubagent(params)
	case "turn/completed":
		p.subagents.on(thread).turn = ""
		if params.Turn.Status == "failed" {
			p.Transcript.Notice(artifacts.NoticeWarning, "a subagent failed: "+params.Turn.Error.Message)
		}
		p.settle()
	}
	p.Vitals.Progress()
}

// noteSpawn takes an item that has ended, which may have started subagents.
func (all subagents) noteSpawn(item item) {
	var threads []string
	switch {
	case item.Type == "collabAgentToolCall" && item.Tool == "spawnAgent" && item.Status == "completed":
		threads = item.ReceiverThreadIDs
	case item.Type == "subAgentActivity" && item.Kind == "started":
		threads = []string{item.AgentThreadID}
	}
	for _, thread := range threads {
		agent := all.on(thread)
		agent.parent, agent.model = item.ID, item.Model
	}
}

// subagentCall gives an item that directs subagents as our call.
func subagentCall(item item) artifacts.ToolCall {
	subject := cmp.Or(item.Prompt, item.AgentPath)
	if item.Tool != "spawnAgent" {
		subject = strings.TrimSpace(item.Tool + " " + subject)
	}
	return artifacts.ToolCall{ID: item.ID, Name: agents.ToolSubagent, Subject: subject}
}

// reports joins what the subagents that an item is about have answered.
func (i item) reports() string {
	var reports []string
	for _, thread := range slices.Sorted(maps.Keys(i.AgentsStates)) {
		if message := i.AgentsStates[thread].Message; message != "" {
			reports = append(reports, message)
		}
	}
	return strings.Join(reports, "\n\n")
}

func (p *protocol) countSubagent(params params) {
	agent, usage := p.subagents.on(params.ThreadID), params.TokenUsage
	repeated := params.TurnID != agent.turn || usage.Total.TotalTokens == agent.counted
	agent.counted = usage.Total.TotalTokens
	if call := usage.Last.callUsage(cmp.Or(agent.model, p.model)); !repeated && call.Tokens() > 0 {
		call.Parent, call.Aside = agent.parent, true
		p.record(call)
	}
}

func (p *protocol) interruptSubagents() {
	for _, thread := range slices.Sorted(maps.Keys(p.subagents)) {
		if turn := p.subagents[thread].turn; turn != "" {
			p.call("turn/interrupt", turnParams{ThreadID: thread, TurnID: turn}, nil)
		}
	}
}

func (all subagents) atWork() bool {
	for _, agent := range all {
		if agent.turn != "" || agent.starting {
			return true
		}
	}
	return false
}

// settle ends our turn once Codex's own has ended and no subagent is at work. Between two turns nobody
// reads their calls or counts their cost.
func (p *protocol) settle() {
	const waiting = "subagents"
	switch {
	case !p.settling:
		return
	case p.subagents.atWork():
		p.Vitals.StartHook(waiting, "codex's subagents")
		return
	}
	p.settling = false
	p.Vitals.EndHook(waiting)
	switch {
	case p.Cutting():
		// An interrupt leaves the commands running.
		for _, thread := range slices.Sorted(maps.Keys(p.subagents)) {
			p.call("thread/backgroundTerminals/clean", turnParams{ThreadID: thread}, nil)
		}
		p.call("thread/backgroundTerminals/clean", turnParams{ThreadID: p.thread}, func(result, *rpcError) { p.Finish("", nil) })
	case p.commanded:
		p.FinishCommand("")
	default:
		p.Finish(p.answer, nil)
	}
}

// fail ends a turn that has failed, and with it the subagents' work.
func (p *protocol) fail(err error) {
	p.settling = p.subagents.atWork()
	if p.settling {
		p.Abandon(err)
		return
	}
	p.Finish("", err)
}
