package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// lockedWork is the work of a run at rest, whose lock the caller has.
type lockedWork struct {
	*runner.Holder
	id    string
	work  artifacts.Work
	space *worktree.Space
	seen  worktree.Seen
}

// lock takes the work of a run that has a worktree, or had one. The caller releases it.
func (m *Manager) lock(ctx context.Context, ref string) (*lockedWork, error) {
	status, err := m.Host(ref)
	if err != nil {
		return nil, err
	}
	id := status.Run.ID
	if !HasOwnWorktree(status) {
		return nil, fmt.Errorf("run %s has no worktree: its changes are in %s already", id, status.Launch.Cwd)
	}
	busy := id
	owner, err := m.site.Hold(ctx, id)
	if err == nil {
		w := m.workOf(owner)
		if busy = m.otherRunIn(w); busy == "" {
			return w, nil
		}
		owner.Release()
	}
	if err == nil || errors.Is(err, runner.ErrLive) {
		err = fmt.Errorf("run %s is still at work; wait for it, or park or stop it first", busy)
	}
	return nil, err
}

func (m *Manager) workOf(owner *runner.Holder) *lockedWork {
	run := owner.Status().Run
	return &lockedWork{Holder: owner, id: run.ID, work: run.SeenWork(), space: worktree.At(m.site.Env, run.SeenWork().Place)}
}

// otherRunIn returns another run that is at work in the worktree, as a guest or because it was launched there, or "".
func (m *Manager) otherRunIn(w *lockedWork) string {
	live, _ := m.site.Store.LiveIDs() // The run itself was just read from the same folder.
	for _, id := range live {
		status, err := m.site.Store.Load(id)
		if err != nil || !status.Run.State.Live() || HasOwnWorktree(status) {
			continue
		}
		folder, _ := filepath.EvalSymlinks(status.Launch.Cwd) // One that is gone is in no worktree.
		if id == w.work.Guest || runs.Within(w.space.Path(), folder) {
			return id
		}
	}
	return ""
}

// measure reads the work as it stands, since people may have edited it after the run.
func (w *lockedWork) measure(ctx context.Context) (err error) {
	if w.seen, err = w.space.Measure(ctx); err != nil {
		return fmt.Errorf("read the worktree of run %s, which is kept: %w", w.id, err)
	}
	w.work = runner.Measured(w.work, w.space, w.seen)
	w.work.Settled = w.work.Settled || w.space.HasFolder() || !w.space.Filled
	return nil
}

// save writes the complete patch to the run's directory, and shows that it applies.
func (w *lockedWork) save(ctx context.Context) error {
	patch, err := w.space.Save(ctx, w.Dir())
	if errors.Is(err, worktree.ErrTooLarge) {
		return fmt.Errorf("run %s: %w, so its worktree is kept; remove or ignore the large files in %s", w.id, err, w.space.Path())
	} else if err != nil {
		return fmt.Errorf("save the work of run %s, whose worktree is kept: %w", w.id, err)
	}
	w.work.Patch = cmp.Or(patch, w.work.Patch)
	return nil
}

// record puts the work on the disk, with a line for the transcript.
func (w *lockedWork) record(text string) error {
	w.work.Place = w.space.Place
	events := []artifacts.Event{runner.WorkEvent(w.work)}
	if text != "" {
		events = append(events, artifacts.Event{Notice: &artifacts.Notice{Kind: artifacts.NoticeInfo, Text: text}})
	}
	return errors.Join(w.Append(events...), w.Sync())
}

// retire removes a worktree whose work is saved, and keeps the files which no patch holds.
func (w *lockedWork) retire(ctx context.Context, state artifacts.WorkState, text string) (err error) {
	// The log comes first, so that after a kill a folder that is half gone is not taken for the work.
	w.work.State, w.space.Filled, w.space.Prepared = state, false, false
	if err := w.record(text); err != nil {
		return err
	}
	if w.work.Kept, err = w.space.Rescue(ctx, w.Dir(), w.seen); w.work.Kept != "" {
		err = errors.Join(err, w.record(w.keptNote()))
	}
	if err != nil {
		return err
	}
	return w.space.Remove(ctx)
}

func (w *lockedWork) keptNote() string {
	if w.work.Kept == "" {
		return ""
	}
	return "the files that no patch holds, such as ignored ones, are in " + w.work.Kept
}

// reopen makes the folder hold the space's tree, as unapplied work.
func (w *lockedWork) reopen(ctx context.Context, text string) error {
	w.work.State, w.work.Commit, w.work.Branch, w.work.Kept, w.space.Filled = artifacts.WorkOpen, "", "", "", false
	if err := w.measure(ctx); err != nil {
		return err
	} else if err := w.record(text); err != nil {
		return err
	} else if err := w.space.Fill(ctx); err != nil {
		return err
	}
	return w.record("")
}

func (w *lockedWork) size() string {
	files := "files"
	if w.work.Files == 1 {
		files = "file"
	}
	return fmt.Sprintf("%d %s, +%d −%d", w.work.Files, files, w.work.Added, w.work.Removed)
}
