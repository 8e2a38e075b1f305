package codex

import (
	"encoding/json"

	"github.com/agent-muster/muster/agents/drivers/internal/child"
)

// outgoing is a request, a notification or a response that Codex is sent.
type outgoing struct {
	ID     json.RawMessage `json:"id,omitempty"`
	Method string          `json:"method,omitempty"`
	Params any             `json:"params,omitempty"`
	Result any             `json:"result,omitempty"`
	Error  *rpcError       `json:"error,omitempty"`
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// threadParams start, resume or fork a thread.
type threadParams struct {
	ThreadID              string        `json:"threadId,omitempty"`
	LastTurnID            string        `json:"lastTurnId,omitempty"`
	ExcludeTurns          bool          `json:"excludeTurns,omitempty"`
	Cwd                   string        `json:"cwd,omitempty"`
	Model                 string        `json:"model,omitempty"`
	BaseInstructions      string        `json:"baseInstructions,omitempty"`
	DeveloperInstructions string        `json:"developerInstructions,omitempty"`
	Sandbox               string        `json:"sandbox,omitempty"`
	ApprovalPolicy        string        `json:"approvalPolicy,omitempty"`
	ApprovalsReviewer     string        `json:"approvalsReviewer,omitempty"`
	DynamicTools          []dynamicTool `json:"dynamicTools,omitempty"`
	// Config overrides keys of config.toml, whose values are of many types.
	Config map[string]any `json:"config"`
}

type dynamicTool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
}

// turnParams start, steer or interrupt a turn.
type turnParams struct {
	ThreadID       string  `json:"threadId"`
	TurnID         string  `json:"turnId,omitempty"`
	ExpectedTurnID string  `json:"expectedTurnId,omitempty"`
	ClientID       string  `json:"clientUserMessageId,omitempty"`
	Input          []input `json:"input,omitempty"`
	Effort         string  `json:"effort,omitempty"`
}

type input struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
	Name string `json:"name,omitempty"`
	Path string `json:"path,omitempty"`
	URL  string `json:"url,omitempty"`
}

// incoming is a line that Codex sends.
type incoming struct {
	ID     json.RawMessage
	Method string
	Params params
	Result result
	Error  *rpcError
}

// result has what we read of any response.
type result struct {
	Config               userConfig
	Account              struct{ Type string }
	RequiresOpenaiAuth   bool
	Model, ModelProvider string
	Thread, Turn         struct{ ID string }
	Data                 []struct {
		Item   item
		Skills []skill
	}
}

// userConfig has only names, modes and an address from the user's settings, whose other values may hold credentials.
type userConfig struct {
	Providers      map[string]struct{}  `json:"model_providers"`
	MCPServers     map[string]mcpServer `json:"mcp_servers"`
	BaseURL        string               `json:"openai_base_url"`
	ApprovalPolicy json.RawMessage      `json:"approval_policy"`
	SandboxMode    string               `json:"sandbox_mode"`
	Tools          struct {
		UpdatePlan struct{ Enabled *bool } `json:"update_plan"`
	}
}

type mcpServer struct {
	Tools map[string]struct {
		ApprovalMode string `json:"approval_mode"`
	}
}

// params has what we read of any notification or request.
type params struct {
	ThreadID, TurnID string
	Turn             struct {
		ID, Status string
		Error      turnError
	}
	Item  item
	Delta string

	ItemID, CallID, Tool, Command string
	Arguments, RequestID          json.RawMessage

	Run       struct{ ID, EventName, ExecutionMode string }
	Changes   []change
	Plan      plan
	Questions []question

	Reason, ServerName, Message string
	Permissions                 json.RawMessage
	Meta                        struct {
		Kind      string          `json:"codex_approval_kind"`
		Tool      string          `json:"tool_name"`
		Arguments json.RawMessage `json:"tool_params"`
	} `json:"_meta"`

	Error     turnError
	WillRetry bool
	ToModel   string

	TokenUsage struct {
		Last, Total        tokens
		ModelContextWindow int64
	}
	RateLimits struct{ Primary, Secondary limitWindow }
}

// question is one that the model asks the user.
type question struct {
	ID, Question string
	Options      []child.Option
	IsSecret     bool
}

// access is what the model asks for beyond its sandbox.
type access struct {
	Network    struct{ Enabled bool }
	FileSystem struct {
		Read, Write []string
		Entries     []struct {
			Access string
			Path   struct {
				Path, Pattern string
				Value         json.RawMessage
			}
		}
	}
}

type turnError struct {
	Message, AdditionalDetails string
	// CodexErrorInfo is a name, or an object with a name as its one key.
	CodexErrorInfo json.RawMessage
}

type tokens struct {
	TotalTokens, InputTokens, CachedInputTokens, CacheWriteInputTokens, OutputTokens int64
}

type limitWindow struct {
	UsedPercent float64
	ResetsAt    int64
}

type item struct {
	Type, ID, Status string
	ClientID         string
	Text, Delivery   string
	Summary          []string

	Command, ProcessID, AggregatedOutput string
	ExitCode                             int
	Changes                              []change

	Server, Tool, Query, Path string
	Arguments                 json.RawMessage
	Result                    struct{ Content child.Content }
	Error                     struct{ Message string }

	// These are about subagents.
	Prompt, Model, Kind, AgentPath, AgentThreadID string
	ReceiverThreadIDs                             []string
	AgentsStates                                  map[string]struct{ Message string }
}

type change struct {
	Path, Diff string
	Kind       struct {
		Type     string
		MovePath string `json:"move_path"`
	}
}
