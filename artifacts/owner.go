package artifacts

import (
	"bytes"
	"context"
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

// wakePatience bounds the wait for a directory's lock, which only readers' probes can hold by then.
const wakePatience = 10 * time.Second

// ErrOwned is returned by Own while someone else owns the run.
var ErrOwned = errors.New("the run has an owner")

// Owner is the one writer of a run's directory. It is safe for concurrent use.
type Owner struct {
	store *Store
	id    string

	mu sync.Mutex
	// lock is on the directory if the owner keeps the run alive, and else on the log.
	lock       *os.File
	keepsAlive bool
	log        *os.File
	status     Status
	changed    bool
	saving     *time.Timer
}

// Own takes a run that has no runner, or returns ErrOwned. An unreadable run cannot be owned.
//
// It locks the log, and the directory only once it wakes the run. Otherwise a run whose runner died
// would look alive again for as long as it takes to record the death.
func (s *Store) Own(id string) (*Owner, error) {
	if isMirrored(s.root, id) && readMirror(s.Dir(id)).Borrowed == 0 {
		return nil, ErrOwned
	}
	reader := s.reader(id)
	lock, err := reader.openLog()
	switch {
	case errors.Is(err, ErrNoRun):
		return nil, err
	case err != nil && reader.alive():
		return nil, ErrOwned
	case err != nil:
		return nil, fmt.Errorf("run %s: %w", id, reader.unreadable(reader.cached(), err.Error()).Run.Error)
	}
	if err = filelock.Lock(lock, filelock.NoWait); err == nil && !reader.alive() {
		return s.own(id, lock, false)
	}
	filelock.Release(lock)
	if err == nil || errors.Is(err, filelock.ErrHeld) {
		return nil, ErrOwned
	}
	return nil, fmt.Errorf("lock run %s: %w", id, err)
}

// Adopt becomes the owner of a live run through its directory's lock, which was handed over.
func (s *Store) Adopt(id string, lock *os.File) (*Owner, error) { return s.own(id, lock, true) }

// own cuts a torn last line off the log.
func (s *Store) own(id string, lock *os.File, keepsAlive bool) (*Owner, error) {
	status, err := s.reader(id).read()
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
		return nil, WriteError("run "+id, err)
	}
	return &Owner{store: s, id: id, lock: lock, keepsAlive: keepsAlive, log: log, status: status}, nil
}

// keepAlive trades the log's lock for the directory's.
func (o *Owner) keepAlive() error {
	if o.keepsAlive {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), wakePatience)
	defer cancel()
	lock, err := filelock.Await(ctx, o.Dir(), filelock.Exclusive)
	if err != nil {
		return fmt.Errorf("lock run %s: %w", o.id, err)
	}
	filelock.Release(o.lock)
	o.lock, o.keepsAlive = lock, true
	return nil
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
	for _, event := range events {
		event = o.store.concealed(event)
		event.Seq, event.Time = next.Run.Seq+1, now
		if err := encodeEvent(&buffer, event); err != nil {
			return err
		}
		next.Apply(event)
	}
	next.Offset += int64(buffer.Len())

	// The marker comes first, so that no crash leaves a live run which the index shows at rest.
	wakes := next.Run.State.Live() && !o.status.Run.State.Live()
	if wakes {
		if err := o.keepAlive(); err != nil {
			return err
		}
	}
	if wakes || next.Run.Attached {
		if err := o.store.markLive(o.id); err != nil {
			return err
		}
	}
	durable := slices.ContainsFunc(events, Event.durable)
	if err := o.write(buffer.Bytes(), durable); err != nil {
		return fmt.Errorf("write the log of run %s: %w", o.id, err)
	}
	o.status, o.changed = next, true
	if next.Run.Remote != nil {
		o.status = localized(o.store.root, next)
	}
	o.store.tell(o.id, next.Offset, durable)
	if wakes {
		_ = o.store.appendIndex(next.Run) // A run that the index lacks is found by its marker.
	}
	if o.saving == nil {
		o.saving = time.AfterFunc(statusLag, o.saveLate)
	}
	return nil
}

// Sync returns once all that was appended has reached the disk.
func (o *Owner) Sync() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := o.log.Sync(); err != nil {
		return err
	}
	o.store.tell(o.id, o.status.Offset, true)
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

// Reserve sets disk space aside until Unreserve.
func (o *Owner) Reserve() error {
	return os.WriteFile(filepath.Join(o.Dir(), reserveFile), make([]byte, reserveSize), fileMode)
}

// Unreserve gives the space back, so that the run's last events fit on a disk that is full.
func (o *Owner) Unreserve() {
	_ = os.Remove(filepath.Join(o.Dir(), reserveFile)) // There may be none.
}

// Lock is the lock of a live run, for a runner to inherit.
func (o *Owner) Lock() *os.File {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.lock
}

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
	if _, err := os.Stat(marker); o.status.Run.Remote == nil && (o.changed || err == nil) {
		o.saveStatus()
		// While the index is out of date, the live marker makes readers use the log.
		if o.store.appendIndex(o.status.Run) == nil && !o.status.Run.State.Live() && !o.status.Run.Attached {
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
