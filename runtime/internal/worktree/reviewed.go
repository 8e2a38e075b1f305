package worktree

import (
	"bytes"
	"context"
	"strconv"
)

// reviewedRef is apart from keepRef, which only the run's owner may move.
func (w *Worktree) reviewedRef() string { return w.keepRef() + ".reviewed" }

// KeepReviewed puts Tree out of the reach of git gc, in place of the tree that was reviewed before. Measure comes first.
func (w *Worktree) KeepReviewed(ctx context.Context) error {
	commit, err := w.objects().commit(ctx, w.Tree, "Reviewed work of run "+w.Name, w.Base)
	if err != nil {
		return err
	}
	return w.objects().run(ctx, "update-ref", w.reviewedRef(), commit)
}

// PatchFrom returns the changes from a tree or a commit to Tree, with so many lines around each.
func (w *Worktree) PatchFrom(ctx context.Context, from string, lines int) ([]byte, error) {
	return w.objects().diff(ctx, from, w.Tree, "--unified="+strconv.Itoa(lines), "--end-of-options")
}

// Replace writes a file whole or not at all.
func Replace(path string, data []byte) error { return replace(path, bytes.NewReader(data)) }
