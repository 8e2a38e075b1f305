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
	// working has the runs that are at work here.
	working map[string]*hostedRun
	// last is closed when the child that came last has left the line.
	last <-chan struct{}
	// slotsHeld counts, for each run with children, the descendants here that hold a slot.
	slotsHeld map[string]int
	changed   chan struct{}
	// rested lists the hosted runs in the order in which they came to rest.
	rested []string
}

// hostedRun is a run at work in this process.
type hostedRun struct {
	owner    *artifacts.Owner
	released chan struct{}
}

func newHostedRuns(ctx context.Context, top string) *hostedRuns {
	return &hostedRuns{top: top, ctx: ctx, working: map[string]*hostedRun{}, slotsHeld: map[string]int{}, changed: make(chan struct{})}
}

// hosts reports whether a run of this launch would be started in this process. Outside a runner
// h is nil, and hosts none.
func (h *hostedRuns) hosts(launch artifacts.Launch) bool {
	return h != nil && slices.Contains(launch.Ancestors, h.top)
}

// load is Store.Load, but spares the disk for a run that is at work in this process. The status is only for reading.
func (h *hostedRuns) load(store *artifacts.Store, id string) (artifacts.Status, error) {
	if hosted := h.atWork(id); hosted != nil {
		return hosted.owner.Status(), nil
	}
	return store.Load(id)
}

// AwaitHosted waits until a run that is at work in this process is at rest, and returns it as it is then.
// It reports false if the run is not at work here, or ctx ends first.
func AwaitHosted(ctx context.Context, site Site, id string) (artifacts.Run, bool) {
	hosted := site.hosted.atWork(id)
	if hosted == nil {
		return artifacts.Run{}, false
	}
	select {
	case <-hosted.released:
		return hosted.owner.Status().Run, true
	case <-ctx.Done():
		return artifacts.Run{}, false
	}
}

func (h *hostedRuns) atWork(id string) *hostedRun {
	if h == nil {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.working[id]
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

// await returns once those ahead have left.
func (p *placeInLine) await(ctx context.Context) error {
	if p.ahead == nil {
		return nil
	}
	select {
	case <-p.ahead:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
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

func (h *hostedRuns) enter(id string, owner *artifacts.Owner) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.working[id] = &hostedRun{owner: owner, released: make(chan struct{})}
}

// release lets go of a run that is at rest.
func (h *hostedRuns) release(id string) {
	h.mu.Lock()
	hosted := h.working[id]
	// Once its lock is free, the run may enter again.
	delete(h.working, id)
	h.mu.Unlock()
	hosted.owner.Release()
	close(hosted.released)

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
