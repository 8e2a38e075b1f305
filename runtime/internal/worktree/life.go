package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// Move is something that happens to the work in a worktree.
type Move string

// The moves.
const (
	MoveEnter        Move = "enter"   // an agent goes to work in it
	MoveFindMerged   Move = "merge"   // it is found in the checkout, where someone else has put it
	MoveFindUnmerged Move = "unmerge" // it is found to be missing from the checkout
	MoveFindGone     Move = "lose"    // it was applied, and is found to have been taken out again
	MoveRebase       Move = "rebase"  // the checkout is merged into it, for the agent to resolve a conflict
	MoveApply        Move = "apply"
	MoveDiscard      Move = "discard"
	MoveUndo         Move = "undo"
	MovePrune        Move = "prune" // its run is deleted, once the work is proved to be kept elsewhere
)

// Next states the life of a worktree: it returns the state after a move, or an error if the move is not
// legal. Work begins as open. While it is open or merged it is in the worktree. Once it is applied or
// discarded the worktree is gone, and the patch and git's objects are left.
func Next(from artifacts.WorkState, move Move) (artifacts.WorkState, error) {
	switch from {
	case artifacts.WorkOpen, artifacts.WorkMerged:
		switch move {
		case MoveEnter, MoveRebase, MoveFindUnmerged:
			return artifacts.WorkOpen, nil
		case MoveFindMerged:
			return artifacts.WorkMerged, nil
		case MoveApply, MovePrune:
			return artifacts.WorkApplied, nil
		case MoveDiscard:
			return artifacts.WorkDiscarded, nil
		}
	case artifacts.WorkApplied, artifacts.WorkDiscarded:
		if move == MoveEnter || move == MoveUndo || move == MoveFindGone && from == artifacts.WorkApplied {
			return artifacts.WorkOpen, nil
		}
	}
	return from, fmt.Errorf("cannot %s work whose state is %q", move, from)
}

// NewWork is the work of a worktree that is planned, and whose folder the first Enter makes.
func NewWork(w *Worktree, seen Seen) artifacts.Work {
	return Measured(artifacts.Work{State: artifacts.WorkOpen, Settled: true}, w, seen)
}

// Measured returns work with what was just seen in its worktree.
func Measured(work artifacts.Work, w *Worktree, seen Seen) artifacts.Work {
	work.Place, work.Files, work.Added, work.Removed = w.Place, seen.Files, seen.Added, seen.Removed
	return work
}

// Left is Measured, for a worktree whose agent's processes have ended. whole is set if History.Check passed.
func Left(work artifacts.Work, w *Worktree, seen Seen, whole bool) artifacts.Work {
	work.Settled, work.Ignored = whole, seen.Ignored.Names
	work.Unchanged = work.Unchanged && seen.Files == 0 && len(work.Ignored) == 0
	return Measured(withGateFor(work, w.Tree), w, seen)
}

// withGateFor has the outcome of the gates count only if they tested this tree.
func withGateFor(work artifacts.Work, tree string) artifacts.Work {
	latest := cmp.Or(work.Gate, work.StaleGate)
	if latest == nil {
		return work
	}
	gate := *latest
	gate.Tree = cmp.Or(gate.Tree, work.Place.Tree) // An earlier release did not note it.
	work.Gate, work.StaleGate = &gate, nil
	if gate.Tree != tree {
		work.Gate, work.StaleGate = nil, &gate
	}
	return work
}

// WasApplied reports whether an apply has written something of this work, even if that was found to be gone since.
func WasApplied(work artifacts.Work) bool {
	return work.State == artifacts.WorkApplied && (work.Files > 0 || work.IgnoredApplied) || work.State.InWorktree() && len(work.Missing) > 0
}

// Log records work durably in its run's log, with a line for the transcript unless note is empty.
type Log func(work artifacts.Work, note string) error

// Life is the one owner of a worktree's state. Its user has the lock of the worktree's run. Each move
// is recorded before the folder changes, so that after a kill a half-made folder is never taken for the work.
type Life struct {
	*Worktree
	// Seen is what the latest Remeasure found.
	Seen Seen
	// Closing, if set, is called while the folder is still whole, once it is known to go.
	Closing func(context.Context)

	work artifacts.Work
	log  Log
}

// LifeOf goes on from the work that a run's log has.
func LifeOf(env config.Env, work artifacts.Work, log Log) *Life {
	return &Life{Worktree: At(env, work.Place), work: work, log: log}
}

// Work is the work as it stands, which may not be recorded yet.
func (l *Life) Work() artifacts.Work {
	work := l.work
	work.Place = l.Place
	return work
}

func (l *Life) record(note string) error { return l.log(l.Work(), note) }

func (l *Life) move(move Move) (err error) {
	l.work.State, err = Next(l.work.State, move)
	return err
}

