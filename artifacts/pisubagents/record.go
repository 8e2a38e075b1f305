package pisubagents

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

// The types of record that more than one reader tests for.
const (
	typeMessageEnd  = "message_end"
	typeEntry       = "message" // a message in a session file
	typeToolEnd     = "tool_execution_end"
	typeSteerFailed = "subagent.steer.failed"
	// typeOverlong is muster's own, for a line that was too long to read.
	typeOverlong = "muster.overlong"
)

// record is a line of a log or of a session file. Each type has some of the fields.
type record struct {
	Type           string
	TS, ObservedAt millis
	// Timestamp is the time of a session's entry.
	Timestamp string
	Message   message

	// StepIndex is on the runner's events, SubagentStepIndex on the child's, and Index on a steer's.
	StepIndex, SubagentStepIndex, Index int
	Agent, Mode, Cwd, Status, State     string
	PID                                 int

	RequestID, Reason  string
	Targets            []steerTarget
	AcceptedIndexes    []int
	Steering, FollowUp []string

	ToolCallID, ToolName string
	IsError              bool
	Result               result

	Attempt                        int
	ErrorMessage, Summary          string
	WorkflowKey, ChildKey, Outcome string
	Event                          struct {
		Type, Reason, Message string
		Index                 int
		TS                    millis
	}
}

// result is the outcome of a tool call or of a compaction.
type result struct {
	Content           content
	Details           struct{ Patch string }
	StructuredContent struct {
		ExitCode int `json:"exit_code"`
	}
	Summary string
}

// message is a message of the conversation. On the runner's events it is only a remark.
type message struct {
	Remark string `json:"-"`

	Role, Provider, Model    string
	StopReason, ErrorMessage string
	Usage                    struct {
		Input, Output, CacheRead, CacheWrite int64
		Cost                                 struct{ Total float64 }
	}

	ToolCallID, ToolName string
	IsError              bool
	result
}

// UnmarshalJSON takes either form.
func (m *message) UnmarshalJSON(data []byte) error {
	type fields message
	if bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, &m.Remark)
	}
	_ = decode(data, (*fields)(m)) // Any other form is no message, and the rest of its record still counts.
	return nil
}

// content is the parts of a message.
type content []part

type part struct {
	Type, Text, Thinking string
	ID, Name             string
	Arguments            json.RawMessage
}

// UnmarshalJSON takes a list of parts, or bare text.
func (c *content) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		*c = content{{Type: "text"}}
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	_ = decode(data, (*[]part)(c)) // Any other form has no parts.
	return nil
}

func (c content) text() string {
	var texts []string
	for _, part := range c {
		if part.Text != "" {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// parseRecord reads a line. A damaged line is not a record, and costs only itself.
func parseRecord(line []byte) (*record, bool) {
	if line == nil {
		return &record{Type: typeOverlong}, true
	} else if isRepeat(line) {
		return nil, false
	}
	r := &record{}
	if decode(line, r) != nil {
		return nil, false
	}
	if r.Type == typeToolEnd {
		r.Message = message{Role: roleTool, ToolCallID: r.ToolCallID, ToolName: r.ToolName, IsError: r.IsError, result: r.Result}
	}
	return r, true
}

// isRepeat spots, without decoding them, the lines that only say again what others say. They are most of a log.
func isRepeat(line []byte) bool {
	_, rest, _ := bytes.Cut(line[:min(len(line), 160)], []byte(`"type":"`))
	kind, rest, _ := bytes.Cut(rest, []byte(`"`))
	switch string(kind) {
	case "message_start", "message_update", "turn_end", "agent_end", "tool_execution_start", "tool_execution_update", "subagent.workflow.trace":
		return true
	}
	return bytes.HasPrefix(rest, []byte(`,"message":{"role":"system"`))
}

func (r *record) time() time.Time {
	if at, err := time.Parse(time.RFC3339, r.Timestamp); err == nil {
		return at
	}
	return cmp.Or(r.ObservedAt, r.TS, r.Event.TS).time()
}

// The roles of a message.
const (
	roleUser      = "user"
	roleAssistant = "assistant"
	roleTool      = "toolResult"
)

// role is that of the record's message, or "" if it has none.
func (r *record) role() string {
	if r.Type != typeMessageEnd && r.Type != typeEntry && r.Type != typeToolEnd {
		return ""
	}
	return r.Message.Role
}

// unwrapTask takes a task out of the words that pi-subagents puts around it.
func unwrapTask(text string) string {
	text = strings.TrimPrefix(text, "Task: ")
	if strings.HasPrefix(text, "You are reviving a previous subagent conversation.") {
		if _, followUp, ok := strings.Cut(text, "\nFollow-up:\n"); ok {
			text = followUp
		}
	}
	text, _, _ = strings.Cut(text, "\n\n## Acceptance Contract\n")
	return text
}

// unwrapSteer takes a steer out of the words that pi-subagents puts around it.
func unwrapSteer(text string) artifacts.Message {
	steer := artifacts.Message{Origin: artifacts.FromSteer, Mode: artifacts.ModeSteer, Text: text}
	heading, body, _ := strings.Cut(text, " from the parent orchestrator:\n\n")
	if body == "" || strings.Contains(heading, "\n") {
		return steer
	}
	if heading == "Queued follow-up" {
		steer.Mode = artifacts.ModeFollowUp
	}
	if end := strings.LastIndex(body, "\n\nIncorporate this guidance at the next safe point."); end >= 0 {
		body = body[:end]
	}
	steer.Text = body
	return steer
}
