package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agent-muster/muster/runtime/internal/grid/store"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
)

const (
	historiesKey = "histories."
	// keptHistories is how many of a repository's latest packs a new one may build on.
	keptHistories = 20
	// refuseFrom is the fullness of the store from which the rest is left to the runs under way.
	refuseFrom   = 0.9
	maxLaunching = 16 << 10
	// promiseFor is how long a slot is kept for a child that is to stay with its parent.
	promiseFor = 5 * time.Second
)

// launches is the hub's dealings with new runs.
type launches struct{ *Hub }

// offer says why a launch would be refused, before its code is sent. It returns the histories that the hub has of its repository.
func (h launches) offer(ctx context.Context, from asker, launching wire.Launching) ([]wire.Pack, error) {
	if err := h.check(launching.Wish); err != nil {
		return nil, err
	}
	fullness, err := h.store.Fullness(ctx)
	if err != nil {
		return nil, err
	} else if fullness >= refuseFrom {
		return nil, wire.Errorf(wire.Full, "the hub's store is %.0f%% full, and the rest is kept for the runs under way; serve there with a higher --max-store", 100*fullness)
	}
	if !from.desk || !wire.IsRepo(launching.Baggage.Repo) {
		return nil, nil
	}
	h.mu.Lock()
	h.offered[launching.Baggage.Repo] = time.Now()
	h.mu.Unlock()
	packs, _, err := store.Get[[]wire.Pack](ctx, h.store.Grid, historiesKey+launching.Baggage.Repo)
	if errors.Is(err, store.ErrNoRecord) {
		err = nil
	}
	return packs, err
}

func (h launches) check(wish wire.Wish) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return placer(h).checkWish(wish)
}

// launch makes a group, on loan to its sender. A draft that the sender has left unfinished is replaced.
func (h launches) launch(ctx context.Context, from asker, launching wire.Launching) (none wire.None, err error) {
	if encoded, _ := json.Marshal(launching); len(encoded) > maxLaunching || !wire.IsRun(launching.ID) || len(launching.Ancestors) > maxDepth { // It was just decoded.
		return none, errors.New("the launch is malformed, or too large")
	}
	if from.desk {
		err = h.noteHistory(ctx, launching.Baggage)
	} else {
		err = h.inherit(from, &launching)
	}
	if err := errors.Join(err, h.check(launching.Wish)); err != nil {
		return none, err
	}
	h.placing.Lock()
	defer h.placing.Unlock()
	if err := h.dropDraft(ctx, from, launching.ID); err != nil {
		return none, err
	}
	isNamed := locked(h.Hub, func() bool { return h.members[launching.Wish.On] != nil })
	_, err = groups(h).create(ctx, record{ID: launching.ID, Head: launching.ID, Ancestors: launching.Ancestors, placement: placement{
		Wish: launching.Wish, Baggage: launching.Baggage, Named: isNamed, Owner: from.name, Epoch: 1, Lent: true, Draft: true,
	}})
	return none, err
}

func (h launches) dropDraft(ctx context.Context, from asker, id string) error {
	r, head, err := groups(h).takeTurn(id)
	if err != nil {
		return nil // There is none.
	}
	defer head.turn.Unlock()
	if !locked(h.Hub, func() bool { return r.Draft && r.Owner == from.name }) {
		return wire.Errorf(wire.Exists, "the hub has a run %s already", id)
	}
	return pruner(h).delete(ctx, r)
}

// inherit holds the launch of a host to a child of a run that it has, with that run's code and settings.
func (h launches) inherit(from asker, launching *wire.Launching) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	var parent *run
	if count := len(launching.Ancestors); count > 0 {
		parent = h.runs[launching.Ancestors[count-1]]
	}
	if parent == nil || parent.head.Owner != from.name || parent.head.Epoch != launching.Under.Epoch || len(parent.Ancestors) >= maxDepth {
		return wire.Errorf(wire.Fenced, "a host may launch only the children of runs that it was granted")
	}
	launching.Ancestors, launching.Baggage = append(slices.Clip(parent.Ancestors), parent.ID), parent.head.Baggage
	return parent.tree.checkRoom()
}

func (h launches) noteHistory(ctx context.Context, baggage wire.Baggage) error {
	if !wire.IsRepo(baggage.Repo) || !baggage.History.IsValid() || !wire.IsBlob(baggage.Parcel) {
		return errors.New("the launch does not name its code and its settings")
	}
	h.joining.Lock()
	defer h.joining.Unlock()
	key := historiesKey + baggage.Repo
	packs, revision, err := store.Get[[]wire.Pack](ctx, h.store.Grid, key)
	if err != nil && !errors.Is(err, store.ErrNoRecord) || slices.Contains(packs, baggage.History) {
		return err
	}
	packs = append(packs[max(0, len(packs)+1-keptHistories):], baggage.History)
	_, err = store.Put(ctx, h.store.Grid, key, packs, revision)
	return err
}

// choose reports whether a child is to stay with its parent: it is if that host fits, and has a free slot or no peer.
func (h launches) choose(_ context.Context, from asker, launching wire.Launching) (bool, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	wish, p := launching.Wish, placer(h)
	if err := p.checkWish(wish); err != nil {
		return false, fmt.Errorf("it cannot be placed: %w", err)
	} else if !isTarget(from.member, wish) {
		return false, nil
	}
	hasPeer := false
	for _, m := range h.members {
		hasPeer = hasPeer || m != from.member && p.takesNew(m) && isTarget(m, wish) && misfit(m, wish) == ""
	}
	if hasPeer && (freeSlots(from.member) <= 0 || from.Draining) {
		return false, nil
	}
	from.promised = append(from.promised, time.Now())
	return true, nil
}
