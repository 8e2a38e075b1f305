package worktree

import (
	"context"
	"slices"
	"strings"
)

// The bounds on the search for a commit that holds the work.
const (
	maxTracedPaths   = 100
	maxTracedCommits = 20
)

// Arrival is how far work has reached its checkout by other means than an apply.
type Arrival int

// The arrivals.
const (
	// Missing work has not reached it, or was taken out again.
	Missing Arrival = iota
	// Reworked work was there once and has been edited since, and nothing proves that it is kept.
	Reworked
	// Arrived work is all in the checkout, or in a commit.
	Arrived
)

// TryMerge merges the work into a tree. It returns the paths that conflict, and whether the tree holds all the work already.
func (w *Worktree) TryMerge(ctx context.Context, tree string) (conflicts []string, held bool, err error) {
	merged, conflicts, err := w.merge(ctx, w.Base, tree, w.Tree)
	return conflicts, err == nil && len(conflicts) == 0 && merged == tree, err
}

// Trace compares the work with the checkout, whose tree is given, and with its history. seenThere says
// that the same work was found there before, so that another branch may have it by now.
func (h History) Trace(ctx context.Context, tree string, seenThere bool) (Arrival, error) {
	merged, conflicts, err := h.merge(ctx, h.Base, tree, h.Tree)
	if err != nil {
		return Missing, err
	} else if len(conflicts) == 0 && merged == tree {
		return Arrived, nil
	}
	switch committed, err := h.WasCommitted(ctx, seenThere); {
	case committed:
		return Arrived, nil
	case err != nil || !seenThere:
		return Missing, err
	case len(conflicts) > 0:
		return Reworked, nil
	}
	whole, err := h.objects().count(ctx, h.Base, h.Tree)
	if err != nil {
		return Missing, err
	}
	if lacking, err := h.objects().count(ctx, tree, merged); err != nil || lacking == whole {
		return Missing, err
	}
	return Reworked, nil
}

// WasCommitted looks for a commit that brought the work, among the first since its start that change its
// files: those of the checkout's HEAD, or of any branch that is not muster's.
func (h History) WasCommitted(ctx context.Context, anyBranch bool) (bool, error) {
	paths, err := h.Changed(ctx, h.Tree)
	if err != nil || len(paths) == 0 {
		return false, err
	}
	args := []string{"rev-list", "--reverse", "--ignore-missing", "HEAD", "^" + h.Start}
	if anyBranch {
		args = append(args, "--exclude=muster-*", "--branches")
	}
	listed, err := h.checkout().line(ctx, slices.Concat(args, []string{"--"}, paths[:min(len(paths), maxTracedPaths)])...)
	commits := strings.Fields(listed)
	if err != nil || len(commits) == 0 {
		return false, err
	}
	// Work that only takes back uncommitted changes is in any commit that never had them.
	if held, err := h.isIn(ctx, h.Start); held || err != nil {
		return false, err
	}
	for _, commit := range commits[:min(len(commits), maxTracedCommits)] {
		if brought, err := h.cameWith(ctx, commit); brought || err != nil {
			return brought, err
		}
	}
	return false, nil
}

// cameWith reports whether a commit holds the work and its parent does not. Work that reverts a change
// is in every commit of a branch that never had the change, and was merged into none of them.
func (h History) cameWith(ctx context.Context, commit string) (bool, error) {
	if held, err := h.isIn(ctx, commit); !held {
		return false, err
	}
	parent, err := h.objects().resolve(ctx, commit+"^")
	if parent == "" {
		return false, err
	}
	held, err := h.isIn(ctx, parent)
	return err == nil && !held, err
}

func (h History) isIn(ctx context.Context, commit string) (held bool, err error) {
	tree, err := h.objects().treeOf(ctx, commit)
	if err == nil {
		_, held, err = h.TryMerge(ctx, tree)
	}
	return held, err
}
