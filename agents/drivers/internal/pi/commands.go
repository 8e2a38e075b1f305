package pi

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
)

// compactCommand belongs to pi's screen, and has a request of its own in RPC mode.
const compactCommand = "compact"

// commandGrace is how long an extension's command has to start a turn after it has returned.
const commandGrace = 500 * time.Millisecond

type slashCommand struct{ Name, Description, Source string }

func commandsOf(listed []slashCommand) []child.Command {
	var commands []child.Command
	for _, command := range slices.DeleteFunc(listed, func(command slashCommand) bool { return command.Name == compactCommand }) {
		commands = append(commands, child.Command{
			SlashCommand: agents.SlashCommand{Name: command.Name, Description: command.Description},
			// Templates and skills only expand to text.
			Steers: command.Source != "extension",
		})
	}
	return append(commands, child.Command{SlashCommand: agents.SlashCommand{Name: compactCommand, Description: "Replace the conversation so far with a summary"}})
}

// findCommands offers the commands, and then calls then.
func (p *protocol) findCommands(then func()) {
	if !p.IsWhole() {
		then()
		return
	}
	p.call(command{Type: "get_commands"}, func(response event) {
		p.Outbox.Offer(commandsOf(response.Data.Commands))
		then()
	})
}

func (p *protocol) runCompact(instructions string) {
	p.call(command{Type: "compact", CustomInstructions: instructions}, func(response event) { p.FinishCommand(response.Error) })
}

// commandReturned follows a command of an extension, which may have started a turn or may be about to.
func (p *protocol) commandReturned(batch child.Batch) {
	p.Outbox.Joined(batch.IDs...)
	p.prompts = nil
	if p.hasRun && !p.running {
		p.Finish(p.outcome())
		return
	}
	p.Requests.After(commandGrace, func() {
		p.call(command{Type: "get_state"}, func(state event) {
			if !p.hasRun && !state.Data.IsStreaming {
				p.FinishCommand(strings.Join(p.printed, "\n"))
			}
		})
	})
}

// trustFlag has pi take a project's own files, which can run commands, or leave them out.
func trustFlag(spec agents.Spec) string {
	if spec.Settings.Project.Trusted && child.IsWhole(spec.Launch.Agent) {
		return "--approve"
	}
	return "--no-approve"
}

func listing(_ context.Context, spec agents.Spec) child.Listing {
	return child.Listing{
		Args:     []string{"--mode", "rpc", "--no-session", "--no-mcp", trustFlag(spec)},
		Requests: []string{`{"id":"commands","type":"get_commands"}`},
		Read: func(line []byte) ([]child.Command, bool) {
			response := child.Decode[event](line)
			return commandsOf(response.Data.Commands), response.ID == "commands"
		},
	}
}
