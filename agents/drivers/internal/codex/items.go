package codex

import (
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/artifacts"
)

func (p *protocol) startItem(item item) {
	p.Vitals.Progress()
	p.Vitals.Hidden(item.Type != "agentMessage")
	switch item.Type {
	case "agentMessage", "reasoning":
		p.Meter.Accepted(0)
	case "contextCompaction":
		p.compacting = true
		p.Meter.Sent()
	}
	p.startCalls(item, "")
}

// startCalls records the start of an item's calls, which are a subagent's if parent is set.
func (p *protocol) startCalls(item item, parent string) {
	switch item.Type {
	case "fileChange":
		p.changes[item.ID] = item.Changes
	case "mcpToolCall":
		p.mcpCalls = append(p.mcpCalls, item)
	}
	calls := toolCalls(item)
	if len(calls) == 0 {
		return
	}
	calls[0].Parent = parent
	p.called(calls[0])
	for _, call := range calls {
		call.Parent = parent
		// A patch, an MCP tool, and a command that has no process yet, may first need an approval.
		switch {
		case item.Type == "fileChange":
			p.Transcript.Announce(call)
		case item.Type == "mcpToolCall", item.Type == "commandExecution" && item.ProcessID == "":
			p.Requests.StartUnlessAsked(call)
		default:
			p.Transcript.StartCall(call)
		}
	}
}

// called notes a tool call of the model. What it said before is no answer.
func (p *protocol) called(call artifacts.ToolCall) {
	if call.Parent != "" {
		return
	}
	p.answer = ""
	if !p.replied {
		p.replied = true
		p.Transcript.Say(p.model, artifacts.Part{Call: &call})
	}
}

func (p *protocol) endItem(item item) {
	p.Vitals.Hidden(true)
	switch item.Type {
	case "userMessage":
		p.answer = ""
		p.Outbox.Joined(p.messageIDs(item.ClientID)...)
		// An interrupt can put a message in the thread with no model call to follow.
		if !p.Cutting() {
			p.Outbox.Requested(p.handle())
			p.Meter.Sent()
		}
	case "reasoning":
		p.Transcript.Say(p.model, artifacts.Part{Text: strings.Join(item.Summary, "\n\n"), Thinking: true})
	case "agentMessage":
		p.Transcript.Say(p.model, artifacts.Part{Text: item.Text})
		p.Transcript.EndReply()
		p.replied = true
		if item.Delivery != "async" {
			p.answer, p.spoke = item.Text, true
		}
	case "contextCompaction":
		p.compacting = false
		p.Transcript.Compacted("")
	default:
		p.endCalls(item, p.thread)
	}
}

// endCalls records the results of an item's calls.
func (p *protocol) endCalls(item item, thread string) {
	failed := item.Status == "failed" || item.Status == "declined"
	p.mcpCalls = slices.DeleteFunc(p.mcpCalls, item.hasSameID)
	p.subagents.noteSpawn(item)
	switch item.Type {
	case "commandExecution":
		p.remindOfSandbox(item, thread)
		p.Transcript.EndCall(artifacts.ToolResult{Call: item.ID, Output: item.AggregatedOutput, Failed: failed, Note: child.ExitNote(item.ExitCode)})
	case "fileChange":
		delete(p.changes, item.ID)
		for i, call := range toolCalls(item) {
			result := artifacts.ToolResult{Call: call.ID, Diff: item.Changes[i].hunks()}
			if failed {
				result = artifacts.ToolResult{Call: call.ID, Failed: true, Output: "The patch was not applied."}
			}
			p.Transcript.EndCall(result)
		}
	default:
		p.Transcript.EndCall(artifacts.ToolResult{Call: item.ID, Output: string(item.Result.Content) + item.reports() + item.Error.Message, Failed: failed})
	}
}

func (i item) hasSameID(other item) bool { return i.ID == other.ID }

// toolCalls gives an item as our calls: one for each file of a patch, and none if it is no tool's.
func toolCalls(item item) []artifacts.ToolCall {
	switch item.Type {
	case "commandExecution":
		return []artifacts.ToolCall{commandCall(item.ID, item.Command)}
	case "fileChange":
		var calls []artifacts.ToolCall
		for i, change := range item.Changes {
			call := artifacts.ToolCall{ID: item.ID, Name: agents.ToolEdit, Subject: change.Path, Args: change.args()}
			if change.Kind.Type == "add" {
				call.Name = agents.ToolWrite
			}
			if i > 0 {
				call.ID += "-" + strconv.Itoa(i+1)
			}
			calls = append(calls, call)
		}
		return calls
	case "mcpToolCall":
		return []artifacts.ToolCall{{ID: item.ID, Name: "mcp__" + item.Server + "__" + item.Tool, Args: string(item.Arguments)}}
	case "webSearch":
		return []artifacts.ToolCall{{ID: item.ID, Name: "websearch", Subject: item.Query}}
	case "collabAgentToolCall":
		return []artifacts.ToolCall{subagentCall(item)}
	case "subAgentActivity":
		if item.Kind == "started" {
			return []artifacts.ToolCall{subagentCall(item)}
		}
	case "imageView":
		return []artifacts.ToolCall{{ID: item.ID, Name: agents.ToolRead, Subject: item.Path}}
	}
	return nil
}

func (c change) hunks() string {
	switch c.Kind.Type {
	case "add":
		return child.WholeFile('+', c.Diff)
	case "delete":
		return child.WholeFile('-', c.Diff)
	}
	return c.Diff
}

func (c change) args() string {
	return encode(map[string]string{"path": c.Path, "diff": c.hunks()})
}

func encode(args map[string]string) string {
	text, _ := json.Marshal(args) // strings always encode
	return string(text)
}

// commandCall takes the model's command out of the shell that Codex puts around it, so that rules match it.
func commandCall(id, line string) artifacts.ToolCall {
	words := splitWords(line)
	if len(words) == 3 && isSystemShell(words[0]) && (words[1] == "-lc" || words[1] == "-c") {
		line = words[2]
	}
	return artifacts.ToolCall{ID: id, Name: agents.ToolBash, Subject: line, Args: encode(map[string]string{"command": line})}
}

// isSystemShell looks at the folder too, since the model can name any program as its shell.
func isSystemShell(program string) bool {
	dir, name := path.Split(program)
	return slices.Contains([]string{"bash", "zsh", "sh"}, name) &&
		slices.Contains([]string{"/bin/", "/usr/bin/", "/usr/local/bin/", "/opt/homebrew/bin/", "/run/current-system/sw/bin/"}, dir)
}

// splitWords undoes the quoting with which Codex joins a list of arguments. An open quote gives nil.
func splitWords(line string) []string {
	var words []string
	var word []byte
	var quote byte
	for i := 0; i < len(line); i++ {
		c := line[i]
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case quote == 0 && c == ' ':
			words, word = append(words, string(word)), nil
		case c == '\\' && i+1 < len(line) && (quote == 0 || quote == '"' && strings.IndexByte("$`\"\\", line[i+1]) >= 0):
			i++
			word = append(word, line[i])
		default:
			word = append(word, c)
		}
	}
	if quote != 0 {
		return nil
	}
	return append(words, string(word))
}
