package claude

import (
	"cmp"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/artifacts"
)

// subagents follows Claude Code's own subagents, whose calls it records under the call that started each.
type subagents struct {
	transcript *child.Transcript
	meter      *meter
	// known holds them by Claude Code's id.
	known map[string]*subagent
}

type subagent struct {
	// parent is the id of the call that started it, and reply that of its latest reply.
	parent, reply string
	// ofCommand is set if a command started it. Claude Code then asks about its calls as they come, but
	// tells of its replies and of their results only at the end.
	ofCommand bool
}

func (s *subagents) started(task event) {
	if task.TaskType != "local_agent" {
		return
	}
	agent := &subagent{parent: cmp.Or(task.ToolUseID, task.TaskID), ofCommand: task.ToolUseID == ""}
	s.known[task.TaskID] = agent
	if agent.ofCommand {
		s.transcript.StartCall(artifacts.ToolCall{ID: agent.parent, Name: agents.ToolSubagent, Subject: task.Description})
	}
}

// endCommand ends the subagents that a command has started.
func (s *subagents) endCommand(result artifacts.ToolResult) {
	for id, agent := range s.known {
		if agent.ofCommand {
			result.Call = agent.parent
			s.transcript.EndCall(result)
			delete(s.known, id)
		}
	}
}

// find returns a subagent. One whose start was not told stands under parent.
func (s *subagents) find(id, parent string) *subagent {
	id = cmp.Or(id, parent)
	if s.known[id] == nil {
		s.known[id] = &subagent{parent: parent}
	}
	return s.known[id]
}

// call takes a call that a subagent is about to make, and returns it with its parent.
func (s *subagents) call(id string, call artifacts.ToolCall) artifacts.ToolCall {
	agent := s.find(id, id)
	call.Parent = agent.parent
	s.transcript.Announce(call)
	if agent.ofCommand {
		s.transcript.Untime(call)
	}
	s.meter.catchUp()
	return call
}

// receive takes a reply of a subagent, or the results of its calls.
func (s *subagents) receive(event event) {
	agent, message := s.find(event.AgentID, event.Parent), event.Message
	if event.Type == "assistant" && message.ID != agent.reply && message.Model != "<synthetic>" {
		agent.reply = message.ID
		s.meter.countSubagent(agent.parent, message)
	}
	for _, block := range message.Content {
		switch block.Type {
		case "tool_use":
			call := toolCall(block.ID, block.Name, block.Input)
			call.Parent = agent.parent
			s.transcript.Announce(call)
		case "tool_result":
			s.transcript.EndCall(toolResult(block, event.ToolUseResult))
			s.meter.catchUp()
		}
	}
}
