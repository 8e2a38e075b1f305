package roster

import (
	"slices"
)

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

// arrange lists the runs again, and finds the selected one among them.
func (m *Model) arrange() {
	wanted := m.runs[m.wanted]
	if wanted != nil {
		m.reveal(wanted)
	}
	if m.held != m.selected {
		m.held = ""
	}
	rank := ranking{m.forest, m.held}
	trees := make([]tree, 0, len(m.runs))
	for _, e := range m.runs {
		if m.parent(e) == nil && m.outline.shows(e) {
			trees = append(trees, rank.treeOf(e))
		}
	}
	slices.SortFunc(trees, compareTrees)
	m.rows, m.headings = m.rows[:0], m.headings[:0]
	selected := m.rootOf(m.runs[m.selected])
	for _, g := range m.outline.groups(trees) {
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
