package runtime

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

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
type comparison struct{ base, tree, other string }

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

// compare returns the paths that the work changes, or with another tree those that conflict with it.
func (s *OverlapFinder) compare(ctx context.Context, place artifacts.Place, other string) (result compared, err error) {
	key, space := comparison{place.Base, place.Tree, other}, worktree.At(s.fleet.site.Env, place)
	result, known := s.next[key]
	if !known {
		result, known = s.last[key]
	}
	if !known && other == "" {
		result.paths, err = space.Changed(ctx, place.Tree)
	} else if !known {
		result.paths, result.held, err = space.Meet(ctx, other)
	}
	if err == nil {
		s.next[key] = result
	}
	return result, err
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
	return Overlap{Files: files, Conflicts: met.paths}, met.held, err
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

// recognise records whether a run's work is in its checkout. The worktree stays. If it fails, the next search tries again.
func (f *Fleet) recognise(ctx context.Context, id string) {
	waiting, stop := context.WithTimeout(ctx, time.Second)
	h, err := f.hold(waiting, id)
	stop()
	if err != nil {
		return
	}
	defer h.Release()
	if !h.work.State.InWorktree() || h.measure(ctx) != nil {
		return
	}
	if merged, err := h.isMerged(ctx); err != nil {
		return
	} else if h.work.State = artifacts.WorkOpen; merged {
		h.work.State = artifacts.WorkMerged
	}
	if was := h.Status().Run.SeenWork(); was.State != h.work.State || was.Place != h.work.Place {
		_ = h.record("")
	}
}

// isMerged reports whether all the work that was measured is in the checkout.
func (h *held) isMerged(ctx context.Context) (bool, error) {
	if len(h.seen.Nested) > 0 || !h.space.HasCheckout() {
		return false, nil
	}
	tree, err := h.space.CheckoutTree(ctx, h.seen.Paths)
	if err != nil {
		return false, err
	}
	_, merged, err := h.space.Meet(ctx, tree)
	return merged, err
}
