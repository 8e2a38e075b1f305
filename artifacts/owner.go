package artifacts

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/agent-muster/muster/artifacts/filelock"
)

const (
	// statusLag is how long the status file may lag behind the log. Readers make up the difference.
	statusLag = 2 * time.Second
	// reserveSize is the disk space that a runner sets aside, to record its end on a full disk.
	reserveSize = 32 << 10
)

// ErrOwned is returned by Own while someone else holds the run's lock.
var ErrOwned = errors.New("the run has an owner")

// owned reports whether the run has an owner. The lock is on its directory, which no stray deletion can replace.
func (s *Store) owned(id string) bool { return filelock.Held(s.Dir(id)) }

// Owner holds a run's lock, and is the one writer of its directory. It is safe for concurrent use.
type Owner struct {
	store *Store
	id    string
	lock  *os.File

	mu      sync.Mutex
	log     *os.File
	status  Status
	changed bool
	saving  *time.Timer
}

// Own takes a run's lock, or returns ErrOwned. An unreadable run cannot be owned.
func (s *Store) Own(id string) (*Owner, error) {
	if !s.Has(id) {
		return nil, fmt.Errorf("%w: %s", ErrNoRun, id)
	}
	lock, err := filelock.Open(s.Dir(id), filelock.NoWait)
	if errors.Is(err, filelock.ErrHeld) {
		return nil, ErrOwned
	} else if err != nil {
		return nil, fmt.Errorf("lock run %s: %w", id, err)
	}
	return s.Adopt(id, lock)
}

// Adopt becomes the owner of a run through a lock that was handed over. It cuts a torn last line off the log.
func (s *Store) Adopt(id string, lock *os.File) (*Owner, error) {
	status, err := s.read(id)
	if err == nil && status.Run.State == Unreadable {
		err = status.Run.Error
	}
	var log *os.File
	if err == nil {
		log, err = os.OpenFile(filepath.Join(s.Dir(id), logFile), os.O_WRONLY|os.O_APPEND, 0)
	}
	if err == nil {
		if err = cutTo(log, status.Offset); err != nil {
			_ = log.Close() // The first error is the one to tell.
		}
	}
	if err != nil {
		filelock.Release(lock)
		return nil, fmt.Errorf("run %s: %w", id, err)
	}
	return &Owner{store: s, id: id, lock: lock, log: log, status: status}, nil
}

func cutTo(file *os.File, size int64) error {
	if info, err := file.Stat(); err != nil || info.Size() == size {
		return err
	}
	return file.Truncate(size)
}

// Dir is the run's directory.
func (o *Owner) Dir() string { return o.store.Dir(o.id) }

// Intact reports whether the log that the owner appends to is still the one in the run's directory.
func (o *Owner) Intact() bool {
	named, err := os.Stat(filepath.Join(o.Dir(), logFile))
	if err != nil {
		return !errors.Is(err, os.ErrNotExist)
	}
	open, err := o.log.Stat()
	return err != nil || os.SameFile(named, open)
}

// Status returns a snapshot of the run.
func (o *Owner) Status() Status {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.status
}

// Append numbers and dates the events, and writes all of them or none. It returns once those that
// something is about to depend on have reached the disk.
func (o *Owner) Append(events ...Event) error {
	if len(events) == 0 {
		return nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()

	next, now := o.status, time.Now().UTC()
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	for _, event := range events {
		event.Seq, event.Time = next.Run.Seq+1, now
		before := buffer.Len()
		if err := encoder.Encode(event); err != nil {
			return fmt.Errorf("encode an event: %w", err)
		}
		if buffer.Len()-before > MaxEvent {
			return fmt.Errorf("an event is longer than the limit of %d MiB", MaxEvent>>20)
		}
		next.Apply(event)
	}
	next.Offset += int64(buffer.Len())

	// The marker comes first, so that no crash leaves a live run which the index shows at rest.
	wakes := next.Run.State.Live() && !o.status.Run.State.Live()
	if wakes {
		if err := o.store.markLive(o.id); err != nil {
			return err
		}
	}
	if err := o.write(buffer.Bytes(), slices.ContainsFunc(events, Event.durable)); err != nil {
		return fmt.Errorf("write the log of run %s: %w", o.id, err)
	}
	o.status, o.changed = next, true
	if wakes {
		_ = o.store.appendIndex(next.Run) // A run that the index lacks is found by its marker.
	}
	if o.saving == nil {
		o.saving = time.AfterFunc(statusLag, o.saveLate)
	}
	return nil
}

func (e Event) durable() bool {
	return e.ToolStart != nil || e.ToolEnd != nil || e.Receipt != nil || e.Request != nil || e.Handle != nil ||
		e.State != nil && !e.State.To.Live()
}

func (o *Owner) write(data []byte, sync bool) error {
	_, err := o.log.Write(data)
	if err == nil && sync {
		err = o.log.Sync()
	}
	if err != nil {
		_ = o.log.Truncate(o.status.Offset) // If this fails too, the next owner cuts the torn line.
	}
	return err
}

func (o *Owner) saveLate() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.saving != nil {
		o.saving = nil
		o.saveStatus()
	}
}

// saveStatus may fail unnoticed: readers then replay more of the log.
func (o *Owner) saveStatus() {
	if data, err := json.Marshal(o.status); err == nil {
		_ = replaceCache(filepath.Join(o.Dir(), statusFile), append(data, '\n'))
	}
}

// Reserve sets disk space aside until unreserve.
func (o *Owner) Reserve() error {
	return os.WriteFile(filepath.Join(o.Dir(), reserveFile), make([]byte, reserveSize), fileMode)
}

// unreserve gives the space back, so that the run's last events fit on a disk that is full.
func (o *Owner) unreserve() {
	_ = os.Remove(filepath.Join(o.Dir(), reserveFile)) // There may be none.
}

// Lock is the held lock, for a runner to inherit.
func (o *Owner) Lock() *os.File { return o.lock }

// HandOver lets go of a run whose lock a runner has inherited. The lock stays held.
func (o *Owner) HandOver() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closeLog()
	_ = o.lock.Close() // The runner has its own copy.
}

// Release brings the caches up to date and frees the lock.
func (o *Owner) Release() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closeLog()
	marker := o.store.liveMarker(o.id)
	if _, err := os.Stat(marker); o.changed || err == nil {
		o.saveStatus()
		// While the index is behind, the marker sends readers to the log.
		if o.store.appendIndex(o.status.Run) == nil && !o.status.Run.State.Live() {
			_ = os.Remove(marker)
		}
	}
	filelock.Release(o.lock)
}

func (o *Owner) closeLog() {
	if o.saving != nil {
		o.saving.Stop()
		o.saving = nil
	}
	_ = o.log.Close() // What had to be kept was synced.
}
