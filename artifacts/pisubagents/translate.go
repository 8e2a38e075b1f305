package pisubagents

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/agent-muster/muster/artifacts"
)

// supervisorTool is the tool with which a child asks a question or reports progress.
const supervisorTool = "contact_supervisor"

// line is a line of a file that is part of a transcript, with what its events need from earlier
// lines. That lets any page be read by itself.
type line struct {
	at   int64
	size int
	// id is that of the steer that the line delivers, or of the request that it closes.
	id string
	// subject and cut are those of the call that the line ends.
	subject string
	cut     bool
	// asked counts the requests before the line.
	asked int
}

// translate gives the events of a line in the transcript of the run with this id.
func translate(run string, r *record, l line) []artifacts.Event {
	var events []artifacts.Event
	switch r.role() {
	case roleUser:
		steer := unwrapSteer(r.Message.Content.text())
		steer.ID = cmp.Or(l.id, fmt.Sprint("line-", l.at))
		events = []artifacts.Event{{Receipt: &artifacts.Receipt{ID: steer.ID, Verb: artifacts.Steer, State: artifacts.ReceiptDelivered, Message: &steer}}}
	case roleAssistant:
		events = replyEvents(run, r, l.asked)
	case roleTool:
		events = resultEvents(r.Message, l)
	default:
		if event, ok := asideEvent(r); ok {
			events = []artifacts.Event{event}
		}
	}
	for i := range events {
		// A line has more bytes than events, so the numbers grow through the file.
		events[i].Seq, events[i].Time = seqAt(l.at)+int64(i), r.time()
	}
	return events
}

// seqAt numbers the first event of the line at offset. The numbers before it are for the opening events.
func seqAt(offset int64) int64 { return offset + 3 }

func replyEvents(run string, r *record, asked int) []artifacts.Event {
	m := r.Message
	reply := artifacts.Assistant{Model: modelName(m.Provider, m.Model), Cut: m.StopReason == "aborted" || m.StopReason == "error"}
	var calls []artifacts.Event
	for _, part := range m.Content {
		switch part.Type {
		case "text":
			reply.Parts = append(reply.Parts, artifacts.Part{Text: part.Text})
		case "thinking":
			reply.Parts = append(reply.Parts, artifacts.Part{Text: part.Thinking, Thinking: true})
		case "toolCall":
			var args arguments
			_ = decode(part.Arguments, &args) // A call with odd arguments has no subject.
			call := &artifacts.ToolCall{ID: part.ID, Name: part.Name, Args: string(part.Arguments), Subject: args.subject(part.Name)}
			reply.Parts = append(reply.Parts, artifacts.Part{Call: call})
			calls = append(calls, artifacts.Event{ToolStart: call})
			if part.Name == supervisorTool && args.Reason == "progress_update" {
				calls = append(calls, notice(artifacts.NoticeProgress, args.Message))
			} else if part.Name == supervisorTool {
				asked++
				request := args.request(run, fmt.Sprint(asked), r.time())
				request.Call = call
				calls = append(calls, artifacts.Event{Request: &request})
			}
		}
	}
	var events []artifacts.Event
	if len(reply.Parts) > 0 {
		events = append(events, artifacts.Event{Assistant: &reply})
	}
	if used := m.Usage; used.Input+used.Output+used.CacheRead+used.CacheWrite > 0 {
		events = append(events, artifacts.Event{Usage: &artifacts.CallUsage{
			Model: reply.Model, Input: used.Input, Output: used.Output, CacheRead: used.CacheRead, CacheWrite: used.CacheWrite,
			CostUSD: knownCost(used.Cost.Total),
		}})
	}
	if m.StopReason == "error" {
		events = append(events, notice(artifacts.NoticeWarning, cmp.Or(m.ErrorMessage, "the model call failed")))
	}
	if reply.Cut {
		return events // pi runs none of its calls.
	}
	return append(events, calls...)
}

