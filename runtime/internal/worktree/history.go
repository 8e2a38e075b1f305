package worktree

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// CheckHistory fails if what was done with git in the worktree keeps the files there from being the
// work: part of it is elsewhere, or they lack changes that the run began with. Measure comes first.
func (s *Space) CheckHistory(ctx context.Context) error {
	if !s.HasFolder() {
		return nil
	} else if err := s.checkStash(ctx); err != nil {
		return err
	}
	head, err := s.inside().resolve(ctx, "HEAD^{commit}")
	if err != nil {
		return err
	}
	if tip, err := s.branchTip(ctx); err != nil {
		return err
	} else if tip != "" && tip != s.Base {
		if files, err := s.lacks(ctx, head, tip); err != nil {
			return err
		} else if len(files) > 0 {
			return fmt.Errorf("the worktree has left the branch %s, and the changes to %s that were committed there; in %s, merge that branch, switch back to it, or delete it",
				s.Branch(), Names(files), s.Path())
		}
	}
	files, err := s.lacks(ctx, head, s.Base)
	if len(files) > 0 {
		return fmt.Errorf("the worktree has left the commit that it began with, so applying it would take back your changes to %s; in %s, commit, and then: git merge %.12s",
			Names(files), s.Path(), s.Base)
	}
	return err
}

// checkStash looks for work in the stash, which all the worktrees of a repository share.
func (s *Space) checkStash(ctx context.Context) error {
	if top, err := s.objects().resolve(ctx, "refs/stash"); top == "" {
		return err
	}
	entries, err := s.objects().fields(ctx, "log", "-z", "--walk-reflogs", "--no-show-signature", "--format=%gs", "refs/stash", "--")
	at := slices.IndexFunc(entries, func(entry string) bool {
		return strings.HasPrefix(entry, "WIP on "+s.Branch()+":") || strings.HasPrefix(entry, "On "+s.Branch()+":")
	})
	if at >= 0 {
		return fmt.Errorf("part of the work is in the stash; in %s, pop or drop stash@{%d}", s.Path(), at)
	}
	return err
}

// lacks returns the files in which Tree lacks the changes of a commit that is no ancestor of head. Where
// the two conflict, the agent has changed those lines further, as after an amend, and lacks nothing.
func (s *Space) lacks(ctx context.Context, head, commit string) ([]string, error) {
	if head == commit {
		return nil, nil
	}
	fork, err := s.objects().line(ctx, "merge-base", cmp.Or(head, s.Start), commit)
	if exitedWith(err, 1) { // The histories are unrelated.
		fork = s.Start
	} else if err != nil || fork == commit {
		return nil, err
	}
	merged, conflicts, err := s.merge(ctx, fork, s.Tree, commit)
	if err != nil {
		return nil, err
	}
	changes, err := s.objects().changes(ctx, s.Tree, merged)
	return slices.DeleteFunc(pathsOf(changes), func(path string) bool { return slices.Contains(conflicts, path) }), err
}
