// Package roster is the list of runs: what is in the fleet, in what order, and which run is selected.
package roster

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// Model is the list: the rows that the outline makes of the forest, and the selection among them.
type Model struct {
	*forest
	kit     ui.Kit
	outline outline

	marked  map[string]bool
	oneLine bool
	// held is a failed run that was seen while it was selected. It keeps its place until the selection moves.
	held string

	rows []row
	// headings holds the places of the rows that are folded groups.
	headings []int
	// selected is the id of the selected run. cursor follows from it: it is that run's current row.
	selected    string
	cursor, top int
	// wanted is a run to select as soon as it is listed.
	wanted string

	upcoming Upcoming
	// drawn holds the run on each line of the last layout, for clicks and paging.
	drawn []string
}

// New returns an empty list, with one line for each run or with more.
func New(kit ui.Kit, oneLine bool) *Model {
	all := &forest{runs: map[string]*entry{}, texts: map[string]string{}}
	return &Model{
		forest: all, kit: kit, marked: map[string]bool{}, oneLine: oneLine,
		outline: outline{
			forest: all, projects: Projects{Roots: map[string]string{}},
			unfolded: map[string]bool{}, foldedGroups: map[string]bool{groupID(archived.title()): true},
		},
	}
}

// Apply takes in new, changed and deleted runs.
func (m *Model) Apply(runs []artifacts.Run, gone []string) {
	moved := len(gone) > 0
	for _, run := range runs {
		m.compact(&run)
		known := m.runs[run.ID]
		switch {
		case known == nil || !known.isRun():
			m.noteChange(&artifacts.Run{}, &run)
			m.runs[run.ID], moved = newEntry(run), true
		case run.Seq < known.Seq && known.State == run.State, run.Brief && !known.Brief && run.Seq <= known.Seq:
			// An older or shorter copy of what is already here.
		default:
			changed := newEntry(run)
			moved = moved || known.sortKey() != changed.sortKey()
			m.noteChange(&known.Run, &run)
			m.hold(known, changed)
			*known = *changed
		}
	}
	for _, id := range gone {
		delete(m.runs, id)
		delete(m.marked, id)
	}
	if moved {
		m.link()
		m.arrange()
	}
	m.count()
}

// hold keeps a failure from jumping down the list while it is being read.
func (m *Model) hold(before, after *entry) {
	switch {
	case after.ID != m.selected:
	case after.State != artifacts.Failed:
		m.held = ""
	case before.need == artifacts.NeedFailed && after.Seen:
		m.held = after.ID
	}
}

// Introduce selects a run that the fleet may not have reported yet. If it has, that report is the newer.
func (m *Model) Introduce(run artifacts.Run) {
	if _, known := m.Run(run.ID); !known {
		m.Apply([]artifacts.Run{run}, nil)
	}
	m.Select(run.ID)
}

// Complete replaces a brief run with the whole one, unless the run has changed since it was asked for.
func (m *Model) Complete(run artifacts.Run) {
	if known := m.runs[run.ID]; known != nil && known.Brief {
		m.Apply([]artifacts.Run{run}, nil)
	}
}

// sortKey is all that decides where a run is listed. While it stays the same, nothing is sorted again.
type sortKey struct {
	state                     artifacts.State
	need                      artifacts.Need
	changed, asked            int64
	parent, lane, name, model string
	landing                   artifacts.LandingState
	toReview, archived        bool
}

func (e *entry) sortKey() sortKey {
	return sortKey{e.State, e.need, e.Changed.UnixNano(), e.asked().UnixNano(), e.Parent, e.Lane, e.Name, e.Model, e.Landing.State, e.toReview, e.Archived}
}

func (e *entry) asked() time.Time {
	if len(e.Requests) > 0 {
		return e.Requests[0].Asked
	}
	return e.Changed
}

// Subject returns the selected run with its family, or nil if none is selected.
func (m *Model) Subject() *ui.Subject {
	e := m.runs[m.selected]
	if e == nil || !e.isRun() {
		return nil
	}
	subject := &ui.Subject{Run: e.Run, ShortID: m.shortID(e), Overlaps: m.overlapsOf(e), OutsideLimit: m.outsideLimit(e)}
	m.walk(e, func(member *entry) {
		if member != e {
			subject.Children = append(subject.Children, member.Run)
		}
		subject.Requests = append(subject.Requests, member.Requests...)
		subject.Cost = subject.Cost.Plus(words.CostOf(member.Usage))
	})
	slices.SortFunc(subject.Requests, byAsked)
	return subject
}

// Marked returns the marked runs that are listed, in the order of the list. One that a filter or a
// fold hides is left out, so that a verb acts only on what the user can see.
func (m *Model) Marked() []artifacts.Run {
	var runs []artifacts.Run
	for i := 0; i < len(m.rows) && len(runs) < len(m.marked); i++ {
		if e := m.rows[i].entry; e != nil && e.isRun() && m.marked[e.ID] {
			runs = append(runs, e.Run)
		}
	}
	return runs
}