// knownCost gives nil for 0, which is what pi reports for a model with no price, and for nonsense.
func knownCost(usd float64) *float64 {
	if usd <= 0 || usd > 1e9 {
		return nil
	}
	return &usd
}

// arguments are those of any tool that say what a call acts on.
type arguments struct {
	Command, Pattern, Path, Task string
	question
}

func (a arguments) subject(tool string) string {
	if tool == supervisorTool {
		return a.Message
	}
	return cmp.Or(a.Command, a.Pattern, a.Path, a.Task)
}

// question is what a child asks, in its call and again in its request file.
type question struct {
	Reason, Message string
	Interview       json.RawMessage
}

func resultEvents(m message, l line) []artifacts.Event {
	end := artifacts.ToolResult{
		Call: m.ToolCallID, Name: m.ToolName, Subject: l.subject, Output: m.Content.text(), Failed: m.IsError, Cut: m.IsError && l.cut,
	}
	if code := m.StructuredContent.ExitCode; code != 0 {
		end.Note = fmt.Sprint("exit ", code)
	}
	if hunks := strings.Index(m.Details.Patch, "@@ "); hunks >= 0 {
		end.Diff = m.Details.Patch[hunks:]
		end.Note = fmt.Sprintf("+%d −%d", strings.Count(end.Diff, "\n+"), strings.Count(end.Diff, "\n-"))
	}
	if l.id == "" {
		return []artifacts.Event{{ToolEnd: &end}}
	}
	answer := artifacts.Answer{Request: l.id, Withdrawn: m.IsError}
	if !m.IsError {
		answer.Text = strings.TrimPrefix(end.Output, "**Reply from supervisor:**\n")
	}
	return []artifacts.Event{{Answer: &answer}, {ToolEnd: &end}}
}

// asideEvent translates a record that is not part of the conversation, if it is worth showing.
func asideEvent(r *record) (artifacts.Event, bool) {
	switch r.Type {
	case typeSteerFailed:
		return artifacts.Event{Receipt: &artifacts.Receipt{ID: r.RequestID, Verb: artifacts.Steer, State: artifacts.ReceiptFailed, Reason: r.Reason}}, true
	case "auto_retry_start":
		return notice(artifacts.NoticeRetry, fmt.Sprintf("attempt %d: %s", r.Attempt, r.ErrorMessage)), true
	case "compaction", "compaction_end", "auto_compaction_end":
		summary := cmp.Or(r.Summary, r.Result.Summary)
		return artifacts.Event{Compaction: &artifacts.Compaction{Summary: summary}}, summary != ""
	case "subagent.control":
		stuck := r.Event.Type == needsAttention && r.Event.Reason != "supervisor_request"
		return artifacts.Event{Stall: &artifacts.Stall{Reason: r.Event.Message}}, stuck
	case "subagent.events.truncated":
		return notice(artifacts.NoticeWarning, "pi-subagents stopped logging here, at its size limit; the rest is in the run's pi session"), true
	case typeOverlong:
		return notice(artifacts.NoticeWarning, fmt.Sprintf("a line of over %d MiB is left out here", maxLine>>20)), true
	case "subagent.child-status":
		return notice(artifacts.NoticeInfo, r.WorkflowKey+" started"), r.Status == "started" // Its end has an event of its own.
	case "subagent.workflow.child_settled":
		return notice(artifacts.NoticeInfo, r.ChildKey+" "+cmp.Or(string(stateOf(r.Outcome)), r.Outcome)), true
	}
	if change, ok := strings.CutPrefix(r.Type, "subagent.step."); ok {
		return notice(artifacts.NoticeInfo, fmt.Sprintf("step %d (%s) %s", r.StepIndex, r.Agent, cmp.Or(string(stateOf(change)), change))), true
	}
	return artifacts.Event{}, false
}

func notice(kind artifacts.NoticeKind, text string) artifacts.Event {
	return artifacts.Event{Notice: &artifacts.Notice{Kind: kind, Text: text}}
}
