package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// held is the work of a run at rest, whose lock the caller has.
type held struct {
	*runner.Holder
	id    string
	work  artifacts.Work
	space *worktree.Space
	seen  worktree.Seen
}

// hold takes the work of a run that has a worktree, or had one. The caller releases it.
func (f *Fleet) hold(ctx context.Context, ref string) (*held, error) {
	status, err := f.holder(ref)
	if err != nil {
		return nil, err
	}
	id := status.Run.ID
	if !hasOwnWorktree(status) {
		return nil, fmt.Errorf("run %s has no worktree: its changes are in %s already", id, status.Launch.Cwd)
	}
	busy := id
	owner, err := f.site.Hold(ctx, id)
	if err == nil {
		h := f.heldBy(owner)
		if busy = f.lodger(h); busy == "" {
			return h, nil
		}
		owner.Release()
	}
	if err == nil || errors.Is(err, runner.ErrLive) {
		err = fmt.Errorf("run %s is still at work; wait for it, or park or stop it first", busy)
	}
	return nil, err
}

func (f *Fleet) heldBy(owner *runner.Holder) *held {
	run := owner.Status().Run
	return &held{Holder: owner, id: run.ID, work: run.SeenWork(), space: worktree.At(f.site.Env, run.SeenWork().Place)}
}

// lodger returns another run that is at work in the worktree, as a guest or because it was launched there, or "".
func (f *Fleet) lodger(h *held) string {
	live, _ := f.site.Store.LiveIDs() // The run itself was just read from the same folder.
	for _, id := range live {
		status, err := f.site.Store.Load(id)
		if err != nil || !status.Run.State.Live() || hasOwnWorktree(status) {
			continue
		}
		folder, _ := filepath.EvalSymlinks(status.Launch.Cwd) // One that is gone is in no worktree.
		if id == h.work.Guest || within(h.space.Path(), folder) {
			return id
		}
	}
	return ""
}

// measure reads the work as it stands, since people may have edited it after the run.
func (h *held) measure(ctx context.Context) (err error) {
	if h.seen, err = h.space.Measure(ctx); err != nil {
		return fmt.Errorf("read the worktree of run %s, which is kept: %w", h.id, err)
	}
	h.work = runner.Measured(h.work, h.space, h.seen)
	h.work.Settled = h.work.Settled || h.space.HasFolder() || !h.space.Filled
	return nil
}

// save writes the complete patch to the run's directory, and shows that it applies.
func (h *held) save(ctx context.Context) error {
	patch, err := h.space.Save(ctx, h.Dir())
	if errors.Is(err, worktree.ErrTooLarge) {
		return fmt.Errorf("run %s: %w, so its worktree is kept; remove or ignore the large files in %s", h.id, err, h.space.Path())
	} else if err != nil {
		return fmt.Errorf("save the work of run %s, whose worktree is kept: %w", h.id, err)
	}
	h.work.Patch = cmp.Or(patch, h.work.Patch)
	return nil
}

// record puts the work on the disk, with a line for the transcript.
func (h *held) record(text string) error {
	h.work.Place = h.space.Place
	events := []artifacts.Event{runner.WorkEvent(h.work)}
	if text != "" {
		events = append(events, artifacts.Event{Notice: &artifacts.Notice{Kind: artifacts.NoticeInfo, Text: text}})
	}
	return errors.Join(h.Append(events...), h.Sync())
}

// retire removes a worktree whose work is saved, and keeps the files which no patch holds.
func (h *held) retire(ctx context.Context, state artifacts.WorkState, text string) (err error) {
	// The log comes first, so that after a kill a folder that is half gone is not taken for the work.
	h.work.State, h.space.Filled, h.space.Prepared = state, false, false
	if err := h.record(text); err != nil {
		return err
	}
	if h.work.Kept, err = h.space.Rescue(ctx, h.Dir(), h.seen); h.work.Kept != "" {
		err = errors.Join(err, h.record(h.keptNote()))
	}
	if err != nil {
		return err
	}
	return h.space.Remove(ctx)
}

func (h *held) keptNote() string {
	if h.work.Kept == "" {
		return ""
	}
	return "the files that no patch holds, such as ignored ones, are in " + h.work.Kept
}

// reopen makes the folder hold the space's tree, as unapplied work.
func (h *held) reopen(ctx context.Context, text string) error {
	h.work.State, h.work.Commit, h.work.Branch, h.work.Kept, h.space.Filled = artifacts.WorkOpen, "", "", "", false
	if err := h.measure(ctx); err != nil {
		return err
	} else if err := h.record(text); err != nil {
		return err
	} else if err := h.space.Fill(ctx); err != nil {
		return err
	}
	return h.record("")
}

func (h *held) size() string {
	files := "files"
	if h.work.Files == 1 {
		files = "file"
	}
	return fmt.Sprintf("%d %s, +%d −%d", h.work.Files, files, h.work.Added, h.work.Removed)
}
