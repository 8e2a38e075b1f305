package runtime

// Leftovers gives the tests the worktrees that Doctor names as belonging to no run.
func (f *Fleet) Leftovers(dir string) ([]string, error) { return f.leftoverWorktrees(dir) }
