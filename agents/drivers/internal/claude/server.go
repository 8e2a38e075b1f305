package claude

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/contact"
	"github.com/agent-muster/muster/agents/permission"
	"github.com/agent-muster/muster/config"
)

// server answers what Claude Code asks of us: our hook, approvals, questions and the calls of our own tool.
type server struct {
	*child.Session
	policy    permission.Policy
	subagents *subagents
	// contacts holds the ids of the calls of contact_supervisor that have passed the hook, and are not served yet.
	contacts []string
}

type controlResponse struct {
	Subtype   string `json:"subtype"`
	RequestID string `json:"request_id"`
	Response  any    `json:"response,omitempty"`
	Error     string `json:"error,omitempty"`
}

func (s *server) serve(id string, request request) {
	switch request.Subtype {
	case "hook_callback":
		s.beforeTool(id, child.Decode[hookInput](request.Input))
	case "can_use_tool":
		s.canUseTool(id, request)
	case "mcp_message":
		s.serveMCP(id, request.Message)
	default:
		s.respond(controlResponse{Subtype: "error", RequestID: id, Error: "muster does not serve " + request.Subtype})
	}
}

func (s *server) respond(response controlResponse) {
	response.Subtype = cmp.Or(response.Subtype, "success")
	s.Send(struct {
		Type     string          `json:"type"`
		Response controlResponse `json:"response"`
	}{"control_response", response})
}

// beforeTool sees every call, so that muster's rules also govern those that Claude Code would not ask about.
func (s *server) beforeTool(id string, input hookInput) {
	decide := func(verdict agents.Verdict) {
		type output struct {
			Event    string `json:"hookEventName"`
			Decision string `json:"permissionDecision"`
			Reason   string `json:"permissionDecisionReason,omitempty"`
		}
		s.respond(controlResponse{RequestID: id, Response: struct {
			Output output `json:"hookSpecificOutput"`
		}{output{"PreToolUse", behavior(verdict), verdict.Reason}}})
	}
	call := toolCall(input.ToolUseID, input.ToolName, input.ToolInput)
	if input.AgentID != "" {
		call = s.subagents.call(input.AgentID, call)
	}
	switch {
	case s.Cutting():
		decide(agents.Verdict{Reason: "The call was cut."})
	case input.ToolName == supervisorTool:
		s.Transcript.StartCall(call)
		s.contacts = append(s.contacts, call.ID)
		decide(agents.Verdict{Allowed: true})
	case input.ToolName == questionTool || input.ToolName == planTool:
		s.respond(controlResponse{RequestID: id, Response: struct{}{}}) // These always come again, as can_use_tool.
	case strings.HasPrefix(input.ToolName, mcpPrefix) && !hasMCPTool(s.Spec.Launch.Agent, call.Name):
		decide(agents.Verdict{Reason: "This tool is not among yours."})
	case s.policy.Decide(call) != "":
		s.Requests.Permit(id, call, config.Allow, decide)
	default:
		s.Requests.Afford(id, call, func(verdict agents.Verdict) {
			if !verdict.Allowed {
				decide(verdict)
				return
			}
			// Claude Code's own settings decide, and it says so only if they make it ask.
			s.respond(controlResponse{RequestID: id, Response: struct{}{}})
		})
	}
}

func (s *server) canUseTool(id string, request request) {
	decide := func(verdict agents.Verdict) {
		answer := struct {
			Behavior string          `json:"behavior"`
			Input    json.RawMessage `json:"updatedInput,omitempty"`
			Message  string          `json:"message,omitempty"`
		}{Behavior: behavior(verdict), Message: verdict.Reason}
		if verdict.Allowed {
			answer.Input = request.Input
		}
		s.respond(controlResponse{RequestID: id, Response: answer})
	}
	call := toolCall(request.ToolUseID, request.ToolName, request.Input)
	known, _ := s.Transcript.Call(call.ID)
	if request.ToolName == questionTool {
		questions := questionsIn(request.Input)
		s.Requests.Ask(id, call, questions, func(replies []string) {
			request.Input = withAnswers(request.Input, questions, replies)
			decide(agents.Verdict{Allowed: true})
		})
		return
	}
	// One of the user's hooks can change a call after ours has seen it.
	if request.ToolName == supervisorTool || s.Requests.Permitted(call.ID) && known.Subject == call.Subject {
		decide(agents.Verdict{Allowed: true})
		return
	}
	s.Requests.Permit(id, call, config.Ask, decide)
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
func (s *server) serveMCP(id string, message mcpMessage) {
	reply := func(result any) {
		type response struct {
			Version string          `json:"jsonrpc"`
			ID      json.RawMessage `json:"id,omitempty"`
			Result  any             `json:"result"`
		}
		s.respond(controlResponse{RequestID: id, Response: struct {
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
		call := child.ContactCall(s.contactID(message.Params.Meta.ToolUseID, id), message.Params.Arguments)
		s.Requests.Contact(id, call, func(text string, failed bool) {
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
func (s *server) contactID(given, fallback string) string {
	if len(s.contacts) > 0 {
		fallback, s.contacts = s.contacts[0], s.contacts[1:]
	}
	return cmp.Or(given, fallback)
}
