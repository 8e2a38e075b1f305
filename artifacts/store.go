package artifacts

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/agent-muster/muster/artifacts/filelock"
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
	// maxStatus is the largest status file that is read. Past it, the log is replayed.
	maxStatus = 64 << 20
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

// validID reports whether id can name a run. No such id leaves its folder as a path.
func validID(id string) bool {
	return id != "" && len(id) <= 64 && !strings.ContainsFunc(id, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
}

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

func (s *Store) openLog(id string) (*os.File, error) {
	if !s.Has(id) {
		return nil, fmt.Errorf("%w: %s", ErrNoRun, id)
	}
	file, err := openRegular(filepath.Join(s.Dir(id), logFile))
	if err != nil {
		return nil, fmt.Errorf("open the log of run %s: %w", id, err)
	}
	return file, nil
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

// Load returns a run's status as of now. A live run whose lock is free is returned as lost, and a
// directory that cannot be understood as unreadable. Load writes nothing.
func (s *Store) Load(id string) (Status, error) {
	status, err := s.read(id)
	if err != nil {
		return Status{}, err
	}
	return s.checkOwner(status), nil
}

// checkOwner returns a live run as lost if it has no runner, and an attached one as parked if its screen is gone.
func (s *Store) checkOwner(status Status) Status {
	id := status.Run.ID
	for status.Run.Remote == nil && status.Run.State.Live() && !s.alive(id) {
		// The owner may have recorded the run's end, and left, since the log was read.
		offset := status.Offset
		if err := s.readOn(&status); err != nil || status.Offset == offset {
			status.Apply(Event{Seq: status.Run.Seq, Time: status.LastEvent, State: new(status.Loss())})
			status.Orphaned = true
		}
	}
	if status.Run.Attached && !filelock.Held(s.AttachFile(id)) {
		status.Run.Attached, status.Orphaned = false, true
	}
	return status
}

// read returns what a run's log says, starting from the status file where that can be trusted.
func (s *Store) read(id string) (Status, error) {
	file, err := s.openLog(id)
	if errors.Is(err, ErrNoRun) {
		return Status{}, err
	} else if err != nil {
		return s.unreadable(id, s.cached(id), err.Error()), nil
	}
	defer file.Close()

	status := s.cached(id)
	if format := max(status.Format, logFormat(file)); format > newestFormat {
		status.Format = format
		return s.unreadable(id, status, ""), nil
	}
	if status.Run.ID != id || !endsLine(file, status.Offset) {
		status = Status{}
	}
	if err := status.catchUp(file); err != nil {
		return s.unreadable(id, status, err.Error()), nil
	}
	if status.Format > newestFormat || status.Run.ID != id {
		return s.unreadable(id, status, "its log does not begin with its launch"), nil
	}
	return localized(s.root, status), nil
}

// readOn applies the events that were appended since the status was made.
func (s *Store) readOn(status *Status) error {
	file, err := s.openLog(status.Run.ID)
	if err != nil {
		return err
	}
	defer file.Close()
	if !endsLine(file, status.Offset) {
		*status = Status{}
	}
	return status.catchUp(file)
}

func (s *Status) catchUp(file *os.File) error {
	return lines(file, s.Offset, func(line []byte, next int64) bool {
		if event, ok := decodeEvent(line); ok {
			s.Apply(event)
		}
		s.Offset = next
		return true
	})
}

// endsLine reports whether a line of the file ends just before offset.
func endsLine(file *os.File, offset int64) bool {
	var last [1]byte
	_, err := file.ReadAt(last[:], offset-1)
	return err == nil && last[0] == '\n'
}

// logFormat reads the format that a log names first, or gives 0.
func logFormat(file *os.File) int {
	decoder := json.NewDecoder(io.NewSectionReader(file, 0, 64))
	var format int
	_, _ = decoder.Token() // The opening brace. Without one, no key follows.
	if key, _ := decoder.Token(); key != "format" || decoder.Decode(&format) != nil {
		return 0
	}
	return format
}

// cached reads the status file. Of one that is damaged, it keeps only the format.
func (s *Store) cached(id string) Status {
	var status Status
	file, err := openRegular(filepath.Join(s.Dir(id), statusFile))
	if err != nil {
		return status
	}
	defer file.Close()
	if json.NewDecoder(io.LimitReader(file, maxStatus)).Decode(&status) != nil || status.Format == 0 {
		return Status{Format: status.Format}
	}
	status.Run.Error.fillFromOldText()
	return status
}

// unreadable describes a directory that must be listed and left alone, with what could be made out of it.
func (s *Store) unreadable(id string, known Status, damage string) Status {
	problem := &Error{Code: CodeDamaged, Message: fmt.Sprintf("its directory is damaged: %s; look in %s", damage, s.Dir(id))}
	if known.Format > newestFormat {
		problem = &Error{Code: CodeNewerFormat, Message: fmt.Sprintf(
			"a newer muster wrote it (format %d; this one reads up to %d); upgrade muster to use it", known.Format, newestFormat)}
	}
	run := Run{ID: id, Source: SourceMuster, State: Unreadable, Error: problem, Name: known.Run.Name, Agent: known.Run.Agent, Task: known.Run.Task}
	if info, err := os.Stat(s.Dir(id)); err == nil {
		run.Created, run.Changed = info.ModTime(), info.ModTime()
	}
	return Status{Format: known.Format, Run: run}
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
