package artifacts

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/agent-muster/muster/artifacts/filelock"
)

// maxStatus is the largest status file that is read. Past it, the log is replayed.
const maxStatus = 64 << 20

// Load returns a run's status as of now. A live run whose lock is free is returned as lost, and a
// directory that cannot be understood as unreadable. Load writes nothing.
func (s *Store) Load(id string) (Status, error) {
	reader := s.reader(id)
	status, err := reader.read()
	if err != nil {
		return Status{}, err
	}
	return reader.checkOwner(status), nil
}

// runReader works out a run's status from the files in its directory. It writes nothing.
type runReader struct {
	store *Store
	id    string
}

func (s *Store) reader(id string) runReader { return runReader{store: s, id: id} }

// alive reports whether the run has a runner, or a launcher that is starting one. Their lock is on the
// directory, which no stray deletion can replace.
func (r runReader) alive() bool { return filelock.Held(r.store.Dir(r.id)) }

func (r runReader) openLog() (*os.File, error) {
	if !r.store.Has(r.id) {
		return nil, fmt.Errorf("%w: %s", ErrNoRun, r.id)
	}
	file, err := openRegular(filepath.Join(r.store.Dir(r.id), logFile))
	if err != nil {
		return nil, fmt.Errorf("open the log of run %s: %w", r.id, err)
	}
	return file, nil
}

// checkOwner returns a live run as lost if it has no runner, and an attached one as parked if its screen is gone.
func (r runReader) checkOwner(status Status) Status {
	for status.Run.Remote == nil && status.Run.State.Live() && !r.alive() {
		// The owner may have recorded the run's end, and left, since the log was read.
		offset := status.Offset
		if err := r.readOn(&status); err != nil || status.Offset == offset {
			status.Apply(Event{Seq: status.Run.Seq, Time: status.LastEvent, State: new(status.Loss())})
			status.Orphaned = true
		}
	}
	if status.Run.Attached && !filelock.Held(r.store.AttachFile(r.id)) {
		status.Run.Attached, status.Orphaned = false, true
	}
	return status
}

// read returns what a run's log says, starting from the status file where that can be trusted.
func (r runReader) read() (Status, error) {
	file, err := r.openLog()
	if errors.Is(err, ErrNoRun) {
		return Status{}, err
	} else if err != nil {
		return r.unreadable(r.cached(), err.Error()), nil
	}
	defer file.Close()

	status := r.cached()
	if format := max(status.Format, logFormat(file)); format > newestFormat {
		status.Format = format
		return r.unreadable(status, ""), nil
	}
	if status.Run.ID != r.id || !endsLine(file, status.Offset) {
		status = Status{}
	}
	if err := status.catchUp(file); err != nil {
		return r.unreadable(status, err.Error()), nil
	}
	if status.Format > newestFormat || status.Run.ID != r.id {
		return r.unreadable(status, "its log does not begin with its launch"), nil
	}
	return localized(r.store.root, status), nil
}

// readOn applies the events that were appended since the status was made.
func (r runReader) readOn(status *Status) error {
	file, err := r.openLog()
	if err != nil {
		return err
	}
	defer file.Close()
	if !endsLine(file, status.Offset) {
		*status = Status{}
	}
	return status.catchUp(file)
}

// cached reads the status file. Of one that is damaged, it keeps only the format.
func (r runReader) cached() Status {
	var status Status
	file, err := openRegular(filepath.Join(r.store.Dir(r.id), statusFile))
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
func (r runReader) unreadable(known Status, damage string) Status {
	problem := &Error{Code: CodeDamaged, Message: fmt.Sprintf("its directory is damaged: %s; look in %s", damage, r.store.Dir(r.id))}
	if known.Format > newestFormat {
		problem = &Error{Code: CodeNewerFormat, Message: fmt.Sprintf(
			"a newer muster wrote it (format %d; this one reads up to %d); upgrade muster to use it", known.Format, newestFormat)}
	}
	run := Run{ID: r.id, Source: SourceMuster, State: Unreadable, Error: problem, Name: known.Run.Name, Agent: known.Run.Agent, Task: known.Run.Task}
	if info, err := os.Stat(r.store.Dir(r.id)); err == nil {
		run.Created, run.Changed = info.ModTime(), info.ModTime()
	}
	return Status{Format: known.Format, Run: run}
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
