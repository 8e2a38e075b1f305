package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// History compares a worktree's work with commits: those that its agent made, and those of the checkout.
type History struct{ *Worktree }

// History returns the history around this worktree's work.
func (w *Worktree) History() History { return History{w} }

// Check fails if what was done with git in the worktree keeps the files there from being the
// work: part of it is elsewhere, or they lack changes that the run began with. Measure comes first.
func (h History) Check(ctx context.Context) error {
	if !h.HasFolder() {
		return nil
	} else if err := h.checkStash(ctx); err != nil {
		return err
	}
	head, err := h.inside().resolve(ctx, "HEAD^{commit}")
	if err != nil {
		return err
	}
	if tip, err := h.branchTip(ctx); err != nil {
		return err
	} else if tip != "" && tip != h.began() {
		if files, err := h.lacks(ctx, head, tip); err != nil {
			return err
		} else if len(files) > 0 {
			return fmt.Errorf("the worktree has left the branch %s, and the changes to %s that were committed there; in %s, merge that branch, switch back to it, or delete it",
				h.Branch(), Names(files), h.Path())
		}
	}
	files, err := h.lacks(ctx, head, h.began())
	if len(files) > 0 {
		return fmt.Errorf("the worktree has left the commit that it began with, so applying it would take back your changes to %s; in %s, commit, and then: git merge %.12s",
			Names(files), h.Path(), h.began())
	}
	return err
}

// checkStash looks for work in the stash, which all the worktrees of a repository share.
func (h History) checkStash(ctx context.Context) error {
	if exists(h.Private().path(stashedFile)) {
		return errors.New("part of the work is in the stash of its sandbox; resume the agent, and have it pop or drop that")
	} else if top, err := h.objects().resolve(ctx, "refs/stash"); top == "" {
		return err
	}
	entries, err := h.objects().fields(ctx, "log", "-z", "--walk-reflogs", "--no-show-signature", "--format=%gs", "refs/stash", "--")
	at := slices.IndexFunc(entries, func(entry string) bool {
		return strings.HasPrefix(entry, "WIP on "+h.Branch()+":") || strings.HasPrefix(entry, "On "+h.Branch()+":")
	})
	if at >= 0 {
		return fmt.Errorf("part of the work is in the stash; in %s, pop or drop stash@{%d}", h.Path(), at)
	}
	return err
}

// lacks returns the files in which Tree lacks the changes of a commit that is no ancestor of head. Where
// the two conflict, the agent has changed those lines further, as after an amend, and lacks nothing.
func (h History) lacks(ctx context.Context, head, commit string) ([]string, error) {
	if head == commit {
		return nil, nil
	}
	fork, err := h.objects().line(ctx, "merge-base", cmp.Or(head, h.Start), commit)
	if exitedWith(err, 1) && commit == h.Start { // The histories are unrelated, so all of the start is at stake.
		fork, err = h.objects().withInput([]byte{}).line(ctx, "mktree")
	} else if exitedWith(err, 1) {
		fork, err = h.Start, nil
	}
	if err != nil || fork == commit {
		return nil, err
	}
	merged, conflicts, err := h.merge(ctx, fork, h.Tree, commit)
	if err != nil {
		return nil, err
	}
	changes, err := h.objects().changes(ctx, h.Tree, merged)
	return slices.DeleteFunc(pathsOf(changes), func(path string) bool { return slices.Contains(conflicts, path) }), err
}
