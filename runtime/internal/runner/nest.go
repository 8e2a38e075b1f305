package runner

import (
	"context"
	"slices"
	"sync"

	"github.com/agent-muster/muster/artifacts"
)

// nest is the runs that one runner hosts: the one it was started for, and the descendants that it
// launches or resumes. Each has its own lock, so one that is at rest can be acted on, or resumed in a
// runner of its own, like any other run.
type nest struct {
	top string
	// ctx ends when the runner is told to end.
	ctx  context.Context
	runs sync.WaitGroup

	mu sync.Mutex
	// last is closed when the child that came last has left the line.
	last <-chan struct{}
	// seated counts, for each run with children, the descendants here that hold a slot.
	seated  map[string]int
	changed chan struct{}
	// rested lists the hosted runs in the order in which they came to rest.
	rested []string
}

func newNest(ctx context.Context, top string) *nest {
	return &nest{top: top, ctx: ctx, seated: map[string]int{}, changed: make(chan struct{})}
}

// hosts reports whether a run of this launch would be started in this process. A nil nest hosts none.
func (n *nest) hosts(launch artifacts.Launch) bool {
	return n != nil && slices.Contains(launch.Ancestors, n.top)
}

// place is a child's place in its runner's line. Only the first child takes a ticket in the fleet's
// line, so a tree with a thousand children takes its turns with the runs launched after it.
type place struct {
	// ahead is closed when all before it have left. It is nil for the first.
	ahead <-chan struct{}
	left  chan struct{}
}

func (n *nest) join() *place {
	n.mu.Lock()
	defer n.mu.Unlock()
	p := &place{ahead: n.last, left: make(chan struct{})}
	n.last = p.left
	return p
}

// leave lets the next child go, but not before those ahead of this one.
func (p *place) leave() {
	go func() {
		if p.ahead != nil {
			<-p.ahead
		}
		close(p.left)
	}()
}

func (n *nest) countSeats(ancestors []string, change int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, id := range ancestors {
		n.seated[id] += change
	}
	n.broadcast()
}

func (n *nest) broadcast() {
	close(n.changed)
	n.changed = make(chan struct{})
}

// busy reports whether a descendant of the run is at work, with a channel that is closed when that may have changed.
func (n *nest) busy(id string) (bool, <-chan struct{}) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.seated[id] > 0, n.changed
}

func (n *nest) noteRested(id string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.rested = append(n.rested, id)
	n.broadcast()
}

// Rested gives the id of each run that this runner hosts as it comes to rest, from now until ctx ends.
// It is quicker and cheaper than a watcher, but knows nothing of a run that has a runner of its own.
func (s Site) Rested(ctx context.Context) <-chan string {
	n, ids := s.nest, make(chan string)
	n.mu.Lock()
	next := len(n.rested)
	n.mu.Unlock()
	go func() {
		for ctx.Err() == nil {
			n.mu.Lock()
			rested, changed := n.rested, n.changed
			n.mu.Unlock()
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
