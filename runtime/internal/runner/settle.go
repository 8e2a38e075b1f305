package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/runtime/internal/slots"
	"github.com/agent-muster/muster/runtime/internal/wait"
)

// Settle acts as the owner of a run that has none: it records the loss of a runner or what a person did
// while attached, and carries out the commands in the inbox.
// It returns artifacts.ErrOwned if the run has an owner. mine is the id of
// the caller's own command, if it sent one.
func (s Site) Settle(ctx context.Context, id, mine string) error {
	owner, err := s.Store.Own(id)
	if err != nil {
		return err
	} else if owner.Status().Run.Remote != nil { // It is only borrowed, and its commands are for the hub.
		owner.Release()
		return artifacts.ErrOwned
	}
	woken, ticket, err := s.settle(ctx, owner, mine)
	if !woken {
		owner.Release()
		return err
	}
	_, err = s.Start(owner, ticket)
	return err
}

// settle stops at a command that wakes the run. The rest of the inbox is then for its runner.
func (s Site) settle(ctx context.Context, owner *artifacts.Owner, mine string) (woken bool, ticket *slots.Ticket, err error) {
	status := owner.Status()
	if status.Run.State.Live() {
		removeLiveFiles(owner)
		if err := s.record(owner, append(s.Family().recount(status), comeToRest(status, status.Loss())...)); err != nil {
			return false, nil, err
		}
		s.Family().recordLostChildren(ctx, status.Launch)
	}
	if status.Run.Attached && !filelock.Held(s.Store.AttachFile(status.Run.ID)) {
		if err := takeBack(s, owner); err != nil {
			return false, nil, err
		}
	}
	for _, letter := range s.Store.Inbox(status.Run.ID) {
		status = owner.Status()
		decided := decide(status, letter.Command)
		if decided.wakes {
			// A runner gets the environment of whoever starts it, so that is left to the sender.
			if letter.ID != mine && letter.Attended() {
				continue
			}
			err = s.checkWake(ctx, status, letter.Command)
			if err == nil {
				ticket, err = s.Join(status.Launch, false)
			}
			if err != nil {
				decided = refuse(letter.Command, err)
			}
		}
		if decided.rest != nil {
			childrenErr := s.Family().takeChildrenAlong(ctx, status.Launch, decided.rest.To)
			decided.events = slices.Concat(warningOf(childrenErr), comeToRest(status, *decided.rest), decided.events)
		}
		if err := s.record(owner, decided.events); err != nil {
			s.Queue.Leave(ticket)
			return false, nil, err
		}
		letter.Remove()
		if decided.wakes {
			return true, ticket, nil
		}
	}
	return false, nil, nil
}

// record appends events to a run's log, and announces those that deserve it.
func (s Site) record(owner *artifacts.Owner, events []artifacts.Event) error {
	events = slices.Concat(events, warningOf(s.Missions().keepDecisions(owner.Status(), events)))
	if err := owner.Append(events...); err != nil {
		return err
	}
	s.Notifier().announce(owner.Status(), events)
	return nil
}

// ErrLive is returned by Hold for a run that has a runner. The error for one that is attached matches it too.
var ErrLive = errors.New("it is still at work")

// Holder is the owner of a run at rest, who reads no commands while it has the run.
type Holder struct {
	*artifacts.Owner
	site Site
	// giveBack is set for a run that was borrowed from the hub.
	giveBack func()
}

// Release lets go of the run, and carries out the commands that came meanwhile, whose senders may have
// given up waiting. They would otherwise lie there until the next command, which may be days later.
func (h Holder) Release() {
	id := h.Status().Run.ID
	h.Owner.Release()
	if h.giveBack != nil {
		h.giveBack()
	} else if len(h.site.Store.Inbox(id)) > 0 {
		_ = h.site.Settle(context.Background(), id, "") // If someone else has the run by now, it falls to them.
	}
}

// Hold becomes the owner of a run that is at rest, and waits for anyone else who has it for a while.
func (s Site) Hold(ctx context.Context, id string) (*Holder, error) {
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		status, err := s.Store.Load(id)
		switch {
		case err != nil:
			return nil, err
		case status.Run.State.Live():
			return nil, ErrLive
		case status.Run.Remote != nil:
			return GridOf(s).hold(ctx, id)
		case status.Run.Attached:
			return nil, errAttached(s.Marks.Read().Over(status.Run))
		case status.Orphaned:
			err = s.Settle(ctx, id, "")
		default:
			var owner *artifacts.Owner
			owner, err = s.Store.Own(id)
			if err != nil {
				break
			}
			if run := owner.Status().Run; !run.State.Live() && !run.Attached {
				return &Holder{Owner: owner, site: s}, nil
			}
			owner.Release() // It was woken or attached since the status was read.
		}
		if err != nil && !errors.Is(err, artifacts.ErrOwned) {
			return nil, err
		}
		if !wait.Sleep(ctx, pause) {
			return nil, context.Cause(ctx)
		}
	}
}
