package landing

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/work"
)

// hasWorkToRestore reports whether some of a run's work was applied or landed, and has gone from the checkout since.
func hasWorkToRestore(run artifacts.Run) bool { return len(run.SeenWork().Missing) > 0 }

// hasLanded reports whether a run's work is on a branch, by the queue or by its pull request.
func hasLanded(run artifacts.Run) bool { return run.SeenWork().Landed != "" && !hasWorkToRestore(run) }

func checkLandedOn(run artifacts.Run, branch string) error {
	if other := run.SeenWork().Branch; other != branch {
		return fmt.Errorf("the work of run %s has landed on %s already; take it from there with git", run.Label(), other)
	}
	return nil
}

// remarkOn says what a run's pull request leaves for the user to do once the run has landed, or "".
func remarkOn(run artifacts.Run) string {
	switch pull := run.PullRequest; {
	case run.SeenWork().Landed == artifacts.LandedByPullRequest:
		return "its pull request was merged on the remote"
	case pull != nil && pull.State == artifacts.PullOpen:
		return fmt.Sprintf("its pull request #%d is still open; close that", pull.Number)
	default:
		return ""
	}
}

// recorder is what records a landing with its run.
type recorder interface {
	RecordLanded(ctx context.Context, landing work.Landing) error
}

// finish records that the branch holds a run's work. The landing stands, whatever becomes of the worktree.
func (l *lander) finish(ctx context.Context, run recorder, e *entry, commit, tree, reason string) error {
	landing := work.Landing{By: artifacts.LandedByQueue, Commit: commit, Branch: e.Spec.Onto, Tree: tree}
	err := run.RecordLanded(ctx, landing)
	if err != nil && !errors.Is(err, work.ErrEditedSince) {
		// After one killed git, the run would pass for unlanded for good, and its mission never be done.
		err = run.RecordLanded(ctx, landing)
	}
	if err != nil {
		reason = reasonOf(err.Error())
	} else if status, err := l.runs.Load(e.Run); err == nil {
		reason = cmp.Or(reason, remarkOn(status.Run))
	}
	return l.update(e, func(e *entry) { e.land(commit, reason) })
}

// resume finds out what became of an entry whose lander was killed as it moved the branch.
func (l *lander) resume(ctx context.Context, e *entry) error {
	host, err := l.work.Host(e.Run)
	if err != nil {
		return err
	}
	target := l.targetOf(e, host.Run)
	if err := target.Recover(ctx); err != nil {
		return err
	} else if landed, err := target.Holds(ctx, e.Commit); err != nil {
		return err
	} else if !landed {
		return l.update(e, func(e *entry) { e.Commit, e.Tree = "", "" })
	}
	return l.finish(ctx, unheld{l.work, e.Run}, e, e.Commit, e.Tree, "")
}

// unheld is a recorder for a run that nobody holds.
type unheld struct {
	work *work.Manager
	run  string
}

func (u unheld) RecordLanded(ctx context.Context, landing work.Landing) error {
	return u.work.RecordLanded(context.WithoutCancel(ctx), u.run, landing)
}
