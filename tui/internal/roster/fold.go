package roster

import (
	"slices"

	"github.com/agent-muster/muster/tui/internal/ui"
)

// OnFoldedGroup reports whether the cursor is on the heading of a folded group, and so on no run.
func (m *Model) OnFoldedGroup() bool { return len(m.rows) > 0 && m.rows[m.cursor].entry == nil }

// toggleGroup folds a group and selects its heading, or unfolds it and selects its first run.
func (m *Model) toggleGroup(id string) {
	at := slices.IndexFunc(m.rows, func(r row) bool { return r.group.id == id })
	if at < 0 || m.outline.query.text != "" {
		return
	}
	g := m.rows[at].group
	m.outline.foldedGroups[id], m.wanted = !g.folded, ""
	switch {
	case !g.folded:
		m.selected = id
	case m.selected == id:
		m.selected = g.trees[0].root.ID
	}
}

// listsFolded reports whether a run is listed under a folded heading, since it was selected when it came there.
func (m *Model) listsFolded() bool {
	return slices.ContainsFunc(m.headings, func(at int) bool { return at+1 < len(m.rows) && m.rows[at+1].group == m.rows[at].group })
}

// Leave moves the selection off runs that are about to be put away: to the next row that stays, or else the one before.
func (m *Model) Leave(targets []ui.Target) {
	leaving := map[string]bool{}
	for _, target := range targets {
		leaving[target.ID] = true
	}
	for _, step := range []int{1, -1} {
		for at := m.cursor; at >= 0 && at < len(m.rows); at += step {
			if e := m.rows[at].entry; e != nil && !leaving[e.ID] && !leaving[m.rootOf(e).ID] {
				m.Move(at - m.cursor)
				return
			}
		}
	}
}
