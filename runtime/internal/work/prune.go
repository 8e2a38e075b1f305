package work

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// PruneSpec says which runs stay. A run and its descendants count as one, and go or stay together.
// The zero PruneSpec keeps none for their age: start from runtime.DefaultKeep and runtime.DefaultOlderThan.
type PruneSpec struct {
	// Keep is how many of the newest ended runs stay.
	Keep int
	// OlderThan is how long ago a run must have ended to go.
	OlderThan time.Duration
	// DryRun only reports.
	DryRun bool
}

// Pruned is what a prune did, or would do.
type Pruned struct {
	// Deleted has the ids, those of children included.
	Deleted []string `json:"deleted"`
	// Kept has the runs that are old enough to go, and stay.
	Kept []KeptRun `json:"kept"`
	// Notes name the files of which a deleted run had the last copy, and each teardown that failed. Show them.
	Notes []string `json:"notes,omitempty"`
}

// KeptRun is a run that a prune left, and why.
type KeptRun struct {
	Run    string `json:"run"`
	Reason string `json:"reason"`
}

// keptError is a reason to keep a run that is no fault.
type keptError KeptRun

func (e *keptError) Error() string { return e.Reason }

// Prune deletes old runs. It never deletes one that is live, parked or unreadable, or whose worktree
// holds work that is not in its checkout. After an error it goes on with the other runs.
// needed has more runs to keep, each with the reason.
func (m *Manager) Prune(ctx context.Context, spec PruneSpec, needed map[string]string) (Pruned, error) {
	pruned := Pruned{Deleted: []string{}, Kept: []KeptRun{}}
	if spec.Keep < 0 || spec.OlderThan < 0 {
		return pruned, errors.New("the number of runs to keep, and their age, cannot be negative; give 0 to keep none")
	}
	runs, err := m.site.Store.Runs()
	if err == nil {
		runs, err = (follower{m}).followMoves(ctx, runs)
	}
	if err != nil {
		return pruned, err
	}
	var faults []error
	needs := needsOf(runs)
	needs.otherwise = needed
	for _, tree := range oldTrees(runs, spec) {
		if ctx.Err() != nil {
			return pruned, context.Cause(ctx)
		}
		notes := map[string][]string{}
		deleted, err := pruner{m}.pruneTree(ctx, tree, needs, notes, spec.DryRun)
		pruned.Deleted = append(pruned.Deleted, deleted...)
		for _, id := range deleted {
			pruned.Notes = append(pruned.Notes, notes[id]...)
		}
		if kept, ok := errors.AsType[*keptError](err); ok {
			pruned.Kept = append(pruned.Kept, KeptRun(*kept))
		} else if err != nil {
			pruned.Kept, faults = append(pruned.Kept, KeptRun{tree[0].ID, err.Error()}), append(faults, err)
		}
	}
	if !spec.DryRun {
		faults = append(faults, m.site.Store.Sweep())
		worktree.SweepTemporary()
	}
	return pruned, errors.Join(faults...)
}

func isOver(run artifacts.Run) bool { return !run.State.Live() && run.State != artifacts.Parked }

// oldTrees returns the trees that are over and old enough, each with its oldest run first.
func oldTrees(runs []artifacts.Run, spec PruneSpec) [][]artifacts.Run {
	byRoot := map[string][]artifacts.Run{}
	for _, run := range runs {
		root := topOf(run)
		byRoot[root] = append(byRoot[root], run)
	}
	ended := func(tree []artifacts.Run) time.Time {
		return slices.MaxFunc(tree, func(a, b artifacts.Run) int { return a.Changed.Compare(b.Changed) }).Changed
	}
	trees := slices.DeleteFunc(slices.Collect(maps.Values(byRoot)), func(tree []artifacts.Run) bool {
		return slices.ContainsFunc(tree, func(run artifacts.Run) bool { return !isOver(run) })
	})
	slices.SortFunc(trees, func(a, b []artifacts.Run) int { return ended(a).Compare(ended(b)) })
	return slices.DeleteFunc(trees[:max(0, len(trees)-spec.Keep)], func(tree []artifacts.Run) bool {
		return time.Since(ended(tree)) < spec.OlderThan
	})
}

// pruner deletes runs whose work is proved to be kept elsewhere.
type pruner struct{ manager *Manager }

// pruneTree has the locks of all the runs before it judges any, since the index is only a cache.
// It puts in notes, by id, what would be lost with each, and what its teardown has left.
func (p pruner) pruneTree(ctx context.Context, tree []artifacts.Run, needs needs, notes map[string][]string, dryRun bool) (deleted []string, err error) {
	inTree := make(map[string]bool, len(tree))
	for _, run := range tree {
		inTree[run.ID] = true
	}
	var members []*lockedWork
	defer func() {
		for _, w := range slices.Backward(members) { // A command that waits for a parent may need its children.
			w.Release()
		}
	}()
	for _, run := range tree {
		if run.State == artifacts.Unreadable {
			return nil, &keptError{run.ID, run.Error.Message}
		} else if reason := needs.otherwise[run.ID]; reason != "" {
			return nil, &keptError{run.ID, reason}
		} else if needer := needs.neederOf(run, inTree); needer != "" {
			return nil, &keptError{run.ID, "run " + needer + " still needs it"}
		}
		waiting, stop := context.WithTimeout(ctx, 5*time.Second)
		owner, err := p.manager.site.Hold(waiting, run.ID)
		stop()
		switch {
		case errors.Is(err, artifacts.ErrNoRun):
			continue
		case errors.Is(err, runner.ErrLive) || errors.Is(err, context.DeadlineExceeded):
			return nil, &keptError{run.ID, "it is in use"}
		case err != nil:
			return nil, err
		}
		members = append(members, p.manager.workOf(owner))
	}
	for _, w := range members {
		if err := p.checkDeletable(ctx, w, inTree); err != nil {
			return nil, err
		}
		presence, err := p.checkStillApplied(ctx, w)
		if err != nil {
			return nil, err
		}
		if lost := w.lastCopies(presence); lost != "" {
			notes[w.id] = []string{lost}
		}
	}
	for _, w := range members {
		if dryRun {
			deleted = append(deleted, w.id)
		} else if err := w.clear(ctx); err != nil {
			return nil, fmt.Errorf("remove the worktree of run %s: %w", w.id, err)
		}
		for _, warning := range w.warnings {
			notes[w.id] = append(notes[w.id], "run "+w.label+": "+warning)
		}
	}
	// The top-level run goes first, so that a kill leaves no workflow to resume without its children.
	for !dryRun && len(members) > 0 {
		w := members[0]
		members = members[1:]
		if err := w.Delete(); err != nil {
			return deleted, err
		}
		deleted = append(deleted, w.id)
	}
	return deleted, nil
}

