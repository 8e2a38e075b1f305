package runs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

// All is the verbs that act on every run of the state folder, and on those that it has launched in a grid.
// They leave the runs of other desks and of other sources alone.
type All struct{ set *Set }

// All returns the verbs for every run at once.
func (s *Set) All() All { return All{s} }

// Park parks every run that is not at rest.
func (a All) Park(ctx context.Context) ([]artifacts.Run, error) {
	return a.bringToRest(ctx, artifacts.Park, func(run artifacts.Run) bool { return !run.AtRest() })
}

// Stop stops every run that has not ended, the parked and the lost included.
func (a All) Stop(ctx context.Context) ([]artifacts.Run, error) {
	return a.bringToRest(ctx, artifacts.Stop, func(run artifacts.Run) bool { return !run.AtRest() || Suspended(run) })
}

// list returns the runs that take accepts, of those that the verbs act on.
func (a All) list(take func(artifacts.Run) bool) ([]artifacts.Run, error) {
	runs, err := a.set.local.List(take)
	remote, _ := a.set.grid.List(func(run artifacts.Run) bool { return take(run) && a.set.grid.isOwn(run) }) // It has no faults.
	return append(runs, remote...), err
}

func (a All) bringToRest(ctx context.Context, verb artifacts.Verb, take func(artifacts.Run) bool) ([]artifacts.Run, error) {
	l := a.set.local
	runs, err := a.list(take)
	if err != nil {
		return nil, err
	}
	faults := l.site.Family().BringToRest(ctx, withoutChildren(runs), verb)
	return l.reload(runs, func(run artifacts.Run) bool { return !take(run) }), errors.Join(faults...)
}

// withoutChildren leaves out the runs whose parent is among them, since a parent takes its children along.
func withoutChildren(runs []artifacts.Run) []artifacts.Run {
	among := map[string]bool{}
	for _, run := range runs {
		among[run.ID] = true
	}
	return slices.DeleteFunc(slices.Clone(runs), func(run artifacts.Run) bool { return among[run.Parent] })
}

// reload returns those of the runs that keep accepts as they are now.
func (l localSource) reload(runs []artifacts.Run, keep func(artifacts.Run) bool) []artifacts.Run {
	kept := []artifacts.Run{}
	for _, run := range runs {
		if status, err := l.site.Store.Load(run.ID); err == nil && keep(status.Run) {
			kept = append(kept, status.Run)
		}
	}
	l.site.Marks.Read().OverAll(kept)
	return kept
}

// Resume resumes every run that is parked or lost and that nobody has attached, in the order of their launches.
func (a All) Resume(ctx context.Context, spec ResumeSpec) ([]artifacts.Run, error) {
	runs, err := a.list(func(run artifacts.Run) bool { return Suspended(run) && !run.Attached })
	if err != nil {
		return nil, err
	}
	resumed := []artifacts.Run{}
	var faults []error
	for _, run := range withoutChildren(runs) {
		if parent, err := a.set.site.Store.Load(run.Parent); err == nil && parent.Run.State.Ended() {
			continue // Nobody would use its result. It goes on when its parent is resumed.
		}
		if now, err := a.set.Resume(ctx, run.ID, spec); err != nil {
			faults = append(faults, fmt.Errorf("resume %s: %w", run.ID, err))
		} else {
			resumed = append(resumed, now)
		}
	}
	return resumed, errors.Join(faults...)
}

// ResumeDue resumes the runs whose usage limit is over, and returns them. Their runners do that
// themselves, unless the machine was restarted meanwhile.
func (a All) ResumeDue(ctx context.Context) ([]artifacts.Run, error) {
	runs, err := a.set.local.List(IsDue)
	faults := []error{err}
	for _, run := range runs {
		faults = append(faults, a.set.local.resumeIfDue(ctx, run.ID))
	}
	return a.set.local.reload(runs, func(run artifacts.Run) bool { return !Suspended(run) }), errors.Join(faults...)
}

// dueGrace leaves a run's own runner the time to resume it, with the environment that it has.
const dueGrace = 3 * time.Second

// IsDue reports whether a run's usage limit is over, and its own runner has not resumed it.
func IsDue(run artifacts.Run) bool {
	return !run.ResumeAt.IsZero() && time.Since(run.ResumeAt) >= dueGrace
}

func (l localSource) resumeIfDue(ctx context.Context, id string) error {
	status, err := l.site.Store.Load(id)
	if err != nil || !IsDue(status.Run) {
		return err
	}
	// Unlike the runner, this process may only lack a key, so a failure leaves the run due.
	if _, err := l.Send(ctx, status, artifacts.Command{Verb: artifacts.Resume, IfDue: true}); err != nil {
		return fmt.Errorf("resume %s after its usage limit: %w", id, err)
	}
	return nil
}
