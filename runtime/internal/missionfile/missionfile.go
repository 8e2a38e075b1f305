// Package missionfile keeps the files of missions: what runners read and write as they work. Package
// mission has what a person does with one.
package missionfile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config/suggest"
	"github.com/agent-muster/muster/runtime/internal/durable"
)

const (
	recordFile = "mission.json"
	// maxName is in bytes, since a name is also a folder's.
	maxName = 100
)

// ErrNoMission is returned for a name that no mission has.
var ErrNoMission = errors.New("no such mission")

// Record is a mission as it is stored.
type Record struct {
	Format    int       `json:"format"`
	Name      string    `json:"name"`
	Objective string    `json:"objective"`
	Created   time.Time `json:"created"`
	// MaxCost bounds the cost of all its runs together. Zero is no bound.
	MaxCost float64 `json:"max_cost,omitempty"`
	// Land and Defaults hold for its tasks. Defaults is a launch's spec, of which this package knows nothing.
	Land     bool            `json:"land,omitempty"`
	Defaults json.RawMessage `json:"defaults"`
	Paused   bool            `json:"paused,omitempty"`
	Closed   bool            `json:"closed,omitempty"`
	// Planner is the run that was to split the objective into tasks, and Plan a digest of the answer that it last proposed.
	Planner string `json:"planner,omitempty"`
	Plan    string `json:"plan,omitempty"`
	// Announced is how many of its tasks were done when it was last announced as done.
	Announced int `json:"announced,omitempty"`
	// AnnouncedBudget is the latest budget that was announced as used up.
	AnnouncedBudget float64    `json:"announced_budget,omitempty"`
	Decisions       []Decision `json:"decisions,omitempty"`
}

// Folder is the missions of one state folder.
type Folder struct{ dir, watched string }

// Open returns the missions of a state folder, which need not exist yet.
func Open(state string) Folder {
	return Folder{dir: filepath.Join(state, "missions"), watched: filepath.Join(state, "backlog")}
}

// Watched is the folder in which a file changes whenever a mission does. The backlog is kept there.
func (f Folder) Watched() string { return f.watched }

func (f Folder) path(name, file string) string { return filepath.Join(f.dir, name, file) }

// Ledger is the file that records the model calls of a mission's runs.
func (f Folder) Ledger(name string) string { return f.path(name, "spend.jsonl") }

// CheckName says why a mission cannot have this name.
func CheckName(name string) error {
	isOdd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_. ", r)
	}
	if name == "" || len(name) > maxName || strings.ContainsFunc(name, isOdd) || strings.ContainsAny(name[:1], "-. ") || strings.HasSuffix(name, " ") {
		return fmt.Errorf("the name %.120q will not do for a mission; use up to %d letters, digits, dashes and dots, and begin with a letter or a digit", name, maxName)
	}
	return nil
}

// Names lists the missions, in the order of their names.
func (f Folder) Names() []string {
	entries, _ := os.ReadDir(f.dir) // With no folder there are none.
	var names []string
	for _, entry := range entries {
		if _, err := os.Stat(f.path(entry.Name(), recordFile)); err == nil {
			names = append(names, entry.Name())
		}
	}
	return names
}

// Load reads a mission.
func (f Folder) Load(name string) (record Record, err error) {
	if CheckName(name) == nil {
		err = durable.LoadUpTo(artifacts.SandboxFormat, f.path(name, recordFile), &record)
	}
	// Where the file system ignores case, another spelling finds the file too.
	if errors.Is(err, fs.ErrNotExist) || err == nil && (record.Name != name || name == "") {
		return Record{}, fmt.Errorf("%w: %.120q (muster mission list shows them)%s", ErrNoMission, name, suggest.Hint(name, f.Names()))
	}
	return record, err
}

// Create stores a new mission.
func (f Folder) Create(ctx context.Context, record Record) error {
	if err := CheckName(record.Name); err != nil {
		return err
	}
	return durable.Locked(ctx, f.path(record.Name, ""), func() error {
		for _, name := range f.Names() {
			if strings.EqualFold(name, record.Name) {
				return fmt.Errorf("there is a mission called %s already; choose another name, or add to it: muster add --mission %[1]s TASK", name)
			}
		}
		return f.save(record)
	})
}

// Remove deletes a mission that has yet to be used.
func (f Folder) Remove(name string) error { return os.RemoveAll(f.path(name, "")) }

// Change stores what change makes of a mission, with no other writer in between.
func (f Folder) Change(ctx context.Context, name string, change func(*Record) error) error {
	return f.locked(ctx, name, func(record Record) error {
		if err := change(&record); err != nil {
			return err
		}
		return f.save(record)
	})
}

func (f Folder) locked(ctx context.Context, name string, act func(Record) error) error {
	if _, err := f.Load(name); err != nil { // The lock would make its folder.
		return err
	}
	return durable.Locked(ctx, f.path(name, ""), func() error {
		record, err := f.Load(name)
		if err != nil {
			return err
		}
		return act(record)
	})
}

func (f Folder) save(record Record) error {
	record.Format = max(record.Format, artifacts.Format)
	return saveAs(f, record.Name, recordFile, record)
}

func saveAs[T any](f Folder, name, file string, value T) error {
	if err := durable.Save(f.path(name, file), value); err != nil {
		return artifacts.WriteError("save mission "+name, err)
	}
	// A watcher has one folder to look at. If this fails, a dashboard shows the change a little later.
	if os.MkdirAll(f.watched, 0o700) == nil {
		_ = os.WriteFile(filepath.Join(f.watched, "missions.changed"), nil, 0o600)
	}
	return nil
}
