package hub

import (
	"context"
	"fmt"

	"github.com/agent-muster/muster/runtime/internal/grid/wire"
)

// loans is the ways in which a group changes hands without being placed.
type loans struct{ *Hub }

// describe says what must be fetched to work on a run's group.
func (h loans) describe(_ context.Context, from asker, id string) (wire.Group, error) {
	r, err := groups(h).usable(from, id)
	if err != nil {
		return wire.Group{}, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	group := wire.Group{Baggage: r.head.Baggage}
	for _, member := range r.head.group {
		group.Runs = append(group.Runs, member.ID)
	}
	return group, nil
}

// borrow lends a desk a group that no host is at work on.
func (h loans) borrow(ctx context.Context, from asker, id string) (wire.Claim, error) {
	_, head, err := groups(h).takeTurn(id)
	if err != nil {
		return wire.Claim{}, err
	}
	defer head.turn.Unlock()
	h.mu.Lock()
	now, isBusy := head.placement, head.listedAt != nil
	h.mu.Unlock()
	switch {
	case now.Lent && now.Owner == from.name:
		return wire.Claim{Head: head.ID, Epoch: now.Epoch}, nil
	case now.Lent:
		return wire.Claim{}, fmt.Errorf("%s has borrowed run %s, to apply or land it; try again once it is done, or if that machine is gone: muster hosts remove %[1]s", now.Owner, id)
	case isBusy:
		return wire.Claim{}, wire.Errorf(wire.Busy, "run %s is still at work on %s, or has a command waiting for it; wait for it, or park or stop it first", head.ID, now.Owner)
	}
	err = groups(h).save(ctx, head, func(next *record) { next.Owner, next.Lent, next.Epoch = from.name, true, next.Epoch+1 })
	return wire.Claim{Head: head.ID, Epoch: now.Epoch + 1}, err
}

// release ends a loan or a launch, or takes back a group whose runner has died. It returns what the group then waits for.
func (h loans) release(ctx context.Context, from asker, releasing wire.Releasing) (string, error) {
	head, err := groups(h).takeClaimed(from, releasing.Claim)
	if err != nil {
		return "", err
	}
	err = groups(h).save(ctx, head, func(next *record) {
		next.Owner, next.Lent, next.Draft, next.Tries = "", false, false, releasing.Tries
	})
	head.turn.Unlock()
	if err != nil {
		return "", err
	}
	return placer(h).placeNow(ctx, releasing.Head)
}

// takeHome has a child at rest join its parent's group, or deletes a run that a desk has borrowed and copied.
func (h loans) takeHome(ctx context.Context, from asker, coming wire.Homecoming) (none wire.None, err error) {
	var into *run
	if !from.desk {
		if into, err = groups(h).takeClaimed(from, coming.Into); err != nil {
			return none, err
		}
		defer into.turn.Unlock()
		// Turns are taken from above to below, so only a child of this very group may come next.
		h.mu.Lock()
		r := h.runs[coming.Run]
		isHome, isChild := r != nil && r.head == into, r != nil && r.parent != nil && r.parent.head == into
		h.mu.Unlock()
		if isHome {
			return none, nil
		} else if !isChild {
			return none, errNoRun(coming.Run)
		}
	}
	r, head, err := groups(h).takeTurn(coming.Run)
	if err != nil {
		return none, err
	}
	defer head.turn.Unlock()
	h.mu.Lock()
	isAlone, isIdle, now := len(head.group) == 1, head.live+head.commands == 0, head.placement
	h.mu.Unlock()
	switch {
	case !isAlone:
		return none, fmt.Errorf("run %s is one of a family on its host, and cannot leave alone", r.ID)
	case !isIdle || now.Lent && now.Owner != from.name:
		return none, wire.Errorf(wire.Busy, "run %s is still at work, or in use elsewhere", r.ID)
	case from.desk && !now.Lent:
		return none, fmt.Errorf("run %s must be borrowed first", r.ID)
	case from.desk:
		return none, pruner(h).delete(ctx, r)
	}
	return none, h.move(ctx, r, into)
}

func (h loans) move(ctx context.Context, r, into *run) error {
	if err := groups(h).save(ctx, r, func(next *record) { next.Head, next.placement = into.ID, placement{} }); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	r.group = nil
	groups(h).enter(r)
	groups(h).touch(r)
	return nil
}
