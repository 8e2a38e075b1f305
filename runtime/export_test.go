package runtime

import "github.com/agent-muster/muster/runtime/internal/worktree"

// Leftovers gives the tests the worktrees that Doctor names as belonging to no run.
func (f *Fleet) Leftovers(dir string) ([]string, error) {
	settings, err := f.Settings(dir)
	if err != nil {
		return nil, err
	}
	return f.leftoverWorktrees(worktree.RootOf(f.site.Paths, settings))
}

// GoesOnIn has a launch go on in the worktree of a run, as the stage of a lane does.
func GoesOnIn(id string) func(*LaunchSpec) { return func(spec *LaunchSpec) { spec.in = id } }

// Scheduled returns a spec as a schedule launches it.
func Scheduled(spec WorkflowSpec) WorkflowSpec {
	spec.scheduled = true
	return spec
}