// Enter makes the folder ready for an agent. It calls setUp unless that has succeeded in this folder before.
func (l *Life) Enter(ctx context.Context, setUp func(context.Context, *Worktree) error) error {
	was := l.work
	if l.Remote {
		return errors.New("it is on another machine; bring run " + l.Name + " here first, by resuming it with --on here")
	} else if err := l.move(MoveEnter); err != nil {
		return err
	}
	l.Prepared = l.Prepared && l.HasFolder()
	if err := l.startFrom(ctx, was); err != nil {
		return err
	}
	if was.State != artifacts.WorkOpen {
		l.work = artifacts.Work{State: l.work.State, Patch: was.Patch, Guest: was.Guest}
	}
	l.Filled = l.HasFolder()
	l.work.Settled, l.work.Unchanged, l.work.Gate, l.work.StaleGate = false, false, nil, nil
	l.forgetLanding()
	if err := l.record(""); err != nil {
		return err
	}
	if !l.Filled {
		if err := l.fill(ctx); err != nil {
			return err
		}
	}
	if !l.Prepared {
		setUpErr := setUp(ctx, l.Worktree)
		setUpErr = errors.Join(setUpErr, IgnoredOf(l.Worktree, l.work).markReady(context.WithoutCancel(ctx)))
		l.Prepared = setUpErr == nil
		recordErr := l.record("") // A set-up that failed may have moved the base.
		if err := errors.Join(setUpErr, recordErr); err != nil {
			return err
		}
	}
	return filler{l.Worktree}.makeRunFolder()
}

// startFrom chooses what an agent finds in the folder, by what has become of the work before.
func (l *Life) startFrom(ctx context.Context, was artifacts.Work) error {
	switch {
	case was.State == artifacts.WorkApplied && was.Branch != "" && was.Commit != "":
		return l.Origin().StartAt(ctx, was.Commit)
	case !was.State.InWorktree() && !l.HasCheckout() && filepath.Base(l.Checkout) == config.SentProject:
		return l.Origin().startFromOwn(ctx, was.State)
	case !was.State.InWorktree():
		return l.Origin().StartAfresh(ctx)
	case was.State == artifacts.WorkMerged:
		return catchUp(ctx, l.Worktree)
	}
	return replaceLostStart(ctx, l.Worktree)
}

// replaceLostStart is for a worktree that an earlier release planned and never made. Nothing held its
// snapshot, so git gc may have taken that. It then starts from the checkout as it stands.
func replaceLostStart(ctx context.Context, w *Worktree) error {
	if w.Filled || w.Remote || w.IsOrphan() || exists(w.stamp()) {
		return nil
	}
	for _, tree := range []string{w.Base, w.Tree} {
		if found, err := w.objects().resolve(ctx, tree+"^{tree}"); err != nil {
			return err
		} else if found == "" {
			return w.Origin().StartAfresh(ctx)
		}
	}
	return nil
}

// catchUp moves the base past work that has reached the checkout, so that it is not applied twice.
func catchUp(ctx context.Context, w *Worktree) error {
	seen, err := w.Measure(ctx)
	if err != nil || len(seen.Nested) > 0 || w.History().Check(ctx) != nil {
		return err
	}
	was := w.Place
	if conflicts, err := w.Origin().Rebase(ctx, ""); err != nil {
		return err
	} else if len(conflicts) > 0 {
		w.Place = was
	}
	return nil
}

func (l *Life) fill(ctx context.Context) error {
	if l.Remote { // Its host makes the folder when the agent goes on. As there, the agent's commits are no longer the branch's.
		return TravelOf(l.Worktree).ShowCommits(ctx, Checkpoint{})
	}
	if err := l.Fill(ctx); err != nil {
		return err
	}
	return l.record("")
}

// Remeasure reads the work of a run at rest as it stands, since people may have edited it.
func (l *Life) Remeasure(ctx context.Context) (err error) {
	if err := replaceLostStart(ctx, l.Worktree); err != nil {
		return err
	}
	ignored := IgnoredOf(l.Worktree, l.work)
	if l.Seen, err = MeasureAtRest(ctx, ignored); err != nil {
		return err
	}
	if l.work.IgnoredApplied { // Being the same as the checkout's by now, they no longer stand out.
		l.Seen.Ignored.Names = l.work.Ignored
	}
	l.work = Left(l.work, l.Worktree, l.Seen, l.work.Settled || l.HasFolder() || !l.Filled)
	return nil
}

// SavePatch is Save, and notes the patch in the work.
func (l *Life) SavePatch(ctx context.Context, dir string) error {
	patch, err := l.Versions().Save(ctx, dir)
	l.work.Patch = cmp.Or(patch, l.work.Patch)
	return err
}

