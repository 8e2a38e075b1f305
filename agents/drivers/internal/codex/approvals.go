package codex

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// permissionsTool is the tool with which the model asks Codex for a wider sandbox.
const permissionsTool = "request_permissions"

// server answers what Codex asks of us: approvals, questions and the calls of our own tool.
type server struct{ *protocol }

// serve answers a request of Codex. One that went unanswered would hold up the turn for good.
func (s server) serve(id json.RawMessage, method string, params params) {
	switch {
	case method == "item/commandExecution/requestApproval":
		call, known := s.Transcript.Call(params.ItemID)
		if !known || params.Command != "" {
			call = commandCall(params.ItemID, params.Command)
		}
		s.approve(id, params.ThreadID, []artifacts.ToolCall{call}, s.decide(id))
	case method == "item/fileChange/requestApproval" && len(s.changes[params.ItemID]) > 0:
		s.approve(id, params.ThreadID, s.patchCalls(params.ItemID), s.decide(id))
	case method == "item/permissions/requestApproval":
		s.widenSandbox(id, params)
	case method == "mcpServer/elicitation/request":
		s.elicit(id, params)
	case method == "item/tool/call" && params.Tool == agents.ToolContactSupervisor:
		s.contact(id, params)
	case method == "item/tool/requestUserInput":
		s.ask(id, params)
	default:
		s.Transcript.Notice(artifacts.NoticeWarning, "codex asked for "+method+", which muster does not serve")
		s.Send(outgoing{ID: id, Error: &rpcError{Code: -32601, Message: "muster does not serve " + method}})
	}
}

// approve tells answer whether each of the calls is permitted. What Codex has had accepted may run outside
// its sandbox, so nothing is accepted unless a rule or the supervisor says so.
func (s server) approve(id json.RawMessage, thread string, calls []artifacts.ToolCall, answer func(accepted bool)) {
	if len(calls) == 0 {
		answer(true)
		return
	}
	calls[0].Parent = s.parentOf(thread)
	unsaid := config.Ask
	if s.unconfined && slices.Contains([]string{agents.ToolBash, agents.ToolEdit, agents.ToolWrite}, calls[0].Name) {
		unsaid = config.Allow
	}
	s.Requests.Permit(string(id), calls[0], unsaid, func(verdict agents.Verdict) {
		if verdict.Allowed {
			s.approve(id, thread, calls[1:], answer)
			return
		}
		// A decline has no room for a reason.
		s.tell(thread, "About your last tool call: "+verdict.Reason)
		answer(false)
	})
}

// decide returns the answer to the approval of a command or a patch.
func (s server) decide(id json.RawMessage) func(accepted bool) {
	return func(accepted bool) {
		s.Send(outgoing{ID: id, Result: map[string]string{"decision": decision(accepted)}})
	}
}

func decision(accepted bool) string {
	if accepted {
		return "accept"
	}
	return "decline"
}

// patchCalls returns a call for each file of a patch, and one for each place that it moves a file to.
func (s server) patchCalls(itemID string) []artifacts.ToolCall {
	changes := s.changes[itemID]
	calls := toolCalls(item{Type: "fileChange", ID: itemID, Changes: changes})
	for i, change := range changes {
		if target := change.Kind.MovePath; target != "" {
			calls = append(calls, artifacts.ToolCall{ID: calls[i].ID, Name: agents.ToolWrite, Subject: target, Args: calls[i].Args})
		}
	}
	return calls
}

// elicit serves both Codex's approval of an MCP tool's call and a server's own form, which come the same way.
func (s server) elicit(id json.RawMessage, params params) {
	answer := func(accepted bool) {
		s.Send(outgoing{ID: id, Result: map[string]string{"action": decision(accepted)}})
	}
	call, found := s.takeMCPCall(params)
	if !found {
		s.Transcript.Notice(artifacts.NoticeWarning, "the MCP server "+params.ServerName+" asked, and was declined: "+params.Message)
		answer(false)
		return
	}
	s.approve(id, params.ThreadID, []artifacts.ToolCall{call}, answer)
}

