package tui

import (
	"cmp"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/prompt"
	"github.com/agent-muster/muster/tui/internal/proof"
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
