package flow

import (
	"context"
	"fmt"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/launch"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// This file gives a scheduled workflow a branch in place of the checkout. Its writers always have
// worktrees, their work goes to the branch, and each later child starts with what the branch holds.

// branchOf names the one branch of a scheduled or sandboxed workflow and of those nested in it, or returns "". The
// name has the date because a branch outlasts its run, whose id may then be used again.
func (l *Launcher) branchOf(launch artifacts.Launch) string {
	// What a sandboxed run has made reaches the checkout only when a person takes it.
	isSandboxed := launch.Sandbox != nil && launch.Sandbox.Within == ""
	// In a grid, the workflow's own worktree stands between its children and the checkout.
	if !launch.Workflow.Scheduled && !isSandboxed || launch.Grid != nil {
		return ""
	}
	top := runner.TopOf(launch)
	status, _ := l.site.Store.Load(top) // A workflow that is only being checked has no run, and no branch by any name.
	return "muster-" + status.Run.Created.UTC().Format("20060102") + "-" + top
}

// sparesCheckout reports whether the workflow is scheduled, and was not told to work in the checkout.
func (c *childPlanner) sparesCheckout() bool {
	wish := c.flow.Children.Worktree
	return c.branch != "" && (wish == nil || *wish)
}

// hasBranch reports whether some of the workflow's work has gone to its branch, in the repository that holds dir.
func (c *childPlanner) hasBranch(ctx context.Context, dir string) bool {
	return c.branch != "" && worktree.HasBranch(ctx, c.flows.site.Env, dir, c.branch)
}

// planOnBranch places a child of a scheduled workflow. wish is what it, or the launch, says of a worktree.
func (c *childPlanner) planOnBranch(ctx context.Context, p *launch.Plan, wish *bool) error {
	// A reader's folder is written too, by the saving of its answer and by its gates.
	writes := runner.IsWriter(p.Launch) || c.sparesCheckout() && (p.Launch.Agent.Output != "" || len(p.Launch.Workspace.Gates) > 0)
	if p.Launch.Sandbox != nil {
		p.Note("its workflow is sandboxed, so its changes go to the branch " + c.branch)
	} else if wish == nil && (writes || c.hasBranch(ctx, p.Launch.Cwd)) {
		if err := c.flows.launcher.PlanWorktree(ctx, p, ""); err != nil {
			return fmt.Errorf("it needs a worktree, unless the schedule has --no-worktree: %w", err)
		}
		p.Note("its workflow is scheduled, so it has a worktree, whose changes go to the branch " + c.branch)
	}
	if p.Launch.Workspace.Place == nil {
		return nil
	}
	wt := worktree.At(c.flows.site.Env, *p.Launch.Workspace.Place)
	p.Launch.Workspace.Place = &wt.Place
	return wt.Origin().Include(ctx, c.branch)
}
