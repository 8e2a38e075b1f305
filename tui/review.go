package tui

import (
	"cmp"
	"errors"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/prompt"
	"github.com/agent-muster/muster/tui/internal/proof"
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

// lostByDiscard says what a discard removes.
func (m *model) lostByDiscard(order ui.Order) string {
	var all artifacts.Work
	for _, target := range order.Targets {
		run, _ := m.roster.Run(target.ID)
		work := run.SeenWork()
		all.Files, all.Added, all.Removed = all.Files+work.Files, all.Added+work.Added, all.Removed+work.Removed
	}
	undo := m.kit.Keys.Key(keys.TakeBack) + " brings it back."
	if len(order.Targets) > 1 {
		return "Their worktrees are removed, with " + cmp.Or(proof.Size(all), "whatever they hold") + ". Each patch stays with its run, and " + undo
	}
	return "Its worktree is removed, with " + cmp.Or(proof.Size(all), "whatever it holds") + ". The patch stays with the run, and " + undo
}
