package runtime

import "context"

// WorkSpec says where a run works, and how its work is proved.
type WorkSpec struct{}

// planWork decides a launch's workspace. All else in the plan is decided. It makes nothing.
func (f *Fleet) planWork(context.Context, *plan, WorkSpec) error { return nil }

// planForkWork decides the workspace of a fork, whose plan has its source's launch.
func (f *Fleet) planForkWork(context.Context, *plan) error { return nil }