// checkDeletable says why a run must stay, or returns nil.
func (p pruner) checkDeletable(ctx context.Context, w *lockedWork, inTree map[string]bool) error {
	status := w.Status()
	unlisted := func(child artifacts.Status) bool { return !inTree[child.Run.ID] }
	if !isOver(status.Run) || len(p.manager.site.Store.Inbox(w.id)) > 0 && !status.Run.State.Ended() ||
		status.Launch.HasChildren() && slices.ContainsFunc(p.manager.site.Store.Children(w.id), unlisted) {
		return &keptError{w.id, "it is in use"}
	}
	if work := w.life.Work(); !work.State.InWorktree() || worktree.WasApplied(work) || w.life.IsOrphan() && !w.life.HasFolder() {
		return nil
	} else if w.life.IsOrphan() {
		return &keptError{w.id, fmt.Sprintf("its repository is gone; take what you need from %s, and delete that folder", w.life.Path())}
	}
	done, err := p.manager.onlyLookAt(w)
	if err != nil {
		return err
	}
	defer done()
	if err := w.measure(ctx); err != nil {
		return err
	} else if err := w.life.History().Check(ctx); err != nil {
		return &keptError{w.id, err.Error()}
	} else if ignored := w.life.Work().Ignored; len(ignored) > 0 {
		return &keptError{w.id, fmt.Sprintf("it has unapplied work, with the ignored %s; muster apply --ignored %s, or muster discard %[2]s", worktree.Names(ignored), w.id)}
	} else if w.life.Work().Files == 0 && w.life.Work().Settled {
		return nil
	}
	switch arrival, err := w.trace(ctx); {
	case err != nil:
		return fmt.Errorf("compare run %s with its checkout: %w", w.id, err)
	case arrival == worktree.Reworked:
		return &keptError{w.id, "its work was merged and then edited, and no commit holds it whole; to let it go: muster discard " + w.id}
	case arrival == worktree.Missing || !w.life.Work().Settled:
		return &keptError{w.id, fmt.Sprintf("it has unapplied work; muster apply %s, or muster discard %[1]s", w.id)}
	}
	return w.checkCheckoutIsIdle()
}

// checkCheckoutIsIdle keeps a run whose work the abort of a rebase, or the like, could still take from the checkout.
func (w *lockedWork) checkCheckoutIsIdle() error {
	if err := w.life.Applier().CheckNoOperation(); err != nil {
		return &keptError{w.id, err.Error()}
	}
	return nil
}

// checkStillApplied keeps a run whose applied work was taken out again. Who has committed a part has decided on the rest.
func (p pruner) checkStillApplied(ctx context.Context, w *lockedWork) (presence worktree.Presence, err error) {
	if !worktree.WasApplied(w.life.Work()) || w.life.IsOrphan() {
		return presence, nil
	}
	done, err := p.manager.onlyLookAt(w)
	if err != nil {
		return presence, err
	}
	defer done()
	switch presence, err = w.checkPresence(ctx); {
	case err != nil:
		return presence, err
	case len(presence.Lacking) > 0 && !presence.Committed && !presence.PartCommitted:
		return presence, &keptError{w.id, fmt.Sprintf("its changes to %s were applied, and are gone again; muster apply %s, or muster discard %[2]s",
			worktree.Names(presence.Lacking), w.id)}
	case w.life.Work().Branch == "":
		return presence, w.checkCheckoutIsIdle()
	}
	return presence, nil
}

// clear takes all that a run has out of its repository.
func (w *lockedWork) clear(ctx context.Context) error {
	if w.life.Work().State == "" || w.life.IsOrphan() {
		return nil
	} else if _, err := w.life.Applier().Recover(ctx); err != nil { // The record of the apply may be in this run's directory.
		return err
	}
	if w.life.Work().State.InWorktree() {
		if err := w.measure(ctx); err != nil {
			return err
		}
		if err := w.saveToRemove(ctx); err != nil {
			return err
		}
		if err := w.life.Vacate(worktree.MovePrune, ""); err != nil {
			return err
		}
		w.life.Close(ctx)
	}
	// Each is tried, whatever becomes of the others.
	removeErr := w.life.Remove(ctx)
	trialErr := DropTrial(ctx, w.life.Trial(""))
	forgetErr := w.life.Versions().Forget(ctx)
	return errors.Join(removeErr, trialErr, forgetErr)
}
