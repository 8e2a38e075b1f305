package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/grid/store"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
)

// record is what is stored of a run. It is written when the run's state or its owner changes.
type record struct {
	ID        string    `json:"id"`
	Ancestors []string  `json:"ancestors,omitempty"`
	Created   time.Time `json:"created"`
	// Head is the run of its group that was placed, which may be itself.
	Head string          `json:"head"`
	Row  json.RawMessage `json:"row,omitempty"`
	// Took is the number of the last command whose receipt is in its log. Commanded is set once it has had any.
	Took      uint64 `json:"took,omitempty"`
	Commanded bool   `json:"commanded,omitempty"`
	placement
}

// placement is set only for the head of a group.
type placement struct {
	Wish    wire.Wish    `json:"wish,omitzero"`
	Baggage wire.Baggage `json:"baggage,omitzero"`
	// Named is set if the wish is for one host by its name.
	Named bool `json:"named,omitempty"`
	// Owner may append under Epoch. Machine is the latest host among the owners, and Term was its lease at the grant.
	Owner   string `json:"owner,omitempty"`
	Epoch   int64  `json:"epoch,omitempty"`
	Machine string `json:"machine,omitempty"`
	Term    int64  `json:"term,omitempty"`
	// Lent is set while the owner only appends, and starts no runner. Draft is set until the launch is whole.
	Lent  bool `json:"lent,omitempty"`
	Draft bool `json:"draft,omitempty"`
	// Tries counts the runners that it has lost in a row.
	Tries int `json:"tries,omitempty"`
}

// facts are what the hub goes by of a run's row.
type facts struct {
	state                                     artifacts.State
	driver, model                             string
	isLive, holdsSlot, asks, hasUnappliedWork bool
	changed                                   time.Time
}

func factsOf(row json.RawMessage) (facts, error) {
	var run artifacts.Run
	if len(row) == 0 {
		return facts{}, nil
	} else if err := json.Unmarshal(row, &run); err != nil {
		return facts{}, err
	}
	asks := run.Attention == artifacts.AttentionRequest
	return facts{
		state: run.State, driver: run.Driver, model: run.Model, isLive: !run.AtRest(), asks: asks, hasUnappliedWork: run.HasUnappliedWork(),
		holdsSlot: run.State.Live() && run.Driver != artifacts.DriverWorkflow && !asks, changed: run.Changed.UTC(),
	}, nil
}

// run is guarded by the hub's lock. Its record changes only under its head's turn too.
type run struct {
	record
	revision uint64
	facts    facts
	// savedFacts are those of the row in the store.
	savedFacts   facts
	head, parent *run
	tree         *tree
	version      int64
	// pending are its commands that have no receipt yet, oldest first.
	pending   []wire.Order
	followers map[chan struct{}]bool
	// countedAt is the host among whose running runs it is counted.
	countedAt *member

	// The rest is only for a head.
	turn  sync.Mutex
	group []*run
	// live and commands count its runs that are at work, and their pending commands.
	live, commands int
	listedAt       *member
	remote         artifacts.Remote
	lacksRoom      bool
}

// tree is a run that a desk has launched, and all below it. Hosts add to it, so its size is bounded.
type tree struct {
	runs     map[*run]bool
	rowBytes int
}

func (t *tree) checkRoom() error {
	if len(t.runs) >= maxTreeRuns {
		return fmt.Errorf("the run at the top has %d runs below it, which is the limit; split the work between launches", maxTreeRuns)
	}
	return nil
}

func (r *run) isActive() bool { return !r.Lent && r.live+r.commands > 0 }

// isLeased reports whether the group works only while its host has a lease.
func (r *run) isLeased() bool { return !r.Named && wire.CanMove(r.facts.driver) }

// isPinned reports whether the group must wait for its host.
func (r *run) isPinned() bool {
	return !r.isLeased() || slices.ContainsFunc(r.group, func(r *run) bool {
		return r.facts.driver != "" && !wire.CanMove(r.facts.driver) && !r.facts.state.Ended()
	})
}

// groups is the hub's memory of its runs, and its changes to their records.
type groups struct{ *Hub }

