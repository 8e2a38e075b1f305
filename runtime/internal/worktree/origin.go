package worktree

import (
	"context"
	"fmt"
)

// Origin chooses what a worktree's work starts from. It changes the Place, and never the folder.
type Origin struct{ *Worktree }

// Origin returns the origin of this worktree's work.
func (w *Worktree) Origin() Origin { return Origin{w} }

// StartAt makes a commit the start of the work.
func (o Origin) StartAt(ctx context.Context, commit string) error {
	tree, err := o.objects().treeOf(ctx, commit)
	if err == nil {
		o.Start, o.Head, o.Base, o.Tree = commit, commit, commit, tree
		o.Filled, o.Resolving, o.Tip = false, false, ""
	}
	return err
}

// StartAfresh makes the checkout as it stands the start of the work.
func (o Origin) StartAfresh(ctx context.Context) error {
	head, err := o.checkout().resolve(ctx, "HEAD^{commit}")
	if err != nil {
		return err
	} else if head == "" {
		return fmt.Errorf("the repository %s has no commit for a worktree to start from; commit first, or leave out --worktree", o.Checkout)
	}
	tree, err := o.CheckoutTree(ctx, nil)
	if err == nil {
		err = o.StartAt(ctx, head)
	}
	if err != nil || tree == o.Tree {
		return err
	}
	o.Tree = tree
	o.Base, err = o.objects().commit(ctx, tree, "Snapshot of uncommitted changes", head)
	return err
}

// Include adds the commits of a branch, if it exists, to the start of work that has yet to begin. Where
// the two do not merge, the work starts from the branch alone.
func (o Origin) Include(ctx context.Context, branch string) error {
	tip, err := o.objects().resolve(ctx, "refs/heads/"+branch)
	if tip == "" {
		return err
	}
	fork, err := o.objects().line(ctx, "merge-base", o.Start, tip)
	if exitedWith(err, 1) { // The histories are unrelated.
		return o.StartAt(ctx, tip)
	} else if err != nil {
		return err
	}
	tree, conflicts, err := o.merge(ctx, fork, o.Base, tip)
	if err != nil {
		return err
	} else if len(conflicts) > 0 || o.Base == fork {
		err = o.StartAt(ctx, tip)
		o.Start = fork
		return err
	}
	o.Head, o.Tree = tip, tree
	o.Base, err = o.objects().commit(ctx, tree, "Merge "+branch, o.Base, tip)
	return err
}

// Rebase moves Base to the checkout as it stands, together with a branch if one is named. Tree becomes the
// work merged into that, with markers in the files that it returns. Fill then brings the folder in line.
func (o Origin) Rebase(ctx context.Context, branch string) (conflicts []string, err error) {
	fresh := At(o.env, o.Place).Origin()
	if err = fresh.StartAfresh(ctx); err == nil && branch != "" {
		err = fresh.Include(ctx, branch)
	}
	if err != nil {
		return nil, err
	}
	if fresh.Tree, conflicts, err = o.merge(ctx, o.Base, fresh.Base, o.Tree); err == nil {
		o.Place, o.Resolving = fresh.Place, len(conflicts) > 0
	}
	return conflicts, err
}
