package work

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// Overlap says that a run changes files which another run, or its checkout, changes too.
type Overlap struct {
	// With is the other run's id, or empty for the checkout.
	With  string   `json:"with"`
	Files []string `json:"files"`
	// Conflicts are the files in which the changes would not merge.
	Conflicts []string `json:"conflicts"`
}

// String says it in a few words, for a row.
func (o Overlap) String() string {
	with := o.With
	if with == "" {
		with = "the checkout"
	}
	if len(o.Conflicts) > 0 {
		return fmt.Sprintf("would conflict with %s: %s", with, worktree.Names(o.Conflicts))
	}
	return fmt.Sprintf("overlaps %s, no conflict: %s", with, worktree.Names(o.Files))
}

// OverlapFinder finds the overlaps among unapplied work. It remembers its last comparisons, so that asking
// again costs little more than a snapshot of each checkout. It is safe for concurrent use.
type OverlapFinder struct {
	manager    *Manager
	mu         sync.Mutex
	last, next map[comparison]compared
}

// comparison is of the work from base to tree with another tree. With no other, it is of the work alone.
type comparison struct {
	base, tree, other string
	// tracedFrom is the state of the work, if the comparison is with the checkout's history too.
	tracedFrom artifacts.WorkState
}

type compared struct {
	paths []string
	held  bool
}

// OverlapFinder returns a new finder, to be asked again and again.
func (m *Manager) OverlapFinder() *OverlapFinder { return &OverlapFinder{manager: m} }

// Find returns the overlaps of these runs by id, conflicts first, and writes to no run's log. stale has the
// ended runs whose log is wrong about whether their work is merged. The runs may be in brief. It starts no
// process if none has unapplied work. With an error, it still returns what it found for the other runs.
func (o *OverlapFinder) Find(ctx context.Context, runs []artifacts.Run) (found map[string][]Overlap, stale []string, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.last, o.next = o.next, map[comparison]compared{}
	found, checkouts := map[string][]Overlap{}, map[string]string{}
	var faults []error
	var earlier []artifacts.Run
	for _, run := range runs {
		if work := run.SeenWork(); !work.State.InWorktree() || work.Files == 0 || worktree.At(nil, work.Place).IsOrphan() {
			continue
		}
		overlap, held, err := o.withCheckout(ctx, run, checkouts)
		if err != nil {
			faults = append(faults, fmt.Errorf("run %s: %w", run.ID, err))
			continue
		}
		if run.State.Ended() && held != (run.Work.State == artifacts.WorkMerged) {
			stale = append(stale, run.ID)
		}
		if held {
			continue
		} else if len(overlap.Files) > 0 {
			found[run.ID] = append(found[run.ID], overlap)
			addSharers(found, run, overlap, runs)
		}
		for _, other := range earlier {
			faults = append(faults, o.withRun(ctx, found, run, other))
		}
		earlier = append(earlier, run)
	}
	for _, overlaps := range found {
		slices.SortStableFunc(overlaps, func(a, b Overlap) int { return len(b.Conflicts) - len(a.Conflicts) })
	}
	return found, stale, errors.Join(faults...)
}

// FindAndRecordMerged is Find, and then corrects the logs of the stale runs.
func (o *OverlapFinder) FindAndRecordMerged(ctx context.Context, runs []artifacts.Run) (map[string][]Overlap, error) {
	found, stale, err := o.Find(ctx, runs)
	for _, id := range stale {
		o.manager.recordMerged(ctx, id)
	}
	return found, err
}

// recall returns a comparison that was made lately, or else makes it.
func (o *OverlapFinder) recall(key comparison, compare func() (compared, error)) (result compared, err error) {
	result, known := o.next[key]
	if !known {
		result, known = o.last[key]
	}
	if !known {
		result, err = compare()
	}
	if err == nil {
		o.next[key] = result
	}
	return result, err
}

