// Package transcript is the tab that shows a run's conversation. It holds a window of the log, and
// draws only the blocks in view, where the viewport of Bubbles would need every line drawn beforehand.
package transcript

import (
	"cmp"
	"fmt"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/markdown"
	"github.com/agent-muster/muster/tui/internal/paths"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// Model is the tab.
type Model struct {
	painter painter
	log     Log
	run     artifacts.Run
	window  *window
	// opening is the page that a fresh window starts from.
	opening       pageKind
	width, height int
	epilogue      []string

	// top is the first line in view. While following, it is worked out from the end.
	top       position
	following bool
	// unseen counts the blocks that have come since the user scrolled away.
	unseen int

	unfoldAll bool
	// flipped holds the blocks that the user folded or unfolded one by one.
	flipped  map[blockID]bool
	selected *block
	search   search
	// drawn holds the block on each line in view.
	drawn []*block
}

// New returns the tab.
func New(kit ui.Kit, log Log) *Model {
	return &Model{painter: painter{Kit: kit, markdown: markdown.New(kit.Theme)}, log: log, window: &window{}, flipped: map[blockID]bool{}}
}

// Title names the tab.
func (m *Model) Title() string { return "Transcript" }

func (m *Model) open(from pageKind) {
	m.window, m.opening, m.following = &window{}, from, from == lastPage
	m.top, m.unseen, m.selected, m.drawn = position{}, 0, nil, nil
	m.search.seeking = 0
}

// Layout draws the lines in view, and asks for the page that is needed next.
func (m *Model) Layout(subject *ui.Subject, space ui.Space) ([]string, tea.Cmd) {
	if subject.Run.ID != m.run.ID {
		m.open(lastPage)
		m.search = search{}
		clear(m.flipped)
	}
	m.run, m.width, m.height = subject.Run, space.Width, space.Height
	m.painter.run, m.painter.folder, m.epilogue = m.run.ID, paths.Folder(&m.run), nil
	if !m.window.newer {
		m.epilogue = m.painter.epilogue(&m.run, m.width)
	}
	if m.window.err != nil && m.run.State != artifacts.Unreadable {
		m.epilogue = append(m.epilogue, m.painter.prose("Cannot read the transcript: "+m.window.err.Error(), m.painter.Failed, m.width)...)
	}
	if end := m.end(); m.following || !m.top.before(end) {
		m.top = end
	}
	return m.view(), m.fetch()
}

// margin is how near, in blocks, the view comes to an edge of the window before the next page is read.
const margin = 3

func (m *Model) fetch() tea.Cmd {
	w := m.window
	grown := m.run.Seq != w.readAt
	var what pageKind
	switch {
	case w.busy, w.err != nil && !grown, m.run.State == artifacts.Unreadable:
		return nil
	case len(w.pages) == 0:
		what, w.readAt = m.opening, m.run.Seq
	case w.older && w.err == nil && m.wantsOlder():
		what = olderPage
	case (w.newer || grown) && m.wantsNewer():
		what, w.readAt = newerPage, m.run.Seq
	default:
		return nil
	}
	return w.read(m.log, m.run.ID, what)
}

// wantsOlder is false where the view is near both edges of a full window, since each read would undo the last.
func (m *Model) wantsOlder() bool {
	if m.search.seeking != 0 {
		return m.search.seeking < 0
	}
	return m.top.block < margin && (!m.window.overfullSoon() || !m.nearEnd())
}

func (m *Model) wantsNewer() bool {
	switch {
	case m.following, m.search.seeking > 0:
		return true
	case m.window.overfullSoon():
		return m.nearEnd() && m.top.block >= margin
	default:
		return !m.window.newer || m.nearEnd()
	}
}

func (m *Model) nearEnd() bool { return len(m.window.blocks)-m.top.block <= m.height+margin }

// Update takes in a page.
func (m *Model) Update(msg tea.Msg) tea.Cmd {
	page, ok := msg.(pageMsg)
	if !ok || page.window != m.window {
		return nil
	}
	w, had := m.window, len(m.window.blocks)
	var anchor blockID
	if m.top.block < had {
		anchor = w.blocks[m.top.block].id
	}
	live := page.pageKind == newerPage && !w.newer
	if w.accept(page) {
		if m.top.block < had {
			m.top.block = m.locate(anchor)
		} else if had > 0 {
			m.top.block = len(w.blocks)
		}
	} else if live && !m.following {
		m.unseen += max(0, len(w.blocks)-had)
	}
	if m.selected != nil {
		at := m.locate(m.selected.id)
		m.selected = nil
		if at < len(w.blocks) {
			m.selected = w.blocks[at]
		}
	}
	if page.err != nil {
		m.search.seeking = 0
	} else if w.match.Run != "" && (page.pageKind == olderPage || !w.older) {
		// The page before the match's has the start of its block.
		m.showJumpTarget()
		w.match = runtime.Match{}
	}
	return m.seek()
}

func compareIDs(a, b blockID) int {
	return cmp.Or(cmp.Compare(a.seq, b.seq), cmp.Compare(a.part, b.part))
}

// locate returns the place of the block with this id, or of the one that has taken its place.
func (m *Model) locate(id blockID) int {
	at, _ := slices.BinarySearchFunc(m.window.blocks, id, func(b *block, id blockID) int { return compareIDs(b.id, id) })
	return at
}

// Act scrolls, folds, selects or searches.
func (m *Model) Act(action keys.Action) (tea.Cmd, bool) {
	switch action {
	case keys.Up:
		m.scroll(-1)
	case keys.Down:
		m.scroll(1)
	case keys.PageUp:
		m.scroll(-max(1, m.height-2))
	case keys.PageDown:
		m.scroll(max(1, m.height-2))
	case keys.Top:
		if m.window.older {
			m.open(firstPage)
		}
		m.top, m.following = position{}, false
	case keys.Bottom:
		if m.window.newer || m.window.overfullSoon() {
			m.open(lastPage)
		}
		m.following, m.unseen, m.selected = true, 0, nil
	case keys.UnfoldAll:
		m.unfoldAll, m.top.line = !m.unfoldAll, 0
		clear(m.flipped)
	case keys.PriorBlock:
		m.step(-1)
	case keys.NextBlock:
		m.step(1)
	case keys.Open:
		m.toggle()
	case keys.NextMatch:
		return m.next(-1), true
	case keys.PriorMatch:
		return m.next(1), true
	case keys.Back:
		had := m.selected != nil || m.search.text != ""
		m.selected, m.search = nil, search{}
		return nil, had
	default:
		return nil, false
	}
	return nil, true
}

// step selects the block before or after the selected one, starting from the last in view.
func (m *Model) step(by int) {
	blocks := m.window.blocks
	if len(blocks) == 0 {
		return
	}
	at := m.lastInView()
	if m.selected != nil {
		at = m.locate(m.selected.id) + by
	}
	at = max(0, min(at, len(blocks)-1))
	m.selected = blocks[at]
	m.show(position{at, len(m.linesOf(at)) - 1})
	m.show(position{at, 0})
}

func (m *Model) lastInView() int {
	for _, b := range slices.Backward(m.drawn) {
		if b != nil {
			return min(m.locate(b.id), len(m.window.blocks)-1)
		}
	}
	return len(m.window.blocks) - 1
}

func (m *Model) toggle() {
	if b := m.selected; b != nil && b.foldable() {
		m.flipped[b.id] = !m.flipped[b.id]
		m.following = false
		m.show(position{m.locate(b.id), 0})
	}
}

// Click selects the block on a line, and folds or unfolds it.
func (m *Model) Click(line int) {
	if line >= 0 && line < len(m.drawn) && m.drawn[line] != nil {
		m.selected = m.drawn[line]
		m.toggle()
	}
}

// Status tells of the search, and of what lies below the view.
func (m *Model) Status() string {
	kit := m.painter.Kit
	var searched, below string
	if m.search.text != "" {
		searched = kit.Attention.Of("/" + cells.Clip(cells.Line(m.search.text), 20))
		if m.search.seeking != 0 {
			searched += kit.Muted.Of(" searching…")
		}
	}
	switch {
	case m.following:
	case m.unseen > 0:
		below = kit.Attention.Of(fmt.Sprintf("↓ %d new", m.unseen)) + "  " + kit.Hint(keys.Bottom, "follow")
	case m.window.newer || m.top.before(m.end()):
		below = kit.Muted.Of("↓ more") + "  " + kit.Hint(keys.Bottom, "follow")
	}
	return words.Join("  ", searched, below)
}

// Text is the selected block, or else the run's answer or its latest reply.
func (m *Model) Text() string {
	if m.selected != nil {
		return m.selected.whole()
	}
	if m.run.Output != "" && !m.run.Brief {
		return m.run.Output
	}
	for _, b := range slices.Backward(m.window.blocks) {
		if b.kind == reply {
			return b.text
		}
	}
	return ""
}
