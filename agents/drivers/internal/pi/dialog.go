package pi

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// dialog serves a signal of our extension, or a dialog of one of the user's.
func (p *protocol) dialog(request event) {
	text, ours := strings.CutPrefix(cmp.Or(request.Title, child.Decode[string](request.Message)), "muster:")
	if !ours {
		p.usersDialog(request)
		return
	}
	answer := func(ok bool, text string) {
		value, err := json.Marshal(struct {
			OK   bool   `json:"ok"`
			Text string `json:"text"`
		}{ok, text})
		p.Check(err)
		p.Send(command{Type: "extension_ui_response", ID: request.ID, Value: string(value)})
	}
	signal := child.Decode[signal]([]byte(text))
	switch {
	case signal.Kind == "response":
		p.responded(signal)
	case signal.Kind == "subagent_reply":
		p.countSubagent(signal)
	case signal.Kind == "subagent_result":
		p.Transcript.EndCall(artifacts.ToolResult{Call: signal.Call, Output: string(signal.Result.Content), Failed: signal.Result.IsError})
	case p.Cutting():
		answer(false, "The call was cut.")
	case signal.Kind == "request":
		p.subscription, p.response.Status, p.response.RetryAfter = signal.Subscription, 0, ""
		p.Outbox.Requested(p.handle(signal.Leaf))
		if p.awaitsReply() {
			p.Vitals.Reset()
			p.Meter.Sent()
		}
		answer(true, "")
	case signal.Kind == "permit":
		p.Outbox.Mark(p.handle(signal.Leaf))
		call := toolCall(signal.Call, signal.Tool, signal.Args)
		call.Parent = signal.Parent
		p.Requests.Permit(request.ID, call, config.Allow, func(verdict agents.Verdict) {
			answer(verdict.Allowed, verdict.Reason)
		})
	case signal.Kind == "contact":
		p.Requests.Contact(request.ID, child.ContactCall(signal.Call, signal.Args), func(text string, failed bool) {
			answer(!failed, text)
		})
	case signal.Kind == "pause":
		p.pause(signal, func() { answer(true, "") })
	default:
		// It may be a call whose arguments are nested too deeply to read, which no rule has seen.
		answer(false, "muster cannot read this call.")
	}
}

// awaitsReply reports whether a request that goes out now is a call of the conversation.
func (p *protocol) awaitsReply() bool { return !p.betweenCalls && !p.compacting }

// responded takes the provider's HTTP response. pi drops the pings that follow, so only text can be heard.
func (p *protocol) responded(response signal) {
	p.response = response
	if response.Status < http.StatusBadRequest && p.awaitsReply() {
		p.Meter.Accepted(0)
		p.Vitals.Hidden(true)
	}
}

// pause hands over the steers while pi waits between two model calls, so that none races the turn's end.
func (p *protocol) pause(signal signal, goOn func()) {
	if p.last.StopReason == "error" || p.last.StopReason == "aborted" {
		goOn()
		return
	}
	p.Outbox.Mark(p.handle(signal.Leaf))
	batch, ok := p.Outbox.Take()
	if !ok {
		goOn()
		return
	}
	p.prompt(batch, func(response event) {
		if !response.Success || response.Data.Disposition == "handled" {
			p.prompts = nil // it stays pending, and begins the next turn
		}
		goOn()
	})
}
