package worktree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/agent-muster/muster/artifacts/filelock"
)

// temporaryPrefix begins the name of a folder that is locked while it is in use.
const temporaryPrefix = "muster-git-"

// temporaryFolder makes a folder that SweepTemporary removes if this process is killed before it calls remove.
func temporaryFolder() (path string, remove func(), err error) {
	for {
		if path, err = os.MkdirTemp("", temporaryPrefix); err != nil {
			return "", nil, fmt.Errorf("make a temporary folder: %w", err)
		}
		lock, err := filelock.Open(path, filelock.Exclusive)
		switch {
		case errors.Is(err, fs.ErrNotExist): // A sweep came before the lock.
		case err != nil:
			return "", nil, errors.Join(fmt.Errorf("lock a temporary folder: %w", err), os.Remove(path))
		case isGone(path):
			filelock.Release(lock)
		default:
			return path, sync.OnceFunc(func() {
				_ = os.RemoveAll(path) // What stays is swept.
				filelock.Release(lock)
			}), nil
		}
	}
}

// SweepTemporary removes the temporary folders of processes that were killed. They may hold copies of the user's files.
func SweepTemporary() {
	entries, _ := os.ReadDir(os.TempDir()) // The system clears what cannot be cleared here.
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), temporaryPrefix) {
			continue
		}
		path := filepath.Join(os.TempDir(), entry.Name())
		if lock, err := filelock.Open(path, filelock.Exclusive|filelock.NoWait); err == nil {
			_ = os.RemoveAll(path)
			filelock.Release(lock)
		}
	}
}
