package tui

import (
	"errors"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/prompt"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// forReview reports whether an action belongs to the review. Some do only while a diff has the focus.
func (m *model) forReview(action keys.Action, subject *ui.Subject) bool {
	switch action {
	case keys.Widen, keys.SinceReview, keys.SideBySide, keys.MoreContext, keys.LessContext, keys.NextHunk, keys.PriorHunk:
		return true
	case keys.UnfoldAll:
		return m.showsDiff(subject)
	case keys.Mark, keys.Unfold, keys.Filter, keys.Editor:
		return m.opened && m.showsDiff(subject)
	default:
		return false
	}
}

func (m *model) showsDiff(subject *ui.Subject) bool {
	return subject != nil && m.reviewing() && m.diff.Shows(subject.Run.ID)
}

func (m *model) reviewRefusal(action keys.Action, subject *ui.Subject) error {
	switch {
	case subject == nil:
		return errors.New("no run is selected")
	case action == keys.Widen && m.width < twoPanes:
		return errors.New("in a window this narrow, an open run has the whole width already")
	case action == keys.Widen, action == keys.SinceReview:
		return nil
	case !m.showsDiff(subject):
		return errors.New("that key acts on the diff, which " + m.kit.Keys.Key(keys.Diff) + " shows")
	case action == keys.Editor:
		_, _, err := m.diff.Place()
		return err
	default:
		return nil
	}
}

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
		if m.reviewing() || !m.diff.SinceReview(subject.Run.ID) {
			m.diff.Act(action)
		}
		m.pane.Show(m.diff)
	default:
		cmd, _ = m.diff.Act(action)
	}
	m.opened = true
	return cmd
}
