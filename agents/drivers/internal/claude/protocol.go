package claude

import (
	"cmp"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/permission"
	"github.com/agent-muster/muster/artifacts"
)

// protocol speaks with one Claude Code. A steer that comes too late for one of its turns starts
// another, so one turn of ours can span several.
type protocol struct {
	*child.Session
	from    child.Origin
	policy  permission.Policy
	session string
	greeted bool
	meter   meter

	// queued holds the ids of our messages, by the uuid of each batch that has not been taken or dropped.
	queued map[string][]string
	// sent holds those of every batch.
	sent map[string][]string
	// busy is set from the start of a turn of Claude Code to its result.
	busy bool
	// interrupting is set until an interrupt is acknowledged.
	interrupting bool
	// position is the uuid of the conversation's last message, if it has one that a fork can start from.
	position string
	contacts []string

	// answer is the text of the latest reply, and failure Claude Code's name for an error in its place.
	answer, failure string
	called          bool
	// resetsAt is when a subscription's limit that has been reached resets, in seconds since 1970.
	resetsAt int64
}

func dial(session *child.Session, from child.Origin) child.Protocol {
	return &protocol{
		Session: session, from: from, meter: meter{session: session}, queued: map[string][]string{}, sent: map[string][]string{},
		policy: permission.New(session.Spec.Settings, session.Spec.Launch),
	}
}

func (p *protocol) Greet() {
	p.control(controlRequest{
		Subtype: "initialize",
		Hooks:   map[string][]hooks{"PreToolUse": {{IDs: []string{"permit"}, Timeout: hookTimeout}}},
	})
}

func (p *protocol) Begin(batch child.Batch) {
	p.answer, p.failure, p.contacts = "", "", nil
	p.send(batch)
}

func (p *protocol) Steer() {
	if batch, ok := p.Take(); ok {
		p.send(batch)
	}
}

func (p *protocol) send(batch child.Batch) {
	user := userMessage{Type: "user", UUID: newUUID(), Composed: true}
	images, err := child.ReadImages(batch.Images)
	p.Check(err)
	for _, image := range images {
		user.Message.Content = append(user.Message.Content, content{Type: "image", Source: source{"base64", image.MediaType, image.Base64}})
	}
	user.Message.Role, user.Message.Content = "user", append(user.Message.Content, content{Type: "text", Text: batch.Text})
	p.queued[user.UUID] = batch.IDs
	p.noteSent(user.UUID, batch.IDs)
	p.Send(user)
}

func (p *protocol) Interrupt() {
	p.interrupting = true
	p.control(controlRequest{Subtype: "interrupt", CancelQueued: true})
}

func (p *protocol) Receive(line []byte) {
	event := child.Decode[event](line)
	if event.Parent != "" {
		return
	}
	switch event.Type {
	case "control_request":
		p.serve(event.RequestID, event.Request)
	case "control_cancel_request":
		p.Withdraw(event.RequestID)
	case "control_response":
		p.acknowledged(event)
	case "command_lifecycle":
		p.lifecycle(event.Command, event.State)
	case "system":
		p.system(event)
	case "stream_event":
		p.stream(event.Event)
	case "assistant":
		p.assistant(event)
	case "user":
		for _, block := range event.Message.Content {
			if block.Type == "tool_result" {
				p.EndCall(toolResult(block, event.ToolUseResult))
				p.advance(event.UUID)
			}
		}
	case "rate_limit_event":
		p.resetsAt = 0
		if event.RateLimit.Status == "rejected" {
			p.resetsAt = event.RateLimit.ResetsAt
		}
	case "result":
		p.result(event)
	}
}

func (p *protocol) acknowledged(event event) {
	switch response := event.Response; {
	case response.RequestID == "interrupt":
		p.interrupting = false
		p.finishIfIdle()
	case response.RequestID == "get_usage":
		p.meter.told(response.Response.Session.Models)
	case response.RequestID != "initialize":
	case response.Subtype == "error":
		p.Check(p.Errorf("refused to start: %s", response.Error))
	default:
		account := response.Response.Account
		p.meter.subscription = account.APIProvider == "firstParty" && cmp.Or(account.APIKeySource, "none") == "none"
		p.greeted = true
		// On a subscription each question is also a request for its rate limits, so only a budget warrants it.
		if !p.meter.subscription || p.mayHaveCostLimit() {
			p.meter.startAsking(p.askUsage, p.from.Handle != "")
		}
		p.findSent()
		p.Ready()
	}
}

// mayHaveCostLimit counts every child, since the limits of its tree are not known here.
func (p *protocol) mayHaveCostLimit() bool {
	launch, limits := p.Spec.Launch, p.Spec.Settings.Limits
	return launch.Budget.MaxCost > 0 || len(launch.Ancestors) > 0 || limits.MaxCost > 0 || limits.DailyCost > 0
}

// askUsage holds up later messages only for what was inherited, which must not include the first call.
func (p *protocol) askUsage() {
	p.control(controlRequest{Subtype: "get_usage", SkipBehaviors: true, Detached: !p.meter.inherits})
}

