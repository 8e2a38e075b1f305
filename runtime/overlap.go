package runtime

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
	fleet      *Fleet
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
func (f *Fleet) OverlapFinder() *OverlapFinder { return &OverlapFinder{fleet: f} }

// Overlaps returns the overlaps of these runs by id, conflicts first. The runs may be in brief. It
// starts no process if none has unapplied work. An ended run whose work it finds in the checkout is
// recorded as merged. With an error, it still returns what it found for the other runs.
func (s *OverlapFinder) Overlaps(ctx context.Context, runs []artifacts.Run) (map[string][]Overlap, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last, s.next = s.next, map[comparison]compared{}
	found, checkouts := map[string][]Overlap{}, map[string]string{}
	var faults []error
	var earlier []artifacts.Run
	for _, run := range runs {
		if work := run.SeenWork(); !work.State.InWorktree() || work.Files == 0 || worktree.At(nil, work.Place).IsOrphan() {
			continue
		}
		overlap, held, err := s.withCheckout(ctx, run, checkouts)
		if err != nil {
			faults = append(faults, fmt.Errorf("run %s: %w", run.ID, err))
			continue
		}
		if run.State.Ended() && held != (run.Work.State == artifacts.WorkMerged) {
			s.fleet.recognise(ctx, run.ID)
		}
		if held {
			continue
		} else if len(overlap.Files) > 0 {
			found[run.ID] = append(found[run.ID], overlap)
			blameSharers(found, run, overlap, runs)
		}
		for _, other := range earlier {
			faults = append(faults, s.withRun(ctx, found, run, other))
		}
		earlier = append(earlier, run)
	}
	for _, overlaps := range found {
		slices.SortStableFunc(overlaps, func(a, b Overlap) int { return len(b.Conflicts) - len(a.Conflicts) })
	}
	return found, errors.Join(faults...)
}

// recall returns a comparison that was made lately, or else makes it.
func (s *OverlapFinder) recall(key comparison, compare func() (compared, error)) (result compared, err error) {
	result, known := s.next[key]
	if !known {
		result, known = s.last[key]
	}
	if !known {
		result, err = compare()
	}
	if err == nil {
		s.next[key] = result
	}
	return result, err
}

// compare returns the paths that the work changes, or with another tree those that conflict with it.
func (s *OverlapFinder) compare(ctx context.Context, place artifacts.Place, other string) (compared, error) {
	return s.recall(comparison{base: place.Base, tree: place.Tree, other: other}, func() (result compared, err error) {
		if space := worktree.At(s.fleet.site.Env, place); other == "" {
			result.paths, err = space.Changed(ctx, place.Tree)
		} else {
			result.paths, result.held, err = space.Meet(ctx, other)
		}
		return result, err
	})
}

// trace finds work that was merged, though the checkout's tree no longer holds all of it.
func (s *OverlapFinder) trace(ctx context.Context, work artifacts.Work, checkout string) (compared, error) {
	return s.recall(comparison{work.Place.Base, work.Place.Tree, checkout, work.State}, func() (compared, error) {
		arrival, err := worktree.At(s.fleet.site.Env, work.Place).Trace(ctx, checkout, work.State == artifacts.WorkMerged)
		return compared{held: arrival != worktree.Missing}, err
	})
}

// between compares the work at two places of one repository.
func (s *OverlapFinder) between(ctx context.Context, place, other artifacts.Place) (files []string, met compared, err error) {
	ours, err := s.compare(ctx, place, "")
	if err != nil {
		return nil, met, err
	}
	theirs, err := s.compare(ctx, other, "")
	if files = worktree.Common(ours.paths, theirs.paths); err == nil && len(files) > 0 {
		met, err = s.compare(ctx, place, other.Tree)
	}
	return files, met, err
}

func (s *OverlapFinder) withCheckout(ctx context.Context, run artifacts.Run, trees map[string]string) (overlap Overlap, held bool, err error) {
	place := run.Work.Place
	if space := worktree.At(s.fleet.site.Env, place); !space.HasCheckout() {
		return overlap, false, nil
	} else if trees[place.Checkout] == "" {
		if trees[place.Checkout], err = space.CheckoutTree(ctx, nil); err != nil {
			return overlap, false, err
		}
	}
	checkout := place
	checkout.Tree = trees[place.Checkout]
	files, met, err := s.between(ctx, place, checkout)
	overlap = Overlap{Files: files, Conflicts: met.paths}
	if err == nil && !met.held && run.State.Ended() && (len(files) > 0 || run.Work.State == artifacts.WorkMerged) {
		met, err = s.trace(ctx, *run.Work, checkout.Tree)
	}
	return overlap, met.held, err
}

func (s *OverlapFinder) withRun(ctx context.Context, found map[string][]Overlap, run, other artifacts.Run) error {
	if run.Work.Place.GitDir != other.Work.Place.GitDir {
		return nil
	}
	files, met, err := s.between(ctx, run.Work.Place, other.Work.Place)
	if err == nil && len(files) > 0 {
		conflicts := worktree.Common(met.paths, files) // The rest come from their different bases.
		found[run.ID] = append(found[run.ID], Overlap{With: other.ID, Files: files, Conflicts: conflicts})
		found[other.ID] = append(found[other.ID], Overlap{With: run.ID, Files: files, Conflicts: conflicts})
	}
	return err
}

// blameSharers tells the live runs that edit the checkout itself of a run that overlaps it.
func blameSharers(found map[string][]Overlap, run artifacts.Run, overlap Overlap, runs []artifacts.Run) {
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
