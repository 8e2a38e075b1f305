package claude

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/artifacts"
)

type slashCommand struct {
	Name, Description string
	Aliases           []string
	Builtin           bool
}

// usable leaves out those of Claude Code's own commands that would take the conversation or its model from
// under the run, or that need work in the background.
func usable(listed []slashCommand) []child.Command {
	unfit := []string{"clear", "model", "loop", "workflow-launch-exec"}
	var commands []child.Command
	for _, command := range listed {
		if command.Builtin && slices.Contains(unfit, command.Name) || strings.HasPrefix(command.Name, "__") {
			continue
		}
		for _, name := range append([]string{command.Name}, command.Aliases...) {
			commands = append(commands, child.Command{SlashCommand: agents.SlashCommand{Name: name, Description: command.Description}})
		}
	}
	return commands
}

func (p *protocol) offer(listed []slashCommand) {
	if p.IsWhole() {
		p.Outbox.Offer(usable(listed))
	}
}

// endCommand takes the result of a command that never went to the conversation's model.
func (p *protocol) endCommand(result event) {
	p.commanding, p.commanded, p.output = false, true, cmp.Or(result.Result, p.compactError)
	p.compactError = ""
	p.meter.endTurn(result.Models)
	p.subagents.endCommand(artifacts.ToolResult{Output: result.Result, Failed: result.IsError})
	if result.IsError && !p.Cutting() {
		p.Abandon(p.Errorf("failed to run the command: %s", cmp.Or(result.Result, strings.Join(result.Errors, "; "))))
		return
	}
	if len(p.queued) > 0 && p.output != "" {
		p.Transcript.Notice(artifacts.NoticeInfo, p.output) // The turn goes on, with the message behind it.
	}
	p.Outbox.Mark(p.handle(""))
	p.finishIfIdle()
}

// listing starts neither hooks nor MCP servers.
func listing(ctx context.Context, spec agents.Spec) child.Listing {
	args := []string{
		"-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose",
		"--no-session-persistence", "--strict-mcp-config", `--settings={"disableAllHooks":true}`,
	}
	if untrustedFile(ctx, spec) != "" {
		args = append(args, "--setting-sources=user")
	}
	return child.Listing{
		Args:     args,
		Requests: []string{`{"type":"control_request","request_id":"initialize","request":{"subtype":"initialize"}}`},
		Read: func(line []byte) ([]child.Command, bool) {
			response := child.Decode[event](line).Response
			return usable(response.Response.Commands), response.RequestID == "initialize"
		},
	}
}
