package landing

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/runtime/internal/durable"
	"github.com/agent-muster/muster/runtime/internal/marks"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// book is the file that holds the queues of all repositories. It is the truth, and each run's mark has a
// copy of its state, for listings.
type book struct{ site runner.Site }

type bookFile struct {
	Format  int     `json:"format"`
	Entries entries `json:"entries"`
}

func (b book) dir() string { return filepath.Join(b.site.Paths.State, "landing") }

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
