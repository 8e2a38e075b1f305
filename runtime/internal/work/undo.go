package work

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// Undo takes back the latest apply or discard of each run, the last named first, and gives the run
// its worktree again. Edits made since the apply are kept, and if they are in the way nothing is written.
func (m *Manager) Undo(ctx context.Context, refs []string) ([]Applied, error) {
	if err := m.checkRefs(refs); err != nil {
		return nil, err
	}
	results := []Applied{}
	for _, ref := range slices.Backward(refs) {
		result, err := m.withTurn(ctx, ref, "undo", func(w *lockedWork) (Applied, error) { return w.undo(ctx) })
		if err != nil {
			return results, err
		}
		results = append(results, result)
	}
	return results, nil
}

func (w *lockedWork) undo(ctx context.Context) (Applied, error) {
	if err := w.checkNotLanded(ctx); err != nil {
		return Applied{}, err
	}
	summary := "brought back the worktree"
	if worktree.WasApplied(w.life.Work()) { // What is left of it is taken back, even if that is nothing.
		if err := w.life.NotePresence(worktree.Presence{}); err != nil {
			return Applied{}, err
		}
	}
	if w.life.Work().State.InWorktree() {
		return Applied{}, fmt.Errorf("the work of run %s is in its worktree, so there is no apply to undo", w.label)
	} else if w.life.Work().State == artifacts.WorkApplied {
		wrote, err := w.life.Applier().Undo(ctx, w.Dir())
		if conflict, ok := errors.AsType[*worktree.ConflictError](err); ok {
			return Applied{}, fmt.Errorf("the apply of run %s was not undone, since later edits conflict in %s; take those back first, or go by the patch %s",
				w.id, worktree.Names(conflict.Files), w.life.Work().Patch)
		} else if err != nil {
			return Applied{}, fmt.Errorf("undo the apply of run %s: %w", w.label, err)
		}
		if wrote {
			summary = "took back " + w.size(w.life.Work().IgnoredApplied) + ", and " + summary
		} else {
			summary += "; there was nothing of the apply to take back, so the checkout is as it was"
		}
	}
	err := w.life.Reopen(context.WithoutCancel(ctx), worktree.MoveUndo, summary)
	return w.result(OutcomeUndone, summary), err
}

// checkNotLanded refuses work that has landed and is still there, since others may have built on its commits.
func (w *lockedWork) checkNotLanded(ctx context.Context) error {
	work := w.life.Work()
	if work.Landed == "" {
		return nil
	} else if presence, err := w.checkPresence(ctx); err != nil || len(presence.Lacking) > 0 {
		return err
	}
	return fmt.Errorf("the work of run %s has landed on %s, up to commit %.12s; take it back with git revert", w.label, work.Branch, work.Commit)
}

// Discard removes the worktree of a run at rest. Its patch stays with the run, and Undo brings it back.
// Ask the user first.
func (m *Manager) Discard(ctx context.Context, ref string) (Applied, error) {
	return m.withTurn(ctx, ref, "discard", func(w *lockedWork) (Applied, error) {
		if _, err := w.checkPresence(ctx); err != nil {
			return Applied{}, err
		} else if err := w.takeUpIfMissing(); err != nil {
			return Applied{}, err
		}
		if err := w.checkNotLanded(ctx); err != nil {
			return Applied{}, err
		} else if w.life.Work().State == artifacts.WorkApplied {
			return Applied{}, fmt.Errorf("the work of run %s was applied; to take it back: muster apply --undo %s", w.label, w.id)
		} else if w.life.Work().State == artifacts.WorkDiscarded {
			return w.result(OutcomeDiscarded, "the work was discarded already"), nil
		} else if err := w.measure(ctx); err != nil {
			return Applied{}, err
		} else if err := w.saveToRemove(ctx); err != nil {
			return Applied{}, err
		}
		summary := "discarded " + w.size(true)
		if w.life.Work().Patch != "" {
			summary += "; the patch is kept in " + w.life.Work().Patch
		} else if len(w.life.Seen.Paths) > 0 {
			summary += "; it is too large for a patch, and muster apply --undo " + w.id + " brings it back"
		}
		err := w.life.Retire(ctx, worktree.MoveDiscard, w.Dir(), summary)
		return w.result(OutcomeDiscarded, summary, append(w.warnings, w.life.KeptNote())...), err
	})
}
