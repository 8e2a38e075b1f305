package diff

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// wholeFile is more lines than any file in a diff has.
const wholeFile = 1 << 26

// contexts are the steps of unchanged lines around a change. 0 is the usual three.
var contexts = []int{0, 10, 30, wholeFile}

// Act moves the cursor, or changes what is shown.
func (m *Model) Act(action keys.Action) (tea.Cmd, bool) {
	if action == keys.SinceReview {
		m.spec.SinceReview, m.spec.Against = !m.spec.SinceReview, ""
		return nil, true
	}
	if !m.ready() {
		return nil, slices.Contains([]keys.Action{keys.Up, keys.Down, keys.PageUp, keys.PageDown, keys.Top, keys.Bottom}, action)
	}
	switch action {
	case keys.Mark:
		return m.page.markViewed(), true
	case keys.Unfold:
		file := m.page.here().file
		m.page.setFolded(file, !m.page.isFolded(file))
	case keys.UnfoldAll:
		m.page.foldAll()
	case keys.Open:
		m.page.open()
	case keys.MoreContext:
		return m.stepContext(1), true
	case keys.LessContext:
		return m.stepContext(-1), true
	case keys.SideBySide:
		return m.switchColumns(), true
	case keys.NextMatch:
		m.view.goToMatch(1)
	case keys.PriorMatch:
		m.view.goToMatch(-1)
	case keys.Back:
		searching := m.Query() != ""
		m.view.setSearch("")
		return nil, searching
	default:
		return nil, m.moveBy(action)
	}
	return nil, true
}

func (m *Model) moveBy(action keys.Action) bool {
	p, screen := &m.page, max(1, m.view.height-2)
	switch action {
	case keys.Up:
		p.move(-1)
	case keys.Down:
		p.move(1)
	case keys.PageUp:
		m.view.turnPage(-screen)
	case keys.PageDown:
		m.view.turnPage(screen)
	case keys.Top:
		p.cursor = 0
	case keys.Bottom:
		p.move(len(p.stops))
	case keys.NextBlock:
		p.nextFile()
	case keys.PriorBlock:
		p.previousFile()
	case keys.NextHunk:
		p.stepHunk(1)
	case keys.PriorHunk:
		p.stepHunk(-1)
	default:
		return false
	}
	return true
}

// Click moves the cursor to a line, goes to a file of the list, or folds a file by its heading.
func (m *Model) Click(line int) {
	if line >= 0 && line < len(m.page.drawn) && m.page.drawn[line] >= 0 {
		m.page.cursor = m.page.drawn[line]
		m.page.open()
	}
}

func (m *Model) stepContext(step int) tea.Cmd {
	at := slices.Index(contexts, m.spec.Context) + step
	switch {
	case m.page.Edits:
		return ui.Say(ui.Info, "Without a worktree, the diff has only the lines that the run's tools reported")
	case at < 0:
		return ui.Say(ui.Info, "Three lines around each change is the least")
	case at == len(contexts):
		return ui.Say(ui.Info, "The files are shown whole already")
	}
	m.spec.Context = contexts[at]
	return nil
}

func (m *Model) switchColumns() tea.Cmd {
	if m.view.width < leastForColumns {
		return ui.Say(ui.Info, "There is no room for two columns; "+m.kit.Keys.Key(keys.Widen)+" gives the run the whole width")
	}
	m.wantsColumns = new(!m.page.columns)
	return nil
}
