package work

import (
	"context"
	"fmt"

	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// BuildsOnUncommitted returns those of the files that conflict with a commit because that lacks the user's uncommitted changes.
func (s *Submission) BuildsOnUncommitted(ctx context.Context, commit string, files []string) ([]string, error) {
	return worktree.Drafter{Worktree: s.w.life.Worktree}.BuildsOnUncommitted(ctx, commit, files)
}

// Advance moves a branch forward, in its turn among the applies to the repository.
func (s *Submission) Advance(ctx context.Context, target worktree.Target, from, to string) error {
	done, err := s.w.takeTurn(ctx, "landing")
	if err != nil {
		return err
	}
	defer done()
	return target.Advance(ctx, s.w.Dir(), from, to)
}

// RebaseOnto has a run's worktree hold a branch's commit with the work merged in, and markers where they
// conflict. It does nothing if the work is measured from that commit already, so it can be repeated.
func (m *Manager) RebaseOnto(ctx context.Context, ref, branch, commit string) error {
	w, err := m.lock(ctx, ref)
	if err != nil {
		return err
	}
	defer w.Release()
	if err := w.takeUpIfMissing(); err != nil || w.life.Base == commit {
		return err
	} else if err := w.makeReady(ctx); err != nil {
		return err
	}
	conflicts, err := worktree.Drafter{Worktree: w.life.Worktree}.RebaseOnto(ctx, commit)
	if err != nil {
		return err
	}
	note := fmt.Sprintf("merged %s into the worktree", branch)
	if len(conflicts) > 0 {
		note += ", with a conflict in " + worktree.Names(conflicts)
	}
	return w.life.Reopen(context.WithoutCancel(ctx), worktree.MoveRebase, note)
}

// HasUncommitted reports whether the work goes beyond the last commit that its agent made.
func (s *Submission) HasUncommitted(ctx context.Context, revision worktree.Revision) (bool, error) {
	return worktree.Drafter{Worktree: s.w.life.Worktree}.HasUncommitted(ctx, revision)
}