// SaveWithoutPatch is for work that is too large for a patch. git alone keeps it, which is all that Reopen needs.
func (l *Life) SaveWithoutPatch(ctx context.Context) error {
	l.work.Patch = "" // An earlier one is not of this work.
	_, err := l.Versions().Keep(ctx)
	return err
}

// NoteLanding notes the commit that the work was applied as, and the branch that was made for it.
func (l *Life) NoteLanding(commit, branch string) { l.work.Commit, l.work.Branch = commit, branch }

// NoteLanded notes that the work has landed on a branch, and keeps its commit from git gc.
func (l *Life) NoteLanded(ctx context.Context, by artifacts.LandedBy, commit, branch string) error {
	l.work.Landed = by
	l.NoteLanding(commit, branch)
	_, err := l.Versions().keep(ctx, l.Tree, commit)
	return err
}

// NoteIgnoredApplied notes that the ignored files were applied too.
func (l *Life) NoteIgnoredApplied() { l.work.IgnoredApplied = true }

func (l *Life) forgetLanding() {
	l.work.Commit, l.work.Branch, l.work.Missing, l.work.IgnoredApplied = "", "", nil, false
	l.work.Landed = ""
}

// NotePresence notes what has become of work that WasApplied, and records nothing. It is open again
// while all of it is gone, unless a commit holds it.
func (l *Life) NotePresence(presence Presence) error {
	const most = 20
	l.work.State, l.work.Missing = artifacts.WorkApplied, nil
	if presence.Committed || len(presence.Lacking) == 0 {
		return nil
	}
	l.work.Missing = presence.Lacking[:min(len(presence.Lacking), most)]
	if presence.Gone {
		return l.move(MoveFindGone)
	}
	return nil
}

// TakeUpAgain has work that WasApplied count as open, for a move that follows. It records nothing.
func (l *Life) TakeUpAgain() error {
	l.forgetLanding()
	if l.work.State.InWorktree() {
		return nil
	}
	return l.move(MoveFindGone)
}

// Find makes the move MoveFindMerged or MoveFindUnmerged. It records nothing if the log, which has was, says the same.
func (l *Life) Find(move Move, was artifacts.Work) error {
	if err := l.move(move); err != nil {
		return err
	} else if was.State == l.work.State && was.Place == l.Place {
		return nil
	}
	return l.record("")
}

// Vacate makes the move MoveApply, MoveDiscard or MovePrune on work that is saved. From then on the
// folder does not count as the work.
func (l *Life) Vacate(move Move, note string) error {
	if err := l.move(move); err != nil {
		return err
	}
	l.Filled, l.Prepared = false, false
	return l.record(note)
}

// Retire is Vacate, and then removes the worktree. The files that no patch holds go to a folder in dir.
func (l *Life) Retire(ctx context.Context, move Move, dir, note string) error {
	if err := l.Vacate(move, note); err != nil {
		return err
	}
	l.Close(ctx)
	return l.empty(ctx, dir, "")
}

// Close calls Closing, if the worktree has a folder. Retire does that itself.
func (l *Life) Close(ctx context.Context) {
	if l.Closing != nil && isFileIn(l.Path(), ".git") {
		l.Closing(ctx)
	}
}

// empty is the part of Retire that changes the folder. kept is as for rescue.
func (l *Life) empty(ctx context.Context, dir, kept string) error {
	kept, err := l.rescue(ctx, dir, kept)
	if kept != "" { // Work that is applied a second time has no folder, and keeps what the first time kept.
		l.work.Kept = kept
		err = errors.Join(err, l.record(l.KeptNote()))
	}
	if err != nil {
		return err
	}
	return l.Remove(ctx)
}

// KeptNote says where Retire put the files that no patch holds, or is empty.
func (l *Life) KeptNote() string {
	if l.work.Kept == "" {
		return ""
	}
	return "the files that no patch holds, such as ignored ones, are in " + l.work.Kept
}

// Reopen makes the move MoveUndo or MoveRebase. The folder then holds Tree, and the files that Retire kept.
func (l *Life) Reopen(ctx context.Context, move Move, note string) error {
	if err := l.move(move); err != nil {
		return err
	}
	kept := l.work.Kept
	l.forgetLanding()
	l.work.Kept, l.Filled = "", false
	if err := l.Remeasure(ctx); err != nil {
		return fmt.Errorf("read the worktree, which is kept: %w", err)
	}
	if err := l.record(note); err != nil {
		return err
	}
	if err := l.fill(ctx); err != nil || kept == "" {
		return err
	}
	// What did come back is measured and recorded, even if the rest did not.
	restoreErr := l.restore(kept)
	measureErr := l.Remeasure(ctx)
	recordErr := l.record("")
	return cmp.Or(restoreErr, measureErr, recordErr)
}
