package landing

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/runtime/internal/durable"
	"github.com/agent-muster/muster/runtime/internal/marks"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// How long an entry stays in the book once it is over, and how many do.
const (
	keepLanded = 24 * time.Hour
	keepFailed = 30 * 24 * time.Hour
	mostKept   = 2000
)

// entry is a run in the queue, with all that a new lander needs to go on with it.
type entry struct {
	// Run has the worktree, and Agent is the run that is sent back. They differ only in a lane.
	Run   string `json:"run"`
	Agent string `json:"agent"`
	// Repository names the queue that it is in.
	Repository string `json:"repository"`
	// Spec has its Onto filled in.
	Spec Spec `json:"spec"`
	// Serial is new whenever a person changes the entry, which ends an attempt that is under way.
	Serial string `json:"serial"`
	// Rested is when Agent came to rest with the work that was queued. That work lands whatever state the run
	// is in. Once it has gone on from there, it must be done.
	Rested time.Time `json:"rested,omitzero"`

	artifacts.Landing
	Changed time.Time `json:"changed"`
	// Rounds counts the times that it was sent back, and Cuts the attempts in a row that were killed.
	Rounds int `json:"rounds,omitempty"`
	Cuts   int `json:"cuts,omitempty"`
	// Commit is set before the branch moves, and Tree is the work that it holds.
	Commit string `json:"commit,omitempty"`
	Tree   string `json:"tree,omitempty"`
	// Lacks is the run that it builds on, if it has failed only since that has not landed.
	Lacks string `json:"lacks,omitempty"`
	// Errand is set until the agent has been sent back with it.
	Errand *errand `json:"errand,omitempty"`
	memory
}

// isMoving reports whether the branch may move for the entry at any moment, or has.
func (e *entry) isMoving() bool { return e.State == artifacts.LandingTesting && e.Commit != "" }

func (e *entry) become(state artifacts.LandingState, reason string) {
	e.Landing, e.Changed = artifacts.Landing{State: state, Reason: reason}, time.Now().UTC()
	e.Lacks = ""
	if state != artifacts.LandingTesting {
		e.Cuts = 0
	}
	if state != artifacts.LandingLanded {
		e.Commit, e.Tree = "", ""
	}
	if state != artifacts.LandingSentBack {
		e.Errand = nil
	}
}

// entries is the whole book, in the order of the queue.
type entries []*entry

func (es entries) indexOf(run string) int {
	return slices.IndexFunc(es, func(e *entry) bool { return e.Run == run })
}

func (es entries) find(run string) *entry {
	if at := es.indexOf(run); at >= 0 {
		return es[at]
	}
	return nil
}

func (es *entries) remove(e *entry) {
	*es = slices.DeleteFunc(*es, func(other *entry) bool { return other == e })
}

// open returns those of a repository that are not over.
func (es entries) open(repository string) entries {
	return slices.DeleteFunc(slices.Clone(es), func(e *entry) bool { return e.Repository != repository || !e.State.Open() })
}

func (es entries) withoutOld() entries {
	excess := len(es) - mostKept
	return slices.DeleteFunc(es, func(e *entry) bool {
		if e.State == artifacts.LandingLanded && excess > 0 {
			excess--
			return true
		}
		age := time.Since(e.Changed)
		return e.State == artifacts.LandingLanded && age > keepLanded || e.State == artifacts.LandingFailed && age > keepFailed
	})
}

// book is the file that holds the queues of all repositories. It is the truth, and each run's mark has a
// copy of its state, for listings.
type book struct{ site runner.Site }

type bookFile struct {
	Format  int     `json:"format"`
	Entries entries `json:"entries"`
}

func (b book) dir() string  { return filepath.Join(b.site.Paths.State, "landing") }
func (b book) path() string { return filepath.Join(b.dir(), "queue.json") }

// stamp changes whenever the book does.
func (b book) stamp() string {
	info, err := os.Stat(b.path())
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

func (b book) read() (entries, error) {
	data, err := os.ReadFile(b.path())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the merge queue: %w", err)
	}
	es, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("the merge queue in %s cannot be read: %w; no work is in that file, so you can delete it and queue the runs again", b.path(), err)
	}
	return es, nil
}

func parse(data []byte) (entries, error) {
	var file bookFile
	switch err := json.Unmarshal(data, &file); {
	case err != nil:
		return nil, err
	case file.Format != artifacts.Format:
		return nil, fmt.Errorf("it has format %d, and this muster reads format %d", file.Format, artifacts.Format)
	case slices.ContainsFunc(file.Entries, func(e *entry) bool { return e == nil || e.Run == "" || !filepath.IsLocal(e.Repository) }):
		return nil, errors.New("an entry lacks its run or its repository")
	}
	return file.Entries, nil
}

// locked calls act while nobody else changes the book, or starts or ends a lander.
func (b book) locked(act func() error) error {
	lock, err := filelock.Open(b.dir(), filelock.Exclusive)
	if err != nil {
		return fmt.Errorf("lock the merge queue: %w", err)
	}
	defer filelock.Release(lock)
	return act()
}

// change edits the book, whole or not at all.
func (b book) change(edit func(*entries) error) error {
	return b.locked(func() error {
		es, err := b.read()
		if err != nil {
			return err
		}
		before := map[string]artifacts.Landing{}
		for _, e := range es {
			before[e.Run] = e.Landing
		}
		if err := edit(&es); err != nil {
			return err
		}
		es = es.withoutOld()
		changed := map[string]artifacts.Landing{}
		for _, e := range es {
			if e.Landing != before[e.Run] {
				changed[e.Run] = e.Landing
			}
			delete(before, e.Run)
		}
		// A kill must leave no mark without an entry, since a lander mends only the marks of entries.
		for run := range before {
			before[run] = artifacts.Landing{}
		}
		if err := b.mark(before); err != nil {
			return err
		} else if err := durable.Save(b.path(), bookFile{artifacts.Format, es}); err != nil {
			return artifacts.WriteError("keep the merge queue", err)
		}
		return b.mark(changed)
	})
}

// mark copies the states of runs to their marks.
func (b book) mark(states map[string]artifacts.Landing) error {
	var marked []artifacts.Run
	for id := range states {
		if status, err := b.site.Store.Load(id); err == nil { // One that was deleted needs no mark.
			marked = append(marked, status.Run)
		}
	}
	if len(marked) == 0 {
		return nil
	}
	return b.site.Marks.Change(marked, func(mark *marks.Mark) {
		if mark.Landing = states[mark.Run]; mark.Landing.State == artifacts.LandingLanded {
			mark.Landing = artifacts.Landing{}
		}
	})
}

// mendMarks brings up to date the marks that a kill has left behind the book.
func (b book) mendMarks(repository string) error {
	return b.locked(func() error {
		es, err := b.read()
		if err != nil {
			return err
		}
		sheet, states := b.site.Marks.Read(), map[string]artifacts.Landing{}
		for _, e := range es {
			if e.Repository == repository && (e.State.Open() || sheet.LandingOf(e.Run).State.Open()) {
				states[e.Run] = e.Landing
			}
		}
		return b.mark(states)
	})
}
