package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/agent-muster/muster/runtime/internal/grid/wire"
)

// maxPending is how many commands may wait for one run.
const maxPending = 1000

var commandID = regexp.MustCompile(`^[A-Za-z0-9_-]{1,100}$`)

// commands is the hub's dealings with commands. A run's owner gets one at a time, again and again, until its receipt is in the log.
type commands struct{ *Hub }

// add stores a command, and returns what it must wait for, if anything.
func (h commands) add(ctx context.Context, from asker, order wire.Order) (waiting string, err error) {
	if encoded, _ := json.Marshal(order); len(encoded) > 2*wire.MaxInline || !commandID.MatchString(order.Command.ID) || order.Blob != "" && !wire.IsBlob(order.Blob) { // It was just decoded.
		return "", errors.New("the command is malformed, or too large")
	}
	r, err := groups(h).usable(from, order.Run)
	if err != nil {
		return "", err
	}
	if waiting, err = h.accept(ctx, order); err != nil {
		return "", err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if head := r.head; head.Lent && head.Owner != from.name {
		waiting = head.Owner + ", which has borrowed the run"
	}
	return waiting, nil
}

func (h commands) accept(ctx context.Context, order wire.Order) (string, error) {
	if err := h.keep(ctx, order); err != nil {
		return "", err
	}
	return placer(h).placeNow(ctx, order.Run)
}

func (h commands) keep(ctx context.Context, order wire.Order) error {
	r, head, err := groups(h).takeTurn(order.Run)
	if err != nil {
		return err
	}
	defer head.turn.Unlock()
	h.mu.Lock()
	count, isCommanded, isIdle := len(r.pending), r.Commanded, head.live+head.commands == 0
	isRepeat := count > 0 && r.pending[count-1].Command.ID == order.Command.ID
	h.mu.Unlock()
	switch {
	case isRepeat:
		return nil
	case count >= maxPending:
		return fmt.Errorf("%d commands wait for run %s already, which is the limit; let its host take them first", maxPending, r.ID)
	case order.Command.On != "":
		err = h.rewish(ctx, r, strings.ToLower(order.Command.On), isIdle)
	case isIdle:
		err = h.reconsider(ctx, head)
	}
	if err == nil && !isCommanded {
		err = groups(h).save(ctx, r, func(next *record) { next.Commanded = true })
	}
	if err != nil {
		return err
	}
	order, err = h.store.AddCommand(ctx, order)
	if wire.CodeOf(err) == wire.Down {
		h.lost(err) // It may have been stored all the same.
	}
	if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if order.Number > r.Took && (count == 0 || order.Number > r.pending[count-1].Number) {
		r.pending = append(r.pending, order)
		head.commands++
		h.announce(head)
	}
	return nil
}

// announce tells a group's host that its commands have changed. The caller has the lock.
func (h commands) announce(head *run) {
	groups(h).review(head)
	if head.listedAt != nil {
		head.listedAt.tell()
	}
}

// rewish has a group at rest go elsewhere from now on.
func (h commands) rewish(ctx context.Context, r *run, on string, isIdle bool) error {
	h.mu.Lock()
	wish, isHead, isNamed := r.Wish, r.head == r, h.members[on] != nil
	wish.On = on
	if r.Machine != "" {
		wish.Driver, wish.Model = wishOf(r).Driver, wishOf(r).Model
	}
	err := placer(h).checkWish(wish)
	last := h.members[r.Machine]
	mayStay := last != nil && isTarget(last, wish)
	h.mu.Unlock()
	switch {
	case !isHead:
		return fmt.Errorf("run %s stays with the run above it; resume that one with --on", r.ID)
	case !isIdle:
		return fmt.Errorf("run %s is at work, or has commands waiting, and moves only at rest; park it first", r.ID)
	case err != nil:
		return err
	}
	return groups(h).save(ctx, r, func(next *record) {
		next.Wish, next.Named = wish, isNamed
		if !next.Lent {
			next.Owner = ""
		}
		if !mayStay {
			next.Machine = ""
		}
	})
}

// reconsider takes a group at rest from a host that could not work on it now. No command may be on its way there.
func (h commands) reconsider(ctx context.Context, head *run) error {
	isUnfit := locked(h.Hub, func() bool {
		owner := h.members[head.Owner]
		return owner != nil && !head.Lent && !head.isPinned() && !placer(h).takesNew(owner)
	})
	if !isUnfit {
		return nil
	}
	return groups(h).save(ctx, head, func(next *record) { next.Owner = "" })
}

// took notes that a command's receipt is in the log.
func (h commands) took(ctx context.Context, from asker, taken wire.Taken) (none wire.None, err error) {
	head, err := groups(h).takeClaimed(from, taken.Claim)
	if err != nil {
		return none, err
	}
	defer head.turn.Unlock()
	h.mu.Lock()
	r := h.runs[taken.Run]
	isFirst := r != nil && r.head == head && len(r.pending) > 0 && r.pending[0].Number == taken.Number
	hasNextAtRest := isFirst && head.live == 0 && len(r.pending) > 1 && head.commands == len(r.pending)
	h.mu.Unlock()
	if !isFirst {
		return none, nil
	}
	if err := groups(h).save(ctx, r, func(next *record) { next.Took = taken.Number }); err != nil {
		return none, err
	}
	if hasNextAtRest {
		err = h.reconsider(ctx, head)
		h.poke()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	r.pending = r.pending[1:]
	head.commands--
	h.announce(head)
	return none, err
}

// orders waits until a host's grants differ from the version that it has, and returns them all.
func (h commands) orders(ctx context.Context, from asker, version string) (wire.Grants, error) {
	for over := time.After(wire.HoldOpen); ; {
		h.mu.Lock()
		now, news := fmt.Sprint(h.boot, from.orders), from.news
		h.mu.Unlock()
		if now != version {
			return h.grantsOf(from.member), nil
		}
		select {
		case <-news:
		case <-over:
			return wire.Grants{Version: version}, nil
		case <-ctx.Done():
			return wire.Grants{}, wire.Errorf(wire.Down, "the hub is stopping")
		}
	}
}

func (h commands) grantsOf(m *member) wire.Grants {
	h.mu.Lock()
	defer h.mu.Unlock()
	grants := wire.Grants{Version: fmt.Sprint(h.boot, m.orders)}
	room := maxPage // The commands that do not fit come once others are taken.
	for head := range m.groups {
		grant := wire.Grant{Claim: wire.Claim{Head: head.ID, Epoch: head.Epoch}, Term: head.Term, Named: head.Named, Tries: head.Tries}
		for _, r := range head.group {
			if head.commands == 0 || room < 0 {
				break
			} else if len(r.pending) > 0 {
				encoded, _ := json.Marshal(r.pending[0]) // It was stored as JSON.
				grant.Orders, room = append(grant.Orders, r.pending[0]), room-len(encoded)
			}
		}
		grants.Grants = append(grants.Grants, grant)
	}
	return grants
}
