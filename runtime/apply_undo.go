package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// Undo takes back the latest apply or discard of each run, the last named first, and gives the run
// its worktree again. Edits made since the apply are kept, and if they are in the way nothing is written.
func (f *Fleet) Undo(ctx context.Context, refs []string) ([]Applied, error) {
	if err := f.checkRefs(refs); err != nil {
		return nil, err
	}
	results := []Applied{}
	for _, ref := range slices.Backward(refs) {
		result, err := f.inTurn(ctx, ref, func(h *held) (Applied, error) { return h.undo(ctx) })
		if err != nil {
			return results, err
		}
		results = append(results, result)
	}
	return results, nil
}

func (h *held) undo(ctx context.Context) (Applied, error) {
	summary := "brought back the worktree"
	if h.work.State.InWorktree() {
		return Applied{}, fmt.Errorf("the work of run %s is in its worktree, so there is no apply to undo", h.id)
	} else if h.work.State == artifacts.WorkApplied {
		wrote, err := h.space.Undo(ctx, h.Dir())
		if conflict, ok := errors.AsType[*worktree.ConflictError](err); ok {
			return Applied{}, fmt.Errorf("the apply of run %s was not undone, since later edits conflict in %s; take those back first, or go by the patch %s",
				h.id, worktree.Names(conflict.Files), h.work.Patch)
		} else if err != nil {
			return Applied{}, fmt.Errorf("undo the apply of run %s: %w", h.id, err)
		}
		if wrote {
			summary = "took back " + h.size() + ", and " + summary
		} else {
			summary += "; there was nothing of the apply to take back, so the checkout is as it was"
		}
	}
	kept := h.work.Kept
	err := h.reopen(context.WithoutCancel(ctx), summary)
	if err == nil && kept != "" {
		err = cmp.Or(h.space.Restore(kept), h.measure(ctx), h.record(""))
	}
	return h.result(OutcomeUndone, summary), err
}

// Discard removes the worktree of a run at rest. Its patch stays with the run, and Undo brings it back.
// Ask the user first.
func (f *Fleet) Discard(ctx context.Context, ref string) (Applied, error) {
	return f.inTurn(ctx, ref, func(h *held) (Applied, error) {
		if h.work.State == artifacts.WorkApplied {
			return Applied{}, fmt.Errorf("the work of run %s was applied; to take it back: muster apply --undo %[1]s", h.id)
		} else if h.work.State == artifacts.WorkDiscarded {
			return h.result(OutcomeDiscarded, "the work was discarded already"), nil
		} else if err := h.measure(ctx); err != nil {
			return Applied{}, err
		} else if err := h.save(ctx); err != nil {
			return Applied{}, err
		}
		summary := "discarded " + h.size()
		if h.work.Patch != "" {
			summary += "; the patch is kept in " + h.work.Patch
		}
		err := h.retire(ctx, artifacts.WorkDiscarded, summary)
		return h.result(OutcomeDiscarded, summary, h.keptNote()), err
	})
}
