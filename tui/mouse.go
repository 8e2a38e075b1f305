package tui

import (
	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// mouse takes clicks and the wheel to the part of the last frame that they are on.
type mouse struct{ *model }

func (m mouse) press(msg tea.MouseMsg) tea.Cmd {
	if msg.Action != tea.MouseActionPress {
		return nil
	}
	s := m.screen
	switch msg.Button {
	case tea.MouseButtonWheelUp:
		return m.wheel(msg, keys.Up, tea.KeyPgUp)
	case tea.MouseButtonWheelDown:
		return m.wheel(msg, keys.Down, tea.KeyPgDown)
	case tea.MouseButtonLeft:
		m.notices.Clear()
	default:
		return nil
	}
	switch clickable, ok := m.dialog.(ui.Clickable); {
	case ok && s.dialog.holds(msg.X, msg.Y):
		return m.closing(m.dialog)(clickable.Click(msg.Y-s.dialog.y, m.now))
	case m.dialog != nil:
	case s.list.holds(msg.X, msg.Y):
		// Where the run's pane is a page of its own, a second click opens it.
		m.opened = m.roster.Click(msg.Y-s.list.y) && s.run.height == 0
	case s.run.holds(msg.X, msg.Y):
		m.opened = true
		if m.roster.Plan() != nil {
			return nil
		}
		return m.pane.Click(msg.X-s.run.x, msg.Y-s.run.y, m.now)
	}
	return nil
}

func (m mouse) wheel(msg tea.MouseMsg, direction keys.Action, page tea.KeyType) tea.Cmd {
	s := m.screen
	switch _, scrolls := m.dialog.(ui.Clickable); {
	case scrolls && s.dialog.holds(msg.X, msg.Y):
		return m.key(tea.KeyMsg{Type: page})
	case s.run.holds(msg.X, msg.Y):
		return m.scrollRun(direction)
	case s.list.holds(msg.X, msg.Y) && m.dialog == nil:
		m.roster.Act(direction)
	}
	return nil
}
