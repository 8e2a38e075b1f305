// Package diff is the tab that shows a run's changes as they stand, and takes comments on them.
//
// A sheet is the diff as it was read, and a page is what of it is unfolded, in one column or two. The
// viewport draws only the stops of the page that are in view.
package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/proof"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// Fleet reads a run's changes.
type Fleet interface {
	Changes(ctx context.Context, ref string, spec runtime.DiffSpec) (runtime.Changes, error)
}

const (
	// rereadEvery is how often a running run's worktree is read again when the run has reported no change.
	rereadEvery = 2 * time.Second
	// From roomForColumns the diff is side by side unless the user says otherwise, and from leastForColumns it can be.
	roomForColumns, leastForColumns = 140, 72
)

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
	load func(id string, spec runtime.DiffSpec) tea.Cmd
	run  artifacts.Run
	spec runtime.DiffSpec
	// rival is what the run in spec.Against is called.
	rival string

	// page has no sheet until the run's diff has been read.
	page page
	err  error
	// busy keeps to one read at a time, however fast the selection moves.
	busy     bool
	read     workVersion
	readSpec runtime.DiffSpec
	readSeq  int64
	readAt   time.Time

	view viewport
	// wantsColumns is nil until the user chooses.
	wantsColumns *bool
	comments     comments
}

// New returns the tab. Its comments and marks are kept among the drafts.
func New(ctx context.Context, kit ui.Kit, fleet Fleet, drafts ui.Drafts) *Model {
	load := func(id string, spec runtime.DiffSpec) tea.Cmd {
		return func() tea.Msg {
			changes, err := fleet.Changes(ctx, id, spec)
			return loadedMsg{id, newSheet(changes, spec), err}
		}
	}
	m := &Model{kit: kit, load: load, comments: loadComments(drafts)}
	m.view = viewport{kit: kit, page: &m.page, comments: &m.comments, painted: map[stop][]string{}}
	return m
}

// Title names the tab.
func (m *Model) Title() string { return "Diff" }

// Badge is the size of all the run's changes, which is what an apply takes, for the tab bar.
func (m *Model) Badge(run *artifacts.Run) string {
	if m.page.sheet != nil && m.page.showsAll() && m.read == workVersionOf(run) {
		return proof.Lines(m.kit, m.page.Added, m.page.Removed)
	}
	work := run.SeenWork()
	return proof.Lines(m.kit, work.Added, work.Removed)
}

// Refresh has the diff read again, since a person may have edited the worktree.
func (m *Model) Refresh() { m.read = workVersion{} }

// CompareWith has the diff start from the files of another run. With the zero run it is the run's own again.
func (m *Model) CompareWith(other artifacts.Run) {
	m.spec.Against, m.rival = other.ID, cmp.Or(other.Name, other.Try.String())
	if other.ID != "" {
		m.spec.SinceReview = false
	}
}

// Comparing reports whether the tab shows how the run differs from another.
func (m *Model) Comparing(run string) bool { return m.run.ID == run && m.spec.Against != "" }

// Follow forgets what was shown of another run.
func (m *Model) Follow(run *artifacts.Run) {
	if run.ID != m.run.ID {
		m.err, m.read, m.spec = nil, workVersion{}, runtime.DiffSpec{}
		m.page = page{columns: m.page.columns, viewed: loadViewed(m.comments.drafts, run.ID), folded: map[string]bool{}}
		m.view.run, m.view.search = run.ID, search{}
	}
	m.run = *run
}

// Layout draws the rows in view, and reads the diff again if it may have changed.
func (m *Model) Layout(subject *ui.Subject, space ui.Space) ([]string, tea.Cmd) {
	m.Follow(&subject.Run)
	m.view.resize(space.Width, space.Height)
	columns := m.view.width >= roomForColumns
	if m.wantsColumns != nil {
		columns = *m.wantsColumns && m.view.width >= leastForColumns
	}
	if columns != m.page.columns {
		m.page.columns = columns
		m.page.rearrange()
	}
	cmd := m.fetch(space.Now)
	if !m.ready() {
		return m.nothing(), cmd
	}
	return m.view.lines(), cmd
}

// nothing returns the text that explains an empty diff.
func (m *Model) nothing() []string {
	text, style := "Nothing is changed.", m.kit.Muted
	switch {
	case m.err != nil:
		text, style = cells.Line(m.err.Error()), m.kit.Failed
	case m.page.sheet == nil:
		text = "Reading the changes…"
	case m.page.spec.Against != "":
		text = "The two have the same files."
	case m.run.Driver == artifacts.DriverWorkflow:
		text = "A workflow's changes are those of its children; " + m.kit.Keys.Key(keys.Unfold) + " lists them."
	case m.page.Edits:
		text = "No file was edited. Without a worktree, what a command changes does not show here."
	}
	lines := style.Each(cells.Wrap(text, m.view.width))
	return lines[:min(len(lines), m.view.height)]
}

// Files counts the files in the diff that is shown.
func (m *Model) Files() int {
	if !m.ready() {
		return 0
	}
	return len(m.page.Files)
}

