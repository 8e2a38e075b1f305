package acp

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/permission"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// askDelay is how long an agent takes, at most times, to ask about a call that it has told of.
const askDelay = 500 * time.Millisecond

// calls follows the tool calls of a turn, and puts the agent's requests for permission to the rules.
type calls struct {
	p       *protocol
	policy  permission.Policy
	watched map[string]bool

	open map[string]*call
	// over holds the ids of the calls that have ended, of which an agent may still send word.
	over map[string]bool
	// requests holds those that have no answer yet, by their ids.
	requests map[string]request
	// fresh is set while no call of the latest reply has begun.
	fresh bool
}

// request is one for permission.
type request struct {
	id      json.RawMessage
	options []permissionOption
}

func newCalls(p *protocol) calls {
	c := calls{p: p, policy: permission.New(p.Spec.Settings, p.Spec.Launch)}
	c.reset()
	return c
}

func (c *calls) reset() {
	c.open, c.over, c.requests = map[string]*call{}, map[string]bool{}, map[string]request{}
}

func (c *calls) anyOpen() bool { return len(c.open) > 0 }

// find returns the call that an update is about, which is nil if it has ended.
func (c *calls) find(u update) *call {
	if c.open[u.ToolCallID] == nil && !c.over[u.ToolCallID] {
		c.p.heard()
		if c.p.profile.counts != eachCall {
			c.p.Meter.Finished()
		}
		c.open[u.ToolCallID] = c.p.profile.newCall(c.p.Spec, u)
	}
	return c.open[u.ToolCallID]
}

func (c *calls) updated(u update) {
	if u.SessionUpdate == "tool_call" {
		delete(c.over, u.ToolCallID) // Some models use the same id for every call.
	} else if c.open[u.ToolCallID] == nil {
		return
	}
	call := c.find(u)
	call.merge(u)
	c.p.Vitals.Progress()
	switch {
	case u.Status == completed || u.Status == failed:
		c.ended(call, u)
	case call.isContact():
	case call.held != nil && u.Status == inProgress:
		c.decide(call, *call.held)
	case call.asked:
	case u.Status == inProgress && !c.p.profile.startsEarly && c.p.profile.tools != nil:
		c.runsUnasked(call)
		c.p.Transcript.StartCall(c.announce(call))
	case call.hasInput(c.p.profile) && !c.watched[call.name] && !call.announced:
		c.p.After(c.p.life, askDelay, func() {
			if c.open[call.id] == call && !call.asked && call.held == nil {
				c.p.Transcript.StartCall(c.announce(call))
			}
		})
	}
}

// announce puts a call in the reply, once all is known that the transcript shows of it.
func (c *calls) announce(call *call) artifacts.ToolCall {
	if !call.announced {
		call.announced, call.shown = true, call.forLog(call.subjects()[0])
		c.p.reply.called(call.shown)
	}
	return call.shown
}

func (c *calls) ended(call *call, u update) {
	delete(c.open, call.id)
	c.over[call.id], c.fresh, c.p.turn.between = true, false, true
	if call.held != nil {
		c.answer(*call.held, "")
	}
	if call.dropped {
		c.p.Transcript.EndCall(artifacts.ToolResult{Call: call.id, Cut: true, Note: "cut"})
	}
	if call.isContact() || call.dropped {
		return
	}
	if u.Status == completed && !call.asked {
		c.runsUnasked(call)
	}
	c.announce(call)
	result := call.result(u)
	// A command that an interrupt has killed may be said to have completed.
	result.Failed = result.Failed || c.p.Cutting() && call.name == agents.ToolBash
	c.p.Transcript.EndCall(result)
	if todos := child.Decode[struct{ Todos []todo }](call.input).Todos; call.name == todoTool && todos != nil && c.p.profile.startsEarly {
		c.p.listed(todos) // opencode sends no plan.
	}
}

// runsUnasked ends the run if the agent's own settings have let a call through that the rules forbid.
func (c *calls) runsUnasked(call *call) {
	if call.checked {
		return
	}
	call.checked = true
	shown := c.announce(call)
	action := c.policy.Decide(shown)
	if slices.Contains(agents.DefaultTools(), call.name) && !c.p.HasTool(call.name) {
		action = config.Deny
	}
	what := fmt.Sprintf("%s ran %s (%.200s) without asking", c.p.profile.Name, shown.Name, shown.Subject)
	switch {
	case action == config.Deny:
		c.p.Transcript.StartCall(shown)
		c.p.Check(&artifacts.Error{
			Code: artifacts.CodeDriver, Message: what + ", which is denied to this run; take what allows it out of that CLI's settings, then resume the run",
		})
	case action == config.Ask && slices.Contains([]string{agents.ToolBash, agents.ToolEdit, agents.ToolWrite}, call.name):
		c.p.Transcript.Notice(artifacts.NoticeWarning, what+", since its own settings allow that")
	}
}