func (h groups) load(ctx context.Context) error {
	var all []*run
	err := store.Each(ctx, h.store.Runs, "*", func(_ string, stored record, revision uint64) {
		all = append(all, &run{record: stored, revision: revision})
	})
	if err != nil {
		return err
	}
	slices.SortFunc(all, func(a, b *run) int { return cmp.Or(len(a.Ancestors)-len(b.Ancestors), a.Created.Compare(b.Created)) })
	for _, r := range all {
		if r.Head != r.ID && h.runs[r.Head] == nil {
			continue // Its tree was being deleted.
		}
		h.enter(r)
		h.hasCode[codeAt{r.Machine, r.Baggage.Repo}] = true
		r.savedFacts, _ = factsOf(r.Row) // It was checked before it was stored.
		r.tree.rowBytes += len(r.Row)
		h.setRow(r, r.Row, r.savedFacts)
		if !r.Commanded {
			continue
		}
		if r.pending, err = h.store.Commands(ctx, r.ID, r.Took); err != nil {
			return err
		}
		r.head.commands += len(r.pending)
		h.review(r.head)
	}
	return nil
}

// enter adds a run to the memory. The caller has the lock.
func (h groups) enter(r *run) {
	h.runs[r.ID] = r
	delete(h.gone, r.ID)
	r.head = h.runs[r.Head]
	r.head.group = append(r.head.group, r)
	if len(r.Ancestors) > 0 {
		r.parent = h.runs[r.Ancestors[len(r.Ancestors)-1]]
	}
	if r.parent != nil {
		r.tree = r.parent.tree
	} else if r.tree == nil {
		r.tree = &tree{runs: map[*run]bool{}}
	}
	r.tree.runs[r] = true
}

// create stores a new run.
func (h groups) create(ctx context.Context, fresh record) (*run, error) {
	fresh.Created = time.Now().UTC()
	revision, err := store.Put(ctx, h.store.Runs, fresh.ID, fresh, 0)
	if err != nil {
		h.lost(err)
		return nil, err
	}
	r := &run{record: fresh, revision: revision}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.enter(r)
	return r, nil
}

// setRow takes in what a run's owner says of it. The caller has the lock.
func (h groups) setRow(r *run, row json.RawMessage, now facts) {
	was := r.facts
	r.tree.rowBytes += len(row) - len(r.Row)
	r.Row, r.facts = row, now
	if was.isLive != now.isLive && now.isLive {
		r.head.live++
	} else if was.isLive != now.isLive {
		r.head.live--
	}
	h.touch(r)
	h.review(r.head)
}

// touch has a run's row sent again, and counts it where it belongs. The caller has the lock.
func (h groups) touch(r *run) {
	h.version++
	r.version = h.version
	var host *member
	if r.facts.holdsSlot && !r.head.Lent {
		host = h.members[r.head.Owner]
	}
	if host == r.countedAt {
		return
	}
	if r.countedAt != nil {
		r.countedAt.running--
		if len(h.unplaced) > 0 {
			h.poke()
		}
	}
	r.countedAt = host
	if host != nil {
		host.running++
	}
}

// review puts a group on the lists that it belongs on. The caller has the lock.
func (h groups) review(head *run) {
	var host *member
	delete(h.unplaced, head)
	delete(h.active, head)
	if head.isActive() && h.runs[head.ID] == head && head.head == head {
		h.active[head] = true
		if host = h.members[head.Owner]; host == nil {
			h.unplaced[head] = true
		}
	}
	if host == nil && !h.unplaced[head] && head.remote != (artifacts.Remote{}) {
		h.setRemote(head, artifacts.Remote{})
	}
	if host == head.listedAt {
		return
	}
	if head.listedAt != nil {
		delete(head.listedAt.groups, head)
		head.listedAt.tell()
	}
	head.listedAt = host
	if host != nil {
		host.groups[head] = true
		host.tell()
	}
}

// setRemote changes what the rows of a group say that it waits for. The caller has the lock.
func (h groups) setRemote(head *run, remote artifacts.Remote) {
	if head.remote == remote {
		return
	}
	head.remote = remote
	for _, r := range head.group {
		h.touch(r)
	}
}

