package work

import (
	"context"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// recordMerged records whether a run's work was merged by other means. The worktree stays. If it fails, the next search tries again.
func (m *Manager) recordMerged(ctx context.Context, id string) {
	waiting, stop := context.WithTimeout(ctx, time.Second)
	w, err := m.lock(waiting, id)
	stop()
	if err != nil {
		return
	}
	defer w.Release()
	if !w.work.State.InWorktree() || w.measure(ctx) != nil {
		return
	}
	if arrival, err := w.trace(ctx); err != nil {
		return
	} else if w.work.State = artifacts.WorkOpen; arrival != worktree.Missing {
		w.work.State = artifacts.WorkMerged
	}
	if was := w.Status().Run.SeenWork(); was.State != w.work.State || was.Place != w.work.Place {
		_ = w.record("")
	}
}

// trace says how far the work that was measured has reached the checkout.
func (w *lockedWork) trace(ctx context.Context) (worktree.Arrival, error) {
	if len(w.seen.Nested) > 0 || !w.space.HasCheckout() {
		return worktree.Missing, nil
	}
	tree, err := w.space.CheckoutTree(ctx, w.seen.Paths)
	if err != nil {
		return worktree.Missing, err
	}
	was := w.Status().Run.SeenWork()
	return w.space.Trace(ctx, tree, was.State == artifacts.WorkMerged && was.Place.Tree == w.space.Tree)
}
