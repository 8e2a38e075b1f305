package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/agent-muster/muster/artifacts"
)

// atOnce is how many commands one caller has under way together.
const atOnce = 64

// BringToRest parks or stops runs together, and returns an error for each. One that has ended by
// itself in the meantime is at rest all the same.
func (s Site) BringToRest(ctx context.Context, runs []artifacts.Run, verb artifacts.Verb) []error {
	faults := make([]error, len(runs))
	room := make(chan struct{}, atOnce)
	// The queued go first, or they would start in the slots that the others free.
	for _, queued := range []bool{true, false} {
		var all sync.WaitGroup
		for i, run := range slices.Backward(runs) {
			if (run.State == artifacts.Queued) != queued {
				continue
			}
			room <- struct{}{}
			all.Go(func() {
				defer func() { <-room }()
				faults[i] = s.bringOneToRest(ctx, run.ID, verb)
			})
		}
		all.Wait()
	}
	return faults
}

func (s Site) bringOneToRest(ctx context.Context, id string, verb artifacts.Verb) error {
	status, err := s.Store.Load(id)
	if err != nil || IsMoot(status.Run, verb) {
		return err
	}
	if _, err = s.Send(ctx, status, artifacts.Command{Verb: verb}); err != nil {
		if status, _ = s.Store.Load(id); status.Run.State.Ended() { // If it cannot be read, the first error stands.
			return nil
		}
	}
	return err
}

// takeChildrenAlong brings a run's children to rest before the run itself comes to a state. It
// returns a notice for each that could not be.
func (s Site) takeChildrenAlong(ctx context.Context, parent artifacts.Launch, state artifacts.State) []artifacts.Event {
	if !parent.HasChildren() {
		return nil
	}
	// A workflow that failed is resumed with its children where they were. An agent's end with it.
	verb := artifacts.Stop
	if state == artifacts.Parked || state == artifacts.Failed && parent.Driver == artifacts.DriverWorkflow {
		verb = artifacts.Park
	}
	var toPark, toStop []artifacts.Run
	for _, child := range s.Store.Children(parent.ID) {
		switch run := child.Run; {
		case run.State.Ended():
			// It may have failed with children parked below it.
			if verb == artifacts.Stop {
				s.takeChildrenAlong(ctx, child.Launch, state)
			}
		case verb == artifacts.Stop || run.State.Live() && slices.Contains(run.Unsupported, string(artifacts.Park)):
			toStop = append(toStop, run)
		case !run.AtRest():
			toPark = append(toPark, run)
		}
	}
	if err := errors.Join(slices.Concat(s.BringToRest(ctx, toPark, artifacts.Park), s.BringToRest(ctx, toStop, artifacts.Stop))...); err != nil {
		return []artifacts.Event{notice(artifacts.NoticeWarning, "could not %s every child: %v", verb, err)}
	}
	return nil
}

// mournChildren records the loss of the children that died with their parent's runner.
func (s Site) mournChildren(ctx context.Context, parent artifacts.Launch) {
	if !parent.HasChildren() {
		return
	}
	for _, child := range s.Store.Children(parent.ID) {
		if child.Orphaned {
			_ = s.Settle(ctx, child.Run.ID, "") // It is shown as lost whether or not that is recorded.
		}
	}
}

// resumeChildren takes up the children that came to rest with the run.
func (r *run) resumeChildren(ctx context.Context) error {
	if !r.journal.status().Launch.HasChildren() {
		return nil
	}
	for _, child := range r.site.Store.Children(r.id) {
		if state := child.Run.State; state != artifacts.Parked && state != artifacts.Lost || Refusal(child.Run, artifacts.Resume) != nil {
			continue
		}
		if _, err := r.site.Send(ctx, child, artifacts.Command{Verb: artifacts.Resume}); err != nil && ctx.Err() == nil {
			if err := r.journal.record(notice(artifacts.NoticeWarning, "could not resume the child %s: %v", child.Run.Label(), err)); err != nil {
				return err
			}
		}
	}
	return nil
}

// ancestors returns the launches of the runs above a run, with their current budgets.
func (s Site) ancestors(launch artifacts.Launch) ([]artifacts.Launch, error) {
	var launches []artifacts.Launch
	for _, id := range launch.Ancestors {
		status, err := s.Store.Load(id)
		if errors.Is(err, artifacts.ErrNoRun) {
			continue // It was pruned, and its limits with it.
		} else if err != nil {
			return nil, fmt.Errorf("read the run above: %w", err)
		}
		launches = append(launches, status.Launch)
	}
	return launches, nil
}

// Aside calls wait with the run's slot given up, as for a wait on its children, and then takes one again.
func (r *run) Aside(ctx context.Context, wait func()) error {
	r.setAside(+1)
	defer r.setAside(-1)
	r.seat.leave()
	wait()
	return r.takeSeat(ctx)
}

func (r *run) setAside(change int) {
	r.Progress()
	r.mu.Lock()
	r.aside += change
	r.mu.Unlock()
	r.site.nest.countSeats(nil, 0) // This wakes the watchdog.
}

// waitsForChildren reports whether the run's time is that of its children.
func (r *run) waitsForChildren() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.isWorkflow || r.aside > 0
}

// takeSeat returns once the run may work. A workflow only ever waits for its children, and needs no slot.
func (r *run) takeSeat(ctx context.Context) error {
	if r.isWorkflow {
		return r.seat.standAside()
	}
	return r.seat.take(ctx, func() int { return r.limits().Concurrency })
}

// StopChildren stops what is left below a run that has ended, such as the children that a failed workflow parked.
func (s Site) StopChildren(ctx context.Context, parent artifacts.Launch) error {
	if told := s.takeChildrenAlong(ctx, parent, artifacts.Stopped); told != nil {
		return errors.New(told[0].Notice.Text)
	}
	return nil
}
