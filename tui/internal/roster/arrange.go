package roster

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/words"
)

type grouping int

const (
	byAttention grouping = iota
	byProject
	byWorkflow
	groupings
)

// section is how much a run needs its supervisor. It orders the runs under every grouping.
type section int

const (
	needsYou section = iota
	working
	toReview
	parked
	lost
	ended
)

func (s section) title() string {
	return [...]string{"NEEDS YOU", "WORKING", "TO REVIEW", "PARKED", "LOST", "ENDED"}[s]
}

func sectionOf(run *artifacts.Run) section {
	switch {
	case run.Attention != "" || len(run.Requests) > 0:
		return needsYou
	case run.State.Live():
		return working
	case run.State == artifacts.Parked:
		return parked
	case run.State == artifacts.Lost:
		return lost
	case awaitsReview(run):
		return toReview
	default:
		return ended
	}
}

// group is the runs under one heading.
type group struct {
	title  string
	urgent bool
	trees  []tree
}

type row struct {
	entry *entry
	group *group
	depth int
}

// tree is a top-level run. It is sorted by the member of its family that most needs attention.
type tree struct {
	root    *entry
	section section
	since   time.Time
}

func (m *Model) treeOf(root *entry) tree {
	t := tree{root, sectionOf(&root.Run), root.Changed}
	switch t.section {
	case needsYou:
		t.since = root.asked()
	case working:
		t.since = root.Created
	}
	for _, child := range m.children[root.ID] {
		if below := m.treeOf(child); below.section == needsYou && (t.section != needsYou || below.since.Before(t.since)) {
			t.section, t.since = needsYou, below.since
		} else if below.section == toReview && t.section == ended {
			t.section = toReview
		}
	}
	return t
}

// compareTrees puts the longest wait and the oldest work first, and the latest of those at rest.
func compareTrees(a, b tree) int {
	if a.section != b.section {
		return cmp.Compare(a.section, b.section)
	}
	order := a.since.Compare(b.since)
	if a.section > working {
		order = -order
	}
	if order != 0 {
		return order
	}
	return cmp.Compare(a.root.ID, b.root.ID)
}

// arrange lists the runs again, and finds the selected one among them.
func (m *Model) arrange() {
	wanted := m.runs[m.wanted]
	if wanted != nil {
		m.reveal(wanted)
	}
	trees := make([]tree, 0, len(m.runs))
	for _, e := range m.runs {
		if m.parent(e) == nil && m.shows(e) {
			trees = append(trees, m.treeOf(e))
		}
	}
	slices.SortFunc(trees, compareTrees)
	m.rows = m.rows[:0]
	for _, g := range m.groups(trees) {
		for _, t := range g.trees {
			m.list(t.root, g, 0)
		}
	}
	if at := m.find(m.selected); at >= 0 {
		m.cursor = at
	} else if len(m.rows) == 0 {
		m.selected = ""
	} else {
		m.selected = ""
		m.cursor = min(m.cursor, len(m.rows)-1)
		if m.query.text != "" {
			m.cursor = 0
		}
		m.selected = m.rows[m.cursor].entry.ID
	}
}

func (m *Model) reveal(e *entry) {
	m.selected, m.wanted = e.ID, ""
	if !m.shows(e) {
		m.query, m.here = query{}, false
	}
	for above := m.parent(e); above != nil; above = m.parent(above) {
		m.unfolded[above.ID] = true
	}
}

func (m *Model) find(id string) int {
	return slices.IndexFunc(m.rows, func(r row) bool { return r.entry.ID == id })
}

func (m *Model) groups(trees []tree) []*group {
	var groups []*group
	byKey := map[string]*group{}
	for _, t := range trees {
		key, title := m.heading(t)
		g := byKey[key]
		if g == nil {
			g = &group{title: title, urgent: t.section == needsYou}
			byKey[key], groups = g, append(groups, g)
		}
		g.trees = append(g.trees, t)
	}
	return groups
}

func (m *Model) heading(t tree) (key, title string) {
	switch {
	case m.grouping == byProject:
		return m.project(t.root), filepath.Base(m.project(t.root))
	case m.grouping == byWorkflow && len(m.children[t.root.ID]) > 0:
		return t.root.ID, words.Label(&t.root.Run)
	case m.grouping == byWorkflow:
		return "", "SINGLE RUNS"
	default:
		return t.section.title(), t.section.title()
	}
}

func (m *Model) list(e *entry, g *group, depth int) {
	m.rows = append(m.rows, row{e, g, depth})
	if !m.isUnfolded(e) {
		return
	}
	for _, child := range m.children[e.ID] {
		if m.matches(e) || m.shows(child) {
			m.list(child, g, depth+1)
		}
	}
}

// isUnfolded is also true of a workflow that is listed only because a child matches the filter.
func (m *Model) isUnfolded(e *entry) bool {
	if len(m.children[e.ID]) == 0 {
		return false
	}
	if choice, made := m.unfolded[e.ID]; made && m.matches(e) {
		return choice
	}
	return m.grouping == byWorkflow || !m.matches(e)
}

// shows reports whether the run or one of its descendants passes the filters.
func (m *Model) shows(e *entry) bool {
	return m.matches(e) || slices.ContainsFunc(m.children[e.ID], m.shows)
}

func (m *Model) matches(e *entry) bool {
	if !m.here && m.query.text == "" {
		return true
	}
	project := m.project(e)
	return (!m.here || project == m.projects.Current) && m.query.matches(e, project)
}

func (m *Model) project(e *entry) string { return cmp.Or(m.projects.Roots[e.Cwd], e.Cwd) }
