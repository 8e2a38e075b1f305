package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/launch"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/workflow"
	"github.com/agent-muster/muster/runtime/internal/workflow/script"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// workOf is where a child asks to work, or the workflow's launch for it. A child that cannot write has
// no use for the launch's worktree, and could not mend what a gate finds.
func (c *childPlanner) workOf(child script.Child) launch.WorkSpec {
	defaults := c.flow.Children
	if c.AccessOf(child) == workflow.Reader {
		defaults.Worktree, defaults.Gates, defaults.GateOptions = nil, nil, nil
	}
	work := launch.WorkSpec{Worktree: cmp.Or(child.Worktree, defaults.Worktree), Base: child.Base, Gates: child.Gates, GateOptions: child.GateOptions}
	if child.Worktree == nil || *child.Worktree {
		work.Base = cmp.Or(child.Base, defaults.Base)
	}
	if child.Worktree == nil && child.Base != "" {
		work.Worktree = nil
	}
	if work.Gates == nil {
		work.Gates, work.GateOptions = defaults.Gates, defaults.GateOptions
	}
	return work
}

// planPlaced plans a child's launch in the worktree of the stages before it, or in a new one if it writes beside others.
func (c *childPlanner) planPlaced(ctx context.Context, child script.Child, place workflow.Placement, request launch.Request) (launch.Plan, error) {
	spec := &request.Spec
	spec.WorkSpec = c.workOf(child)
	if child.WorktreeOf != "" {
		if _, err := c.flows.work.Host(child.WorktreeOf); err != nil {
			return launch.Plan{}, fmt.Errorf("worktreeOf: %w", err)
		}
	}
	request.Host = c.hostOf(child, place)
	p, err := c.flows.launcher.Plan(ctx, request)
	switch {
	case err != nil || p.Leaves || request.Host != "" || spec.Base != "" || worktree.CheckoutOf(p.Launch.Cwd) == "":
		return p, err
	case c.branch != "":
		err = c.planOnBranch(ctx, &p, spec.Worktree)
		return p, err
	case !place.Crowded || spec.Worktree != nil || p.Launch.Sandbox != nil:
		return p, nil
	}
	note := "it writes beside other children, so it has a worktree, which is applied once its lane has passed"
	if err := c.flows.launcher.PlanWorktree(ctx, &p, ""); err != nil {
		note = fmt.Sprintf("it shares its folder with the children that write beside it: %v", err)
	}
	p.Note(note)
	return p, nil
}

// hostOf returns the run in whose worktree a child goes on, or "".
func (c *childPlanner) hostOf(child script.Child, place workflow.Placement) string {
	if child.Worktree != nil && !*child.Worktree {
		return ""
	}
	return c.firstWorktree(append(slices.Clip(place.Before), c.flow.In)).Run.ID
}

// firstWorktree returns the run that holds the first worktree which one of these runs works in, or the zero Status.
func (c *childPlanner) firstWorktree(ids []string) artifacts.Status {
	for _, id := range ids {
		if holder, err := c.flows.work.Host(id); err == nil && holder.Run.SeenWork().State.InWorktree() {
			return holder
		}
	}
	return artifacts.Status{}
}

func (c *liveChildren) Apply(ctx context.Context, ids []string) (branch string, err error) {
	last, _ := c.flows.work.Host(ids[0]) // A run that is gone has no worktree and no branch.
	holder := last.Run.ID
	if !last.Run.SeenWork().State.InWorktree() {
		holder = c.firstWorktree(ids[1:]).Run.ID
	}
	if holder == "" {
		// A crash may have come between the apply and its record in the journal.
		return last.Run.SeenWork().Branch, nil
	}
	// The holder is at work again if a retry has sent it to resolve a conflict.
	if _, err = c.Await(ctx, holder); err != nil {
		return "", err
	}
	// This comes first, so that a kill after the apply cannot skip it.
	if err := c.handOnIgnored(holder); err != nil {
		return "", err
	}
	applied, err := c.flows.work.ApplyOnto(ctx, holder, c.branch)
	if err == nil {
		text := fmt.Sprintf("child %s: %s", holder, applied.Summary)
		return applied.Branch, c.host.Record(artifacts.Event{Notice: &artifacts.Notice{Kind: artifacts.NoticeInfo, Text: text}})
	} else if ctx.Err() != nil {
		return "", err
	}
	problem := &artifacts.Error{Code: artifacts.CodeConflict, Message: err.Error()}
	return "", errors.Join(problem, c.rewriteEnd(ctx, ids[0], artifacts.Failed, problem))
}

// rewriteEnd changes how a child has ended, and keeps its answer.
func (c *liveChildren) rewriteEnd(ctx context.Context, id string, state artifacts.State, problem *artifacts.Error) error {
	owner, err := c.flows.site.Hold(ctx, id)
	if err != nil {
		return err
	}
	defer owner.Release()
	return owner.Append(artifacts.Event{State: &artifacts.StateChange{To: state, Output: owner.Status().Run.Output, Error: problem}})
}

// retry resumes a child that has failed. One whose work could not be applied resolves the conflict, if there still is one.
func (c *liveChildren) retry(ctx context.Context, child artifacts.Run) error {
	if child.Error == nil || child.Error.Code != artifacts.CodeConflict {
		_, err := c.flows.runs.Resume(ctx, child.ID, runs.ResumeSpec{})
		return err
	}
	if err := c.rewriteEnd(ctx, child.ID, artifacts.Done, nil); err != nil {
		return err
	}
	_, _ = c.flows.work.SendBack(ctx, child.ID, c.branch) // If that cannot be done, the next apply succeeds or says why not.
	return nil
}