func (p *protocol) lifecycle(uuid, state string) {
	if _, ours := p.queued[uuid]; !ours || state == "queued" {
		return
	}
	if state == "started" {
		p.join(uuid)
		return
	}
	// It was dropped. Its messages stay pending.
	delete(p.queued, uuid)
	p.finishIfIdle()
}

func (p *protocol) join(uuid string) {
	ids, ours := p.queued[uuid]
	if !ours {
		return
	}
	delete(p.queued, uuid)
	p.Joined(ids...)
	// A steer within a turn is kept under an id that we are not told.
	p.position = ""
	if !p.busy {
		p.busy, p.position = true, uuid
		if p.Cutting() && !p.interrupting {
			p.Interrupt()
		}
	}
}

func (p *protocol) advance(uuid string) {
	if !p.Cutting() {
		p.position = uuid
		p.Mark(p.handle(uuid))
	}
}

func (p *protocol) system(event event) {
	switch {
	case event.Subtype == "status" && event.Status == "requesting":
		for _, uuid := range event.UserMessages {
			p.join(uuid)
		}
		p.meter.flush()
		p.Quiet(false)
		p.answer, p.failure, p.called = "", "", false
		p.Requested(p.handle(p.position))
	case event.Subtype == "status" && event.Status == "compacting":
		p.Quiet(true)
	case event.Subtype == "model_fallback":
		p.Notice(artifacts.NoticeWarning, event.Content)
	case event.Subtype == "compact_boundary":
		p.position = ""
		p.Compacted("")
	}
}

func (p *protocol) stream(event streamEvent) {
	switch event.Type {
	case "message_start":
		p.meter.begin(event.Message)
		p.Progress()
	case "content_block_delta":
		p.Delta(event.Delta.Text+event.Delta.Thinking, event.Delta.Thinking != "")
	case "message_delta":
		p.meter.count(event.Usage)
		if event.Delta.StopReason == "tool_use" {
			p.meter.flush()
		}
	case "message_stop":
		p.EndReply()
	}
}

// assistant takes a block of the reply. Its tools can start before the reply has ended.
func (p *protocol) assistant(event event) {
	model := event.Message.Model
	if event.Error != "" || model == "<synthetic>" {
		p.failure = event.Error
		return
	}
	if p.Cutting() {
		return // it is the part of a reply that came before the interrupt
	}
	for _, block := range event.Message.Content {
		switch block.Type {
		case "text":
			p.answer += block.Text
			p.Say(model, artifacts.Part{Text: block.Text})
		case "thinking":
			p.Say(model, artifacts.Part{Text: block.Thinking, Thinking: true})
		case "tool_use":
			if call := toolCall(block.ID, block.Name, block.Input); p.called {
				p.Announce(call) // so that one reply is not recorded as many
			} else {
				p.called = true
				p.Say(model, artifacts.Part{Call: &call})
			}
		}
	}
	p.advance(event.UUID)
}

func (p *protocol) result(event event) {
	if !p.greeted {
		p.failedToStart(strings.Join(event.Errors, "; "))
		return
	}
	p.busy = false
	p.meter.endTurn(event.Models)
	if err := p.outcome(event); err != nil && !p.Cutting() {
		if len(p.queued) == 0 {
			p.Finish("", err)
		} else {
			p.Abandon(err) // or the queue would call the model again at once
		}
		return
	}
	p.finishIfIdle()
}

func (p *protocol) finishIfIdle() {
	if !p.busy && !p.interrupting && len(p.queued) == 0 {
		if p.called {
			p.answer = "" // what comes before a tool call is no answer
		}
		p.Finish(p.answer, nil)
	}
}

func (p *protocol) failedToStart(reason string) {
	source, message, _ := strings.Cut(p.from.Handle, "@")
	switch {
	case source != "" && strings.Contains(reason, "No conversation found"):
		p.Reopen("")
	case message != "" && strings.Contains(reason, "No message found"):
		p.Reopen(source)
	default:
		p.Check(p.Errorf("could not start: %s", reason))
	}
}

// outcome reads a result. Its subtype is "success" even when the provider failed.
func (p *protocol) outcome(result event) error {
	reason := cmp.Or(result.Result, strings.Join(result.Errors, "; "), result.TerminalReason)
	switch {
	case p.failure == "max_output_tokens":
		return child.LengthError()
	case p.failure != "" || result.TerminalReason == "api_error":
		failure := agents.ProviderError{Status: result.APIErrorStatus, Message: reason, Failure: failureOf(p.failure)}
		if failure.Failure == agents.RateLimited {
			failure.RetryAfter = child.UntilReset(p.resetsAt)
		}
		return p.ProviderError(failure)
	case result.IsError || result.TerminalReason != "completed":
		return p.Errorf("ended its turn early (%s): %s", cmp.Or(result.TerminalReason, result.Subtype), reason)
	}
	return nil
}

func failureOf(name string) agents.Failure {
	switch name {
	case "authentication_failed":
		return agents.Unauthorized
	case "billing_error":
		return agents.OutOfCredit
	case "rate_limit":
		return agents.RateLimited
	case "model_not_found":
		return agents.ModelNotFound
	case "invalid_request":
		return agents.Rejected
	}
	return ""
}
