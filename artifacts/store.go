package artifacts

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/agent-muster/muster/artifacts/plain"
)

// The names in the state folder, and in a run's directory.
const (
	runsDir   = "runs"
	liveDir   = "live"
	indexFile = "index.jsonl"

	logFile     = "events.jsonl"
	statusFile  = "status.json"
	inboxDir    = "inbox"
	reserveFile = "reserve"
	attachFile  = "attached.json"
)

const (
	dirMode  = 0o700
	fileMode = 0o600
)

// ErrNoRun is returned for an id that names no run.
var ErrNoRun = errors.New("no such run")

// Store is the state folder, which holds the runs of a fleet.
type Store struct {
	root string
	// secrets is nil unless Conceal was called. It is a pointer to keep a Store comparable.
	secrets *func() plain.Secrets
	// observer is nil unless Observe was called.
	observer *Observer
}

// Observer is told that a run's log now ends at offset. synced is set if something is about to depend on
// that, and the owner goes on only once the observer has returned. It is for muster's own use.
type Observer func(id string, offset int64, synced bool)

// Observe sets the observer of a store that is not in use yet. It is for muster's own use.
func Observe(store *Store, observer Observer) { store.observer = &observer }

func (s *Store) tell(id string, offset int64, synced bool) {
	if s.observer != nil {
		(*s.observer)(id, offset, synced)
	}
}

// NewStore returns the store in the folder root, which need not exist yet.
func NewStore(root string) *Store { return &Store{root: root} }

// Dir is the directory of a run, or that of its mirror if another machine has it.
func (s *Store) Dir(id string) string {
	if isMirrored(s.root, id) {
		return MirrorDir(s.root, id)
	}
	return filepath.Join(s.root, runsDir, id)
}

// AttachFile is the file that is locked for as long as a person has a run attached. It is for muster's own use.
func (s *Store) AttachFile(id string) string { return filepath.Join(s.Dir(id), attachFile) }

// Has reports whether there is a run with exactly this id.
func (s *Store) Has(id string) bool {
	if !validID(id) {
		return false
	}
	info, err := os.Stat(s.Dir(id))
	return err == nil && info.IsDir()
}

// LiveIDs lists the runs that were live or attached when their owner last wrote.
func (s *Store) LiveIDs() ([]string, error) {
	return s.idsIn(liveDir, func(fs.DirEntry) bool { return true })
}

func (s *Store) idsIn(folder string, keep func(fs.DirEntry) bool) ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(s.root, folder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list the runs: %w", err)
	}
	ids := make([]string, 0, len(entries))
	for _, entry := range entries {
		if validID(entry.Name()) && keep(entry) {
			ids = append(ids, entry.Name())
		}
	}
	return ids, nil
}

// openRegular opens a file for reading. A stray FIFO or folder in its place is an error, not a wait.
func openRegular(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		_ = file.Close() // It was only opened.
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return file, nil
}

// replaceCache swaps a file whole, and does not sync it, since the logs can rebuild it. The caller has the
// lock that its writers take.
func replaceCache(path string, data []byte) error {
	draft := path + ".new"
	err := os.WriteFile(draft, data, fileMode)
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft) // There may be none.
	}
	return err
}

// Runs lists every run, oldest first. Those at rest come from the index, and are Brief.
func (s *Store) Runs() ([]Run, error) {
	var runs []Run
	err := s.eachRun(func(run Run) bool {
		runs = append(runs, run)
		return true
	})
	slices.SortFunc(runs, CompareAge)
	return runs, err
}

// eachRun yields every run once: the live ones, then those of the index, latest first, and then any
// that the index lacks.
func (s *Store) eachRun(yield func(Run) bool) error {
	live, err := s.LiveIDs()
	if err != nil {
		return err
	}
	all, err := s.idsIn(runsDir, fs.DirEntry.IsDir)
	if err != nil {
		return err
	}
	left := make(map[string]bool, len(all))
	for _, id := range all {
		left[id] = true
	}
	load := func(id string) bool {
		if !left[id] {
			return true
		}
		delete(left, id)
		status, err := s.Load(id)
		return err != nil || yield(status.Run) // It was deleted a moment ago.
	}
	for _, id := range live {
		if !load(id) {
			return nil
		}
	}
	for run := range s.indexed(func(id string, _ []byte) bool { return left[id] }) {
		if run.State.Live() {
			continue
		}
		delete(left, run.ID)
		if !yield(run) {
			return nil
		}
	}
	for _, id := range all {
		if !load(id) {
			return nil
		}
	}
	return nil
}

// CompareAge orders runs by when they were launched.
func CompareAge(a, b Run) int {
	if order := a.Created.Compare(b.Created); order != 0 {
		return order
	}
	return strings.Compare(a.ID, b.ID)
}