// takeMCPCall finds the call that an approval is about, since Codex does not give its id.
func (s server) takeMCPCall(approval params) (artifacts.ToolCall, bool) {
	meta := approval.Meta
	at := slices.IndexFunc(s.mcpCalls, func(call item) bool {
		sameTool := call.Server == approval.ServerName && call.Tool == cmp.Or(meta.Tool, call.Tool)
		return sameTool && (meta.Arguments == nil || sameJSON(meta.Arguments, call.Arguments))
	})
	if meta.Kind != "mcp_tool_call" || at < 0 {
		return artifacts.ToolCall{}, false
	}
	call := toolCalls(s.mcpCalls[at])[0]
	s.mcpCalls = slices.Delete(s.mcpCalls, at, at+1)
	return call, true
}

func sameJSON(a, b json.RawMessage) bool {
	return reflect.DeepEqual(child.Decode[any](a), child.Decode[any](b))
}

// widenSandbox serves the model's request for more access, which lasts until the end of Codex's turn.
func (s server) widenSandbox(id json.RawMessage, params params) {
	call := artifacts.ToolCall{
		ID: params.ItemID, Name: permissionsTool, Args: string(params.Permissions), Subject: describeAccess(params.Permissions),
		Parent: s.parentOf(params.ThreadID),
	}
	if params.Reason != "" {
		call.Subject += ": " + params.Reason
	}
	s.called(call)
	s.approve(id, params.ThreadID, []artifacts.ToolCall{call}, func(accepted bool) {
		granted := json.RawMessage("{}")
		if accepted && params.Permissions != nil {
			granted = params.Permissions
		}
		// Codex sends no item for this call.
		s.Transcript.EndCall(artifacts.ToolResult{Call: call.ID, Output: "Granted for this turn."})
		s.Send(outgoing{ID: id, Result: map[string]json.RawMessage{"permissions": granted}})
	})
}

// describeAccess words a request for access, as in "network, write /srv/cache".
func describeAccess(permissions json.RawMessage) string {
	asked := child.Decode[access](permissions)
	var parts []string
	add := func(part string) {
		if !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	if asked.Network.Enabled {
		add("network")
	}
	for _, path := range asked.FileSystem.Read {
		add("read " + path)
	}
	for _, path := range asked.FileSystem.Write {
		add("write " + path)
	}
	for _, entry := range asked.FileSystem.Entries {
		add(entry.Access + " " + cmp.Or(entry.Path.Path, entry.Path.Pattern, string(entry.Path.Value)))
	}
	return cmp.Or(strings.Join(parts, ", "), string(permissions))
}

// ask serves the model's questions to the user. A reply is kept in the run's log, so none is asked for a secret.
func (s server) ask(id json.RawMessage, params params) {
	var questions []child.Question
	for _, question := range params.Questions {
		if question.IsSecret {
			s.Transcript.Notice(artifacts.NoticeWarning, "codex asked for a secret, and was declined: "+question.Question)
		} else {
			questions = append(questions, child.Question{ID: question.ID, Question: question.Question, Options: question.Options})
		}
	}
	call := artifacts.ToolCall{ID: params.ItemID, Name: agents.ToolContactSupervisor, Parent: s.parentOf(params.ThreadID)}
	if len(questions) > 0 {
		call.Subject = questions[0].Question
		s.called(call)
	}
	s.Requests.Ask(string(id), call, questions, func(replies []string) {
		type answer struct {
			Answers []string `json:"answers"`
		}
		answers := map[string]answer{}
		for i, question := range questions {
			answers[question.ID] = answer{replies[i : i+1]}
		}
		s.Send(outgoing{ID: id, Result: map[string]map[string]answer{"answers": answers}})
	})
}

func (s server) contact(id json.RawMessage, params params) {
	call := child.ContactCall(params.CallID, params.Arguments)
	call.Parent = s.parentOf(params.ThreadID)
	s.called(call)
	s.Requests.Contact(string(id), call, func(text string, failed bool) {
		s.Send(outgoing{ID: id, Result: struct {
			Success bool    `json:"success"`
			Items   []input `json:"contentItems"`
		}{!failed, []input{{Type: "inputText", Text: text}}}})
	})
}
