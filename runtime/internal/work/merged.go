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
	was := w.Status().Run.SeenWork()
	done, err := m.onlyLookAt(w)
	if err != nil {
		return
	}
	defer done()
	if !was.State.InWorktree() || w.measure(ctx) != nil {
		return
	}
	arrival, err := w.trace(ctx)
	if err != nil {
		return
	}
	move := worktree.MoveFindMerged
	if arrival == worktree.Missing {
		move = worktree.MoveFindUnmerged
	}
	w.life.Tree = was.Place.Tree // The one that was just measured goes with the look.
	_ = w.life.Find(move, was)   // The next search tries again.
}

// onlyLookAt has the work measured and compared without a write to its repository, until done is called.
func (m *Manager) onlyLookAt(w *lockedWork) (done func(), err error) {
	stored := w.life.Worktree
	look, err := worktree.NewLook(m.site.Env, stored.GitDir)
	if err != nil {
		return nil, err
	}
	w.life.Worktree = look.At(stored.Place)
	return func() {
		w.life.Worktree = stored
		look.Close()
	}, nil
}

// trace says how far the work that was measured has reached the checkout.
func (w *lockedWork) trace(ctx context.Context) (worktree.Arrival, error) {
	if len(w.life.Seen.Nested) > 0 || !w.life.HasCheckout() {
		return worktree.Missing, nil
	}
	tree, err := w.life.CheckoutTree(ctx, w.life.Seen.Paths)
	if err != nil {
		return worktree.Missing, err
	}
	was := w.Status().Run.SeenWork()
	return w.life.History().Trace(ctx, tree, was.State == artifacts.WorkMerged && was.Place.Tree == w.life.Tree)
}
