package claude

import (
	"encoding/json"

	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/saved"
)

// userMessage is a message that Claude Code is sent.
type userMessage struct {
	Type string `json:"type"`
	UUID string `json:"uuid"`
	// Composed keeps "/usage" from running as a command, and "@file" from pulling in that file.
	Composed bool `json:"client_composed"`
	Message  struct {
		Role    string    `json:"role"`
		Content []content `json:"content"`
	} `json:"message"`
}

func newUserMessage(blocks ...content) userMessage {
	user := userMessage{Type: "user", UUID: saved.NewID(), Composed: true}
	user.Message.Role, user.Message.Content = "user", blocks
	return user
}

type content struct {
	Type   string `json:"type"`
	Text   string `json:"text,omitempty"`
	Source source `json:"source,omitzero"`
}

type source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      string `json:"data"`
}

// event is a line that Claude Code sends. Each type has some of the fields.
type event struct {
	Type, Subtype, UUID string
	// Parent is set on what a sub-agent does.
	Parent  string `json:"parent_tool_use_id"`
	AgentID string `json:"agent_id"`
	// These tell of a task, such as a subagent, that has started.
	TaskID      string `json:"task_id"`
	TaskType    string `json:"task_type"`
	ToolUseID   string `json:"tool_use_id"`
	Description string
	Commands    []slashCommand

	RequestID string `json:"request_id"`
	Request   request
	Response  struct {
		Subtype, Error string
		RequestID      string `json:"request_id"`
		Response       struct {
			Account        account
			Commands       []slashCommand
			PermissionMode string `json:"current_permission_mode"`
			Session        struct {
				Models map[string]modelUsage `json:"model_usage"`
			}
		}
	}

	Command        string `json:"command_uuid"`
	State, Status  string
	Content, Model string
	UserMessages   []string `json:"user_message_uuids"`
	CompactError   string   `json:"compact_error"`
	HookID         string   `json:"hook_id"`
	HookName       string   `json:"hook_name"`

	Event   streamEvent
	Message message
	Error   string
	// Aborted is set on what had come of a reply that was cut.
	Aborted       bool
	ToolUseResult json.RawMessage `json:"tool_use_result"`
	RateLimit     struct {
		Status   string
		ResetsAt int64
	} `json:"rate_limit_info"`

	IsError        bool   `json:"is_error"`
	TerminalReason string `json:"terminal_reason"`
	APIErrorStatus int    `json:"api_error_status"`
	APIErrorType   string `json:"api_error_type"`
	APIError       string `json:"api_error"`
	APIErrorParams struct {
		ConnectionCode string `json:"connection_code"`
	} `json:"api_error_params"`
	StopReason string `json:"stop_reason"`
	Result     string
	Errors     []string
	Models     map[string]modelUsage `json:"model_usage_since_last_result"`
}

// account says how Claude Code is signed in. A source that is not there is empty, or "none".
type account struct{ APIKeySource, TokenSource, APIProvider string }

type streamEvent struct {
	Block   struct{ Type string } `json:"content_block"`
	Type    string
	Message message
	Usage   tokens
	Delta   struct {
		Text, Thinking string
		ToolInput      string `json:"partial_json"`
		StopReason     string `json:"stop_reason"`
	}
}

type message struct {
	ID, Model string
	Content   []block
	Usage     tokens
}

type block struct {
	Type, Text, Thinking string

	ID, Name string
	Input    json.RawMessage

	ToolUseID string `json:"tool_use_id"`
	IsError   bool   `json:"is_error"`
	Content   child.Content
}

type tokens struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
}

type modelUsage struct {
	CostUSD       float64
	CostBasis     string
	ContextWindow int64
	OutputTokens  int64
}

// request is what Claude Code asks of us.
type request struct {
	Subtype   string
	ToolName  string `json:"tool_name"`
	ToolUseID string `json:"tool_use_id"`
	Input     json.RawMessage
	Message   mcpMessage
}

type hookInput struct {
	AgentID   string          `json:"agent_id"`
	ToolName  string          `json:"tool_name"`
	ToolUseID string          `json:"tool_use_id"`
	ToolInput json.RawMessage `json:"tool_input"`
}

type mcpMessage struct {
	ID     json.RawMessage
	Method string
	Params struct {
		ProtocolVersion string
		Arguments       json.RawMessage
		Meta            struct {
			ToolUseID string `json:"claudecode/toolUseId"`
		} `json:"_meta"`
	}
}
