// Package marks keeps what a person has said of runs: that they were seen, archived or renamed. It is one file
// for the whole fleet, apart from the runs' logs, so it takes no run's lock, serves the runs of other programs
// too, and costs a listing one read.
package marks

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/runtime/internal/durable"
)

// Mark is a line of the file. A run's last line counts.
type Mark struct {
	Format int    `json:"format"`
	Run    string `json:"run"`
	// Created tells the run from a later one that was given its id after it was deleted.
	Created time.Time `json:"created"`
	Name    string    `json:"name,omitempty"`
	// PullRequest is a copy of what the run's directory has, so that a listing need not look there.
	PullRequest artifacts.PullRequest `json:"pull_request,omitzero"`
	// Landing is a copy of the run's state in the merge queue. If that is failed, it lapses as the flags do.
	Landing artifacts.Landing `json:"landing,omitzero"`
	// Preview is the project's server in the run's worktree.
	Preview Preview `json:"preview,omitzero"`
	// Changed is when the run entered the state that the flags below are about. They lapse when it enters another.
	Changed   time.Time `json:"changed"`
	Seen      bool      `json:"seen,omitempty"`
	Archived  bool      `json:"archived,omitempty"`
	Conflicts bool      `json:"conflicts,omitempty"`
}

// Preview is a server at a URL. It counts while a lock is held on the folder Lock, so that none outlasts a power cut.
type Preview struct {
	URL  string `json:"url"`
	Lock string `json:"lock"`
}

// Book is the marks in one state folder. It is safe for concurrent use, also by several processes.
type Book struct {
	dir string

	mu sync.Mutex
	// sheet is what the file held when it was as read describes it.
	sheet Sheet
	read  fs.FileInfo
}

// Open returns the book in a state folder, neither of which need exist yet.
func Open(state string) *Book { return &Book{dir: filepath.Join(state, "marks")} }

// Dir is the book's folder.
func (b *Book) Dir() string { return b.dir }

func (b *Book) path() string { return filepath.Join(b.dir, "runs.jsonl") }

// Read returns the marks as they are now. If they cannot be read, the runs are better shown unmarked than not at all.
func (b *Book) Read() Sheet {
	sheet, _ := b.load() // Check tells of it.
	return sheet
}

// Check says why the marks cannot be read.
func (b *Book) Check() error {
	_, err := b.load()
	return err
}

// Damage names the first line of the file that holds no mark, and so is skipped.
func (b *Book) Damage() error {
	data, _ := os.ReadFile(b.path()) // Check tells of a file that cannot be read.
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var mark Mark
		if json.Unmarshal(line, &mark) != nil || mark.Run == "" {
			return fmt.Errorf("line %d of %s is damaged, so a run may not show as seen, archived or renamed", number, b.path())
		}
	}
	return nil
}

func (b *Book) load() (Sheet, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	info, err := os.Stat(b.path())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("read the marks on runs: %w", err)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("read the marks on runs: %s is not a regular file", b.path())
	case b.read != nil && os.SameFile(b.read, info) && b.read.Size() == info.Size() && b.read.ModTime().Equal(info.ModTime()):
		return b.sheet, nil
	}
	data, err := os.ReadFile(b.path())
	if err != nil {
		return nil, fmt.Errorf("read the marks on runs: %w", err)
	}
	b.sheet, b.read = parse(data), info
	return b.sheet, nil
}

// Change edits the marks of some runs, in one write.
func (b *Book) Change(runs []artifacts.Run, edit func(*Mark)) error {
	return b.locked(func() error {
		sheet, err := b.load()
		if err != nil {
			return err
		}
		var lines bytes.Buffer
		for _, run := range runs {
			before := sheet.markOf(&run)
			mark := before
			edit(&mark)
			if mark == before {
				continue
			}
			if err := json.NewEncoder(&lines).Encode(mark); err != nil {
				return err
			}
		}
		return b.append(lines.Bytes())
	})
}

func (b *Book) append(lines []byte) error {
	if len(lines) == 0 {
		return nil
	}
	// The empty line ends one that a crash left torn.
	return appendSynced(b.path(), append([]byte{'\n'}, lines...))
}

// Forget drops the marks of deleted runs, and all the lines that no longer count.
func (b *Book) Forget(ids []string) error {
	if len(ids) == 0 || len(b.Read()) == 0 {
		return nil
	}
	return b.locked(func() error {
		sheet, err := b.load()
		if err != nil {
			return err
		}
		kept := maps.Clone(sheet)
		for _, id := range ids {
			delete(kept, id)
		}
		return durable.Replace(b.path(), bytes.Join(slices.Collect(maps.Values(kept)), nil))
	})
}

// locked calls write while no other process writes to the folder.
func (b *Book) locked(write func() error) error {
	err := os.MkdirAll(b.dir, 0o700)
	var lock *os.File
	if err == nil {
		lock, err = filelock.Open(b.dir, filelock.Exclusive)
	}
	if err == nil {
		defer filelock.Release(lock)
		err = write()
	}
	if err != nil {
		return artifacts.WriteError("keep the marks on runs", err)
	}
	return nil
}

func appendSynced(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}

type look struct {
	Format int       `json:"format"`
	Time   time.Time `json:"time"`
}

func (b *Book) lookPath() string { return filepath.Join(b.dir, "looked.json") }

// LastLook is when a person last looked at the fleet. It is zero if that is not known.
func (b *Book) LastLook() time.Time {
	var last look
	data, err := os.ReadFile(b.lookPath())
	if err != nil || json.Unmarshal(data, &last) != nil {
		return time.Time{}
	}
	return last.Time
}

// NoteLook records that a person looked at the fleet.
func (b *Book) NoteLook(at time.Time) error {
	data, err := json.Marshal(look{artifacts.Format, at.UTC()})
	if err != nil {
		return err
	}
	return b.locked(func() error { return durable.Replace(b.lookPath(), data) })
}
