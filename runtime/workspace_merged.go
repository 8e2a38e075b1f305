package runtime

import (
	"context"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// recognise records whether a run's work was merged by other means. The worktree stays. If it fails, the next search tries again.
func (f *Fleet) recognise(ctx context.Context, id string) {
	waiting, stop := context.WithTimeout(ctx, time.Second)
	h, err := f.hold(waiting, id)
	stop()
	if err != nil {
		return
	}
	defer h.Release()
	if !h.work.State.InWorktree() || h.measure(ctx) != nil {
		return
	}
	if arrival, err := h.trace(ctx); err != nil {
		return
	} else if h.work.State = artifacts.WorkOpen; arrival != worktree.Missing {
		h.work.State = artifacts.WorkMerged
	}
	if was := h.Status().Run.SeenWork(); was.State != h.work.State || was.Place != h.work.Place {
		_ = h.record("")
	}
}

// trace says how far the work that was measured has reached the checkout.
func (h *held) trace(ctx context.Context) (worktree.Arrival, error) {
	if len(h.seen.Nested) > 0 || !h.space.HasCheckout() {
		return worktree.Missing, nil
	}
	tree, err := h.space.CheckoutTree(ctx, h.seen.Paths)
	if err != nil {
		return worktree.Missing, err
	}
	was := h.Status().Run.SeenWork()
	return h.space.Trace(ctx, tree, was.State == artifacts.WorkMerged && was.Place.Tree == h.space.Tree)
}
