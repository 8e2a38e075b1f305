// Package diff is the tab that shows a run's changes as they stand, and takes comments on them. It
// draws only the rows in view.
package diff

import (
	"context"
	"fmt"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/proof"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// Fleet reads a run's changes.
type Fleet interface {
	Diff(ctx context.Context, ref string) (runtime.Diff, error)
}

// rereadEvery is how often a running run's worktree is read again when the run has reported no change.
const rereadEvery = 2 * time.Second

// workVersion holds the fields of a run that change when its diff does.
type workVersion struct {
	run                   string
	state                 artifacts.State
	work                  artifacts.WorkState
	base, tree            string
	files, added, removed int
}

func workVersionOf(run *artifacts.Run) workVersion {
	work := run.SeenWork()
	return workVersion{run.ID, run.State, work.State, work.Place.Base, work.Place.Tree, work.Files, work.Added, work.Removed}
}

type loadedMsg struct {
	run   string
	sheet *sheet
	err   error
}

// Model is the tab.
type Model struct {
	kit  ui.Kit
	load func(id string) tea.Cmd
	run  artifacts.Run

	// sheet is nil until the run's diff has been read.
	sheet *sheet
	err   error
	// busy keeps to one read at a time, however fast the selection moves.
	busy    bool
	read    workVersion
	readSeq int64
	readAt  time.Time

	cursor, top   int
	width, height int
	// drawn holds the row on each line in view, or -1.
	drawn []int

	comments comments
}

// New returns the tab. Its comments are kept among the drafts.
func New(ctx context.Context, kit ui.Kit, fleet Fleet, drafts ui.Drafts) *Model {
	load := func(id string) tea.Cmd {
		return func() tea.Msg {
			diff, err := fleet.Diff(ctx, id)
			return loadedMsg{id, newSheet(diff), err}
		}
	}
	return &Model{kit: kit, load: load, comments: comments{drafts: drafts, byRun: map[string][]*comment{}}}
}

// Title names the tab.
func (m *Model) Title() string { return "Diff" }

// Badge is the size of the run's changes, for the tab bar.
func (m *Model) Badge(run *artifacts.Run) string {
	if m.sheet != nil && m.read == workVersionOf(run) {
		return proof.Lines(m.kit, m.sheet.Added, m.sheet.Removed)
	}
	work := run.SeenWork()
	return proof.Lines(m.kit, work.Added, work.Removed)
}

// Refresh has the diff read again, since a person may have edited the worktree.
func (m *Model) Refresh() { m.read = workVersion{} }

// Layout draws the rows in view, and reads the diff again if it may have changed.
func (m *Model) Layout(subject *ui.Subject, space ui.Space) ([]string, tea.Cmd) {
	if subject.Run.ID != m.run.ID {
		m.sheet, m.err, m.cursor, m.top, m.read = nil, nil, 0, 0, workVersion{}
	}
	m.run, m.width, m.height, m.drawn = subject.Run, space.Width, space.Height, m.drawn[:0]
	cmd := m.fetch(space.Now)
	if m.err != nil || !m.ready() {
		return m.nothing(), cmd
	}
	return m.view(), cmd
}

// Files counts the files in the diff that is shown.
func (m *Model) Files() int {
	if m.sheet == nil {
		return 0
	}
	return len(m.sheet.Files)
}

func (m *Model) ready() bool { return m.sheet != nil && len(m.sheet.rows) > 0 }

func (m *Model) fetch(now time.Time) tea.Cmd {
	run := &m.run
	// A shell command can change the worktree without any event that says so, and not every run counts its edits.
	uncounted := run.Worktree != nil || run.Work == nil && run.ToolCalls > 0
	mayHaveChanged := uncounted && run.State == artifacts.Running && run.Seq != m.readSeq && now.Sub(m.readAt) >= rereadEvery
	if m.busy || m.read == workVersionOf(run) && !mayHaveChanged {
		return nil
	}
	m.busy, m.read, m.readSeq, m.readAt = true, workVersionOf(run), run.Seq, now
	return m.load(run.ID)
}

// Update takes in a diff, and keeps the cursor and the comments on their code.
func (m *Model) Update(msg tea.Msg) tea.Cmd {
	loaded, ok := msg.(loadedMsg)
	if !ok {
		return nil
	}
	m.busy = false
	if loaded.run != m.run.ID {
		return nil
	}
	if m.err = loaded.err; m.err != nil || m.sheet != nil && m.sheet.Version == loaded.sheet.Version {
		return nil
	}
	if m.ready() && m.sheet.rows[m.cursor].kind != listed {
		if at := loaded.sheet.find(m.sheet.anchorOf(m.cursor)); at >= 0 {
			m.top, m.cursor = m.top+at-m.cursor, at
		}
	}
	m.sheet = loaded.sheet
	m.move(0)
	m.comments.follow(m.run.ID, m.sheet)
	return nil
}

func (m *Model) move(by int) { m.cursor = max(0, min(m.cursor+by, len(m.sheet.rows)-1)) }

// Act moves the cursor, by rows or by files.
func (m *Model) Act(action keys.Action) (tea.Cmd, bool) {
	s := m.sheet
	if !m.ready() {
		s = &sheet{}
	}
	page := max(1, m.height-2)
	steps := map[keys.Action]int{keys.Up: -1, keys.Down: 1, keys.PageUp: -page, keys.PageDown: page, keys.Top: -len(s.rows), keys.Bottom: len(s.rows)}
	by, moves := steps[action]
	switch {
	case !moves && action != keys.NextBlock && action != keys.PriorBlock && action != keys.Open:
		return nil, false
	case !m.ready():
	case moves:
		m.move(by)
	default:
		m.stepFile(action)
	}
	return nil, true
}

// stepFile goes from the list to its file, or to the next or the previous file.
func (m *Model) stepFile(action keys.Action) {
	r := m.sheet.rows[m.cursor]
	file := r.file
	switch {
	case r.kind == listed && action != keys.PriorBlock:
	case action == keys.Open:
		return
	case action == keys.NextBlock:
		file++
	case r.kind == heading, r.kind == listed:
		file--
	}
	if file < 0 || r.kind == listed && action == keys.PriorBlock {
		m.cursor = 0
	} else if file < len(m.sheet.Files) {
		m.cursor = m.sheet.starts[file]
		m.top = m.cursor
	}
}

// Click moves the cursor to a line, or goes to a file of the list.
func (m *Model) Click(line int) {
	if line >= 0 && line < len(m.drawn) && m.drawn[line] >= 0 {
		m.cursor = m.drawn[line]
		m.stepFile(keys.Open)
	}
}

// Selection reports whether a line in view is the cursor's.
func (m *Model) Selection(line int) bool { return line < len(m.drawn) && m.drawn[line] == m.cursor }

// Status tells of the comments that wait, and which file the cursor is in.
func (m *Model) Status() string {
	var waiting, where string
	if n := m.Unsent(m.run.ID); n > 0 {
		waiting = m.kit.Attention.Of(words.Count(n, "comment")+" · ") + m.kit.Hint(keys.SendComments, "sends")
	}
	if m.Files() > 1 {
		where = m.kit.Muted.Of(fmt.Sprintf("file %d of %d", m.sheet.rows[m.cursor].file+1, m.Files()))
	}
	return words.Join("  ", waiting, where)
}

// Text is the change to the file under the cursor.
func (m *Model) Text() string {
	if !m.ready() {
		return ""
	}
	file := m.sheet.Files[m.sheet.rows[m.cursor].file]
	var text strings.Builder
	text.WriteString(file.Path + "\n")
	for _, h := range file.Hunks {
		text.WriteString(h.Header + "\n")
		for _, line := range h.Lines {
			text.WriteString(line.Op + line.Text + "\n")
		}
	}
	return text.String()
}
