package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/workflow"
	"github.com/agent-muster/muster/runtime/internal/workflow/script"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// workOf is where a child asks to work, or the workflow's launch for it. A child that cannot write has
// no use for the launch's worktree, and could not mend what a gate finds.
func (b *brood) workOf(child script.Child) WorkSpec {
	defaults := b.flow.Children
	if b.Nature(child) == workflow.Reader {
		defaults.Worktree, defaults.Gates = nil, nil
	}
	work := WorkSpec{Worktree: cmp.Or(child.Worktree, defaults.Worktree), Base: child.Base, Gates: child.Gates}
	if child.Worktree == nil || *child.Worktree {
		work.Base = cmp.Or(child.Base, defaults.Base)
	}
	if child.Worktree == nil && child.Base != "" {
		work.Worktree = nil
	}
	if work.Gates == nil {
		work.Gates = defaults.Gates
	}
	return work
}

// planPlaced plans a child's launch in the worktree of the stages before it, or in a new one if it writes beside others.
func (b *brood) planPlaced(ctx context.Context, child script.Child, place workflow.Place, spec LaunchSpec, family kin) (plan, error) {
	spec.WorkSpec = b.workOf(child)
	if child.WorktreeOf != "" {
		if _, err := b.fleet.holder(child.WorktreeOf); err != nil {
			return plan{}, fmt.Errorf("worktreeOf: %w", err)
		}
	}
	spec.in = b.hostOf(child, place)
	p, err := b.fleet.plan(ctx, spec, family)
	switch {
	case err != nil || spec.in != "" || spec.Base != "" || worktree.CheckoutOf(p.launch.Cwd) == "":
		return p, err
	case b.branch != "":
		err = b.planOnBranch(ctx, &p, spec.Worktree)
		return p, err
	case !place.Crowded || spec.Worktree != nil:
		return p, nil
	}
	note := "it writes beside other children, so it has a worktree, which is applied once its lane has passed"
	if err := b.fleet.planWorktree(ctx, &p, ""); err != nil {
		note = fmt.Sprintf("it shares its folder with the children that write beside it: %v", err)
	}
	p.notes = append(slices.Clip(p.notes), note)
	return p, nil
}

// hostOf returns the run in whose worktree a child goes on, or "".
func (b *brood) hostOf(child script.Child, place workflow.Place) string {
	if child.Worktree != nil && !*child.Worktree {
		return ""
	}
	return b.firstWorktree(append(slices.Clip(place.Before), b.flow.In)).Run.ID
}

// firstWorktree returns the run that holds the first worktree which one of these runs works in, or the zero Status.
func (b *brood) firstWorktree(ids []string) artifacts.Status {
	for _, id := range ids {
		if holder, err := b.fleet.holder(id); err == nil && holder.Run.SeenWork().State.InWorktree() {
			return holder
		}
	}
	return artifacts.Status{}
}

func (l *litter) Apply(ctx context.Context, ids []string) (branch string, err error) {
	holder := l.firstWorktree(ids).Run.ID
	if holder == "" {
		// A crash may have come between the apply and its record in the journal.
		status, _ := l.fleet.holder(ids[0]) // A run that is gone has no branch.
		return status.Run.SeenWork().Branch, nil
	}
	// The holder is at work again if a retry has sent it to resolve a conflict.
	if _, err = l.Await(ctx, holder); err != nil {
		return "", err
	}
	applied, err := l.fleet.Apply(ctx, []string{holder}, ApplySpec{Branch: l.branch, extend: true})
	if err == nil {
		text := fmt.Sprintf("child %s: %s", holder, applied[0].Summary)
		return applied[0].Branch, l.host.Record(artifacts.Event{Notice: &artifacts.Notice{Kind: artifacts.NoticeInfo, Text: text}})
	} else if ctx.Err() != nil {
		return "", err
	}
	problem := &artifacts.Error{Code: artifacts.CodeConflict, Message: err.Error()}
	return "", errors.Join(problem, l.restate(ctx, ids[0], artifacts.Failed, problem))
}

// restate changes how a child has ended, and keeps its answer.
func (l *litter) restate(ctx context.Context, id string, state artifacts.State, problem *artifacts.Error) error {
	owner, err := l.fleet.site.Hold(ctx, id)
	if err != nil {
		return err
	}
	defer owner.Release()
	return owner.Append(artifacts.Event{State: &artifacts.StateChange{To: state, Output: owner.Status().Run.Output, Error: problem}})
}

// retry resumes a child that has failed. One whose work could not be applied resolves the conflict, if there still is one.
func (l *litter) retry(ctx context.Context, child artifacts.Run) error {
	if child.Error == nil || child.Error.Code != artifacts.CodeConflict {
		_, err := l.fleet.Resume(ctx, child.ID, ResumeSpec{})
		return err
	}
	if err := l.restate(ctx, child.ID, artifacts.Done, nil); err != nil {
		return err
	}
	_, _ = l.fleet.sendBack(ctx, child.ID, l.branch) // If that cannot be done, the next apply succeeds or says why not.
	return nil
}
