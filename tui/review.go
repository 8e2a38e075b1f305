package tui

import (
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/prompt"
	"github.com/agent-muster/muster/tui/internal/ui"
)

func (m *model) actOnReview(action keys.Action, subject *ui.Subject) (cmd tea.Cmd) {
	switch action {
	case keys.Widen:
		m.wide = !m.wide || !m.opened
	case keys.Filter:
		m.dialog = &prompt.Query{
			Kit: m.kit, Title: "Search the diff", Where: ui.UnderRun, Line: field.Line(m.kit, "Text to find"),
			Entered: func(text string) tea.Cmd { return m.diff.Search(strings.TrimSpace(text)) },
		}
	case keys.Editor:
		path, line, _ := m.diff.Place() // The refusal has ruled out an error.
		cmd = m.terminal.EditAt(path, line)
	case keys.SinceReview:
		m.diff.Follow(&subject.Run)
		if m.situation().reviewing() || !m.diff.SinceReview(subject.Run.ID) {
			m.diff.Act(action)
		}
		m.pane.Show(m.diff)
	default:
		cmd, _ = m.diff.Act(action)
	}
	m.opened = true
	return cmd
}
