package child

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config/suggest"
)

// IsWhole reports whether a role gets all of the CLI as the user has it, which is so if it lists no tools.
func IsWhole(role artifacts.Role) bool { return role.Tools == nil }

// MayDelegate reports whether a role gets the CLI's own subagents.
func MayDelegate(role artifacts.Role) bool {
	return IsWhole(role) && !slices.Contains(role.ExcludedTools, agents.ToolSubagent)
}

// Command is a slash command that a CLI offers.
type Command struct {
	agents.SlashCommand
	// Steers is set if it can join a turn that is under way. Any other waits for the end of the turn.
	Steers bool
}

// Invocation is a message that runs a command.
type Invocation struct{ Name, Args string }

// parseInvocation reads text that has the form of a command. A path has more slashes, or other characters.
func parseInvocation(text string) (Invocation, bool) {
	if !strings.HasPrefix(text, "/") {
		return Invocation{}, false
	}
	match := regexp.MustCompile(`^/([\pL\pN_][\pL\pN_.:-]{0,199})(\s|$)`).FindStringSubmatch(text)
	if match == nil {
		return Invocation{}, false
	}
	return Invocation{Name: match[1], Args: strings.TrimSpace(text[len(match[0]):])}, true
}

// isPath reports whether the name is that of a file or folder at the root, as in "/tmp is full".
func (i Invocation) isPath() bool {
	_, err := os.Lstat("/" + strings.TrimRight(i.Name, ".:"))
	return err == nil
}

// commandList is what one process of a CLI offers.
type commandList []Command

func (l commandList) find(name string) (Command, bool) {
	at := slices.IndexFunc(l, func(command Command) bool { return command.Name == name })
	if at < 0 {
		return Command{}, false
	}
	return l[at], true
}

// hint names the command that was most likely meant, to end a sentence with.
func (l commandList) hint(name string) string {
	var names []string
	for _, command := range l {
		// A plugin's commands, and pi's skills, have a prefix that is easy to forget.
		if strings.HasSuffix(command.Name, ":"+name) {
			return fmt.Sprintf("; did you mean %q?", "/"+command.Name)
		}
		names = append(names, "/"+command.Name)
	}
	return suggest.Hint("/"+name, names)
}

// Offer tells which commands the CLI has.
func (o *Outbox) Offer(commands []Command) { o.commands = commands }

// invocationIn returns the form of a command that a message has, unless muster itself wrote it.
func (o *Outbox) invocationIn(message artifacts.Message) (Invocation, bool) {
	if message.Origin == artifacts.FromMuster {
		return Invocation{}, false
	}
	return parseInvocation(message.Text)
}

// commandIn returns the command that a message runs, if it runs one.
func (o *Outbox) commandIn(message artifacts.Message) (Command, Invocation, bool) {
	invocation, ok := o.invocationIn(message)
	command, found := o.commands.find(invocation.Name)
	return command, invocation, ok && found
}

// asText returns what the model is sent for a message that runs no command. If it looks as if it was meant
// to, both the user and the model are told, lest the model act as if the command had run.
func (o *Outbox) asText(message artifacts.Message) string {
	invocation, ok := o.invocationIn(message)
	switch {
	case !ok || invocation.isPath():
		return message.Prompt()
	case !o.hasCommands:
		o.transcript.NoticeOnce(artifacts.NoticeWarning, "/"+invocation.Name+" is sent as text, since muster runs no commands of "+o.cliName)
		return message.Prompt()
	case !o.isWhole:
		o.transcript.NoticeOnce(artifacts.NoticeWarning, "/"+invocation.Name+" is sent as text, since an agent with a tools list runs no commands")
		return message.Prompt()
	}
	o.transcript.Notice(artifacts.NoticeWarning, o.cliName+" has no command /"+invocation.Name+" for this run, so the message is sent as text"+
		o.commands.hint(invocation.Name))
	return message.Prompt() + "\n\n[There is no command of that name, so none has run. If one was meant, say so and stop.]"
}

// FinishCommand ends a turn whose command the CLI has carried out by itself, with this output.
func (s *Session) FinishCommand(output string) {
	s.turn.commanded = true
	s.Finish(output, nil)
}

// afterCommand records the output of a command that called for no reply. It is the answer only if the agent
// has no other. If the command came in the middle of the work, that goes on.
func (s *Session) afterCommand(batch Batch, output string) (answer string, goesOn bool) {
	if strings.TrimSpace(output) == "" {
		output = "/" + batch.Command.Name + " is done."
	}
	for event, err := range s.host.History() {
		s.Check(err)
		switch receipt := event.Receipt; {
		case event.Inherited:
		case receipt != nil && receipt.Message != nil && receipt.State == artifacts.ReceiptDelivered:
			goesOn = goesOn || !slices.Contains(batch.IDs, receipt.ID)
		case event.Assistant != nil && !event.Assistant.Cut && goesOn:
			answer = event.Assistant.Answer()
		case event.Finished:
			goesOn = false
		case event.State != nil && event.State.To == artifacts.Done:
			answer, goesOn = "", false
		}
	}
	s.Check(s.host.Delivered(batch.IDs...))
	if goesOn || answer != "" {
		s.Transcript.Notice(artifacts.NoticeInfo, output)
		return answer, goesOn
	}
	s.Transcript.Say("", artifacts.Part{Text: output})
	s.Transcript.EndReply()
	return output, false
}
