package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Versions keeps a worktree's work apart from its folder: under refs that git gc respects, and as a patch.
type Versions struct{ *Worktree }

// Versions returns the saved versions of this worktree's work.
func (w *Worktree) Versions() Versions { return Versions{w} }

// keepRef holds every version of the work that was saved, out of the reach of git gc.
func (v Versions) keepRef() string { return "refs/muster/" + v.Name }

// reviewedRef is apart from keepRef, which only the run's owner may move.
func (v Versions) reviewedRef() string { return v.keepRef() + ".reviewed" }

// checkpointRef holds the latest work that has come from another machine.
func (v Versions) checkpointRef() string { return v.keepRef() + ".checkpoint" }

// keep adds a tree to the versions that are kept, and returns its commit.
func (v Versions) keep(ctx context.Context, tree string, parents ...string) (string, error) {
	objects := v.objects()
	last, err := objects.resolve(ctx, v.keepRef())
	if err != nil {
		return "", err
	}
	commit, err := objects.commit(ctx, tree, "Work of run "+v.Name, append(parents, last)...)
	if err != nil {
		return "", err
	}
	return commit, objects.run(ctx, "update-ref", v.keepRef(), commit)
}

// Keep puts Tree, and the commits that the agent made, out of the reach of git gc. It returns a commit of Tree.
func (v Versions) Keep(ctx context.Context) (string, error) {
	head := ""
	tip, err := v.branchTip(ctx)
	if err == nil && v.HasFolder() {
		head, err = v.inside().resolve(ctx, "HEAD^{commit}")
	}
	if err != nil {
		return "", err
	}
	return v.keep(ctx, v.Tree, v.Base, tip, head)
}

// KeepReviewed puts Tree out of the reach of git gc, in place of the tree that was reviewed before. Measure comes first.
func (v Versions) KeepReviewed(ctx context.Context) error {
	commit, err := v.objects().commit(ctx, v.Tree, "Reviewed work of run "+v.Name, v.Base)
	if err != nil {
		return err
	}
	return v.objects().run(ctx, "update-ref", v.reviewedRef(), commit)
}

// Save writes the complete patch of Tree into dir, and shows that the file turns the base into
// exactly Tree. It returns the file's path, or "" if nothing has changed.
func (v Versions) Save(ctx context.Context, dir string) (string, error) {
	patch, err := v.Patch(ctx, true)
	if err != nil {
		return "", err
	} else if _, err := v.Keep(ctx); err != nil {
		return "", err
	}
	scratch, _, remove, err := v.objects().scratchIndex()
	if err != nil {
		return "", err
	}
	defer remove()
	path, calls := "", [][]string{{"read-tree", v.Base}}
	if len(patch) > 0 {
		path = filepath.Join(dir, fmt.Sprintf("%.7s-%.7s.patch", v.Base, v.Tree))
		if err := replace(path, bytes.NewReader(patch)); err != nil {
			return "", fmt.Errorf("save the patch: %w", err)
		}
		calls = append(calls, []string{"apply", "--cached", "--whitespace=nowarn", "--", path})
	}
	if err := scratch.steps(ctx, calls...); err != nil {
		return "", fmt.Errorf("try the saved patch: %w", err)
	}
	// To make sure of each file, a partial clone would fetch all that it lacks.
	if tree, err := scratch.line(ctx, "write-tree", "--missing-ok"); err != nil {
		return "", err
	} else if tree != v.Tree {
		return "", fmt.Errorf("the patch that git gave for %s does not hold all its changes", v.Path())
	}
	return path, nil
}

// Forget lets go of the saved versions of the work.
func (v Versions) Forget(ctx context.Context) error {
	refs := []byte("delete " + v.keepRef() + "\ndelete " + v.reviewedRef() + "\ndelete " + v.checkpointRef() + "\n")
	return errors.Join(v.objects().withInput(refs).run(ctx, "update-ref", "--stdin"), os.RemoveAll(v.stamp()))
}
