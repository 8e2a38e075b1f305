package acp

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/artifacts"
)

// turn is how one of muster's turns stands. It takes several prompts if a steer or a denial ends one.
type turn struct {
	// prompts counts those that have no result yet.
	prompts int
	// unheard is set from a message's sending to the model's first output, and sent holds its ids.
	unheard bool
	sent    []string
	// joining holds the steers that were sent as further prompts.
	joining []steer
	// between is set from the end of a call to the first output of the next reply.
	between bool

	// cancelled is set once muster has cancelled the prompts in order to send next.
	cancelled bool
	next      child.Batch
	// word tells the model what a response had no room for, such as why a call was denied.
	word string
	// questions holds those that wait for the supervisor. One is true once its call has been given up.
	questions map[*question]bool
}

// steer is a prompt that is on its way into a turn.
type steer struct {
	ids []string
	// replies counts those that have begun since. The request of the first may have been under way already.
	replies int
}

func (p *protocol) Begin(batch child.Batch) {
	p.turn = turn{questions: map[*question]bool{}}
	p.calls.reset()
	// No agent tells of a call's input as it streams, and most retry in silence.
	p.Vitals.Hidden(true)
	p.prompt(batch)
}

func (p *protocol) prompt(batch child.Batch) {
	p.reply.drop()
	p.calls.fresh = true
	p.turn.unheard, p.turn.sent = true, append(p.turn.sent, batch.IDs...)
	p.Outbox.Mark(p.handle())
	p.Meter.Sent()
	p.send(batch)
}

func (p *protocol) send(batch child.Batch) {
	p.turn.prompts++
	p.peer.call("session/prompt", sessionParams{SessionID: p.session, Prompt: p.blocks(batch)}, p.ended)
}

// blocks makes a batch into content, with a mark by which it can be found in a replay.
func (p *protocol) blocks(batch child.Batch) []block {
	var pictures []block
	if p.can.PromptCapabilities.Image {
		for _, image := range p.Outbox.ReadImages(&batch) {
			pictures = append(pictures, block{Type: "image", MimeType: image.MediaType, Data: image.Base64})
		}
	} else if len(batch.Images) > 0 {
		p.Transcript.Notice(artifacts.NoticeWarning, p.profile.Name+" takes no pictures, so the message has their paths instead")
		batch.Text += "\n\nPictures: " + strings.Join(batch.Images, ", ")
	}
	text := batch.Text
	switch start := strings.TrimSpace(text); {
	case p.role != "":
		text, p.role = "# Your role\n\n"+p.role+"\n\n# Your task\n\n"+text, ""
	case strings.HasPrefix(start, "/"), strings.HasPrefix(start, "$"), strings.HasPrefix(start, "!"):
		// The agent would take it for one of its own commands.
		text = "Message:\n" + text
	}
	if len(batch.IDs) > 0 {
		text += fmt.Sprintf("\n\n[muster %s: %s]", p.Spec.Launch.ID, strings.Join(batch.IDs, " "))
	}
	return append([]block{{Type: "text", Text: text}}, pictures...)
}

var markPattern = regexp.MustCompile(`\[muster ([^\s:]+): ([^\]\n]+)\]`)

// readMark returns the run and the messages that the last mark in a text names.
func readMark(text string) (run string, ids []string) {
	match := markPattern.FindStringSubmatch(text[max(0, strings.LastIndex(text, "[muster ")):])
	if match == nil {
		return "", nil
	}
	return match[1], strings.Fields(match[2])
}

// heard tells of output of the model, which is the only sign that it was sent a message.
func (p *protocol) heard() {
	t := &p.turn
	if t.between {
		t.between = false
		p.noteReply()
	}
	if t.unheard {
		p.Outbox.Joined(t.sent...)
		p.Outbox.Requested(p.handle())
		t.unheard, t.sent = false, nil
	}
}

// noteReply counts a new reply, and so finds the steers that the model must have had by now.
func (p *protocol) noteReply() {
	t := &p.turn
	var left []steer
	for _, steer := range t.joining {
		if steer.replies++; steer.replies < 2 {
			left = append(left, steer)
		} else {
			t.unheard, t.sent = true, append(t.sent, steer.ids...)
		}
	}
	t.joining = left
}

// isOpen reports whether the prompt will go on to another model call.
func (p *protocol) isOpen() bool {
	return p.turn.prompts > 0 && !p.turn.cancelled && !p.Cutting()
}

func (p *protocol) Steer() {
	if p.profile.steer != joins || !p.isOpen() || p.turn.word != "" {
		return
	}
	if batch, ok := p.Outbox.Take(); ok {
		p.turn.joining = append(p.turn.joining, steer{ids: batch.IDs})
		p.send(batch)
	}
}

