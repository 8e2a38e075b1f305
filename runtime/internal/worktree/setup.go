package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Setup adds to a new worktree what git does not give it.
type Setup struct{ *Worktree }

// Setup returns the set-up of this worktree.
func (w *Worktree) Setup() Setup { return Setup{w} }

// Copy brings along the checkout's files that the patterns name and the worktree lacks. It returns
// the patterns that named nothing.
func (s Setup) Copy(patterns []string) (unmatched []string, err error) {
	for _, pattern := range patterns {
		if !filepath.IsLocal(pattern) {
			return nil, fmt.Errorf("worktree.copy: %q leads out of the repository; name files from its top", pattern)
		}
		names, err := doublestar.Glob(os.DirFS(s.Checkout), filepath.Clean(pattern), doublestar.WithNoFollow())
		if err != nil {
			return nil, fmt.Errorf("worktree.copy: %q: %w", pattern, err)
		} else if len(names) == 0 {
			unmatched = append(unmatched, pattern)
		}
		for _, name := range names {
			if err := s.copyIn(name); err != nil {
				return nil, fmt.Errorf("worktree.copy: %w", err)
			}
		}
	}
	return unmatched, nil
}

func (s Setup) copyIn(name string) error {
	from, to := filepath.Join(s.Checkout, name), filepath.Join(s.Path(), name)
	switch {
	case slices.Contains(strings.Split(name, "/"), ".git") || obstacle(s.Path(), name) != "":
		return nil
	case !exists(to):
		return copyAll(from, to, false)
	case isFileIn(s.Checkout, name):
		return nil
	}
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		if err == nil {
			err = s.copyIn(filepath.Join(name, entry.Name()))
		}
	}
	return err
}

// Absorb makes what the folder holds now part of the base, so that it never counts as the run's work.
func (s Setup) Absorb(ctx context.Context) error {
	seen, _, err := s.readFolder(ctx)
	if err != nil || seen.tree == s.Tree {
		return err
	}
	base, err := s.objects().commit(ctx, seen.tree, "Set up the worktree", s.Base)
	if err == nil {
		s.Base, s.Tree = base, seen.tree
		err = s.Fill(ctx)
	}
	return err
}
