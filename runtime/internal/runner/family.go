package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/agent-muster/muster/artifacts"
)

// maxCommandsAtOnce is how many commands one caller has under way together.
const maxCommandsAtOnce = 64

// Family acts on runs together with those above and below them, since a parent takes its children along.
type Family struct{ site Site }

// Family returns the ways to act on trees of runs.
func (s Site) Family() Family { return Family{s} }

// BringToRest parks or stops runs together, and returns an error for each. One that has ended by
// itself in the meantime is at rest all the same.
func (f Family) BringToRest(ctx context.Context, runs []artifacts.Run, verb artifacts.Verb) []error {
	faults := make([]error, len(runs))
	room := make(chan struct{}, maxCommandsAtOnce)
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
				faults[i] = f.bringOneToRest(ctx, run.ID, verb)
			})
		}
		all.Wait()
	}
	return faults
}

func (f Family) bringOneToRest(ctx context.Context, id string, verb artifacts.Verb) error {
	status, err := f.site.Store.Load(id)
	if err != nil || IsMoot(status.Run, verb) {
		return err
	}
	_, err = f.site.Send(ctx, status, artifacts.Command{Verb: verb})
	if err == nil {
		return nil
	}
	status, _ = f.site.Store.Load(id) // If it cannot be read, the first error stands.
	if status.Run.State.Ended() {
		return nil
	}
	return err
}

// takeChildrenAlong brings a run's children to rest before the run itself comes to a state. Its error
// tells of those that could not be.
func (f Family) takeChildrenAlong(ctx context.Context, parent artifacts.Launch, state artifacts.State) error {
	if !parent.HasChildren() {
		return nil
	}
	// A workflow that failed is resumed with its children where they were. An agent's children end with it.
	verb := artifacts.Stop
	if state == artifacts.Parked || state == artifacts.Failed && parent.Driver == artifacts.DriverWorkflow {
		verb = artifacts.Park
	}
	var toPark, toStop []artifacts.Run
	for _, child := range f.site.Store.Children(parent.ID) {
		switch run := child.Run; {
		case run.State.Ended():
			// It may have failed with children parked below it.
			if verb == artifacts.Stop {
				_ = f.takeChildrenAlong(ctx, child.Launch, state) // Only the faults of its own children are told.
			}
		case verb == artifacts.Stop || run.State.Live() && slices.Contains(run.Unsupported, string(artifacts.Park)):
			toStop = append(toStop, run)
		case !run.AtRest():
			toPark = append(toPark, run)
		}
	}
	faults := f.BringToRest(ctx, toPark, artifacts.Park)
	faults = append(faults, f.BringToRest(ctx, toStop, artifacts.Stop)...)
	if err := errors.Join(faults...); err != nil {
		return fmt.Errorf("could not %s every child: %w", verb, err)
	}
	return nil
}

// recordLostChildren records the loss of the children that died with their parent's runner.
func (f Family) recordLostChildren(ctx context.Context, parent artifacts.Launch) {
	if !parent.HasChildren() {
		return
	}
	for _, child := range f.site.Store.Children(parent.ID) {
		if child.Orphaned {
			_ = f.site.Settle(ctx, child.Run.ID, "") // It is shown as lost whether or not that is recorded.
		}
	}
}

// resumeChildren takes up the children that came to rest with the run.
func (r *run) resumeChildren(ctx context.Context) error {
	if !r.log.status().Launch.HasChildren() {
		return nil
	}
	for _, child := range r.site.Store.Children(r.id) {
		restedWithParent := child.Run.State == artifacts.Parked || child.Run.State == artifacts.Lost
		if !restedWithParent || Refusal(child.Run, artifacts.Resume) != nil {
			continue
		}
		_, err := r.site.Send(ctx, child, artifacts.Command{Verb: artifacts.Resume})
		if err != nil && ctx.Err() == nil {
			if err := r.log.record(notice(artifacts.NoticeWarning, "could not resume the child %s: %v", child.Run.Label(), err)); err != nil {
				return err
			}
		}
	}
	return nil
}

// ancestors returns the launches of the runs above a run, with their current budgets.
func (f Family) ancestors(launch artifacts.Launch) ([]artifacts.Launch, error) {
	var launches []artifacts.Launch
	for _, id := range launch.Ancestors {
		status, err := f.site.hosted.load(f.site.Store, id)
		if errors.Is(err, artifacts.ErrNoRun) {
			continue // It was pruned, and its limits with it.
		} else if err != nil {
			return nil, fmt.Errorf("read the run above: %w", err)
		}
		launches = append(launches, status.Launch)
	}
	return launches, nil
}

// StopChildren stops what is left below a run that has ended, such as the children that a failed workflow parked.
func (f Family) StopChildren(ctx context.Context, parent artifacts.Launch) error {
	return f.takeChildrenAlong(ctx, parent, artifacts.Stopped)
}

// TopOf returns the id of the run at the top of a launch's tree, which may be its own.
func TopOf(launch artifacts.Launch) string {
	if len(launch.Ancestors) > 0 {
		return launch.Ancestors[0]
	}
	return launch.ID
}