// compare returns the paths that the work changes, or with another tree those that conflict with it.
func (o *OverlapFinder) compare(ctx context.Context, place artifacts.Place, other string) (compared, error) {
	return o.recall(comparison{base: place.Base, tree: place.Tree, other: other}, func() (result compared, err error) {
		wt := worktree.At(o.manager.site.Env, place)
		if other == "" {
			result.paths, err = wt.Changed(ctx, place.Tree)
		} else {
			result.paths, result.held, err = wt.TryMerge(ctx, other)
		}
		return result, err
	})
}

// trace finds work that was merged, though the checkout's tree no longer holds all of it.
func (o *OverlapFinder) trace(ctx context.Context, work artifacts.Work, checkout string) (compared, error) {
	return o.recall(comparison{work.Place.Base, work.Place.Tree, checkout, work.State}, func() (compared, error) {
		arrival, err := worktree.At(o.manager.site.Env, work.Place).History().Trace(ctx, checkout, work.State == artifacts.WorkMerged)
		return compared{held: arrival != worktree.Missing}, err
	})
}

// between compares the work at two places of one repository.
func (o *OverlapFinder) between(ctx context.Context, place, other artifacts.Place) (files []string, met compared, err error) {
	ours, err := o.compare(ctx, place, "")
	if err != nil {
		return nil, met, err
	}
	theirs, err := o.compare(ctx, other, "")
	if files = worktree.Common(ours.paths, theirs.paths); err == nil && len(files) > 0 {
		met, err = o.compare(ctx, place, other.Tree)
	}
	return files, met, err
}

func (o *OverlapFinder) withCheckout(ctx context.Context, run artifacts.Run, trees map[string]string) (overlap Overlap, held bool, err error) {
	place := run.Work.Place
	if wt := worktree.At(o.manager.site.Env, place); !wt.HasCheckout() {
		return overlap, false, nil
	} else if trees[place.Checkout] == "" {
		if trees[place.Checkout], err = wt.CheckoutTree(ctx, nil); err != nil {
			return overlap, false, err
		}
	}
	checkout := place
	checkout.Tree = trees[place.Checkout]
	files, met, err := o.between(ctx, place, checkout)
	overlap = Overlap{Files: files, Conflicts: met.paths}
	if err == nil && !met.held && run.State.Ended() && (len(files) > 0 || run.Work.State == artifacts.WorkMerged) {
		met, err = o.trace(ctx, *run.Work, checkout.Tree)
	}
	return overlap, met.held, err
}

func (o *OverlapFinder) withRun(ctx context.Context, found map[string][]Overlap, run, other artifacts.Run) error {
	if run.Work.Place.GitDir != other.Work.Place.GitDir {
		return nil
	}
	files, met, err := o.between(ctx, run.Work.Place, other.Work.Place)
	if err == nil && len(files) > 0 {
		conflicts := worktree.Common(met.paths, files) // The rest come from their different bases.
		found[run.ID] = append(found[run.ID], Overlap{With: other.ID, Files: files, Conflicts: conflicts})
		found[other.ID] = append(found[other.ID], Overlap{With: run.ID, Files: files, Conflicts: conflicts})
	}
	return err
}

// addSharers tells the live runs that edit the checkout itself of a run that overlaps it.
func addSharers(found map[string][]Overlap, run artifacts.Run, overlap Overlap, runs []artifacts.Run) {
	for _, sharer := range runs {
		work := sharer.SeenWork()
		if !sharer.State.Live() || !work.Shares || len(work.Edited) == 0 {
			continue
		}
		folder, _ := filepath.EvalSymlinks(sharer.Cwd) // One that is gone matches nothing.
		var edited []string
		for _, file := range work.Edited {
			if path, err := filepath.Rel(run.Work.Place.Checkout, filepath.Join(folder, file)); err == nil {
				edited = append(edited, path)
			}
		}
		if files := worktree.Common(overlap.Files, edited); len(files) > 0 {
			found[sharer.ID] = append(found[sharer.ID], Overlap{With: run.ID, Files: files, Conflicts: worktree.Common(overlap.Conflicts, edited)})
		}
	}
}
