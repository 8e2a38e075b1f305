package acp

import (
	"encoding/json"
	"strconv"

	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/artifacts"
)

// version is that of the protocol. In the next one, a prompt's result no longer ends the turn.
const version = 1

// The codes of errors, from JSON-RPC and from ACP.
const (
	codeNoMethod  = -32601
	codeBadParams = -32602
	codeInternal  = -32603
	codeSignIn    = -32000
	codeNotFound  = -32002
)

// The states of a tool call that muster acts on.
const (
	inProgress = "in_progress"
	completed  = "completed"
	failed     = "failed"
)

// peer is muster's end of a JSON-RPC connection.
type peer struct {
	send      func(value any)
	sent      int
	callbacks map[string]func(result, *rpcError)
}

func (p *peer) call(method string, params any, then func(result, *rpcError)) {
	p.sent++
	id := strconv.Itoa(p.sent)
	p.callbacks[id] = then
	p.write(outgoing{ID: json.RawMessage(id), Method: method, Params: params})
}

func (p *peer) write(message outgoing) {
	message.Version = "2.0"
	p.send(message)
}

// answered passes a response to whoever made the call.
func (p *peer) answered(message incoming) {
	if then := p.callbacks[string(message.ID)]; then != nil {
		delete(p.callbacks, string(message.ID))
		then(message.Result, message.Error)
	}
}

type outgoing struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  any             `json:"params,omitempty"`
	Result  any             `json:"result,omitempty"`
	Error   *rpcError       `json:"error,omitempty"`
}

type incoming struct {
	ID     json.RawMessage
	Method string
	Params struct {
		SessionID string
		Update    update
		ToolCall  update
		Options   []permissionOption
	}
	Result result
	Error  *rpcError
}

type rpcError struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// text is the error's own words, which some agents put beside a message that says nothing.
func (e *rpcError) text() string {
	if details := child.Decode[struct{ Details string }](e.Data).Details; details != "" {
		return details
	}
	return e.Message
}

// result has the fields of every response that muster reads.
type result struct {
	ProtocolVersion   int
	AgentCapabilities capabilities

	SessionID, NewSessionID string
	ConfigOptions           []configOption
	Models                  *struct{ CurrentModelID string }

	StopReason string
	Usage      *tokens
	// Gemini CLI names here the models that its router chose.
	Meta struct {
		Quota struct {
			Models []struct{ Model string } `json:"model_usage"`
		}
	} `json:"_meta"`
}

type capabilities struct {
	LoadSession        bool
	PromptCapabilities struct{ Image bool }
	MCPCapabilities    struct{ HTTP bool }
}

type configOption struct {
	ID, Category, CurrentValue string
	Options                    []choice
}

// choice is a value of a configOption, or a group of them.
type choice struct {
	Value, Name string
	Options     []choice
}

type permissionOption struct{ OptionID, Kind string }

type tokens struct {
	InputTokens, OutputTokens, ThoughtTokens, CachedReadTokens, CachedWriteTokens, TotalTokens int64
}

// update has the fields of every kind of session/update, and of the call in a request for permission.
type update struct {
	SessionUpdate string
	// Content is one block in a chunk of a message, and a list in a tool call.
	Content   json.RawMessage
	MessageID string

	ToolCallID, Title, Kind, Status string
	RawInput, RawOutput             json.RawMessage
	Locations                       []struct{ Path string }

	Entries []todo

	Used, Size int64
	Cost       *struct {
		Amount   float64
		Currency string
	}

	Meta struct {
		// ToolName and Usage are Qwen Code's, and Retry is Gemini CLI's.
		ToolName string
		Usage    *tokens
		Retry    bool
	} `json:"_meta"`
}

func (u update) text() string { return child.Decode[block](u.Content).Text }

type todo struct {
	Content string
	Status  artifacts.TodoState
}

type block struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	MimeType string `json:"mimeType,omitempty"`
	Data     string `json:"data,omitempty"`
}

// toolContent is a piece of what a call shows: a block, or a change to a file.
type toolContent struct {
	Type                   string
	Content                block
	Path, OldText, NewText string
}

// toolOutput has what the agents put in rawOutput, which the protocol leaves open.
type toolOutput struct {
	Content, Output, Message, DetailedContent string
	ExitCode                                  int
	Contents                                  []struct{ ExitCode int }
	Metadata                                  struct {
		Exit   int
		Diff   string
		Exists *bool
	}
}

type sessionParams struct {
	SessionID string      `json:"sessionId,omitempty"`
	Cwd       string      `json:"cwd,omitempty"`
	Servers   []mcpServer `json:"mcpServers,omitzero"`
	Prompt    []block     `json:"prompt,omitempty"`
	ModelID   string      `json:"modelId,omitempty"`
	ConfigID  string      `json:"configId,omitempty"`
	Value     string      `json:"value,omitempty"`
}

type mcpServer struct {
	Type    string   `json:"type"`
	Name    string   `json:"name"`
	URL     string   `json:"url"`
	Headers []header `json:"headers"`
}

type header struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}
