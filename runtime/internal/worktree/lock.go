package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/agent-muster/muster/artifacts/filelock"
)

// The locks of a repository. They are in its git directory, so they hold across fleets.
const (
	turnLock    = "turn.lock"    // held for a whole apply, gates included
	writingLock = "writing.lock" // held while a checkout is written, and shared while one is read
	listLock    = "list.lock"    // held while a worktree is added or removed, which git cannot do side by side
)

// unnoticedWait is how long a turn is waited for before that is worth a word.
const unnoticedWait = 300 * time.Millisecond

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

// TakeTurn waits until no other apply to the repository is under way. purpose is for those who then
// wait for this turn, and if there is a wait, waiting is told the purpose of the turn before.
func (a Applier) TakeTurn(ctx context.Context, purpose string, waiting func(holder string)) (done func(), err error) {
	path := filepath.Join(a.GitDir, "muster", turnLock)
	brief, stop := context.WithTimeout(ctx, unnoticedWait)
	defer stop()
	unlock, err := a.lock(brief, turnLock, filelock.Exclusive)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		holder, _ := os.ReadFile(path) // An earlier release leaves it empty.
		waiting(cmp.Or(string(holder), "another apply"))
		unlock, err = a.lock(ctx, turnLock, filelock.Exclusive)
	}
	if err != nil {
		return nil, err
	}
	_ = os.WriteFile(path, []byte(purpose), 0o600) // The lock holds without it.
	return func() {
		_ = os.Truncate(path, 0)
		unlock()
	}, nil
}
