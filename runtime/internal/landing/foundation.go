package landing

import (
	"context"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// This file is about work that builds on that of other runs, as a task's does. Theirs lands first.

// admitFoundation returns the entries for the unlanded work under a run's, but for those that leave says no to.
func (q *Queue) admitFoundation(ctx context.Context, above *entry, known entries, leave func(run string) bool) (entries, error) {
	host, err := q.runs.Load(above.Run)
	if err != nil || !above.State.Open() {
		return nil, err
	}
	var under entries
	for _, run := range q.work.Foundation(host) {
		if old := known.find(run.ID); old != nil && old.State.Open() || leave(run.ID) {
			continue
		}
		e, err := q.admit(ctx, run.ID, Spec{Onto: above.Spec.Onto, Gates: above.Spec.Gates, Squash: above.Spec.Squash}, known)
		if err != nil {
			return nil, fmt.Errorf("run %s builds on the work of %s, which must land first: %w", host.Run.Label(), run.Label(), err)
		}
		under = append(under, e)
	}
	return under, nil
}

// foundationError says that the work under a run's has not landed, and is not on its way.
type foundationError struct{ under artifacts.Run }

func (e *foundationError) Error() string {
	return fmt.Sprintf("it builds on the work of %s, which has not landed; it rejoins the queue with that", e.under.Label())
}

// failWithout fails an entry for want of the work under it, unless that has been queued this moment.
func (l *lander) failWithout(e *entry, cause *foundationError) error {
	return l.updateAmong(e, func(es entries, e *entry) {
		if under := es.find(cause.under.ID); under == nil || !under.State.Open() {
			e.become(artifacts.LandingFailed, reasonOf(cause.Error()))
			e.Lacks = cause.under.ID
		}
	})
}

// reopenAbove gives their places back to the runs that failed only for want of another's work, which is queued again.
func (es entries) reopenAbove(run string) {
	for _, e := range es {
		if e.State == artifacts.LandingFailed && e.Lacks == run {
			e.become(artifacts.LandingWaiting, "")
			es.reopenAbove(e.Run)
		}
	}
}

// waitsForFoundation reports whether some of the work under a run's is still in the queue.
func (l *lander) waitsForFoundation(e *entry, host artifacts.Status, isOpen map[string]bool) (bool, error) {
	if !slices.ContainsFunc(host.Launch.BuildsOn, func(id string) bool { return isOpen[id] }) {
		return false, nil
	} else if e.State == artifacts.LandingSentBack {
		return true, nil
	}
	return true, l.hold(e, waitForFoundation)
}

// checkFoundation refuses work that would be on the branch without what it builds on.
func (a *attempt) checkFoundation(ctx context.Context) error {
	branch := a.entry.Spec.Onto
	for _, id := range a.held.Status().Launch.BuildsOn {
		under, err := a.runs.Load(id)
		seen := under.Run.SeenWork()
		// One that was pruned or discarded has no work to wait for.
		if err != nil || seen.State == artifacts.WorkDiscarded || seen.Landed == artifacts.LandedByQueue && seen.Branch == branch {
			continue
		} else if under.Run.HasUnappliedWork() {
			return &foundationError{under.Run}
		}
		if lacks, err := worktree.At(a.site.Env, seen.Place).Stack().IsMissingFrom(ctx, a.tip); err != nil {
			return err
		} else if lacks {
			return &worktree.BlockedError{
				Reason: fmt.Sprintf("it builds on the work of %s, which was %s but is not on %s; commit or pull that", under.Run.Label(), seen.Outcome(), branch),
				Root:   seen.Place.Checkout,
			}
		}
	}
	return nil
}