// asked takes a request for permission.
func (c *calls) asked(r request, u update) {
	c.requests[string(r.id)] = r
	if !c.p.isOpen() {
		c.answer(r, "")
		return
	}
	delete(c.over, u.ToolCallID)
	call := c.find(u)
	call.mergeRequest(u)
	switch {
	case call.isContact():
		c.answer(r, "allow_once")
	case c.p.profile.startsEarly && call.status != inProgress && call.status != "":
		call.held = &r // Its input is still to come.
	default:
		c.decide(call, r)
	}
}

func (c *calls) decide(call *call, r request) {
	isFirst := !call.asked && c.isIdle()
	call.asked, call.held = true, nil
	if isFirst && c.p.cutIn() {
		call.dropped = true
		return
	}
	c.announce(call)
	if call.isForeign(c.p.Spec.Launch.Agent) {
		c.p.Transcript.EndCall(artifacts.ToolResult{Call: call.id, Output: notYours, Failed: true, Note: "denied"})
		c.deny(r, notYours, isFirst)
		return
	}
	c.permit(call, r, call.subjects(), isFirst)
}

const notYours = "This tool is not among yours."

// isIdle reports whether a cancel would lose no work: no call runs or waits, and none has a result that is unsent.
func (c *calls) isIdle() bool {
	for _, call := range c.open {
		if call.asked || call.status == inProgress {
			return false
		}
	}
	return c.fresh || !c.p.profile.serial
}

// permit puts each thing that a call acts on to the rules. The agent has asked, so where they are silent,
// the supervisor is asked.
func (c *calls) permit(call *call, r request, subjects []string, isFirst bool) {
	subjects = slices.DeleteFunc(subjects, func(subject string) bool { return slices.Contains(call.permitted, subject) })
	if len(subjects) == 0 {
		c.answer(r, "allow_once")
		return
	}
	c.p.Requests.Permit(string(r.id), call.forLog(subjects[0]), config.Ask, func(verdict agents.Verdict) {
		if verdict.Allowed {
			call.permitted = append(call.permitted, subjects[0])
			c.permit(call, r, subjects, isFirst)
			return
		}
		c.p.Transcript.EndCall(artifacts.ToolResult{Call: call.id})
		c.deny(r, verdict.Reason, isFirst)
	})
}

// deny rejects a call. That has no room for a reason, which goes with the next prompt.
func (c *calls) deny(r request, reason string, isFirst bool) {
	c.p.tell("About your last tool call: " + reason)
	if isFirst && c.p.profile.ignoresRejection {
		c.p.cancel()
	}
	c.answer(r, "reject_once")
}

// answer picks the option of this kind, or else cancels the request. No option for always is ever picked,
// since the agent would stop asking, and may save that.
func (c *calls) answer(r request, kind string) {
	if _, open := c.requests[string(r.id)]; !open {
		return
	}
	delete(c.requests, string(r.id))
	type outcome struct {
		Outcome string `json:"outcome"`
		Option  string `json:"optionId,omitempty"`
	}
	picked := outcome{Outcome: "cancelled"}
	if at := slices.IndexFunc(r.options, func(option permissionOption) bool { return kind != "" && option.Kind == kind }); at >= 0 {
		picked = outcome{Outcome: "selected", Option: r.options[at].OptionID}
	} else if strings.HasPrefix(kind, "allow") {
		c.p.Transcript.Notice(artifacts.NoticeWarning, c.p.profile.Name+" offers no way to allow the call only once, so it is cancelled")
	}
	c.p.peer.write(outgoing{ID: r.id, Result: map[string]outcome{"outcome": picked}})
}

// withdraw cancels the requests of a prompt that is cancelled.
func (c *calls) withdraw() {
	for key, r := range c.requests {
		c.p.Requests.Withdraw(key)
		c.answer(r, "")
	}
}

// hasCommand reports whether a shell command may be running.
func (c *calls) hasCommand() bool {
	for _, call := range c.open {
		if call.name == agents.ToolBash {
			return true
		}
	}
	return false
}

// dropOpen closes what a prompt has left open, before the next of the same turn.
func (c *calls) dropOpen() {
	c.withdraw()
	for id, call := range c.open {
		if call.announced {
			c.p.Transcript.EndCall(artifacts.ToolResult{Call: id, Cut: true, Note: "cut"})
		}
		c.over[id] = true
	}
	clear(c.open)
}
