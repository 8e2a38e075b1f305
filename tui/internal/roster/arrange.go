package roster

import (
	"cmp"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

// section is how much a run needs its supervisor. It orders the runs under every grouping.
type section int

const (
	needsYou section = iota
	working
	toReview
	parked
	backlog
	ended
	archived
)

func (s section) title() string {
	return [...]string{"NEEDS YOU", "WORKING", "TO REVIEW", "PARKED", "BACKLOG", "ENDED", "ARCHIVED"}[s]
}

func (m *Model) sectionOf(e *entry) section {
	switch {
	case e.Archived:
		return archived
	case e.need != "" || e.ID == m.held:
		return needsYou
	case e.State.Live(), e.State.Ended() && e.Landing.State.Open():
		return working
	case e.State == artifacts.Parked, e.State == artifacts.Lost:
		return parked
	case e.toReview:
		return toReview
	default:
		return ended
	}
}

// group is the runs under one heading.
type group struct {
	// id can be selected as that of a run can, and is no run's.
	id, title string
	urgent    bool
	folded    bool
	trees     []tree
}

func groupID(key string) string { return "group " + key }

// row is a run, or with no entry the heading of a folded group.
type row struct {
	entry *entry
	group *group
	depth int
}

func (r row) id() string {
	if r.entry == nil {
		return r.group.id
	}
	return r.entry.ID
}

// tree is a top-level run. It is sorted by the member of its family that most needs attention.
type tree struct {
	root    *entry
	section section
	// waiting says that the member has a request open or is stalled.
	waiting bool
	since   time.Time
	// place is a task's in the backlog, from 1.
	place int
}

func (m *Model) treeOf(root *entry) tree {
	if !root.isRun() {
		return m.planTree(root)
	}
	t := tree{root: root, section: m.sectionOf(root), waiting: root.need != "" && root.Attention != "", since: root.Changed}
	switch t.section {
	case needsYou:
		t.since = root.asked()
	case working:
		t.since = root.Created
	}
	for _, child := range m.children[root.ID] {
		below := m.treeOf(child)
		switch {
		case below.section == needsYou && compareTrees(below, t) < 0:
			t.section, t.waiting, t.since = needsYou, below.waiting, below.since
		case below.section == toReview && t.section == ended, below.section < ended && t.section == archived:
			t.section = below.section
		}
	}
	return t
}

// compareTrees puts the longest wait and the oldest work first, and then the latest of those at rest.
func compareTrees(a, b tree) int {
	switch {
	case a.section != b.section:
		return cmp.Compare(a.section, b.section)
	case a.place != b.place:
		return cmp.Compare(a.place, b.place)
	case a.waiting && !b.waiting:
		return -1
	case b.waiting && !a.waiting:
		return 1
	}
	order := a.since.Compare(b.since)
	if !a.waiting && a.section != working {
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
	if m.held != m.selected {
		m.held = ""
	}
	trees := make([]tree, 0, len(m.runs))
	for _, e := range m.runs {
		if m.parent(e) == nil && m.outline.shows(e) {
			trees = append(trees, m.treeOf(e))
		}
	}
	slices.SortFunc(trees, compareTrees)
	m.rows, m.headings = m.rows[:0], m.headings[:0]
	selected := m.rootOf(m.runs[m.selected])
	for _, g := range m.groups(trees) {
		if g.folded {
			m.headings = append(m.headings, len(m.rows))
			m.rows = append(m.rows, row{group: g})
		}
		for _, t := range g.trees {
			// The selected run stays in view if it comes into a folded group, or the next key would act on another.
			if !g.folded || t.root == selected {
				m.list(t.root, g, 0)
			}
		}
	}
	if at := m.find(m.selected); at >= 0 {
		m.cursor = at
	} else if len(m.rows) == 0 {
		m.selected = ""
	} else {
		m.selected = ""
		m.cursor = min(m.cursor, len(m.rows)-1)
		if m.outline.query.text != "" {
			m.cursor = 0
		}
		m.selected = m.rows[m.cursor].id()
	}
}

func (m *Model) reveal(e *entry) {
	m.selected, m.wanted = e.ID, ""
	if !m.outline.shows(e) {
		m.outline.query, m.outline.here = query{}, false
	}
	for above := m.parent(e); above != nil; above = m.parent(above) {
		m.outline.unfolded[above.ID] = true
	}
}

func (m *Model) find(id string) int {
	return slices.IndexFunc(m.rows, func(r row) bool { return r.id() == id })
}

func (m *Model) groups(trees []tree) []*group {
	var groups []*group
	byKey := map[string]*group{}
	for _, t := range trees {
		key, title := m.outline.heading(t)
		g := byKey[key]
		if g == nil {
			g = &group{id: groupID(key), title: title, urgent: t.section == needsYou}
			g.folded = m.foldedGroups[g.id] && m.outline.query.text == ""
			byKey[key], groups = g, append(groups, g)
		}
		g.trees = append(g.trees, t)
	}
	return groups
}

func (m *Model) list(e *entry, g *group, depth int) {
	m.rows = append(m.rows, row{e, g, depth})
	if !m.outline.isUnfolded(e) {
		return
	}
	for _, child := range m.children[e.ID] {
		putAway := child.Archived && !e.Archived && m.outline.query.text == ""
		if !putAway && (m.outline.matches(e) || m.outline.shows(child)) {
			m.list(child, g, depth+1)
		}
	}
}
