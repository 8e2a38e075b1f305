package tui

import (
	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/tries"
)

// tryChosen carries out what was asked for in the view of the tries.
func (m *model) tryChosen(chosen tries.ChosenMsg) tea.Cmd {
	m.roster.Select(chosen.Run)
	subject := m.roster.Subject()
	if m.dialog != nil || subject == nil || subject.Run.ID != chosen.Run {
		return nil
	}
	switch chosen.Action {
	case keys.Open:
		m.opened = true
		return nil
	case keys.Diff:
		m.diff.Follow(&subject.Run)
		cmd := m.act(keys.Diff)
		m.diff.CompareWith(chosen.Against)
		return cmd
	default:
		return m.act(chosen.Action)
	}
}
