package child

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
)

// maxOutput bounds a tool's output and its diff in the log. The CLI keeps them whole.
const maxOutput = 64 << 10

// Transcript records what the model says and does, and follows each call from its announcement to its end.
type Transcript struct {
	host     agents.Host
	turn     *turn
	meter    *Meter
	cures    *cures
	timeouts timeouts

	// These are what the turn has begun to record.
	reply artifacts.Assistant
	calls map[string]*openCall
}

type openCall struct {
	artifacts.ToolCall
	started bool
	// waiting is set while the supervisor is asked about the call.
	waiting bool
	verdict *agents.Verdict
	// deadline is when a call that has started is cut. It is zero if there is none.
	deadline time.Time
	untimed  bool
}

func (t *Transcript) reset() { t.reply, t.calls = artifacts.Assistant{}, map[string]*openCall{} }

func (t *Transcript) record(events ...artifacts.Event) { t.turn.check(t.host.Record(events...)) }

// Notice adds a line to the transcript that the model is not sent.
func (t *Transcript) Notice(kind artifacts.NoticeKind, text string) {
	t.record(artifacts.Event{Notice: &artifacts.Notice{Kind: kind, Text: clip(text)}})
}

// NoticeOnce is Notice, unless the run's transcript has that line already.
func (t *Transcript) NoticeOnce(kind artifacts.NoticeKind, text string) {
	for event, err := range t.host.History() {
		t.turn.check(err)
		if event.Notice != nil && event.Notice.Text == text {
			return
		}
	}
	t.Notice(kind, text)
}

// Compacted tells that the CLI has replaced the older part of the conversation with a summary.
func (t *Transcript) Compacted(summary string) {
	t.meter.forget()
	t.record(artifacts.Event{Compaction: &artifacts.Compaction{Summary: summary}})
}

// Todos records the agent's whole to-do list.
func (t *Transcript) Todos(items []artifacts.Todo) {
	t.record(artifacts.Event{Todos: artifacts.NewTodos(items)})
}

// Delta records a piece of the reply that is streaming.
func (t *Transcript) Delta(text string, thinking bool) {
	t.meter.Accepted(len(text))
	if text == "" {
		t.host.Progress()
		return
	}
	t.record(artifacts.Event{Delta: &artifacts.Delta{Text: text, Thinking: thinking}})
}

// Say adds a finished part to the model's reply.
func (t *Transcript) Say(model string, part artifacts.Part) {
	t.reply.Model = model
	if part.Text != "" || part.Call != nil {
		t.reply.Parts = append(t.reply.Parts, part)
	}
	if part.Call != nil {
		t.Announce(*part.Call)
	}
}

// EndReply records the reply, if anything was said since the last one.
func (t *Transcript) EndReply() {
	if reply := t.reply; len(reply.Parts) > 0 {
		t.reply = artifacts.Assistant{}
		t.record(artifacts.Event{Assistant: &reply})
	}
}

// Announce makes a call known that has not started, and may yet be denied.
func (t *Transcript) Announce(call artifacts.ToolCall) { t.open(call) }

func (t *Transcript) open(call artifacts.ToolCall) *openCall {
	if t.calls[call.ID] == nil {
		t.calls[call.ID] = &openCall{ToolCall: call}
	}
	return t.calls[call.ID]
}

// Call returns a call that is known and has not ended.
func (t *Transcript) Call(id string) (artifacts.ToolCall, bool) {
	if open := t.calls[id]; open != nil {
		return open.ToolCall, true
	}
	return artifacts.ToolCall{}, false
}

// StartCall records the start of a call, unless it has been recorded.
func (t *Transcript) StartCall(call artifacts.ToolCall) {
	open := t.open(call)
	if open.started {
		return
	}
	open.started = true
	if limit := t.timeouts.of(open.ToolCall); limit > 0 && !open.untimed {
		open.deadline = time.Now().Add(limit)
	}
	t.endReplyBefore(open)
	t.record(artifacts.Event{ToolStart: &open.ToolCall})
}

// endReplyBefore ends the reply that has made a call. A subagent's calls may come in the middle of another.
func (t *Transcript) endReplyBefore(call *openCall) {
	if call.Parent == "" {
		t.EndReply()
	}
}

// Untime lifts the timeout of a call whose end the CLI will report late.
func (t *Transcript) Untime(call artifacts.ToolCall) { t.open(call).untimed = true }

// EndCall records the result of a known call, and fills in its name and subject.
func (t *Transcript) EndCall(result artifacts.ToolResult) {
	open := t.calls[result.Call]
	// What an interrupt ends looks like a failure. The runtime closes such calls as cut.
	if open == nil || t.turn.interrupted() && (result.Failed || open.waiting) {
		return
	}
	if open.verdict != nil && !open.verdict.Allowed {
		t.endReplyBefore(open)
		result = artifacts.ToolResult{Call: result.Call, Output: open.verdict.Reason, Failed: true, Note: "denied"}
	} else {
		t.StartCall(open.ToolCall)
	}
	delete(t.calls, result.Call)
	result.Name, result.Subject, result.Parent = open.Name, open.Subject, open.Parent
	if result.Diff != "" && result.Note == "" {
		result.Note = countChanges(result.Diff)
	}
	result.Output, result.Diff = clip(result.Output), clip(result.Diff)
	if open.Parent == "" {
		t.meter.unsent += len(result.Output)
	}
	if !result.Cut {
		t.cures.gotFurther()
	}
	t.record(artifacts.Event{ToolEnd: &result})
}

// close ends what a turn that was not cut has left open, such as a server that a command started.
func (t *Transcript) close() {
	t.EndReply()
	for _, id := range slices.Sorted(maps.Keys(t.calls)) {
		if t.calls[id].started {
			t.EndCall(artifacts.ToolResult{Call: id, Cut: true, Note: "still running"})
		}
	}
}

// ExitNote is the note of a command that exited with this status.
func ExitNote(status int) string {
	if status == 0 {
		return ""
	}
	return fmt.Sprintf("exit %d", status)
}

// WholeFile is the diff that adds a file with this content, or with the sign '-' removes it.
func WholeFile(sign byte, content string) string {
	var body strings.Builder
	count := 0
	for line := range strings.Lines(content) {
		fmt.Fprintf(&body, "%c%s\n", sign, strings.TrimSuffix(line, "\n"))
		count++
	}
	switch {
	case count == 0:
		return ""
	case sign == '-':
		return fmt.Sprintf("@@ -1,%d +0,0 @@\n%s", count, &body)
	}
	return fmt.Sprintf("@@ -0,0 +1,%d @@\n%s", count, &body)
}

func countChanges(hunks string) string {
	return fmt.Sprintf("+%d −%d", strings.Count(hunks, "\n+"), strings.Count(hunks, "\n-"))
}

// clip keeps both ends of a long text.
func clip(text string) string {
	if len(text) <= maxOutput {
		return text
	}
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[%d bytes left out]\n%s",
		text[:maxOutput/2], len(text)-maxOutput, text[len(text)-maxOutput/2:]), "")
}

// Content is text that a protocol gives either as a string or as a list of blocks.
type Content string

// UnmarshalJSON joins the text of the blocks. Anything else is no text.
func (c *Content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*c = Content(Decode[string](data))
		return nil
	}
	var texts []string
	for _, block := range Decode[[]struct{ Text string }](data) {
		if block.Text != "" {
			texts = append(texts, block.Text)
		}
	}
	*c = Content(strings.Join(texts, "\n"))
	return nil
}
