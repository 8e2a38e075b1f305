package runner

import (
	"context"
	"os"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/slots"
)

// seat is a run's claim on the concurrency limit: a place in its runner's line if it is a child, then
// a ticket in the fleet's, then a slot. It is safe for concurrent use.
type seat struct {
	site    Site
	journal *journal
	// turn is a mutex whose wait can be cancelled.
	turn   chan struct{}
	place  *place
	ticket *slots.Ticket
	slot   *slots.Slot
}

func newSeat(site Site, ticket *slots.Ticket, journal *journal) *seat {
	s := &seat{site: site, journal: journal, turn: make(chan struct{}, 1), ticket: ticket}
	if ticket == nil {
		s.place = site.nest.join()
	}
	return s
}

// take returns once the run has a slot and is running. It is queued for as long as it has to wait.
func (s *seat) take(ctx context.Context, limit func() int) (err error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if s.slot != nil {
		return nil
	}
	if s.place != nil && s.ticket == nil {
		if s.ticket, err = s.awaitTicket(ctx); err != nil {
			return err
		}
	}
	s.slot, err = s.site.Queue.Take(ctx, s.ticket, limit, func() {
		_ = s.enter(artifacts.Queued) // The journal halts a run whose log cannot be written.
	})
	if err != nil {
		return err
	}
	s.site.nest.countSeats(s.journal.status().Launch.Ancestors, +1)
	// The next in line waits for this, so that the logs show the order of the launches.
	defer s.leaveLine()
	return s.enter(artifacts.Running)
}

func (s *seat) awaitTicket(ctx context.Context) (*slots.Ticket, error) {
	if s.place.ahead != nil {
		select {
		case <-s.place.ahead:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return s.site.Queue.Join(false)
}

// standAside makes the run a running one that holds no slot, because it waits for others.
func (s *seat) standAside() error {
	s.leave()
	return s.enter(artifacts.Running)
}

// enter records the run's state with the runner's pid, unless the log has both.
func (s *seat) enter(state artifacts.State) error {
	return s.journal.update(func(status artifacts.Status) []artifacts.Event {
		if status.Run.State == state && status.Run.PID == os.Getpid() {
			return nil
		}
		return []artifacts.Event{{State: &artifacts.StateChange{To: state, PID: os.Getpid()}}}
	})
}

// leave gives up the slot or the place in the line.
func (s *seat) leave() {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	s.leaveLine()
	if s.slot != nil {
		s.slot.Release()
		s.slot = nil
		s.site.nest.countSeats(s.journal.status().Launch.Ancestors, -1)
	}
}

func (s *seat) leaveLine() {
	s.site.Queue.Leave(s.ticket)
	if s.place != nil {
		s.place.leave()
	}
	s.ticket, s.place = nil, nil
}
