package claude

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/contact"
	"github.com/agent-muster/muster/config"
)

// hookTimeout is about the longest that a JavaScript timer can wait, in seconds: 23 days.
const hookTimeout = 2_000_000

type controlRequest struct {
	Subtype      string             `json:"subtype"`
	Hooks        map[string][]hooks `json:"hooks,omitempty"`
	CancelQueued bool               `json:"cancel_queued,omitempty"`
	Mode         string             `json:"mode,omitempty"`
	// SkipBehaviors spares get_usage a scan of all the user's conversations.
	SkipBehaviors bool `json:"skip_behaviors,omitempty"`
	// Detached lets an interrupt overtake get_usage.
	Detached bool `json:"detached,omitempty"`
}

type hooks struct {
	IDs     []string `json:"hookCallbackIds"`
	Timeout int      `json:"timeout"`
}

type controlResponse struct {
	Subtype   string `json:"subtype"`
	RequestID string `json:"request_id"`
	Response  any    `json:"response,omitempty"`
	Error     string `json:"error,omitempty"`
}

// control sends a request. Only one of a kind is open at a time, so its kind serves as its id.
func (p *protocol) control(request controlRequest) {
	p.Send(struct {
		Type    string         `json:"type"`
		ID      string         `json:"request_id"`
		Request controlRequest `json:"request"`
	}{"control_request", request.Subtype, request})
}

func (p *protocol) respond(response controlResponse) {
	response.Subtype = cmp.Or(response.Subtype, "success")
	p.Send(struct {
		Type     string          `json:"type"`
		Response controlResponse `json:"response"`
	}{"control_response", response})
}

func (p *protocol) serve(id string, request request) {
	switch request.Subtype {
	case "hook_callback":
		p.beforeTool(id, child.Decode[hookInput](request.Input))
	case "can_use_tool":
		p.canUseTool(id, request)
	case "mcp_message":
		p.serveMCP(id, request.Message)
	default:
		p.respond(controlResponse{Subtype: "error", RequestID: id, Error: "muster does not serve " + request.Subtype})
	}
}

// beforeTool sees every call, so that muster's rules also govern those that Claude Code would not ask about.
func (p *protocol) beforeTool(id string, input hookInput) {
	decide := func(verdict agents.Verdict) {
		type output struct {
			Event    string `json:"hookEventName"`
			Decision string `json:"permissionDecision"`
			Reason   string `json:"permissionDecisionReason,omitempty"`
		}
		p.respond(controlResponse{RequestID: id, Response: struct {
			Output output `json:"hookSpecificOutput"`
		}{output{"PreToolUse", behavior(verdict), verdict.Reason}}})
	}
	call := toolCall(input.ToolUseID, input.ToolName, input.ToolInput)
	if input.AgentID != "" {
		call = p.subagents.call(input.AgentID, call)
	}
	switch {
	case p.Cutting():
		decide(agents.Verdict{Reason: "The call was cut."})
	case input.ToolName == supervisorTool:
		p.Transcript.StartCall(call)
		p.contacts = append(p.contacts, call.ID)
		decide(agents.Verdict{Allowed: true})
	case input.ToolName == questionTool || input.ToolName == planTool:
		p.respond(controlResponse{RequestID: id, Response: struct{}{}}) // These always come again, as can_use_tool.
	case strings.HasPrefix(input.ToolName, mcpPrefix) && !hasMCPTool(p.Spec.Launch.Agent, call.Name):
		decide(agents.Verdict{Reason: "This tool is not among yours."})
	case p.policy.Decide(call) != "":
		p.Requests.Permit(id, call, config.Allow, decide)
	default:
		p.Requests.Afford(id, call, func(verdict agents.Verdict) {
			if !verdict.Allowed {
				decide(verdict)
				return
			}
			// Claude Code's own settings decide, and it says so only if they make it ask.
			p.respond(controlResponse{RequestID: id, Response: struct{}{}})
		})
	}
}

