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

// serve answers a request of Codex. One that went unanswered would hold up the turn for good.
func (p *protocol) serve(id json.RawMessage, method string, params params) {
	switch {
	case method == "item/commandExecution/requestApproval":
		call, known := p.Transcript.Call(params.ItemID)
		if !known || params.Command != "" {
			call = commandCall(params.ItemID, params.Command)
		}
		p.approve(id, params.ThreadID, []artifacts.ToolCall{call}, p.decide(id))
	case method == "item/fileChange/requestApproval" && len(p.changes[params.ItemID]) > 0:
		p.approve(id, params.ThreadID, p.patchCalls(params.ItemID), p.decide(id))
	case method == "item/permissions/requestApproval":
		p.widenSandbox(id, params)
	case method == "mcpServer/elicitation/request":
		p.elicit(id, params)
	case method == "item/tool/call" && params.Tool == agents.ToolContactSupervisor:
		p.contact(id, params)
	case method == "item/tool/requestUserInput":
		p.ask(id, params)
	default:
		p.Transcript.Notice(artifacts.NoticeWarning, "codex asked for "+method+", which muster does not serve")
		p.Send(outgoing{ID: id, Error: &rpcError{Code: -32601, Message: "muster does not serve " + method}})
	}
}

// approve tells answer whether each of the calls is permitted. What Codex has had accepted may run outside
// its sandbox, so nothing is accepted unless a rule or the supervisor says so.
func (p *protocol) approve(id json.RawMessage, thread string, calls []artifacts.ToolCall, answer func(accepted bool)) {
	if len(calls) == 0 {
		answer(true)
		return
	}
	calls[0].Parent = p.parentOf(thread)
	unsaid := config.Ask
	if p.unconfined && slices.Contains([]string{agents.ToolBash, agents.ToolEdit, agents.ToolWrite}, calls[0].Name) {
		unsaid = config.Allow
	}
	p.Requests.Permit(string(id), calls[0], unsaid, func(verdict agents.Verdict) {
		if verdict.Allowed {
			p.approve(id, thread, calls[1:], answer)
			return
		}
		// A decline has no room for a reason.
		p.tell(thread, "About your last tool call: "+verdict.Reason)
		answer(false)
	})
}

// decide returns the answer to the approval of a command or a patch.
func (p *protocol) decide(id json.RawMessage) func(accepted bool) {
	return func(accepted bool) {
		p.Send(outgoing{ID: id, Result: map[string]string{"decision": decision(accepted)}})
	}
}

func decision(accepted bool) string {
	if accepted {
		return "accept"
	}
	return "decline"
}

// patchCalls returns a call for each file of a patch, and one for each place that it moves a file to.
func (p *protocol) patchCalls(itemID string) []artifacts.ToolCall {
	changes := p.changes[itemID]
	calls := toolCalls(item{Type: "fileChange", ID: itemID, Changes: changes})
	for i, change := range changes {
		if target := change.Kind.MovePath; target != "" {
			calls = append(calls, artifacts.ToolCall{ID: calls[i].ID, Name: agents.ToolWrite, Subject: target, Args: calls[i].Args})
		}
	}
	return calls
}

// elicit serves both Codex's approval of an MCP tool's call and a server's own form, which come the same way.
func (p *protocol) elicit(id json.RawMessage, params params) {
	answer := func(accepted bool) {
		p.Send(outgoing{ID: id, Result: map[string]string{"action": decision(accepted)}})
	}
	call, found := p.takeMCPCall(params)
	if !found {
		p.Transcript.Notice(artifacts.NoticeWarning, "the MCP server "+params.ServerName+" asked, and was declined: "+params.Message)
		answer(false)
		return
	}
	p.approve(id, params.ThreadID, []artifacts.ToolCall{call}, answer)
}

// takeMCPCall finds the call that an approval is about, since Codex does not give its id.
func (p *protocol) takeMCPCall(approval params) (artifacts.ToolCall, bool) {
	meta := approval.Meta
	at := slices.IndexFunc(p.mcpCalls, func(call item) bool {
		sameTool := call.Server == approval.ServerName && call.Tool == cmp.Or(meta.Tool, call.Tool)
		return sameTool && (meta.Arguments == nil || sameJSON(meta.Arguments, call.Arguments))
	})
	if meta.Kind != "mcp_tool_call" || at < 0 {
		return artifacts.ToolCall{}, false
	}
	call := toolCalls(p.mcpCalls[at])[0]
	p.mcpCalls = slices.Delete(p.mcpCalls, at, at+1)
	return call, true
}

func sameJSON(a, b json.RawMessage) bool {
	return reflect.DeepEqual(child.Decode[any](a), child.Decode[any](b))
}

// widenSandbox serves the model's request for more access, which lasts until the end of Codex's turn.
func (p *protocol) widenSandbox(id json.RawMessage, params params) {
	call := artifacts.ToolCall{
		ID: params.ItemID, Name: permissionsTool, Args: string(params.Permissions), Subject: describeAccess(params.Permissions),
		Parent: p.parentOf(params.ThreadID),
	}
	if params.Reason != "" {
		call.Subject += ": " + params.Reason
	}
	p.called(call)
	p.approve(id, params.ThreadID, []artifacts.ToolCall{call}, func(accepted bool) {
		granted := json.RawMessage("{}")
		if accepted && params.Permissions != nil {
			granted = params.Permissions
		}
		// Codex sends no item for this call.
		p.Transcript.EndCall(artifacts.ToolResult{Call: call.ID, Output: "Granted for this turn."})
		p.Send(outgoing{ID: id, Result: map[string]json.RawMessage{"permissions": granted}})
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
func (p *protocol) ask(id json.RawMessage, params params) {
	var questions []child.Question
	for _, question := range params.Questions {
		if question.IsSecret {
			p.Transcript.Notice(artifacts.NoticeWarning, "codex asked for a secret, and was declined: "+question.Question)
		} else {
			questions = append(questions, child.Question{ID: question.ID, Question: question.Question, Options: question.Options})
		}
	}
	call := artifacts.ToolCall{ID: params.ItemID, Name: agents.ToolContactSupervisor, Parent: p.parentOf(params.ThreadID)}
	if len(questions) > 0 {
		call.Subject = questions[0].Question
		p.called(call)
	}
	p.Requests.Ask(string(id), call, questions, func(replies []string) {
		type answer struct {
			Answers []string `json:"answers"`
		}
		answers := map[string]answer{}
		for i, question := range questions {
			answers[question.ID] = answer{replies[i : i+1]}
		}
		p.Send(outgoing{ID: id, Result: map[string]map[string]answer{"answers": answers}})
	})
}

func (p *protocol) contact(id json.RawMessage, params params) {
	call := child.ContactCall(params.CallID, params.Arguments)
	call.Parent = p.parentOf(params.ThreadID)
	p.called(call)
	p.Requests.Contact(string(id), call, func(text string, failed bool) {
		p.Send(outgoing{ID: id, Result: struct {
			Success bool    `json:"success"`
			Items   []input `json:"contentItems"`
		}{!failed, []input{{Type: "inputText", Text: text}}}})
	})
}
