package runtime

import (
	"context"

	"github.com/agent-muster/muster/runtime/internal/flow"
	"github.com/agent-muster/muster/runtime/internal/launch"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// Leftovers gives the tests the worktrees that Doctor names as belonging to no run.
func (f *Fleet) Leftovers(dir string) ([]string, error) {
	settings, err := f.Settings(dir)
	if err != nil {
		return nil, err
	}
	return f.work.Leftovers(worktree.RootOf(f.site.Paths, settings))
}

// LaunchIn launches a run in the worktree of another, as the stage of a lane is launched.
func (f *Fleet) LaunchIn(ctx context.Context, host string, spec LaunchSpec) (Launched, error) {
	return f.launcher.Launch(ctx, launch.Request{Spec: spec, Host: host})
}

// LaunchScheduled launches a workflow as a schedule does.
func (f *Fleet) LaunchScheduled(ctx context.Context, spec WorkflowSpec) (Launched, error) {
	return f.flows.Launch(ctx, flow.Request{Spec: spec, Scheduled: true})
}
