package work

import (
	"context"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// Push pushes a commit that the stage has made, so that the user's pre-push hook sees the files that go.
func (s *Stage) Push(ctx context.Context, push worktree.Push) error {
	if s.committer.HasPushHook() {
		if err := s.SetUp(ctx); err != nil {
			return err
		}
	}
	return s.committer.Push(ctx, push)
}

// Status is the run's, which cannot change while it is held.
func (s *Submission) Status() artifacts.Status { return s.w.Status() }

// Note records the work as it was measured, with a line for the transcript.
func (s *Submission) Note(text string) error { return s.w.record(s.Work(), text) }
