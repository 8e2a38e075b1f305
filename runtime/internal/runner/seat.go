package runner

import (
	"context"
	"os"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/slots"
)

// seat is a run's claim on the concurrency limit: first a ticket, then a slot. It is safe for concurrent use.
type seat struct {
	queue   slots.Queue
	journal *journal
	// turn is a mutex whose wait can be cancelled.
	turn   chan struct{}
	ticket *slots.Ticket
	slot   *slots.Slot
}

func newSeat(queue slots.Queue, ticket *slots.Ticket, journal *journal) *seat {
	return &seat{queue: queue, journal: journal, turn: make(chan struct{}, 1), ticket: ticket}
}

// take returns once the run has a slot and is running. It is queued for as long as it has to wait.
func (s *seat) take(ctx context.Context, limit int) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if s.slot != nil {
		return nil
	}
	slot, err := s.queue.Take(ctx, s.ticket, limit, func() {
		_ = s.enter(artifacts.Queued) // The journal halts a run whose log cannot be written.
	})
	if err != nil {
		return err
	}
	s.slot = slot
	// The next in line waits for this, so that the logs show the order of the launches.
	defer s.leaveLine()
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
	}
}

func (s *seat) leaveLine() {
	if s.ticket != nil {
		s.queue.Leave(s.ticket)
		s.ticket = nil
	}
}
