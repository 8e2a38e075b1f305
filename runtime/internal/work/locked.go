package work

import (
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
	id string
	// label is what a message calls the run. A command that it suggests has the id, which cannot come to mean another run.
	label string
	life  *worktree.Life
	// warnings say what went wrong as the worktree was closed.
	warnings []string
}

// ErrAtWork is wrapped by the error for work whose worktree an agent is in.
var ErrAtWork = errors.New("still at work")

// IsBusy reports whether an agent is at work in a run's worktree: its own, or another that has come there.
func (m *Manager) IsBusy(status artifacts.Status) bool {
	return status.Run.State.Live() || m.otherRunIn(&lockedWork{life: worktree.LifeOf(m.site.Env, status.Run.SeenWork(), nil)}) != ""
}

// lock takes the work of a run that has a worktree, or had one. The caller releases it.
func (m *Manager) lock(ctx context.Context, ref string) (*lockedWork, error) {
	status, err := m.Host(ref)
	if err != nil {
		return nil, err
	}
	id := status.Run.ID
	if !HasOwnWorktree(status) {
		return nil, fmt.Errorf("run %s has no worktree: its changes are in %s already", status.Run.Label(), status.Launch.Cwd)
	}
	busy := status.Run.Label()
	owner, err := m.site.Hold(ctx, id)
	if err == nil {
		w := m.workOf(owner)
		if busy = m.otherRunIn(w); busy == "" {
			return w, nil
		}
		owner.Release()
	}
	if err == nil || errors.Is(err, runner.ErrLive) && !runner.IsAttached(err) {
		err = fmt.Errorf("run %s is %w; wait for it, or park or stop it first", busy, ErrAtWork)
	}
	return nil, err
}

func (m *Manager) workOf(owner *runner.Holder) *lockedWork {
	run := owner.Status().Run
	w := &lockedWork{Holder: owner, id: run.ID, label: m.site.Marks.Read().Over(run).Label()}
	w.life = worktree.LifeOf(m.site.Env, run.SeenWork(), w.record)
	w.life.Closing = func(ctx context.Context) { w.close(ctx, m.site) }
	return w
}

// otherRunIn returns another run that is at work in the worktree, as a guest or because it was launched there, or "".
func (m *Manager) otherRunIn(w *lockedWork) string {
	live, _ := m.site.Store.LiveIDs() // The run itself was just read from the same folder.
	for _, id := range live {
		status, err := m.site.Store.Load(id)
		if err != nil || !runner.InUse(status.Run) || HasOwnWorktree(status) {
			continue
		}
		folder, _ := filepath.EvalSymlinks(status.Launch.Cwd) // One that is gone is in no worktree.
		if id == w.life.Work().Guest || runs.Within(w.life.Path(), folder) {
			return id
		}
	}
	return ""
}

func (w *lockedWork) measure(ctx context.Context) error {
	if err := w.life.Remeasure(ctx); err != nil {
		return fmt.Errorf("read the worktree of run %s, which is kept: %w", w.label, err)
	}
	return nil
}

// save writes the complete patch to the run's directory, and shows that it applies.
func (w *lockedWork) save(ctx context.Context) error {
	err := w.life.SavePatch(ctx, w.Dir())
	if errors.Is(err, worktree.ErrTooLarge) {
		return fmt.Errorf("run %s: %w, so its worktree is kept; remove or ignore the large files in %s", w.label, err, w.life.Path())
	} else if err != nil {
		return fmt.Errorf("save the work of run %s, whose worktree is kept: %w", w.label, err)
	}
	return nil
}

// saveToRemove is save for work that is not to be applied, which may be of any size.
func (w *lockedWork) saveToRemove(ctx context.Context) error {
	err := w.save(ctx)
	if errors.Is(err, worktree.ErrTooLarge) {
		return w.life.SaveWithoutPatch(ctx)
	}
	return err
}

// record puts the work on the disk, with a line for the transcript.
func (w *lockedWork) record(work artifacts.Work, text string) error {
	events := []artifacts.Event{runner.WorkEvent(work)}
	if text != "" {
		events = append(events, artifacts.Event{Notice: &artifacts.Notice{Kind: artifacts.NoticeInfo, Text: text}})
	}
	if err := w.Append(events...); err != nil {
		return err
	}
	return w.Sync()
}

// size says how much the work is, with its ignored files if they count.
func (w *lockedWork) size(withIgnored bool) string {
	switch work := w.life.Work(); {
	case !withIgnored || len(work.Ignored) == 0:
		return w.counts()
	case work.Files == 0:
		return "the ignored " + worktree.Names(work.Ignored)
	default:
		return w.counts() + " and the ignored " + worktree.Names(work.Ignored)
	}
}

func (w *lockedWork) counts() string {
	files := "files"
	if w.life.Work().Files == 1 {
		files = "file"
	}
	return fmt.Sprintf("%d %s, +%d −%d", w.life.Work().Files, files, w.life.Work().Added, w.life.Work().Removed)
}
