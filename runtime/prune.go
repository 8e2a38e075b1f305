package runtime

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

// What "muster prune" keeps unless it is told otherwise.
const (
	DefaultKeep      = 20
	DefaultOlderThan = 7 * 24 * time.Hour
)

// PruneSpec says which runs stay. A run and its descendants count as one, and go or stay together.
// The zero PruneSpec keeps none for their age: start from DefaultKeep and DefaultOlderThan.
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
func (f *Fleet) Prune(ctx context.Context, spec PruneSpec) (Pruned, error) {
	pruned := Pruned{Deleted: []string{}, Kept: []KeptRun{}}
	if spec.Keep < 0 || spec.OlderThan < 0 {
		return pruned, errors.New("the number of runs to keep, and their age, cannot be negative; give 0 to keep none")
	}
	runs, err := f.site.Store.Runs()
	if err != nil {
		return pruned, err
	}
	var faults []error
	for _, tree := range oldTrees(runs, spec) {
		if ctx.Err() != nil {
			return pruned, context.Cause(ctx)
		}
		deleted, err := f.pruneTree(ctx, tree, runs, spec.DryRun)
		pruned.Deleted = append(pruned.Deleted, deleted...)
		if kept, ok := errors.AsType[*keptError](err); ok {
			pruned.Kept = append(pruned.Kept, KeptRun(*kept))
		} else if err != nil {
			pruned.Kept, faults = append(pruned.Kept, KeptRun{tree[0].ID, err.Error()}), append(faults, err)
		}
	}
	if !spec.DryRun {
		faults = append(faults, f.site.Store.Sweep())
	}
	return pruned, errors.Join(faults...)
}

func isOver(run artifacts.Run) bool { return !run.State.Live() && run.State != artifacts.Parked }

// oldTrees returns the trees that are over and old enough, each with its oldest run first.
func oldTrees(runs []artifacts.Run, spec PruneSpec) [][]artifacts.Run {
	byRoot := map[string][]artifacts.Run{}
	for _, run := range runs {
		root := append(slices.Clip(run.Ancestors), run.ID)[0]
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

// pruneTree has the locks of all the runs before it judges any, since the index is only a cache.
func (f *Fleet) pruneTree(ctx context.Context, tree, all []artifacts.Run, dryRun bool) (deleted []string, err error) {
	var members []*held
	defer func() {
		for _, h := range slices.Backward(members) { // A command that waits for a parent may need its children.
			h.Release()
		}
	}()
	for _, run := range tree {
		if run.State == artifacts.Unreadable {
			return nil, &keptError{run.ID, run.Error.Message}
		} else if needer := neededBy(run, tree, all); needer != "" {
			return nil, &keptError{run.ID, "run " + needer + " still needs it"}
		}
		waiting, stop := context.WithTimeout(ctx, 5*time.Second)
		owner, err := f.site.Hold(waiting, run.ID)
		stop()
		switch {
		case errors.Is(err, artifacts.ErrNoRun):
			continue
		case errors.Is(err, runner.ErrLive) || errors.Is(err, context.DeadlineExceeded):
			return nil, &keptError{run.ID, "it is in use"}
		case err != nil:
			return nil, err
		}
		members = append(members, f.heldBy(owner))
	}
	for _, h := range members {
		if err := f.checkSpent(ctx, h, tree); err != nil {
			return nil, err
		}
	}
	for _, h := range members {
		if dryRun {
			deleted = append(deleted, h.id)
		} else if err := h.clear(ctx); err != nil {
			return nil, fmt.Errorf("remove the worktree of run %s: %w", h.id, err)
		}
	}
	// The top-level run goes first, so that a kill leaves no workflow to resume without its children.
	for !dryRun && len(members) > 0 {
		h := members[0]
		members = members[1:]
		if err := h.Delete(); err != nil {
			return deleted, err
		}
		deleted = append(deleted, h.id)
	}
	return deleted, nil
}

// neededBy returns a run of another tree that depends on this one: a fork that has yet to copy the
// conversation, or a run that works in its worktree.
func neededBy(run artifacts.Run, tree, all []artifacts.Run) string {
	for _, other := range all {
		if other.State.Ended() && !other.HasUnappliedWork() {
			continue
		}
		needs := other.ForkOf == run.ID && other.Turns == 0 || other.SeenWork().Host == run.ID ||
			run.SeenWork().State.InWorktree() && within(run.Worktree.Path, other.Cwd)
		if needs && !slices.ContainsFunc(tree, func(member artifacts.Run) bool { return member.ID == other.ID }) {
			return other.ID
		}
	}
	return ""
}

// checkSpent says why a run must stay, or returns nil.
func (f *Fleet) checkSpent(ctx context.Context, h *held, tree []artifacts.Run) error {
	status := h.Status()
	unlisted := func(child artifacts.Status) bool {
		return !slices.ContainsFunc(tree, func(member artifacts.Run) bool { return member.ID == child.Run.ID })
	}
	if !isOver(status.Run) || len(f.site.Store.Inbox(h.id)) > 0 && !status.Run.State.Ended() ||
		status.Launch.HasChildren() && slices.ContainsFunc(f.site.Store.Children(h.id), unlisted) {
		return &keptError{h.id, "it is in use"}
	} else if !h.work.State.InWorktree() || h.space.IsOrphan() && !h.space.HasFolder() {
		return nil
	} else if h.space.IsOrphan() {
		return &keptError{h.id, fmt.Sprintf("its repository is gone; take what you need from %s, and delete that folder", h.space.Path())}
	} else if err := h.measure(ctx); err != nil {
		return err
	} else if err := h.space.CheckHistory(ctx); err != nil {
		return &keptError{h.id, err.Error()}
	} else if h.work.Files == 0 && h.work.Settled {
		return nil
	}
	switch arrival, err := h.trace(ctx); {
	case err != nil:
		return fmt.Errorf("compare run %s with its checkout: %w", h.id, err)
	case arrival == worktree.Reworked:
		return &keptError{h.id, "its work was merged and then edited, and no commit holds it whole; to let it go: muster discard " + h.id}
	case arrival == worktree.Missing || !h.work.Settled:
		return &keptError{h.id, fmt.Sprintf("it has unapplied work; muster apply %s, or muster discard %[1]s", h.id)}
	}
	return nil
}

// clear takes all that a run has out of its repository.
func (h *held) clear(ctx context.Context) error {
	if h.work.State == "" || h.space.IsOrphan() {
		return nil
	} else if _, err := h.space.Recover(ctx); err != nil { // The journal may be in this run's directory.
		return err
	}
	if h.work.State.InWorktree() {
		if err := h.save(ctx); err != nil {
			return err
		}
		h.work.State, h.space.Filled = artifacts.WorkApplied, false
		if err := h.record(""); err != nil {
			return err
		}
	}
	return errors.Join(h.space.Remove(ctx), dropTrial(ctx, h.space.Trial("")), h.space.Forget(ctx))
}
