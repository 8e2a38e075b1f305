package work

import (
	"context"
	"fmt"

	"github.com/agent-muster/muster/runtime/internal/worktree"
)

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
