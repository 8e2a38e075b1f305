package roster

import (
	"cmp"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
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

// ranking says how much each family of runs needs attention, which decides where it is listed.
type ranking struct {
	*forest
	// held is a run that counts as needing its supervisor, though it has been seen.
	held string
}

func (r ranking) sectionOf(e *entry) section {
	switch {
	case e.Archived:
		return archived
	case e.need != "" || e.ID == r.held:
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

func (r ranking) treeOf(root *entry) tree {
	if !root.isRun() {
		return r.planTree(root)
	}
	t := tree{root: root, section: r.sectionOf(root), waiting: root.need != "" && root.Attention != "", since: root.Changed}
	switch t.section {
	case needsYou:
		t.since = root.asked()
	case working:
		t.since = root.Created
	}
	for _, child := range r.children[root.ID] {
		below := r.treeOf(child)
		switch {
		case below.section == needsYou && compareTrees(below, t) < 0:
			t.section, t.waiting, t.since = needsYou, below.waiting, below.since
		case below.section == toReview && t.section == ended, below.section < ended && t.section == archived:
			t.section = below.section
		}
	}
	return t
}

// planTree places a task in the backlog, and a mission by the member that most needs attention.
func (r ranking) planTree(root *entry) tree {
	if root.plan.Task != nil {
		return tree{root: root, section: backlog, place: r.places[root.ID] + 1}
	}
	t, isBlocked := tree{root: root, section: ended, since: root.Created}, false
	if len(r.children[root.ID]) == 0 && root.plan.Mission.State != runtime.MissionDone {
		t.section = backlog
	}
	for _, child := range r.children[root.ID] {
		below := r.treeOf(child)
		isBlocked = isBlocked || !child.isRun() && child.plan.Task.State == runtime.TaskBlocked
		if compareTrees(below, t) < 0 {
			t.section, t.waiting, t.since = below.section, below.waiting, below.since
		}
	}
	switch {
	case isBlocked:
		t.section = needsYou
	case root.plan.Mission.State == runtime.MissionPaused && t.section != needsYou:
		t.section = parked
	case t.section == working, t.section == backlog:
		t.since = root.Created // It keeps its place as its runs come and go.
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