// Unmark clears the marks.
func (m *Model) Unmark() { clear(m.marked) }

// Select moves to a run, clearing any filter or fold that hides it. If the run is not known yet, it does so once it is.
func (m *Model) Select(id string) {
	m.wanted = id
	m.arrange()
}

// Filter is the text that the list is filtered by.
func (m *Model) Filter() string { return m.outline.query.text }

// SetFilter lists only the runs that match the text.
func (m *Model) SetFilter(text string) {
	m.outline.query = parseQuery(text)
	m.arrange()
}

// SetProjects adds to what is known of the folders' projects.
func (m *Model) SetProjects(projects Projects) {
	m.outline.projects.Current = cmp.Or(projects.Current, m.outline.projects.Current)
	maps.Copy(m.outline.projects.Roots, projects.Roots)
	if m.outline.here || m.outline.grouping == byProject || m.outline.query.text != "" {
		m.arrange()
	}
}

// FoldersWithoutProject returns the folders of these runs whose project is not known, and never the same one twice.
func (m *Model) FoldersWithoutProject(runs []artifacts.Run) []string {
	var dirs []string
	for i := range runs {
		dir := runs[i].Cwd
		if _, asked := m.outline.projects.Roots[dir]; !asked && dir != "" {
			m.outline.projects.Roots[dir] = dir
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// Act does the action, and reports whether it is one of the list's.
func (m *Model) Act(action keys.Action) bool {
	page := max(1, len(m.drawn)/2-1)
	if m.oneLine {
		page = max(1, len(m.drawn)-3)
	}
	switch action {
	case keys.Up:
		m.Move(-1)
	case keys.Down:
		m.Move(1)
	case keys.PageUp:
		m.Move(-page)
	case keys.PageDown:
		m.Move(page)
	case keys.Top:
		m.Move(-len(m.rows))
	case keys.Bottom:
		m.Move(len(m.rows))
	default:
		return m.reshape(action)
	}
	return true
}

func (m *Model) reshape(action keys.Action) bool {
	switch action {
	case keys.Mark:
		if m.marked[m.selected] {
			delete(m.marked, m.selected)
		} else if m.runs[m.selected] != nil {
			m.marked[m.selected] = true
		}
		m.Move(1)
		return true
	case keys.MarkAll:
		m.markGroup()
		return true
	case keys.Group:
		m.outline.grouping = (m.outline.grouping + 1) % groupings
	case keys.Here:
		m.outline.here = !m.outline.here
	case keys.Unfold:
		m.toggleFold()
	case keys.FoldGroup:
		if len(m.rows) > 0 {
			m.toggleGroup(m.rows[m.cursor].group.id)
		}
	case keys.OneLine:
		m.oneLine = !m.oneLine
	case keys.Back:
		switch {
		case len(m.marked) > 0:
			m.Unmark()
		case m.outline.query.text != "":
			m.outline.query = query{}
		default:
			m.outline.here = false
		}
	default:
		return false
	}
	m.arrange()
	return true
}

func (m *Model) markGroup() {
	if len(m.marked) > 0 {
		m.Unmark()
		return
	}
	for _, r := range m.rows {
		if r.entry != nil && r.entry.isRun() && r.group == m.rows[m.cursor].group {
			m.marked[r.entry.ID] = true
		}
	}
}

func (m *Model) toggleFold() {
	e := m.runs[m.selected]
	switch {
	case e == nil:
	case len(m.children[e.ID]) > 0:
		m.outline.unfolded[e.ID] = !m.outline.unfolded[e.ID]
	case m.parent(e) != nil:
		m.selected, m.outline.unfolded[e.above()] = e.above(), false
	}
}

// Move moves the selection by so many runs.
func (m *Model) Move(by int) {
	m.wanted = ""
	if len(m.rows) > 0 {
		m.cursor = max(0, min(m.cursor+by, len(m.rows)-1))
		m.selected = m.rows[m.cursor].id()
	}
	if m.held != "" || len(m.headings) > 0 && m.listsFolded() {
		m.arrange()
	}
}

// Click selects the run on a line of the pane, or folds the group. It reports whether that run was selected already.
func (m *Model) Click(line int) (again bool) {
	if line--; line < 0 || line >= len(m.drawn) {
		return false
	}
	if strings.HasPrefix(m.drawn[line], groupID("")) {
		m.toggleGroup(m.drawn[line])
		m.arrange()
		return false
	}
	at := m.find(m.drawn[line])
	again = at == m.cursor
	if at >= 0 {
		m.Move(at - m.cursor)
	}
	return again
}
