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
		m.spec.SinceReview = !m.spec.SinceReview
		return nil, true
	}
	if !m.ready() {
		return nil, slices.Contains([]keys.Action{keys.Up, keys.Down, keys.PageUp, keys.PageDown, keys.Top, keys.Bottom}, action)
	}
	switch action {
	case keys.Mark:
		return m.markViewed(), true
	case keys.Unfold:
		file := m.page.here().file
		m.setFolded(file, !m.isFolded(file))
	case keys.UnfoldAll:
		m.foldAll()
	case keys.Open:
		m.open()
	case keys.MoreContext:
		return m.stepContext(1), true
	case keys.LessContext:
		return m.stepContext(-1), true
	case keys.SideBySide:
		return m.switchColumns(), true
	case keys.NextMatch:
		m.goToMatch(1)
	case keys.PriorMatch:
		m.goToMatch(-1)
	case keys.Back:
		searching := m.Query() != ""
		m.setSearch("")
		return nil, searching
	default:
		return nil, m.moveBy(action)
	}
	return nil, true
}

func (m *Model) moveBy(action keys.Action) bool {
	p, screen := &m.page, max(1, m.height-2)
	switch action {
	case keys.Up:
		p.move(-1)
	case keys.Down:
		p.move(1)
	case keys.PageUp:
		m.turnPage(-screen)
	case keys.PageDown:
		m.turnPage(screen)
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

// turnPage moves the view and the cursor by so many lines of the screen, so that no wrapped line is passed over unseen.
func (m *Model) turnPage(lines int) {
	p, step := &m.page, max(-1, min(lines, 1))
	edge := p.top
	for used := 0; edge+step >= 0 && edge+step < len(p.stops); edge += step {
		used += m.heightOf(min(edge, edge+step))
		if used > lines*step && edge != p.top {
			break
		}
	}
	by := edge - p.top
	if by == 0 {
		by = lines // The view is at its end, and the cursor is not.
	}
	p.move(by)
	p.top = min(edge, max(p.top, m.highestTop(len(p.stops)-1)))
}

// Click moves the cursor to a line, goes to a file of the list, or folds a file by its heading.
func (m *Model) Click(line int) {
	if line >= 0 && line < len(m.drawn) && m.drawn[line] >= 0 {
		m.page.cursor = m.drawn[line]
		m.open()
	}
}

func (m *Model) open() {
	switch r := m.page.here(); r.kind {
	case listed:
		m.setFolded(r.file, false)
		m.page.goToFile(r.file)
	case heading:
		m.setFolded(r.file, !m.isFolded(r.file))
	}
}

func (m *Model) isViewed(file int) bool {
	return file < m.page.changed && m.viewed.has(&m.page.Files[file])
}

func (m *Model) isFolded(file int) bool {
	if folded, chosen := m.folded[nameOf(&m.page.Files[file])]; chosen {
		return folded
	}
	return m.isViewed(file)
}

func (m *Model) setFolded(file int, folded bool) {
	if m.isFolded(file) != folded {
		m.folded[nameOf(&m.page.Files[file])] = folded
		m.rearrange()
	}
}

// foldAll unfolds every file if any is folded, and else folds them all.
func (m *Model) foldAll() {
	anyFolded := false
	for file := range m.page.Files {
		anyFolded = anyFolded || m.isFolded(file)
	}
	for file := range m.page.Files {
		m.folded[nameOf(&m.page.Files[file])] = !anyFolded
	}
	m.rearrange()
}

// markViewed marks and folds the cursor's file, or undoes that. It then goes on to the next that is left to read.
func (m *Model) markViewed() tea.Cmd {
	p := &m.page
	r := p.here()
	if r.file >= p.changed {
		return ui.Say(ui.Info, "That file has not changed since the review")
	}
	m.viewed.toggle(&p.Files[r.file])
	delete(m.folded, nameOf(&p.Files[r.file]))
	m.rearrange()
	switch {
	case r.kind == listed:
		p.cursor = min(p.cursor+1, len(p.Files)-1)
	case m.isViewed(r.file):
		for step := range p.changed {
			if next := (r.file + step) % p.changed; !m.isViewed(next) {
				p.goToFile(next)
				return nil
			}
		}
		p.cursor = 0
		return ui.Say(ui.Info, "Every file is viewed")
	}
	return nil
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
	if m.width < leastForColumns {
		return ui.Say(ui.Info, "There is no room for two columns; "+m.kit.Keys.Key(keys.Widen)+" gives the run the whole width")
	}
	m.wantsColumns = new(!m.columns)
	return nil
}