// drain answers an agent that asks for messages between two model calls.
func (p *protocol) drain(id json.RawMessage) {
	type item struct {
		Content []block `json:"content"`
		Text    string  `json:"displayText"`
	}
	items := []item{}
	if p.isOpen() && p.turn.word == "" {
		if batch, ok := p.Outbox.Take(); ok {
			content := p.blocks(batch)
			items = append(items, item{content, content[0].Text})
			p.turn.unheard, p.turn.sent = true, append(p.turn.sent, batch.IDs...)
		}
	}
	p.peer.write(outgoing{ID: id, Result: struct {
		Items  []item `json:"items"`
		Queued bool   `json:"hasQueuedPrompt"`
	}{Items: items}})
}

// cutIn cancels the prompt if a message waits that has no other way into it. No call may be at work.
func (p *protocol) cutIn() bool {
	if p.profile.steer != cutsIn {
		return false
	}
	batch, ok := p.Outbox.Take()
	if ok {
		p.Transcript.Notice(artifacts.NoticeInfo, p.profile.Name+" takes a steer only between turns, so a call that had not begun is dropped for it")
	}
	if ok || p.turn.word != "" {
		p.turn.next = batch
		p.tell("Your last tool call was dropped before it began, so that you get this message. The user did not reject it.")
		p.cancel()
	}
	return p.turn.cancelled
}

func (p *protocol) tell(word string) { p.turn.word = strings.TrimSpace(p.turn.word + "\n\n" + word) }

func (p *protocol) cancel() {
	if !p.turn.cancelled {
		p.turn.cancelled = true
		p.peer.write(outgoing{Method: "session/cancel", Params: sessionParams{SessionID: p.session}})
	}
	p.calls.withdraw()
}

func (p *protocol) Interrupt() {
	switch {
	case p.turn.prompts == 0:
		p.Finish("", nil)
	case p.profile.forgetful, p.profile.leavesCommands && p.calls.hasCommand():
		p.Quit()
	default:
		p.cancel()
	}
}

// ended takes the result of a prompt.
func (p *protocol) ended(outcome result, refusal *rpcError) {
	t := &p.turn
	if t.prompts--; t.prompts > 0 {
		return
	}
	if refusal == nil && p.reply.suspect != "" {
		refusal = &rpcError{Code: codeInternal, Message: strings.TrimPrefix(p.reply.suspect, "Error: ")}
	}
	switch {
	case p.Cutting():
		p.tally.countTurn(outcome)
		p.giveUp(nil)
	case t.cancelled || refusal == nil && t.word != "" && p.reply.text.Len() == 0 && p.reply.answer == "":
		p.reply.end()
		p.Meter.Finished()
		p.tally.countTurn(outcome)
		p.goOn()
	case refusal != nil:
		p.Meter.Failed()
		p.tally.countTurn(outcome)
		p.giveUp(p.errorOf(refusal))
	default:
		p.answered(outcome)
	}
}

// giveUp ends a turn that was cut or has failed.
func (p *protocol) giveUp(err error) {
	// Only a replay can tell whether the conversation has kept a message that got no reply.
	if t := p.turn; p.profile.forgetful || len(t.sent) > 0 || len(t.joining) > 0 {
		p.Discard()
	}
	p.Outbox.Mark(p.handle())
	p.Finish("", err)
}

// goOn sends another prompt in the same turn, unless that has to wait for the supervisor's reply.
func (p *protocol) goOn() {
	t := &p.turn
	if t.prompts > 0 || len(t.questions) > 0 {
		return
	}
	for _, steer := range t.joining {
		t.sent = append(t.sent, steer.ids...)
	}
	batch := t.next
	if len(batch.IDs) == 0 {
		batch, _ = p.Outbox.Take()
	}
	if batch.Text = strings.TrimSpace(t.word + "\n\n" + batch.Text); batch.Text == "" {
		batch.Text = "Go on from where you were."
	}
	t.joining, t.next, t.word, t.cancelled = nil, child.Batch{}, "", false
	p.calls.dropOpen()
	p.prompt(batch)
	p.Steer()
}

// answered ends a turn that has run its course.
func (p *protocol) answered(outcome result) {
	for _, steer := range p.turn.joining {
		p.turn.unheard, p.turn.sent = true, append(p.turn.sent, steer.ids...)
	}
	p.turn.joining = nil
	p.heard()
	p.reply.end()
	p.Meter.Finished()
	p.tally.countTurn(outcome)
	p.Outbox.Mark(p.handle())
	if p.profile.steer == cutsIn && p.Outbox.Pending() > 0 {
		p.Transcript.Notice(artifacts.NoticeInfo, p.profile.Name+" asked about no call at which to take the steer, so it goes as a follow-up")
	}
	switch outcome.StopReason {
	case "end_turn":
		p.Finish(p.reply.answer, nil)
	case "max_tokens":
		p.Finish("", child.LengthError())
	case "max_turn_requests":
		p.Finish("", &artifacts.Error{
			Code: artifacts.CodeNoAnswer, Message: p.profile.Name + " ended the turn at its own limit on model calls, or on a loop; resume the run to have it go on",
		})
	default:
		p.Finish("", child.EndingError(outcome.StopReason, ""))
	}
}
