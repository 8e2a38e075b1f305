package pisubagents

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

const (
	// startingFor is how long a new run may lack a status, or its status a process.
	startingFor = time.Minute
	// closingFor is how long a runner may go on writing after its status says that it has ended.
	closingFor = 30 * time.Second
	// briefAfter is the age from which a run at rest is listed from its status alone.
	briefAfter = 24 * time.Hour
	// clockTick is more than the grain of a file's times.
	clockTick = 50 * time.Millisecond
)

// folder is one of their run directories, as it was last read.
type folder struct {
	id, dir string

	// status is the last good one, or else what the log tells.
	status status
	good   bool
	// seen is the file as it was last read. If that was within a tick of its writing, it is racy: a
	// second write could look the same.
	seen fs.FileInfo
	racy bool
	// damage is why status.json cannot be read as it is now.
	damage error
	// previews holds the start of each steer's text, by its id.
	previews map[string]string

	log       tail
	folderLog folderLog
	sessions  map[int]*session

	// state is that of the folder's own run. It is empty while the folder is too new to have one.
	state artifacts.State
	// brief is set while the log has been left unread.
	brief bool
	// made is the directory's own time, for a run that gives none.
	made time.Time
}

func newFolder(dir string) *folder {
	f := &folder{
		id: filepath.Base(dir), dir: dir, log: tail{path: filepath.Join(dir, logFile)},
		previews: map[string]string{}, sessions: map[int]*session{},
	}
	f.folderLog = newFolderLog(f.id, &f.log)
	return f
}

// unsettled reports whether the folder can be expected to change.
func (f *folder) unsettled() bool { return f.state == "" || f.state.Live() }

// refresh reads what has changed. The status comes first, so that the log is never behind it.
func (f *folder) refresh() {
	if changed := f.readStatus(); !changed && (f.brief || f.folderLog.closed && f.state.Ended()) {
		return
	}
	written := stateOf(f.status.State)
	// A failed run may turn out to be lost, and an early one has its task only in its log.
	f.brief = f.log.seen == nil && f.good && (written == artifacts.Done || written == artifacts.Stopped || written == artifacts.Parked) &&
		!f.status.isEarly() && time.Since(f.status.LastUpdate.time()) > briefAfter && f.status.LastUpdate > 0
	if f.brief {
		f.state = written
		return
	}
	before := f.state
	f.readLog()
	if f.state = f.deriveState(); f.state == artifacts.Lost && before != artifacts.Lost {
		// The process may have recorded the run's end, and left, since the files were read.
		f.readStatus()
		f.readLog()
		f.state = f.deriveState()
	}
}

func (f *folder) readStatus() (changed bool) {
	path := filepath.Join(f.dir, statusFile)
	info, err := os.Stat(path)
	if err == nil && f.seen != nil && os.SameFile(f.seen, info) && info.ModTime().Equal(f.seen.ModTime()) && info.Size() == f.seen.Size() && !f.racy {
		return false
	}
	var fresh status
	f.racy = err == nil && time.Since(info.ModTime()).Abs() < clockTick
	f.seen = info
	if err == nil {
		err = readDocument(path, &fresh)
	}
	if err == nil && fresh.State == "" {
		err = errors.New(statusFile + " names no state")
	} else if err == nil && len(fresh.Steps) > maxSteps {
		err = fmt.Errorf("%s has more than %d steps", statusFile, maxSteps)
	}
	f.damage = err
	if err != nil || fresh.StartedAt == 0 {
		if info, err := os.Stat(f.dir); err == nil && f.made.IsZero() {
			f.made = info.ModTime()
		}
	}
	if err != nil {
		return true
	}
	f.status, f.good = fresh, true
	if fresh.Steering != nil {
		for _, recent := range fresh.Steering.Recent {
			f.previews[recent.ID] = recent.MessagePreview
		}
	}
	return true
}

func (f *folder) readLog() {
	f.log.readOn(func() { f.folderLog = newFolderLog(f.id, &f.log) }, f.folderLog.take)
	f.brief = false
	if !f.good {
		f.status = f.folderLog.rebuilt
	}
}

// deriveState weighs the status, the log and the process against each other.
func (f *folder) deriveState() artifacts.State {
	s := &f.status
	written := stateOf(s.State)
	if f.folderLog.closed && (written == "" || written.Live()) {
		written = stateOf(f.folderLog.rebuilt.State)
	}
	switch {
	case s.State == "" && errors.Is(f.damage, fs.ErrNotExist) && time.Since(f.made) < startingFor:
		return ""
	case written == artifacts.Failed && f.repaired():
		return artifacts.Lost
	case written == "" && (s.State == "" || livenessOf(f.id, s) != present):
		return artifacts.Unreadable
	case written == "":
		return artifacts.Running
	case written.Live() && livenessOf(f.id, s) == absent:
		return artifacts.Lost
	case !written.Live() && !f.folderLog.closed && s.Mode != modeWorkflow && time.Since(s.LastUpdate.time()) < closingFor && livenessOf(f.id, s) == present:
		// The state changes before the last reply and its usage are written.
		return artifacts.Running
	}
	return written
}

// repaired reports whether a pi found the runner dead, and recorded the run as failed. The status says
// so a moment before the log does.
func (f *folder) repaired() bool {
	return f.folderLog.repaired || !f.folderLog.closed && strings.Contains(f.status.Error, "stale-run reconciliation")
}

// session returns the thread of a step's pi session, read up to now.
func (f *folder) session(run string, index int) *thread {
	if f.sessions[index] == nil {
		f.sessions[index] = &session{}
	}
	f.sessions[index].readOn(run, f.status.step(index))
	return f.sessions[index].thread
}
