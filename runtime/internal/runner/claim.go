package runner

import (
	"context"
	"os"
	"sync/atomic"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/slots"
)

// slotClaim is a run's claim on the concurrency limit: a place in its runner's line if it is a child, then
// a ticket in the fleet's, then a slot. It is safe for concurrent use.
type slotClaim struct {
	site Site
	log  *liveLog
	// concurrency gives the limit. It is set before the first take.
	concurrency func() int
	// isWorkflow is set for a run that only ever waits for its children, and needs no slot.
	isWorkflow bool
	// childWaits counts the agent's calls that wait for its children.
	childWaits atomic.Int64

	// lock is a mutex whose wait can be cancelled. It guards the fields below.
	lock   chan struct{}
	place  *placeInLine
	ticket *slots.Ticket
	slot   *slots.Slot
}

func newSlotClaim(site Site, ticket *slots.Ticket, log *liveLog) *slotClaim {
	c := &slotClaim{site: site, log: log, isWorkflow: isWorkflow(log.status().Launch), lock: make(chan struct{}, 1), ticket: ticket}
	if ticket == nil {
		c.place = site.hosted.join()
	}
	return c
}

// take returns once the run may work. The run is queued for as long as it has to wait.
func (c *slotClaim) take(ctx context.Context) (err error) {
	if c.isWorkflow {
		return c.runWithoutSlot()
	}
	select {
	case c.lock <- struct{}{}:
		defer func() { <-c.lock }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if c.slot != nil {
		return nil
	}
	c.slot, err = c.awaitSlot(ctx)
	if err != nil {
		return err
	}
	c.site.hosted.countSlots(c.log.status().Launch.Ancestors, +1)
	// The next in line goes only once this run is recorded as running, so that the logs show the order of the launches.
	defer c.leaveLine()
	return c.recordState(artifacts.Running)
}

func (c *slotClaim) awaitSlot(ctx context.Context) (slot *slots.Slot, err error) {
	queue := c.site.Queue
	if c.place != nil && c.ticket == nil {
		if err := c.place.await(ctx); err != nil {
			return nil, err
		}
		if slot = queue.TakeIfFree(c.concurrency()); slot != nil {
			return slot, nil
		}
		if c.ticket, err = queue.Join(false); err != nil {
			return nil, err
		}
	}
	return queue.Take(ctx, c.ticket, c.concurrency, func() {
		_ = c.recordState(artifacts.Queued) // A write that fails halts the run.
	})
}

// runWithoutSlot makes the run a running one that holds no slot, because it waits for others.
func (c *slotClaim) runWithoutSlot() error {
	c.leave()
	return c.recordState(artifacts.Running)
}

// recordState records the run's state with the runner's pid, unless the log has both.
func (c *slotClaim) recordState(state artifacts.State) error {
	return c.log.update(func(status artifacts.Status) []artifacts.Event {
		if status.Run.State == state && status.Run.PID == os.Getpid() {
			return nil
		}
		return []artifacts.Event{{State: &artifacts.StateChange{To: state, PID: os.Getpid()}}}
	})
}

// leave gives up the slot or the place in the line.
func (c *slotClaim) leave() {
	c.lock <- struct{}{}
	defer func() { <-c.lock }()
	c.leaveLine()
	if c.slot != nil {
		c.slot.Release()
		c.slot = nil
		c.site.hosted.countSlots(c.log.status().Launch.Ancestors, -1)
	}
}

func (c *slotClaim) leaveLine() {
	c.site.Queue.Leave(c.ticket)
	if c.place != nil {
		c.place.leave()
	}
	c.ticket, c.place = nil, nil
}

func (c *slotClaim) countWaitsForChildren(change int64) {
	c.childWaits.Add(change)
	c.site.hosted.wakeWatchers() // The run's timekeeper is one.
}

// waitsForChildren reports whether the run's time is that of its children.
func (c *slotClaim) waitsForChildren() bool { return c.isWorkflow || c.childWaits.Load() > 0 }
