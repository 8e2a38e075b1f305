package claude

import (
	"cmp"
	"strings"

	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/permission"
	"github.com/agent-muster/muster/artifacts"
)

// protocol speaks with one Claude Code. A steer that comes too late for one of its turns starts
// another, so one turn of ours can span several.
type protocol struct {
	*child.Session
	from      child.Origin
	session   string
	greeted   bool
	meter     meter
	subagents subagents
	server    server
	todos     todoList

	// queued holds the ids of our messages, by the uuid of each batch that has not been taken or dropped.
	queued map[string][]string
	sent   sentBatches
	// busy is set from the start of a turn of Claude Code to its result.
	busy bool
	// interrupting is set until an interrupt is acknowledged.
	interrupting bool
	// position is the uuid of the conversation's last message, if it has one that a fork can start from.
	position string

	// answer is the text of the latest reply, and failure Claude Code's name for an error in its place.
	answer, failure string
	called          bool
	// commanding is set while a command runs that has not gone to the model. commanded is set if one
	// has ended so, with this output, and nothing has gone to the model since.
	commanding, commanded bool
	output                string
	// compactError is why the latest compaction failed.
	compactError string
	// resetsAt is when a subscription's limit that has been reached resets, in seconds since 1970.
	resetsAt int64
}

func dial(session *child.Session, from child.Origin) child.Protocol {
	p := &protocol{
		Session: session, from: from, meter: meter{session: session}, queued: map[string][]string{},
		sent: sentBatches{Session: session, ids: map[string][]string{}},
	}
	p.subagents = subagents{transcript: session.Transcript, meter: &p.meter, known: map[string]*subagent{}}
	p.server = server{Session: session, policy: permission.New(session.Spec.Settings, session.Spec.Launch), subagents: &p.subagents}
	return p
}

func (p *protocol) Greet() {
	p.control(controlRequest{
		Subtype: "initialize",
		Hooks:   map[string][]hooks{"PreToolUse": {{IDs: []string{"permit"}, Timeout: hookTimeout}}},
	})
}

func (p *protocol) Begin(batch child.Batch) {
	p.answer, p.failure, p.server.contacts = "", "", nil
	p.commanding, p.commanded = batch.Command != nil, false
	p.send(batch)
	if p.commanding {
		p.Steer() // A command goes alone, and others may wait behind it.
	}
}

func (p *protocol) Steer() {
	if batch, ok := p.Outbox.Take(); ok {
		p.send(batch)
	}
}

func (p *protocol) send(batch child.Batch) {
	var blocks []content
	for _, image := range p.Outbox.ReadImages(&batch) {
		blocks = append(blocks, content{Type: "image", Source: source{"base64", image.MediaType, image.Base64}})
	}
	user := newUserMessage(append(blocks, content{Type: "text", Text: batch.Text})...)
	user.Composed = batch.Command == nil
	p.queued[user.UUID] = batch.IDs
	p.sent.note(user.UUID, batch.IDs)
	p.Send(user)
}

func (p *protocol) Interrupt() {
	p.interrupting = true
	p.control(controlRequest{Subtype: "interrupt", CancelQueued: true})
}

func (p *protocol) Receive(line []byte) {
	event := child.Decode[event](line)
	if event.Parent != "" {
		p.Vitals.Progress()
		p.subagents.receive(event)
		return
	}
	switch event.Type {
	case "control_request":
		p.server.serve(event.RequestID, event.Request)
	case "control_cancel_request":
		p.Requests.Withdraw(event.RequestID)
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
				call, _ := p.Transcript.Call(block.ToolUseID)
				p.Transcript.EndCall(toolResult(block, event.ToolUseResult))
				if !block.IsError {
					p.noteTodos(call, event.ToolUseResult)
				}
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
	response := event.Response
	switch response.RequestID {
	case "interrupt":
		p.interrupting = false
		p.finishIfIdle()
	case "get_usage":
		p.meter.takeTotals(response.Response.Session.Models)
	case "initialize", "set_permission_mode":
		if response.Subtype == "error" {
			p.Check(p.Errorf("refused to start: %s", response.Error))
			return
		}
		if response.RequestID == "initialize" {
			p.signedIn(response.Response.Account)
			p.offer(response.Response.Commands)
		}
		if response.Response.PermissionMode == "plan" {
			p.leavePlanMode()
			return
		}
		if p.from.Handle != "" && !p.from.Fork {
			p.sent.findJoined(p.session)
		}
		p.Ready()
	}
}

func (p *protocol) signedIn(account account) {
	p.greeted = true
	hasLogin := account.TokenSource == "claude.ai" || account.TokenSource == "CLAUDE_CODE_OAUTH_TOKEN"
	if hasLogin && account.APIKeySource == "ANTHROPIC_API_KEY" {
		p.Transcript.NoticeOnce(artifacts.NoticeWarning, "Claude Code has both a login and ANTHROPIC_API_KEY, and bills the key; "+
			"to use the subscription, launch without that variable")
	}
	p.meter.subscription = account.APIProvider == "firstParty" && cmp.Or(account.APIKeySource, "none") == "none"
	// On a subscription each question is also a request for its rate limits, so only a budget warrants it.
	if !p.meter.subscription || p.mayHaveCostLimit() {
		p.meter.startAsking(p.askUsage, p.from.Handle != "")
	}
}

// leavePlanMode turns to the mode that asks before each change. Plan mode ends only at a person's prompt.
func (p *protocol) leavePlanMode() {
	p.Transcript.NoticeOnce(artifacts.NoticeInfo, "Claude Code's settings start it in plan mode, which a run cannot leave, so it works in its default mode")
	p.control(controlRequest{Subtype: "set_permission_mode", Mode: "default"})
}

func (p *protocol) CountCutCall() { p.meter.endCalls() }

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
	_, ours := p.queued[uuid]
	if !ours || state == "queued" {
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
	p.Outbox.Joined(ids...)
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
		p.Outbox.Mark(p.handle(uuid))
	}
}