func (m *Model) ready() bool { return m.err == nil && len(m.page.stops) > 0 }

// Shows reports whether the tab has changes of this run to act on.
func (m *Model) Shows(run string) bool { return m.run.ID == run && m.ready() }

// SinceReview reports whether the tab keeps to what changed since the run's review.
func (m *Model) SinceReview(run string) bool { return m.run.ID == run && m.spec.SinceReview }

// Reviewed reports whether the run is known to have been sent comments.
func (m *Model) Reviewed(run string) bool {
	return m.run.ID == run && m.page.sheet != nil && m.page.Review != nil
}

func (m *Model) fetch(now time.Time) tea.Cmd {
	run := &m.run
	// A shell command can change the worktree without any event that says so, and not every run counts its edits.
	uncounted := run.Worktree != nil || run.Work == nil && run.ToolCalls > 0
	mayHaveChanged := uncounted && run.State == artifacts.Running && run.Seq != m.readSeq && now.Sub(m.readAt) >= rereadEvery
	if m.busy || m.read == workVersionOf(run) && m.readSpec == m.spec && !mayHaveChanged {
		return nil
	}
	m.busy, m.read, m.readSpec, m.readSeq, m.readAt = true, workVersionOf(run), m.spec, run.Seq, now
	return m.load(run.ID, m.spec)
}

// Update takes in a diff, and keeps the cursor and the comments on their code.
func (m *Model) Update(msg tea.Msg) tea.Cmd {
	loaded, ok := msg.(loadedMsg)
	if !ok {
		return nil
	}
	m.busy = false
	p := &m.page
	switch {
	case loaded.run != m.run.ID || loaded.sheet.spec != m.spec:
		m.Refresh()
	case loaded.err != nil && m.spec != runtime.DiffSpec{}:
		// The usual diff may still be there to read.
		m.spec = runtime.DiffSpec{}
		return ui.Say(ui.Warning, loaded.err.Error())
	case loaded.err != nil || p.sheet != nil && p.same(loaded.sheet):
		m.err = loaded.err
	default:
		m.err = nil
		m.show(loaded.sheet)
	}
	return nil
}

func (m *Model) show(next *sheet) {
	p, at := &m.page, -1
	switch {
	case len(p.stops) == 0:
	case p.spec.SinceReview != next.spec.SinceReview || p.spec.Against != next.spec.Against:
		// It is another diff, to be read from its start.
		p.cursor, p.top = 0, 0
		clear(m.page.folded)
	case p.here().kind != listed:
		at = next.near(p.anchorOf(p.stops[p.cursor].row))
	}
	p.sheet = next
	p.arrange()
	if at >= 0 {
		p.keepAt(at)
	}
	p.move(0)
	m.view.setSearch(m.view.search.query)
	m.comments.follow(m.run.ID, next)
}

// Selection reports whether a line in view is the cursor's.
func (m *Model) Selection(line int) bool {
	return line < len(m.page.drawn) && m.page.drawn[line] == m.page.cursor
}

// Status tells of the comments that wait, of what is shown, and of how far the reader has come.
func (m *Model) Status() string {
	var waiting, since, around, seen, where string
	if n := m.Unsent(m.run.ID); n > 0 {
		waiting = m.kit.Attention.Of(words.Count(n, "comment")+" · ") + m.kit.Hint(keys.SendComments, "sends")
	}
	if m.page.sheet == nil {
		return waiting
	}
	p := &m.page
	if p.spec.SinceReview {
		since = m.kit.Accent.Of("since the review")
	}
	if p.spec.Against != "" {
		since = m.kit.Accent.Of("against " + cells.Line(m.rival))
	}
	if p.spec.Context == wholeFile {
		around = "whole files"
	} else if p.spec.Context > 0 {
		around = fmt.Sprintf("%d lines around", p.spec.Context)
	}
	if n := m.page.viewed.count(p.Files[:p.changed]); n > 0 {
		seen = fmt.Sprintf("%d viewed", n)
	}
	if m.Files() > 1 {
		where = fmt.Sprintf("file %d of %d", p.here().file+1, m.Files())
	}
	return words.Join("  ", m.kit.Attention.Of(m.view.search.String()), waiting, since, m.kit.Muted.Of(words.Dots(around, seen, where)))
}

// Text is the change to the file under the cursor.
func (m *Model) Text() string {
	if !m.ready() {
		return ""
	}
	file := m.page.Files[m.page.here().file]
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

// Place returns the file and the line under the cursor, for an editor. Shows must hold.
func (m *Model) Place() (path string, line int, err error) {
	p := &m.page
	file := &p.Files[p.here().file]
	switch path = file.Path; {
	case file.Change == runtime.FileDeleted:
		return "", 0, errors.New("the run has deleted that file")
	case p.Folder == "":
		return "", 0, errors.New("the run's worktree has no folder, so its files are not on disk")
	case !filepath.IsAbs(path):
		path = filepath.Join(p.Folder, path)
	}
	return path, p.lineNumber(p.stops[p.cursor].row), nil
}
