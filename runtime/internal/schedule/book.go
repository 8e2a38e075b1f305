// Package schedule keeps schedules as files, and decides when each fires. What a firing launches is
// its caller's business, and so is the time.
package schedule

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config/suggest"
	"github.com/agent-muster/muster/runtime/internal/durable"
)

const (
	format       = 1
	maxSchedules = 1000
	maxFile      = 64 << 20
	extension    = ".json"
)

// Entry is a schedule's file.
type Entry struct {
	Format  int       `json:"format"`
	ID      string    `json:"id"`
	Name    string    `json:"name,omitempty"`
	Created time.Time `json:"created"`
	Rule    Rule      `json:"rule"`
	// Job is what a firing launches.
	Job json.RawMessage `json:"job"`
	// SkipMissed drops a firing that is late, in place of making it up.
	SkipMissed bool `json:"skip_missed,omitempty"`
	Paused     bool `json:"paused,omitempty"`

	// Next is the first time that has not been dealt with, or zero if none is left. Reckoned is what
	// the clock showed when it was set.
	Next     time.Time `json:"next,omitzero"`
	Reckoned time.Time `json:"reckoned"`
	// Starting is written before a launch and cleared after it, so that a crash between the two shows.
	Starting *Firing `json:"starting,omitempty"`
	// Launched counts the runs, and LastRun is the id of the latest.
	Launched int    `json:"launched,omitempty"`
	LastRun  string `json:"last_run,omitempty"`
	// History holds the latest firings, oldest first.
	History []Firing `json:"history,omitempty"`

	// Problem says why the file cannot be used. Only ID is set beside it.
	Problem error `json:"-"`
}

// Label is the schedule's name, or its id if it has none.
func (e Entry) Label() string { return cmp.Or(e.Name, e.ID) }

// Book is the schedules of a fleet. Readers take no lock, since a file is replaced whole.
type Book struct {
	dir string
}

// Open returns the book in a state folder. It does no I/O.
func Open(state string) Book { return Book{dir: filepath.Join(state, "schedules")} }

// Dir is the folder of the files.
func (b Book) Dir() string { return b.dir }

func (b Book) path(id string) string { return filepath.Join(b.dir, id+extension) }

// All returns the schedules, oldest first.
func (b Book) All() ([]Entry, error) {
	files, err := os.ReadDir(b.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list the schedules: %w", err)
	}
	var entries []Entry
	for _, file := range files {
		if id, ok := strings.CutSuffix(file.Name(), extension); ok && !strings.HasPrefix(id, ".") {
			if entry := b.read(id); !errors.Is(entry.Problem, fs.ErrNotExist) {
				entries = append(entries, entry)
			}
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.Created.Compare(b.Created) })
	return entries, nil
}

func (b Book) read(id string) Entry {
	var entry Entry
	data, err := readFile(b.path(id))
	if err == nil {
		err = json.Unmarshal(data, &entry)
	}
	switch {
	case entry.Format > artifacts.SandboxFormat:
		return Entry{ID: id, Problem: fmt.Errorf("a newer muster wrote schedule %s; upgrade muster to use it", id)}
	case err == nil && (entry.Format == 0 || entry.ID != id):
		err = errors.New("it is not the file of this schedule")
	case err == nil:
		return entry
	}
	return Entry{ID: id, Problem: fmt.Errorf("%s is damaged: %w; to delete it: muster schedule remove %s", b.path(id), err, id)}
}

func readFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() || info.Size() > maxFile {
		return nil, fmt.Errorf("it is not a file of at most %d MiB", maxFile>>20)
	}
	return os.ReadFile(path)
}

// Find returns the schedule with this id, name or unique prefix of an id.
func (b Book) Find(ref string) (Entry, error) {
	entries, err := b.All()
	if err != nil {
		return Entry{}, err
	}
	var matches []Entry
	var labels []string
	for _, entry := range entries {
		if ref == entry.ID || ref == entry.Label() {
			return entry, nil
		} else if ref != "" && strings.HasPrefix(entry.ID, ref) {
			matches = append(matches, entry)
		}
		labels = append(labels, entry.Label())
	}
	switch len(matches) {
	case 0:
		return Entry{}, fmt.Errorf("there is no schedule %q (muster schedule list shows them)%s", ref, suggest.Hint(ref, labels))
	case 1:
		return matches[0], nil
	}
	return Entry{}, fmt.Errorf("%q begins the ids of %d schedules; type more of the id", ref, len(matches))
}

// locked calls change with the lock that every writer takes.
func (b Book) locked(ctx context.Context, change func() error) error {
	return durable.Locked(ctx, b.dir, change)
}

// save replaces a file, and returns once that would outlast a power cut. The caller has the lock.
func (b Book) save(entry Entry) error {
	if err := durable.Save(b.path(entry.ID), entry); err != nil {
		return artifacts.WriteError("save schedule "+entry.Label(), err)
	}
	return nil
}

// Add stores a schedule of which Name, Rule, Job and SkipMissed are set.
func (b Book) Add(ctx context.Context, entry Entry, now time.Time) (Entry, error) {
	next, err := entry.Rule.series()
	if err != nil {
		return entry, err
	}
	entry.Format, entry.Created, entry.Next, entry.Reckoned = max(entry.Format, format), now.UTC(), next(now), now.UTC()
	err = b.locked(ctx, func() error {
		entries, err := b.All()
		taken := func(ref string) bool {
			return slices.ContainsFunc(entries, func(other Entry) bool { return ref == other.ID || ref == other.Label() })
		}
		switch {
		case err != nil:
			return err
		case taken(entry.Name):
			return fmt.Errorf("there is a schedule %q already; choose another name, or remove that one", entry.Name)
		case len(entries) >= maxSchedules:
			return fmt.Errorf("there are %d schedules, which is the limit; remove some", len(entries))
		}
		for entry.ID == "" || taken(entry.ID) {
			entry.ID = "s" + strings.ToLower(rand.Text()[:4])
		}
		return b.save(entry)
	})
	return entry, err
}

// SetPaused pauses a schedule or lets it go on. The times that a repeating one passed while it was
// paused are not made up.
func (b Book) SetPaused(ctx context.Context, ref string, paused bool, now time.Time) (entry Entry, err error) {
	err = b.locked(ctx, func() error {
		if entry, err = b.Find(ref); err != nil || entry.Problem != nil || entry.Paused == paused {
			return cmp.Or(err, entry.Problem)
		}
		entry.Paused = paused
		if !paused && entry.Rule.Repeats() && !entry.Next.After(now) {
			next, err := entry.Rule.series()
			if err != nil {
				return err
			}
			entry.Next, entry.Reckoned = next(now), now.UTC()
		}
		return b.save(entry)
	})
	return entry, err
}

// Remove deletes a schedule with its history, even one that cannot be read.
func (b Book) Remove(ctx context.Context, ref string) (entry Entry, err error) {
	err = b.locked(ctx, func() error {
		if entry, err = b.Find(ref); err != nil {
			return err
		}
		if err := os.Remove(b.path(entry.ID)); err != nil {
			return fmt.Errorf("remove schedule %s: %w", entry.Label(), err)
		}
		return durable.Flush(b.dir)
	})
	return entry, err
}
