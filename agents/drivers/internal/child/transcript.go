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

// transcript is what a turn has begun to record.
type transcript struct {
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
}

func (s *Session) record(events ...artifacts.Event) { s.Check(s.host.Record(events...)) }

// Notice adds a line to the transcript that the model is not sent.
func (s *Session) Notice(kind artifacts.NoticeKind, text string) {
	s.record(artifacts.Event{Notice: &artifacts.Notice{Kind: kind, Text: clip(text)}})
}

// NoticeOnce is Notice, unless the run's transcript has that line already.
func (s *Session) NoticeOnce(kind artifacts.NoticeKind, text string) {
	for event, err := range s.host.History() {
		s.Check(err)
		if event.Notice != nil && event.Notice.Text == text {
			return
		}
	}
	s.Notice(kind, text)
}

// Compacted tells that the CLI has replaced the older part of the conversation with a summary.
func (s *Session) Compacted(summary string) {
	s.Meter.forget()
	s.record(artifacts.Event{Compaction: &artifacts.Compaction{Summary: summary}})
}

// Delta records a piece of the reply that is streaming.
func (s *Session) Delta(text string, thinking bool) {
	s.Meter.Accepted(len(text))
	if text == "" {
		s.host.Progress()
		return
	}
	s.record(artifacts.Event{Delta: &artifacts.Delta{Text: text, Thinking: thinking}})
}

// Say adds a finished part to the model's reply.
func (s *Session) Say(model string, part artifacts.Part) {
	s.turn.reply.Model = model
	if part.Text != "" || part.Call != nil {
		s.turn.reply.Parts = append(s.turn.reply.Parts, part)
	}
	if part.Call != nil {
		s.Announce(*part.Call)
	}
}

// EndReply records the reply, if anything was said since the last one.
func (s *Session) EndReply() {
	if reply := s.turn.reply; len(reply.Parts) > 0 {
		s.turn.reply = artifacts.Assistant{}
		s.record(artifacts.Event{Assistant: &reply})
	}
}

// Announce makes a call known that has not started, and may yet be denied.
func (s *Session) Announce(call artifacts.ToolCall) { s.open(call) }

func (s *Session) open(call artifacts.ToolCall) *openCall {
	if s.turn.calls[call.ID] == nil {
		s.turn.calls[call.ID] = &openCall{ToolCall: call}
	}
	return s.turn.calls[call.ID]
}

// Call returns a call that is known and has not ended.
func (s *Session) Call(id string) (artifacts.ToolCall, bool) {
	if open := s.turn.calls[id]; open != nil {
		return open.ToolCall, true
	}
	return artifacts.ToolCall{}, false
}

// StartCall records the start of a call, unless it has been recorded.
func (s *Session) StartCall(call artifacts.ToolCall) {
	open := s.open(call)
	if open.started {
		return
	}
	open.started = true
	if limit := s.timeoutOf(open.ToolCall); limit > 0 {
		open.deadline = time.Now().Add(limit)
	}
	s.EndReply()
	s.record(artifacts.Event{ToolStart: &open.ToolCall})
}

// EndCall records the result of a known call, and fills in its name and subject.
func (s *Session) EndCall(result artifacts.ToolResult) {
	open := s.turn.calls[result.Call]
	// What an interrupt ends looks like a failure. The runtime closes such calls as cut.
	if open == nil || s.interrupted() && (result.Failed || open.waiting) {
		return
	}
	if open.verdict != nil && !open.verdict.Allowed {
		s.EndReply()
		result = artifacts.ToolResult{Call: result.Call, Output: open.verdict.Reason, Failed: true, Note: "denied"}
	} else {
		s.StartCall(open.ToolCall)
	}
	delete(s.turn.calls, result.Call)
	result.Name, result.Subject = open.Name, open.Subject
	if result.Diff != "" && result.Note == "" {
		result.Note = countChanges(result.Diff)
	}
	result.Output, result.Diff = clip(result.Output), clip(result.Diff)
	s.Meter.unsent += len(result.Output)
	if !result.Cut {
		clear(s.remedied)
	}
	s.record(artifacts.Event{ToolEnd: &result})
}

// interrupted reports whether the turn is cut, or will be as soon as its loop sees the context's end.
func (s *Session) interrupted() bool { return s.turn.cutting || s.turn.ctx.Err() != nil }

// closeTranscript ends what a turn that was not cut has left open, such as a server that a command started.
func (s *Session) closeTranscript() {
	s.EndReply()
	for _, id := range slices.Sorted(maps.Keys(s.turn.calls)) {
		if s.turn.calls[id].started {
			s.EndCall(artifacts.ToolResult{Call: id, Cut: true, Note: "still running"})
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
