package backlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config/suggest"
	"github.com/agent-muster/muster/runtime/internal/durable"
	"github.com/agent-muster/muster/runtime/internal/launch"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// Limits on the backlog.
const (
	// MaxTasks is how many tasks may be yet to start.
	MaxTasks = 10_000
	// maxFile bounds the file of tasks, in bytes.
	maxFile = 256 << 20
)

// record is a task as it is stored. Its run gets its id, so the run's directory, which can be made only
// once, is the proof that it has started.
type record struct {
	ID string `json:"id"`
	// Spec has the task's name, text and mission too.
	Spec launch.Spec `json:"spec"`
	// After has the ids of tasks and runs.
	After   []string  `json:"after,omitempty"`
	Created time.Time `json:"created"`
	Held    bool      `json:"held,omitempty"`
	Dropped bool      `json:"dropped,omitempty"`
	Land    bool      `json:"land,omitempty"`
	// Suspended is set while it is held with the whole fleet.
	Suspended bool `json:"suspended,omitempty"`
	// Proposed marks a task of a plan that has yet to be approved, and Delegated one that an agent added.
	Proposed  bool `json:"proposed,omitempty"`
	Delegated bool `json:"delegated,omitempty"`
	// Started stays set when the run is pruned, and Finished then says that it was done.
	Started  bool `json:"started,omitempty"`
	Finished bool `json:"finished,omitempty"`
	// Submitted is set once its work has been put in the merge queue.
	Submitted bool `json:"submitted,omitempty"`
	// Problem says why the latest try to start it, or to queue its work, failed.
	Problem *problem `json:"problem,omitempty"`
}

type problem struct {
	Message string `json:"message"`
	// By has the ids of the runs whose work is at fault, if any is.
	By []string `json:"by,omitempty"`
}

func (r *record) name() string { return r.Spec.Name }

// pending reports whether the task may yet start.
func (r *record) pending() bool { return !r.Started && !r.Dropped }

// book is the backlog's file, as it was read at one moment.
type book struct {
	Format int       `json:"format"`
	Tasks  []*record `json:"tasks"`

	byID, byName map[string]*record
	// changed says that it differs from the file.
	changed bool
}

func (b *Backlog) dir() string  { return b.site.Missions().Watched() }
func (b *Backlog) file() string { return filepath.Join(b.dir(), "tasks.json") }

func (b *Backlog) exists() bool {
	_, err := os.Stat(b.file())
	return !errors.Is(err, fs.ErrNotExist)
}

func (b *Backlog) read() (*book, error) {
	read := &book{}
	if err := durable.LoadUpTo(artifacts.SandboxFormat, b.file(), read); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	tasks := &book{byID: make(map[string]*record, len(read.Tasks)), byName: make(map[string]*record, len(read.Tasks))}
	for _, task := range read.Tasks {
		if task == nil || task.ID == "" || tasks.byID[task.ID] != nil {
			return nil, fmt.Errorf("%s is damaged (a task has no id of its own); mend it, or move it away to start afresh", b.file())
		}
		tasks.add(task)
	}
	return tasks, nil
}

func (b *book) add(task *record) {
	b.Tasks, b.byID[task.ID] = append(b.Tasks, task), task
	// A name that was used again means the task that has yet to start, or else the latest.
	if other := b.byName[task.name()]; other == nil || task.pending() || !other.pending() && !task.Created.Before(other.Created) {
		b.byName[task.name()] = task
	}
}

// change calls act with the lock that every writer takes, and saves what it has changed unless it fails.
func (b *Backlog) change(ctx context.Context, act func(*board) error) error {
	return durable.Locked(ctx, b.dir(), func() error {
		board, err := b.look()
		if err != nil {
			return err
		}
		if len(board.unrecorded) > 0 {
			if err := b.save(board.book); err != nil {
				return err
			}
			b.resumeUnbegun(ctx, board)
		}
		if err := act(board); err != nil {
			return err
		}
		return b.save(board.book)
	})
}

func (b *Backlog) save(tasks *book) error {
	if !tasks.changed {
		return nil
	}
	tasks.Format = artifacts.Format
	if slices.ContainsFunc(tasks.Tasks, func(task *record) bool { return task.pending() && launch.IsElsewhere(task.Spec.On) }) {
		tasks.Format = artifacts.SandboxFormat // An older muster would start that task here.
	}
	data, err := json.Marshal(tasks)
	if len(data) > maxFile {
		return fmt.Errorf("the backlog would be over the limit of %d MiB; put long texts in files, and tell the agents to read those", maxFile>>20)
	}
	if err == nil {
		err = durable.Replace(b.file(), append(data, '\n'))
	}
	if err != nil {
		return artifacts.WriteError("save the backlog", err)
	}
	tasks.changed = false
	return nil
}

// named returns the task with this id or name, or nil.
func (b *book) named(ref string) *record {
	if task := b.byID[ref]; task != nil {
		return task
	}
	return b.byName[ref]
}

func (b *book) find(ref string) (*record, error) {
	if task := b.named(ref); task != nil {
		return task, nil
	}
	return nil, fmt.Errorf("no such task: %.120q (muster backlog shows them)%s", ref, suggest.Hint(ref, b.names()))
}

func (b *book) names() []string {
	names := make([]string, len(b.Tasks))
	for i, task := range b.Tasks {
		names[i] = task.name()
	}
	return names
}

// newID returns an id that is longer than those of other runs, so that none takes it while the task waits.
func (b *board) newID() string {
	const characters = "abcdefghjkmnpqrstuvwxyz23456789"
	pick := func() string { return string(characters[rand.IntN(len(characters))]) }
	for {
		id := b.site.Store.NewID() + pick() + pick()
		if runner.GridOf(b.site).Exists() { // Its run may go there.
			id = artifacts.NewGridID()
		}
		if b.named(id) == nil && !b.site.Store.Has(id) {
			return id
		}
	}
}
