package artifacts

// Workspace is what a launch decided about the place of a run's work, and its proof.
type Workspace struct{}

// Worktree is the git worktree that a run works in.
type Worktree struct {
	Path   string `json:"path"`
	Branch string `json:"branch"`
	Base   string `json:"base"`
}

// Work is what muster saw of a run's work itself.
type Work struct{}

// WorkChange is an event about a run's work.
type WorkChange struct{}

func (s *Status) applyWork(WorkChange) {}

// HasUnappliedWork reports whether the run holds changes that exist nowhere else.
func (r Run) HasUnappliedWork() bool { return false }
