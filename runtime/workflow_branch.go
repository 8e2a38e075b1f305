package runtime

import (
	"context"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// This file gives a scheduled workflow a branch in place of the checkout. Its writers always have
// worktrees, their work goes to the branch, and each later child starts with what the branch holds.

// branchOf names the one branch of a scheduled workflow and of those nested in it, or returns "". The
// name has the date because a branch outlasts its run, whose id may then be used again.
func (f *Fleet) branchOf(launch artifacts.Launch) string {
	if !launch.Workflow.Scheduled {
		return ""
	}
	top := append(slices.Clip(launch.Ancestors), launch.ID)[0]
	status, _ := f.site.Store.Load(top) // A workflow that is only being checked has no run, and no branch by any name.
	return "muster-" + status.Run.Created.UTC().Format("20060102") + "-" + top
}

// sparesCheckout reports whether the workflow is scheduled, and was not told to work in the checkout.
func (b *brood) sparesCheckout() bool {
	wish := b.flow.Children.Worktree
	return b.branch != "" && (wish == nil || *wish)
}

// hasBranch reports whether some of the workflow's work has gone to its branch, in the repository that holds dir.
func (b *brood) hasBranch(ctx context.Context, dir string) bool {
	return b.branch != "" && worktree.HasBranch(ctx, b.fleet.site.Env, dir, b.branch)
}

// planOnBranch places a child of a scheduled workflow. wish is what it, or the launch, says of a worktree.
func (b *brood) planOnBranch(ctx context.Context, p *plan, wish *bool) error {
	// A reader's folder is written too, by the saving of its answer and by its gates.
	writes := runner.IsWriter(p.launch) || b.sparesCheckout() && (p.launch.Agent.Output != "" || len(p.launch.Workspace.Gates) > 0)
	if wish == nil && (writes || b.hasBranch(ctx, p.launch.Cwd)) {
		if err := b.fleet.planWorktree(ctx, p, ""); err != nil {
			return fmt.Errorf("it needs a worktree, unless the schedule has --no-worktree: %w", err)
		}
		p.notes = append(slices.Clip(p.notes), "its workflow is scheduled, so it has a worktree, whose changes go to the branch "+b.branch)
	}
	if p.launch.Workspace.Place == nil {
		return nil
	}
	space := worktree.At(b.fleet.site.Env, *p.launch.Workspace.Place)
	p.launch.Workspace.Place = &space.Place
	return space.Include(ctx, b.branch)
}
