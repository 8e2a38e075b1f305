package worktree

import (
	"context"
	"os"
	"path/filepath"
)

const (
	// storeAllowance is how many bytes of changed files a Follower stores in the repository.
	storeAllowance = 16 << 20
	// smallChange is what it stores at a time after that.
	smallChange = 64 << 10
)

// Follower measures a worktree again and again while its agent works. Each version that it stores adds
// whole files to the repository, so a large file that keeps growing is soon only counted.
type Follower struct {
	// stored has the work's files as they were last stored.
	stored map[string]fileState
	spent  int64
}

// Measure is Worktree.Measure, but may leave Tree at the version that was last stored.
func (f *Follower) Measure(ctx context.Context, w *Worktree) (Seen, error) {
	var due int64
	for name, was := range f.stored {
		if info, err := os.Lstat(filepath.Join(w.Path(), name)); err == nil && stateOf(info) != was {
			due += info.Size()
		}
	}
	if due > smallChange && f.spent+due > storeAllowance {
		look, err := NewLook(w.env, w.GitDir)
		if err != nil {
			return Seen{}, err
		}
		defer look.Close()
		return look.At(w.Place).Measure(ctx)
	}
	seen, err := w.Measure(ctx)
	if err != nil {
		return seen, err
	}
	f.spent += due
	f.stored = make(map[string]fileState, len(seen.Paths))
	for _, name := range seen.Paths {
		if info, err := os.Lstat(filepath.Join(w.Path(), name)); err == nil {
			f.stored[name] = stateOf(info)
		}
	}
	return seen, nil
}