func (p *protocol) canUseTool(id string, request request) {
	decide := func(verdict agents.Verdict) {
		answer := struct {
			Behavior string          `json:"behavior"`
			Input    json.RawMessage `json:"updatedInput,omitempty"`
			Message  string          `json:"message,omitempty"`
		}{Behavior: behavior(verdict), Message: verdict.Reason}
		if verdict.Allowed {
			answer.Input = request.Input
		}
		p.respond(controlResponse{RequestID: id, Response: answer})
	}
	call := toolCall(request.ToolUseID, request.ToolName, request.Input)
	known, _ := p.Transcript.Call(call.ID)
	if request.ToolName == questionTool {
		questions := questionsIn(request.Input)
		p.Requests.Ask(id, call, questions, func(replies []string) {
			request.Input = withAnswers(request.Input, questions, replies)
			decide(agents.Verdict{Allowed: true})
		})
		return
	}
	// One of the user's hooks can change a call after ours has seen it.
	if request.ToolName == supervisorTool || p.Requests.Permitted(call.ID) && known.Subject == call.Subject {
		decide(agents.Verdict{Allowed: true})
		return
	}
	p.Requests.Permit(id, call, config.Ask, decide)
}

// withAnswers fills in the input of AskUserQuestion, as Claude Code's own dialog does.
func withAnswers(input json.RawMessage, questions []child.Question, replies []string) json.RawMessage {
	answers := map[string]string{}
	for i, question := range questions {
		answers[question.Question] = replies[i]
	}
	filled, _ := json.Marshal(struct { // Neither strings nor what was just decoded can fail.
		Questions json.RawMessage   `json:"questions"`
		Answers   map[string]string `json:"answers"`
	}{child.Decode[struct{ Questions json.RawMessage }](input).Questions, answers})
	return filled
}

func behavior(verdict agents.Verdict) string {
	if verdict.Allowed {
		return "allow"
	}
	return "deny"
}

// serveMCP is the MCP server that has contact_supervisor.
func (p *protocol) serveMCP(id string, message mcpMessage) {
	reply := func(result any) {
		type response struct {
			Version string          `json:"jsonrpc"`
			ID      json.RawMessage `json:"id,omitempty"`
			Result  any             `json:"result"`
		}
		p.respond(controlResponse{RequestID: id, Response: struct {
			Response response `json:"mcp_response"`
		}{response{"2.0", message.ID, result}}})
	}
	switch message.Method {
	case "initialize":
		reply(struct {
			Version      string          `json:"protocolVersion"`
			Capabilities json.RawMessage `json:"capabilities"`
			Server       json.RawMessage `json:"serverInfo"`
		}{message.Params.ProtocolVersion, json.RawMessage(`{"tools":{}}`), json.RawMessage(`{"name":"muster","version":"1"}`)})
	case "tools/list":
		type tool struct {
			Name        string          `json:"name"`
			Description string          `json:"description"`
			Schema      json.RawMessage `json:"inputSchema"`
			Meta        map[string]bool `json:"_meta"`
		}
		// Without alwaysLoad, the tool can be hidden behind a search.
		reply(map[string][]tool{"tools": {{
			agents.ToolContactSupervisor, contact.Description, contact.Schema(),
			map[string]bool{"anthropic/alwaysLoad": true},
		}}})
	case "tools/call":
		call := child.ContactCall(p.contactID(message.Params.Meta.ToolUseID, id), message.Params.Arguments)
		p.Requests.Contact(id, call, func(text string, failed bool) {
			reply(struct {
				Content []content `json:"content"`
				Failed  bool      `json:"isError"`
			}{[]content{{Type: "text", Text: text}}, failed})
		})
	default:
		reply(struct{}{})
	}
}

// contactID finds the call that an MCP request serves. They come in the order of their hooks.
func (p *protocol) contactID(given, fallback string) string {
	if len(p.contacts) > 0 {
		fallback, p.contacts = p.contacts[0], p.contacts[1:]
	}
	return cmp.Or(given, fallback)
}
