package roster

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// forest is every run of the fleet, linked to its parent and counted. It knows nothing of the screen.
type forest struct {
	runs     map[string]*entry
	children map[string][]*entry
	// texts holds one copy of each text that runs have in common.
	texts map[string]string

	// places has each task's place in the backlog, and depths how far down its mission it comes.
	places, depths map[string]int

	overlaps map[string][]runtime.Overlap
	followed map[string]bool
	// limited says that there is a daily limit.
	limited bool

	// short remembers the latest answer of shortID, until a run comes or goes.
	short struct{ id, prefix string }

	changeCounts ChangeCounts
	totals       Totals
	requests     []artifacts.Request
}

type entry struct {
	artifacts.Run
	need     artifacts.Need
	toReview bool
	// plan is set if this is no run.
	plan *ui.Plan
	// haystack is the text that a filter's words are looked for in, made on first need.
	haystack string
}

func newEntry(run artifacts.Run) *entry {
	return &entry{Run: run, need: run.Needs(), toReview: run.AwaitsReview()}
}

// Totals counts the whole fleet, whatever the filter, but for the archived runs.
type Totals struct {
	// NeedsYou, ToReview and States count each run once. Asking are those of NeedsYou that have asked or are stalled.
	NeedsYou, Asking, ToReview int
	States                     map[artifacts.State]int
	// Worktrees counts those that hold changes, or whose changes were applied.
	Worktrees int
	// Remote counts those on other machines.
	Remote int
}

func byAge(a, b *entry) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) }

func (f *forest) link() {
	f.short.id = ""
	f.children = map[string][]*entry{}
	for _, e := range f.runs {
		if parent := f.parent(e); parent != nil {
			f.children[parent.ID] = append(f.children[parent.ID], e)
		}
	}
	for _, children := range f.children {
		slices.SortFunc(children, f.byDependency)
	}
}

// shortID is the shortest prefix of a grid's id that leads to no other run, or else the id as words.ID writes it.
func (f *forest) shortID(e *entry) string {
	const gridIDLength, leastPrefix = 12, 4
	if e.Source != artifacts.SourceMuster || len(e.ID) != gridIDLength {
		return words.ID(e.ID)
	} else if f.short.id == e.ID {
		return f.short.prefix
	}
	length := leastPrefix
	for _, other := range f.runs {
		for other != e && length < gridIDLength && (strings.HasPrefix(other.ID, e.ID[:length]) || other.Name == e.ID[:length]) {
			length++
		}
	}
	f.short.id, f.short.prefix = e.ID, e.ID[:length]
	return f.short.prefix
}

// maxDepth bounds a walk up the parents, since damaged files could make them a loop.
const maxDepth = 32

// parent is nil for a run that is listed at the top level.
func (f *forest) parent(e *entry) *entry {
	above := e
	for range maxDepth {
		if above = f.runs[above.above()]; above == nil {
			return f.runs[e.above()]
		}
	}
	return nil
}

// walk visits a run and its descendants.
func (f *forest) walk(e *entry, visit func(*entry)) {
	visit(e)
	for _, child := range f.children[e.ID] {
		f.walk(child, visit)
	}
}

// topRun returns the top-level run above a run, which may be under a mission.
func (f *forest) topRun(e *entry) *entry {
	for f.parent(e) != nil && f.parent(e).isRun() {
		e = f.parent(e)
	}
	return e
}

// rootOf returns the entry at the top level above another, or nil for nil.
func (f *forest) rootOf(e *entry) *entry {
	for e != nil && f.parent(e) != nil {
		e = f.parent(e)
	}
	return e
}

func (f *forest) count() {
	f.totals, f.requests = Totals{States: map[artifacts.State]int{}}, nil
	for _, e := range f.runs {
		switch {
		case e.Archived || !e.isRun():
			continue
		case e.need != "":
			f.totals.NeedsYou++
		case e.toReview && f.topRun(e).AtRest(): // Until then, the run above it may take the work itself.
			f.totals.ToReview++
		default:
			f.totals.States[e.State]++
		}
		if e.Attention != "" || e.need == artifacts.NeedQuestion {
			f.totals.Asking++
		}
		if writes(&e.Run) && e.Work.State.InWorktree() || isApplied(&e.Run) {
			f.totals.Worktrees++
		}
		if e.Remote != nil {
			f.totals.Remote++
		}
		f.requests = append(f.requests, e.Requests...)
	}
	slices.SortFunc(f.requests, byAsked)
}

func byAsked(a, b artifacts.Request) int {
	return cmp.Or(a.Asked.Compare(b.Asked), cmp.Compare(a.Run, b.Run), cmp.Compare(a.ID, b.ID))
}

// Totals counts the fleet.
func (f *forest) Totals() Totals { return f.totals }

// Requests returns every open request, oldest first.
func (f *forest) Requests() []artifacts.Request { return f.requests }

// Empty reports whether the fleet has no run, task or mission.
func (f *forest) Empty() bool { return len(f.runs) == 0 }

// Run returns the run with this id.
func (f *forest) Run(id string) (artifacts.Run, bool) {
	if e := f.runs[id]; e != nil && e.isRun() {
		return e.Run, true
	}
	return artifacts.Run{}, false
}
