package work

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// The bounds on what a search for overlaps checks on its way.
const (
	// glanceFiles is how many files it looks at for edits by hand, in all its worktrees together.
	glanceFiles = 4000
	// glanceApplied is how many of the latest applied runs it looks for in their checkouts. After
	// glanceTime it leaves the rest of those to the next search.
	glanceApplied = 20
	glanceTime    = 250 * time.Millisecond
)

// presenceFile, in a run's directory, has the signature of the checkout in which its applied work was last looked for.
const presenceFile = "presence"

// Refresh checks what is recorded of the work of a run at rest against the files, and corrects it: people edit
// worktrees, and take applied work out again. It writes nothing to the repository.
func (m *Manager) Refresh(ctx context.Context, ref string) error {
	status, err := m.Host(ref)
	if err != nil || status.Run.State.Live() || status.Run.Remote != nil {
		return err
	}
	r, work := refresher{m}, status.Run.SeenWork()
	switch wt := worktree.At(nil, work.Place); {
	case work.State == "" || wt.IsOrphan():
		return nil
	case worktree.WasApplied(work):
		err = r.correct(ctx, status.Run.ID, notePresence)
	case r.mayBeEdited(status.Run, math.MaxInt):
		err = r.correct(ctx, status.Run.ID, r.recount)
	}
	if err != nil {
		return fmt.Errorf("check the work of run %s: %w", status.Run.ID, err)
	}
	return nil
}

// refresher corrects the records of work that people have changed.
type refresher struct{ manager *Manager }

// followAll is the part of Refresh that is cheap enough for a whole list of runs. It returns the ids of
// those that it may have corrected. The status and the diff of a run report its faults.
func (r refresher) followAll(ctx context.Context, runs []artifacts.Run) (checked []string) {
	var open, applied []*artifacts.Run
	for i := range runs {
		work := runs[i].SeenWork()
		if work.State.InWorktree() {
			open = append(open, &runs[i])
		}
		if worktree.WasApplied(work) && !runs[i].State.Live() && runs[i].Remote == nil {
			applied = append(applied, &runs[i])
		}
	}
	for _, run := range open {
		if r.mayBeEdited(*run, glanceFiles/len(open)) {
			_ = r.correct(ctx, run.ID, r.recount)
			checked = append(checked, run.ID)
		}
	}
	slices.SortFunc(applied, func(a, b *artifacts.Run) int { return artifacts.CompareAge(*b, *a) })
	began := time.Now()
	for _, run := range applied[:min(len(applied), glanceApplied)] {
		if time.Since(began) < glanceTime && r.mayBeTakenOut(*run) {
			_ = r.correct(ctx, run.ID, notePresence)
			checked = append(checked, run.ID)
		}
	}
	return checked
}

func (r refresher) mayBeTakenOut(run artifacts.Run) bool {
	work, dir := run.SeenWork(), r.manager.site.Store.Dir(run.ID)
	wt := worktree.At(nil, work.Place)
	return !wt.IsOrphan() && !wasLookedFor(dir, wt.History().PresenceSignature(work, dir))
}

// wasLookedFor reports whether the applied work of the run in dir was last looked for in a checkout with this signature.
func wasLookedFor(dir, signature string) bool {
	last, err := os.ReadFile(filepath.Join(dir, presenceFile))
	return err == nil && signature != "" && string(last) == signature
}

func (r refresher) mayBeEdited(run artifacts.Run, limit int) bool {
	work := run.SeenWork()
	wt := worktree.At(nil, work.Place)
	return !run.State.Live() && work.State.InWorktree() && wt.HasFolder() && !wt.IsOrphan() &&
		worktree.MayBeEdited(wt.Path(), r.manager.site.Store.Dir(run.ID), limit)
}

// correct calls check with a run's work held, and with a worktree that only looks. A run that is in use
// is left alone, since whoever uses it will record what they see.
func (r refresher) correct(ctx context.Context, id string, check func(context.Context, *lockedWork) error) error {
	waiting, stop := context.WithTimeout(ctx, 100*time.Millisecond)
	defer stop()
	if w, err := r.manager.lock(waiting, id); err == nil {
		defer w.Release()
		done, err := r.manager.onlyLookAt(w)
		if err != nil {
			return err
		}
		defer done()
		return check(ctx, w)
	}
	return nil
}

// recount records what a worktree holds now.
func (r refresher) recount(ctx context.Context, w *lockedWork) error {
	was, wt := w.life.Work(), w.life.Worktree
	if !was.State.InWorktree() || !wt.HasFolder() {
		return nil
	}
	reading := worktree.BeginReading(w.Dir())
	seen, err := worktree.MeasureAtRest(ctx, worktree.IgnoredOf(wt, was))
	if err != nil {
		return err
	}
	whole := wt.History().Check(ctx) == nil
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	update := func(owner *runner.Holder) error {
		old := owner.Status().Run.SeenWork()
		now := worktree.Left(old, wt, seen, whole)
		now.Place = old.Place // The tree that was just measured goes with the look.
		if now.State == artifacts.WorkMerged && wt.Tree != old.Place.Tree {
			now.State, _ = worktree.Next(now.State, worktree.MoveFindUnmerged)
		}
		if reflect.DeepEqual(now, old) {
			return nil
		}
		return owner.Append(runner.WorkEvent(now))
	}
	if err := update(w.Holder); err != nil {
		return err
	}
	reading.End(wt, seen, was.Place.Tree)
	if was.Guest == "" {
		return nil
	}
	// The latest stage of a lane shows the same files, and may have the gate.
	waiting, stop := context.WithTimeout(ctx, time.Second)
	defer stop()
	if guest, err := r.manager.site.Hold(waiting, was.Guest); err == nil {
		defer guest.Release()
		return update(guest)
	}
	return nil
}

// notePresence records whether work that was applied is still where it went.
func notePresence(ctx context.Context, w *lockedWork) error {
	// The signature is taken before the files are read, so that a change in between shows the next time.
	signature := w.life.History().PresenceSignature(w.life.Work(), w.Dir())
	if wasLookedFor(w.Dir(), signature) {
		return nil
	}
	if _, err := w.recordPresence(ctx); err != nil {
		return err
	}
	_ = os.WriteFile(filepath.Join(w.Dir(), presenceFile), []byte(signature), 0o600) // It is only a cache.
	return nil
}

// recordPresence is checkPresence, and records a correction.
func (w *lockedWork) recordPresence(ctx context.Context) (worktree.Presence, error) {
	was := w.life.Work()
	presence, err := w.checkPresence(ctx)
	if now := w.life.Work(); err == nil && (now.State != was.State || !slices.Equal(now.Missing, was.Missing)) {
		err = w.record(now, "")
	}
	return presence, err
}

// checkPresence corrects the state of work that was applied, and does not record it yet. Other work counts as present.
func (w *lockedWork) checkPresence(ctx context.Context) (worktree.Presence, error) {
	if !worktree.WasApplied(w.life.Work()) || w.life.IsOrphan() {
		return worktree.Presence{}, nil
	}
	presence, err := w.life.History().Presence(ctx, w.life.Work(), w.Dir())
	if err != nil {
		return presence, fmt.Errorf("look for the applied work of run %s: %w", w.id, err)
	}
	return presence, w.life.NotePresence(presence)
}

// takeUpIfMissing has work count as open if it was applied, and some of it is known to be missing.
func (w *lockedWork) takeUpIfMissing() error {
	if len(w.life.Work().Missing) == 0 {
		return nil
	}
	return w.life.TakeUpAgain()
}
