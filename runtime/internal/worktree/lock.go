package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agent-muster/muster/artifacts/filelock"
)

// The locks of a repository. They are in its git directory, so they hold across fleets.
const (
	turnLock    = "turn.lock"    // held for a whole apply, gates included
	writingLock = "writing.lock" // held while a checkout is written, and shared while one is read
	listLock    = "list.lock"    // held while a worktree is added or removed, which git cannot do side by side
)

func (w *Worktree) lock(ctx context.Context, name string, how filelock.How) (unlock func(), err error) {
	folder := filepath.Join(w.GitDir, "muster")
	if w.IsOrphan() {
		return nil, w.errOrphan()
	} else if w.scratch != "" && isGone(filepath.Join(folder, name)) {
		return func() {}, nil // Nobody has ever taken it, and a look makes no file.
	} else if err := os.Mkdir(folder, 0o777); err != nil && !errors.Is(err, os.ErrExist) {
		return nil, fmt.Errorf("lock the repository: %w", err)
	}
	file, err := filelock.Await(ctx, filepath.Join(folder, name), how|filelock.Create)
	if err != nil {
		return nil, fmt.Errorf("lock the repository: %w", err)
	}
	return func() { filelock.Release(file) }, nil
}

// TakeTurn waits until no other apply to the repository is under way.
func (a Applier) TakeTurn(ctx context.Context) (done func(), err error) {
	return a.lock(ctx, turnLock, filelock.Exclusive)
}
