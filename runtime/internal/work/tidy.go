package work

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// cleanupDir, in the state folder, has a file for each run whose owner has a worktree to remove. The file
// holds the Place of the run's trial worktree. One that outlasts the run's lock tells of a kill.
const cleanupDir = "cleanup"

// Cleanups sees to it that a worktree is removed even if its remover is killed.
type Cleanups struct{ manager *Manager }

// Cleanups returns the clean-ups of this fleet.
func (m *Manager) Cleanups() Cleanups { return Cleanups{m} }

func (c Cleanups) file(id string) string {
	return filepath.Join(c.manager.site.Paths.State, cleanupDir, id)
}

// Expect has Tidy remove a run's retired worktree and its trial, if the caller is killed before it
// calls done. The caller has the run's lock.
func (c Cleanups) Expect(id string, trial *worktree.Worktree) (done func(), err error) {
	path := c.file(id)
	if _, err := os.Stat(path); err == nil {
		return func() {}, nil // It is from an earlier kill, which Tidy has yet to see to.
	}
	place, err := json.Marshal(trial.Place)
	if err == nil {
		err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, place, 0o600))
	}
	if err != nil {
		return nil, fmt.Errorf("note the clean-up of run %s: %w", id, err)
	}
	return func() { _ = os.Remove(path) }, nil // If it stays, Tidy finds nothing to do.
}

// Untidy returns the runs whose clean-up was cut short.
func (c Cleanups) Untidy() (ids []string) {
	entries, _ := os.ReadDir(c.file("")) // There is none before the first apply.
	for _, entry := range entries {
		// A runner locks the run's directory, and any other owner its log.
		dir := c.manager.site.Store.Dir(entry.Name())
		if !filelock.Held(dir) && !filelock.Held(filepath.Join(dir, "events.jsonl")) {
			ids = append(ids, entry.Name())
		}
	}
	return ids
}

// Tidy finishes the clean-ups that were cut short, also of an attach. It tries each once, and doctor lists what is left.
func (c Cleanups) Tidy(ctx context.Context) error {
	runner.TakeBackAbandoned(ctx, c.manager.site)
	ids := c.Untidy()
	var faults []error
	for _, id := range ids {
		if err := c.tidy(ctx, id); err != nil {
			faults = append(faults, fmt.Errorf("the clean-up of run %s was cut short, and cannot be finished: %w", id, err))
		}
	}
	if len(ids) > 0 {
		worktree.SweepTemporary()
	}
	return errors.Join(faults...)
}

func (c Cleanups) tidy(ctx context.Context, id string) error {
	waiting, stop := context.WithTimeout(ctx, holdFor)
	defer stop()
	owner, err := c.manager.site.Hold(waiting, id)
	switch {
	case errors.Is(err, runner.ErrLive) || err != nil && waiting.Err() != nil:
		return nil
	case err == nil:
		defer owner.Release()
	case !errors.Is(err, artifacts.ErrNoRun):
		return errors.Join(err, os.Remove(c.file(id)))
	}
	info, err := os.Stat(c.file(id))
	if err != nil {
		return nil // Another command has seen to it.
	}
	ctx = context.WithoutCancel(ctx)
	var faults []error
	if owner != nil {
		w := c.manager.workOf(owner)
		state := w.life.Work().State
		if state != "" && !state.InWorktree() && !w.life.IsOrphan() {
			if c.manager.otherRunIn(w) != "" {
				return nil
			}
			faults = append(faults, w.life.FinishRetiring(ctx, w.Dir(), info.ModTime()))
		}
	}
	// A file that the kill has cut was written before there was any trial.
	var place artifacts.Place
	if text, err := os.ReadFile(c.file(id)); err == nil && json.Unmarshal(text, &place) == nil && place.Name != "" {
		if trial := worktree.At(c.manager.site.Env, place); !trial.IsOrphan() {
			faults = append(faults, DropTrial(ctx, trial))
		}
	}
	return errors.Join(append(faults, os.RemoveAll(c.file(id)))...)
}
