package roster

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/words"
)

// outline is how the user has chosen to see the forest: its grouping, its filters and what is folded.
type outline struct {
	forest   *forest
	projects Projects

	grouping grouping
	query    query
	// here leaves out the runs of other projects.
	here     bool
	unfolded map[string]bool
	// foldedGroups goes by the groups' ids. A filter looks into them all.
	foldedGroups map[string]bool
}

type grouping int

const (
	byAttention grouping = iota
	byProject
	byWorkflow
	groupings
)

// Projects says which project each folder belongs to.
type Projects struct {
	// Current is the project that the dashboard was opened in.
	Current string
	// Roots maps the folders of runs to their projects.
	Roots map[string]string
}

func (o *outline) heading(t tree) (key, title string) {
	switch {
	case o.grouping == byAttention || t.section == archived:
		return t.section.title(), t.section.title()
	case o.grouping == byProject:
		return o.project(t.root), filepath.Base(o.project(t.root))
	case o.grouping == byWorkflow && len(o.forest.children[t.root.ID]) > 0:
		return t.root.ID, words.Label(&t.root.Run)
	default:
		return "", "SINGLE RUNS"
	}
}

// isUnfolded is also true of a workflow that is listed only because a child matches the filter.
func (o *outline) isUnfolded(e *entry) bool {
	if len(o.forest.children[e.ID]) == 0 {
		return false
	}
	if choice, made := o.unfolded[e.ID]; made && o.matches(e) {
		return choice
	}
	return o.grouping == byWorkflow || !o.matches(e)
}

// shows reports whether the run or one of its descendants passes the filters.
func (o *outline) shows(e *entry) bool {
	return o.matches(e) || slices.ContainsFunc(o.forest.children[e.ID], o.shows)
}

func (o *outline) matches(e *entry) bool {
	if !o.here && o.query.text == "" {
		return true
	}
	project := o.project(e)
	return (!o.here || project == o.projects.Current) && o.query.matches(e, project)
}

func (o *outline) project(e *entry) string { return cmp.Or(o.projects.Roots[e.Cwd], e.Cwd) }

func (o *outline) groups(trees []tree) []*group {
	var groups []*group
	byKey := map[string]*group{}
	for _, t := range trees {
		key, title := o.heading(t)
		g := byKey[key]
		if g == nil {
			g = &group{id: groupID(key), title: title, urgent: t.section == needsYou}
			g.folded = o.foldedGroups[g.id] && o.query.text == ""
			byKey[key], groups = g, append(groups, g)
		}
		g.trees = append(g.trees, t)
	}
	return groups
}

// note says how the list differs from the usual one.
func (o *outline) note() string {
	var filter, here string
	if o.query.text != "" {
		filter = "/" + cells.Line(o.query.text)
	}
	if o.here {
		here = "this project"
	}
	return words.Dots(filter, here, [...]string{"", "by project", "by workflow"}[o.grouping])
}
