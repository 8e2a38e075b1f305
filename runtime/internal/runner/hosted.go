package runner

import (
	"context"
	"slices"
	"sync"

	"github.com/agent-muster/muster/artifacts"
)

// hostedRuns is the runs that one runner hosts: the one it was started for, and the descendants that it
// launches or resumes. Each has its own lock, so one that is at rest can be acted on, or resumed in a
// runner of its own, like any other run.
type hostedRuns struct {
	top string
	// ctx ends when the runner is told to end.
	ctx context.Context
	// goroutines are waited for before the runner ends.
	goroutines sync.WaitGroup

	mu sync.Mutex
	// owners has the owner of each run that is at work here.
	owners map[string]*artifacts.Owner
	// last is closed when the child that came last has left the line.
	last <-chan struct{}
	// slotsHeld counts, for each run with children, the descendants here that hold a slot.
	slotsHeld map[string]int
	changed   chan struct{}
	// rested lists the hosted runs in the order in which they came to rest.
	rested []string
}

func newHostedRuns(ctx context.Context, top string) *hostedRuns {
	return &hostedRuns{top: top, ctx: ctx, owners: map[string]*artifacts.Owner{}, slotsHeld: map[string]int{}, changed: make(chan struct{})}
}

// hosts reports whether a run of this launch would be started in this process. Outside a runner
// h is nil, and hosts none.
func (h *hostedRuns) hosts(launch artifacts.Launch) bool {
	return h != nil && slices.Contains(launch.Ancestors, h.top)
}

// load is Store.Load, but spares the disk for a run that is at work in this process. The status is only for reading.
func (h *hostedRuns) load(store *artifacts.Store, id string) (artifacts.Status, error) {
	if owner := h.ownerOf(id); owner != nil {
		return owner.Status(), nil
	}
	return store.Load(id)
}

func (h *hostedRuns) ownerOf(id string) *artifacts.Owner {
	if h == nil {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.owners[id]
}

func (h *hostedRuns) enter(id string, owner *artifacts.Owner) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.owners[id] = owner
}

func (h *hostedRuns) leave(id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.owners, id)
}

// placeInLine is a child's place in its runner's line. Only the first child takes a ticket in the fleet's
// line, so a tree with a thousand children takes its turns with the runs launched after it.
type placeInLine struct {
	// ahead is closed when all before it have left. It is nil for the first.
	ahead <-chan struct{}
	left  chan struct{}
}

func (h *hostedRuns) join() *placeInLine {
	h.mu.Lock()
	defer h.mu.Unlock()
	p := &placeInLine{ahead: h.last, left: make(chan struct{})}
	h.last = p.left
	return p
}

// leave lets the next child go, but not before those ahead of this one.
func (p *placeInLine) leave() {
	go func() {
		if p.ahead != nil {
			<-p.ahead
		}
		close(p.left)
	}()
}

func (h *hostedRuns) countSlots(ancestors []string, change int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, id := range ancestors {
		h.slotsHeld[id] += change
	}
	h.broadcast()
}

func (h *hostedRuns) wakeWatchers() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.broadcast()
}

// broadcast is wakeWatchers for a caller that holds the lock.
func (h *hostedRuns) broadcast() {
	close(h.changed)
	h.changed = make(chan struct{})
}

// busy reports whether a descendant of the run is at work, with a channel that is closed when that may have changed.
func (h *hostedRuns) busy(id string) (bool, <-chan struct{}) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.slotsHeld[id] > 0, h.changed
}

func (h *hostedRuns) noteRested(id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.rested = append(h.rested, id)
	h.broadcast()
}

// Rested gives the id of each run that this runner hosts as it comes to rest, from now until ctx ends.
// It is quicker and cheaper than a watcher, but knows nothing of a run that has a runner of its own.
func (s Site) Rested(ctx context.Context) <-chan string {
	h, ids := s.hosted, make(chan string)
	h.mu.Lock()
	next := len(h.rested)
	h.mu.Unlock()
	go func() {
		for ctx.Err() == nil {
			h.mu.Lock()
			rested, changed := h.rested, h.changed
			h.mu.Unlock()
			var ready chan<- string
			var id string
			if next < len(rested) {
				ready, id, changed = ids, rested[next], nil
			}
			select {
			case ready <- id:
				next++
			case <-changed:
			case <-ctx.Done():
			}
		}
	}()
	return ids
}
