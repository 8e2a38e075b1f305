package pi

import (
	"encoding/json"
	"strings"

	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/artifacts"
)

// command is a line that pi is sent.
type command struct {
	ID                string  `json:"id"`
	Type              string  `json:"type"`
	Message           string  `json:"message,omitempty"`
	StreamingBehavior string  `json:"streamingBehavior,omitempty"`
	Images            []image `json:"images,omitempty"`
	Value             string  `json:"value,omitempty"`
	Cancelled         bool    `json:"cancelled,omitempty"`
	Confirmed         *bool   `json:"confirmed,omitempty"`

	CustomInstructions string `json:"customInstructions,omitempty"`
}

type image struct {
	Type     string `json:"type"`
	Data     string `json:"data"`
	MimeType string `json:"mimeType"`
}

// event is a line that pi sends. Each type has some of the fields.
type event struct {
	Type, ID string

	Success bool
	Error   string
	Data    struct {
		Model                    model
		SessionFile, Disposition string
		IsStreaming              bool
		Commands                 []slashCommand
	}

	// Message is a message of the conversation, or the text of a notification.
	Message               json.RawMessage
	AssistantMessageEvent update

	ToolCallID, ToolName string
	ParentToolCallID     string
	Args                 json.RawMessage
	IsError              bool
	Result               struct {
		Content child.Content
		Details struct {
			Patch string
			Todos []todo
		}
		StructuredContent struct {
			ExitCode int `json:"exit_code"`
		}
		Summary string
		Usage   tokens
	}

	Entry struct {
		Type, Provider, Model string
		Usage                 tokens
	}

	Method, Title, Prefill string
	Options                []string
	// Timeout is in milliseconds.
	Timeout int64
}

// update is a step of the reply that is streaming.
type update struct{ Type, Delta string }

type model struct {
	ID, Provider  string
	Input         []string
	ContextWindow int64
	// Cost is in dollars for a million tokens.
	Cost struct{ Input, Output, CacheRead, CacheWrite float64 }
}

func (m model) name() string { return m.Provider + "/" + m.ID }

type message struct {
	Role, Provider, Model    string
	StopReason, ErrorMessage string
	// RawStopReason is the provider's own name for the ending.
	RawStopReason string
	Content       json.RawMessage
	Usage         tokens
	// Display is set on an extension's message that is meant for the user.
	Display bool
}

type tokens struct {
	Input, Output, CacheRead, CacheWrite int64
	Cost                                 struct{ Total float64 }
}

func (m message) blocks() []block { return child.Decode[[]block](m.Content) }

func (m message) text() string {
	var text strings.Builder
	text.WriteString(child.Decode[string](m.Content))
	for _, block := range m.blocks() {
		text.WriteString(block.Text)
	}
	return text.String()
}

type block struct {
	Type, Text, Thinking string
	ID, Name             string
	Arguments            json.RawMessage
}

func (b block) part() artifacts.Part {
	switch b.Type {
	case "thinking":
		return artifacts.Part{Text: b.Thinking, Thinking: true}
	case "toolCall":
		return artifacts.Part{Call: new(toolCall(b.ID, b.Name, b.Arguments))}
	}
	return artifacts.Part{Text: b.Text}
}

// signal is what our extension tells or asks.
type signal struct {
	Kind string
	// Leaf is the id of the session's last entry.
	Leaf         string
	Subscription bool

	Call, Tool string
	Args       json.RawMessage

	// Parent is set on what a subagent does. It is the id of the call that started it.
	Parent string
	Reply  message
	Result struct {
		Content child.Content
		IsError bool
	}

	Status     int
	RetryAfter string
}