// save changes a run's record. The caller has its group's turn.
func (h groups) save(ctx context.Context, r *run, change func(*record)) error {
	h.mu.Lock()
	was, next, revision, saved := r.record, r.record, r.revision, r.facts
	h.mu.Unlock()
	change(&next)
	revision, err := put(ctx, h.Hub, h.store.Runs, r.ID, next, revision)
	if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	r.record, r.revision, r.savedFacts = next, revision, saved
	if was.Owner == next.Owner && was.Epoch == next.Epoch && was.Draft == next.Draft {
		return nil
	}
	for _, below := range r.group {
		h.touch(below)
	}
	h.review(r)
	if r.listedAt != nil {
		r.listedAt.tell()
	}
	return nil
}

func errNoRun(id string) error {
	return wire.Errorf(wire.Unknown, "the hub has no run %.20s; it may have been pruned", id)
}

// takeTurn finds a run, and takes the turn of its group. The caller unlocks that.
func (h groups) takeTurn(id string) (r, head *run, err error) {
	for {
		h.mu.Lock()
		if r = h.runs[id]; r != nil {
			head = r.head
		}
		h.mu.Unlock()
		if r == nil {
			return nil, nil, errNoRun(id)
		}
		head.turn.Lock()
		if locked(h.Hub, func() bool { return h.runs[id] == r && r.head == head }) {
			return r, head, nil
		}
		head.turn.Unlock()
	}
}

// takeClaimed is takeTurn for the head of a group that the asker must own, under that very epoch.
func (h groups) takeClaimed(from asker, claim wire.Claim) (*run, error) {
	r, head, err := h.takeTurn(claim.Head)
	if err != nil {
		return nil, err
	} else if !locked(h.Hub, func() bool { return r == head && head.Owner == from.name && head.Epoch == claim.Epoch }) {
		head.turn.Unlock()
		return nil, wire.Errorf(wire.Fenced, "run %s is not granted to %s", claim.Head, from.name)
	}
	return head, nil
}

// mayUse reports whether a member may read and command a run. A host may do so with those of its own groups, and
// with all below them. The caller has the lock.
func mayUse(from asker, r *run) bool {
	for ; r != nil && !from.desk; r = r.parent {
		if r.head.Owner == from.name {
			return true
		}
	}
	return from.desk
}

// usable returns a run that a member may use. Any other is as good as unknown.
func (h groups) usable(from asker, id string) (*run, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if r := h.runs[id]; r != nil && mayUse(from, r) {
		return r, nil
	}
	return nil, errNoRun(id)
}

// freeAll finishes the removals that an earlier hub has begun.
func (h groups) freeAll(ctx context.Context) error {
	removed := map[string]bool{}
	for _, r := range h.runs {
		for _, name := range r.ties() {
			if name != "" && h.members[name] == nil {
				removed[name] = true
			}
		}
	}
	for name := range removed {
		if err := h.free(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// free lets other hosts take the groups of a member that was removed.
func (h groups) free(ctx context.Context, name string) error {
	tied := locked(h.Hub, func() (ids []string) {
		for id, r := range h.runs {
			if slices.Contains(r.ties(), name) {
				ids = append(ids, id)
			}
		}
		return ids
	})
	defer h.poke()
	for _, id := range tied {
		r, head, err := h.takeTurn(id)
		if err != nil {
			continue // It was pruned.
		}
		err = h.save(ctx, r, func(next *record) { next.untie(name) })
		head.turn.Unlock()
		if err != nil {
			return err
		}
	}
	return nil
}

// ties returns the names of the members that a group depends on. Some may be empty.
func (p *placement) ties() []string {
	if p.Named {
		return []string{p.Owner, p.Machine, p.Wish.On}
	}
	return []string{p.Owner, p.Machine}
}

func (p *placement) untie(name string) {
	if p.Owner == name {
		p.Owner, p.Lent = "", p.Draft
	}
	if p.Machine == name {
		p.Machine = ""
	}
	if p.Named && p.Wish.On == name {
		p.Named, p.Wish.On = false, gridfile.Any
	}
}
