package assist

import (
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// commandMark, as the first character of a message, opens the list of slash commands.
const commandMark = "/"

// listCommands fills a list from the agent's CLI, which takes a second or more to start.
func listCommands(to *list, ask func() ([]agents.SlashCommand, error)) tea.Cmd {
	return func() tea.Msg {
		commands, err := ask()
		if err != nil {
			return ui.NoticeMsg{Tone: ui.Warning, Text: "Cannot list the commands: " + err.Error()}
		}
		listed := listedMsg{list: to, about: map[string]string{}}
		for _, command := range commands {
			listed.names = append(listed.names, command.Name)
			listed.about[command.Name] = command.Description
		}
		return listed
	}
}

// findCommands returns the names that start with typed, and then those that hold it. A looser match would
// take the first word of "/tmp is full" for some command.
func findCommands(typed string, among []string) []string {
	var starting, holding []string
	for _, name := range among {
		switch at := strings.Index(strings.ToLower(name), strings.ToLower(typed)); {
		case at == 0:
			starting = append(starting, name)
		case at > 0:
			holding = append(holding, name)
		}
	}
	return slices.Concat(starting, holding)
}
