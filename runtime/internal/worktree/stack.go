package worktree

import (
	"cmp"
	"context"

	"github.com/agent-muster/muster/artifacts"
)

// Stack puts the work of other runs under work that has yet to begin, so that it is seen and is no part of the diff.
type Stack struct{ *Worktree }

// Stack returns the stack under this worktree's work.
func (w *Worktree) Stack() Stack { return Stack{w} }

// Holds reports whether the start has another run's work already. fromCheckout says that it is the
// checkout as it stands, and no commit that the user named.
func (s Stack) Holds(ctx context.Context, work artifacts.Work, fromCheckout bool) bool {
	inCheckout := work.State == artifacts.WorkMerged || work.State == artifacts.WorkApplied && work.Commit == ""
	if inCheckout {
		return fromCheckout && work.Place.Checkout == s.Checkout
	}
	return work.Commit != "" && s.objects().run(ctx, "merge-base", "--is-ancestor", work.Commit, s.Start) == nil
}

// IsMissingFrom reports whether a commit lacks some of this work. Lines that the commit has in another version count as had.
func (s Stack) IsMissingFrom(ctx context.Context, commit string) (bool, error) {
	merged, conflicts, err := s.merge(ctx, s.Base, commit, s.Tree)
	if err != nil || len(conflicts) > 0 {
		return false, err
	}
	tree, err := s.objects().treeOf(ctx, commit)
	return merged != tree, err
}

// Add merges another run's work into the start. If that does not fit, it changes nothing and returns a *ConflictError.
// The work also becomes a commit of the branch, unless it builds on changes that the user has not committed.
func (s Stack) Add(ctx context.Context, other artifacts.Place, message string) error {
	tree, conflicts, err := s.merge(ctx, other.Base, s.Base, other.Tree)
	switch {
	case err != nil:
		return err
	case len(conflicts) > 0:
		return &ConflictError{Files: conflicts}
	case tree == s.Tree:
		return nil
	}
	headTree, head := tree, s.Head
	if s.Head != s.Base {
		if headTree, conflicts, err = s.merge(ctx, other.Base, s.Head, other.Tree); err != nil {
			return err
		}
	}
	if len(conflicts) == 0 {
		if head, err = s.objects().commit(ctx, headTree, message, s.Head); err != nil {
			return err
		}
	}
	base := ""
	if s.Head != s.Base {
		if base, err = s.objects().commit(ctx, tree, "Snapshot of uncommitted changes", head); err != nil {
			return err
		}
	}
	s.Head, s.Base, s.Tree = head, cmp.Or(base, head), tree
	s.Sandboxed = s.Sandboxed || other.Sandboxed
	return nil
}