func (p *protocol) system(event event) {
	switch event.Subtype {
	case "init":
		p.meter.model = cmp.Or(p.meter.model, strings.TrimSuffix(event.Model, "[1m]"))
	case "status":
		p.status(event)
	case "commands_changed":
		p.offer(event.Commands)
	case "task_started":
		p.subagents.started(event)
	case "hook_started":
		p.Vitals.StartHook(event.HookID, "the hook "+event.HookName)
	case "hook_response":
		p.Vitals.EndHook(event.HookID)
	case "model_fallback", "informational":
		p.Transcript.Notice(artifacts.NoticeWarning, event.Content)
	case "compact_boundary":
		p.position = ""
		p.Transcript.Compacted("")
	}
}

func (p *protocol) status(event event) {
	p.compactError = cmp.Or(event.CompactError, p.compactError)
	switch event.Status {
	case "requesting":
		for _, uuid := range event.UserMessages {
			p.join(uuid)
		}
		p.Meter.Failed() // Claude Code asks again by itself after some refusals
		p.meter.flush()
		p.Vitals.Reset()
		p.answer, p.failure, p.called = "", "", false
		p.commanding, p.commanded = false, false
		p.Outbox.Requested(p.handle(p.position))
		p.Meter.Sent()
	case "compacting":
		p.Vitals.Progress()
		p.Vitals.Hidden(true)
	}
}

func (p *protocol) stream(event streamEvent) {
	switch event.Type {
	case "ping":
		p.Vitals.KeepAlive()
	case "message_start":
		p.meter.begin(event.Message)
		p.Vitals.Progress()
		p.Vitals.Hidden(true)
	case "content_block_start":
		p.Vitals.Hidden(event.Block.Type != "text")
	case "content_block_delta":
		p.Meter.Accepted(len(event.Delta.ToolInput))
		p.Transcript.Delta(event.Delta.Text+event.Delta.Thinking, event.Delta.Thinking != "")
	case "content_block_stop":
		p.Vitals.Hidden(true)
	case "message_delta":
		p.meter.count(event.Usage)
		// After an error, Claude Code makes up this event with no reason in it.
		if event.Delta.StopReason != "" {
			p.Meter.Finished()
		}
		if event.Delta.StopReason == "tool_use" {
			p.meter.flush()
		}
	case "message_stop":
		p.Vitals.Hidden(false)
		p.Transcript.EndReply()
	}
}

// assistant takes a block of the reply. Its tools can start before the reply has ended.
func (p *protocol) assistant(event event) {
	model := event.Message.Model
	if event.Error != "" || model == "<synthetic>" {
		p.noteFailure(event)
		return
	}
	if p.Cutting() || event.Aborted {
		return // it is the part of a reply that came before the cut
	}
	p.failure = "" // Claude Code has got past it
	for _, block := range event.Message.Content {
		switch block.Type {
		case "text":
			p.answer += block.Text
			p.Transcript.Say(model, artifacts.Part{Text: block.Text})
		case "thinking":
			p.Transcript.Say(model, artifacts.Part{Text: block.Thinking, Thinking: true})
		case "tool_use":
			call := toolCall(block.ID, block.Name, block.Input)
			if p.called {
				p.Transcript.Announce(call) // so that one reply is not recorded as many
			} else {
				p.called = true
				p.Transcript.Say(model, artifacts.Part{Call: &call})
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
	if p.commanding && event.TerminalReason == "" {
		p.endCommand(event)
		return
	}
	switch {
	case event.TerminalReason == "completed" && !event.IsError:
		p.Meter.Finished()
	case !strings.HasPrefix(event.TerminalReason, "aborted"):
		p.Meter.Failed()
	}
	p.meter.endTurn(event.Models)
	err := p.outcome(event)
	if err != nil && !p.Cutting() {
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
		p.finish()
	}
}

func (p *protocol) finish() {
	switch {
	case p.commanded:
		p.FinishCommand(p.output)
	case p.called:
		p.Finish("", nil) // what comes before a tool call is no answer
	default:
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
