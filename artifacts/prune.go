package artifacts

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts/filelock"
)

const (
	// gonePrefix begins the name of a directory that is being deleted, and is no run any more.
	gonePrefix = ".gone-"
	// draftPrefix begins the name of a directory that is not a run yet.
	draftPrefix = ".new-"
	// draftLife is how long a draft is left alone, since its launcher locks it only after making it.
	draftLife = time.Minute
)

// Delete takes the run out of the fleet in one step, and lets go of it. Sweep then frees its space.
func (o *Owner) Delete() error {
	gone := filepath.Join(o.store.root, runsDir, gonePrefix+o.id+"-"+NewCommandID())
	if err := os.Rename(o.Dir(), gone); err != nil {
		o.Release()
		return fmt.Errorf("delete run %s: %w", o.id, err)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closeLog()
	_ = os.Remove(o.store.liveMarker(o.id)) // A run at rest seldom has one.
	filelock.Release(o.lock)
	return nil
}

// Sweep removes the directories of deleted runs and the drafts of launches that died, and cuts the
// index down to the last line of each run that is left.
func (s *Store) Sweep() error {
	entries, err := os.ReadDir(filepath.Join(s.root, runsDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	faults := []error{err, s.compactIndex()}
	for _, entry := range entries {
		path := filepath.Join(s.root, runsDir, entry.Name())
		if strings.HasPrefix(entry.Name(), gonePrefix) || isDeadDraft(path, entry) {
			faults = append(faults, RemoveAll(path))
		}
	}
	return errors.Join(faults...)
}

func isDeadDraft(path string, entry fs.DirEntry) bool {
	if !strings.HasPrefix(entry.Name(), draftPrefix) {
		return false
	}
	info, err := entry.Info()
	return err == nil && time.Since(info.ModTime()) > draftLife && !filelock.Held(path)
}

// RemoveAll is os.RemoveAll for a folder that may hold read-only ones, as the caches of build tools do.
func RemoveAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error { // The second try reports what is left.
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, dirMode)
		}
		return nil
	})
	return os.RemoveAll(path)
}

// compactIndex replaces the index by a rename, which is how a watcher learns of deletions.
func (s *Store) compactIndex() error {
	lock, err := filelock.Open(s.root, filelock.Exclusive)
	if err != nil {
		return fmt.Errorf("lock the index: %w", err)
	}
	defer filelock.Release(lock)
	old, err := os.ReadFile(indexPath(s.root))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("read the index: %w", err)
	}
	var kept [][]byte
	seen := map[string]bool{}
	for _, line := range slices.Backward(slices.Collect(bytes.Lines(old))) {
		// A torn line counts as its run's last all the same, so that no older one takes its place.
		if id := indexedID(line); !seen[id] {
			seen[id] = true
			if s.Has(id) && bytes.HasSuffix(line, []byte("}\n")) {
				kept = append(kept, line)
			}
		}
	}
	slices.Reverse(kept)
	if err := replaceCache(indexPath(s.root), bytes.Join(kept, nil)); err != nil {
		return WriteError("compact the index", err)
	}
	return nil
}
