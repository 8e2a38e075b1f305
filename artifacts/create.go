package artifacts

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"time"

	"github.com/agent-muster/muster/artifacts/filelock"
)

// Create makes the directory of a new run, whole or not at all, and returns its owner. The log
// holds the launch and then the events of opening, which may be nil. If the id was taken in the
// meantime, the error is fs.ErrExist.
func (s *Store) Create(launch Launch, opening iter.Seq2[Event, error]) (*Owner, error) {
	if !validID(launch.ID) {
		return nil, fmt.Errorf("%q is no id for a run", launch.ID)
	}
	if err := s.prepare(); err != nil {
		return nil, err
	}
	if parent := launch.Parent(); parent != "" {
		if err := s.markChild(parent, launch.ID); err != nil {
			return nil, err
		}
	}
	draft, err := os.MkdirTemp(filepath.Join(s.root, runsDir), draftPrefix)
	if err != nil {
		return nil, WriteError("make a run directory", err)
	}
	defer os.RemoveAll(draft) //nolint:errcheck // Sweep removes a draft that stays.
	lock, err := filelock.Open(draft, filelock.Exclusive)
	if err != nil {
		return nil, fmt.Errorf("lock the run directory: %w", err)
	}
	err = s.writeOpening(filepath.Join(draft, logFile), launch, opening)
	if err == nil {
		err = os.Mkdir(filepath.Join(draft, inboxDir), dirMode)
	}
	if err == nil {
		err = os.Rename(draft, s.Dir(launch.ID))
	}
	if err != nil {
		filelock.Release(lock)
		return nil, WriteError("make a run directory", err)
	}
	owner, err := s.Adopt(launch.ID, lock)
	if err == nil {
		if err = s.markLive(launch.ID); err != nil {
			owner.Release()
		}
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.Dir(launch.ID)))
	}
	_ = s.appendIndex(owner.status.Run) // A run that the index lacks is found by its marker.
	s.tell(launch.ID, owner.status.Offset, false)
	return owner, nil
}

func (s *Store) prepare() error {
	for _, folder := range []string{runsDir, liveDir} {
		if err := os.MkdirAll(filepath.Join(s.root, folder), dirMode); err != nil {
			return fmt.Errorf("make the state folder: %w; set MUSTER_HOME to a folder that you can write", err)
		}
	}
	return nil
}

func (s *Store) writeOpening(path string, launch Launch, opening iter.Seq2[Event, error]) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return err
	}
	defer file.Close()
	var buffer bytes.Buffer
	now, seq := time.Now().UTC(), int64(1)
	if err := encodeEvent(&buffer, s.concealed(Event{Format: launch.format(), Seq: seq, Time: now, Launch: &launch})); err != nil {
		return err
	}
	if opening != nil {
		for event, err := range opening {
			if err != nil {
				return err
			}
			seq++
			event.Seq = seq
			if event.Time.IsZero() {
				event.Time = now
			}
			if err = encodeEvent(&buffer, s.concealed(event)); err == nil && buffer.Len() > pageSize {
				_, err = buffer.WriteTo(file)
			}
			if err != nil {
				return err
			}
		}
	}
	if _, err := buffer.WriteTo(file); err != nil {
		return err
	}
	return file.Sync()
}

func (s *Store) liveMarker(id string) string { return filepath.Join(s.root, liveDir, id) }

func (s *Store) markLive(id string) error {
	err := os.WriteFile(s.liveMarker(id), nil, fileMode)
	if errors.Is(err, fs.ErrNotExist) {
		if err = s.prepare(); err == nil {
			err = os.WriteFile(s.liveMarker(id), nil, fileMode)
		}
	}
	if err != nil {
		return fmt.Errorf("mark run %s as live: %w", id, err)
	}
	return nil
}
