package work

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// surveyed is a run with unapplied work, and what is known of it.
type surveyed struct {
	artifacts.Run
	known *findings
	// edited is the work as the survey's look has it, if its folder was edited since the run's log recorded it.
	edited *artifacts.Work
	// isUnasked marks a run that is surveyed only since another builds on it.
	isUnasked bool
	// under has, for each of its files, the unapplied runs that it builds on and that change that file too.
	under map[string][]string
	// fault is why it could not be compared.
	fault error
}

// competesWith reports whether another run's changes to a file have to merge with this one's. Only one try of a
// task is kept. Where the two start from different versions of the file, the runs that made those are compared.
func (r *surveyed) competesWith(other *surveyed, path string) bool {
	return !r.Try.Rivals(other.Try) && slices.Equal(r.under[path], other.under[path])
}

// sharing is two runs that change the same files.
type sharing struct {
	earlier, later *surveyed
	files          []string
}

// conflicts reports false if these versions of the two runs' work have not been merged yet.
func (s *sharing) conflicts() ([]string, bool) {
	pair := s.later.known.Earlier[s.earlier.ID]
	return pair.Conflicts, pair.Tree == s.earlier.known.Tree
}

// survey brings up to date what is known of the work in one repository. It is closed after use.
type survey struct {
	env    config.Env
	gitDir string
	// runs are in the order of their launches.
	runs []*surveyed
	// look is begun only when something is not known.
	look *worktree.Look
}

func (s *survey) beginLook() (err error) {
	if s.look == nil {
		s.look, err = worktree.NewLook(s.env, s.gitDir)
	}
	return err
}

func (s *survey) close() {
	if s.look != nil {
		s.look.Close()
	}
}

// workOf returns a run's work with a tree that the survey's look can read.
func (s *survey) workOf(ctx context.Context, run *surveyed) (artifacts.Work, error) {
	work := *run.Work
	if err := s.beginLook(); err != nil || run.known.Tree == work.Place.Tree {
		return work, err
	}
	if run.edited == nil {
		wt := s.look.At(work.Place)
		if _, err := wt.Measure(ctx); err != nil {
			return work, err
		}
		work.Place = wt.Place
		run.edited = &work
	}
	return *run.edited, nil
}

// readPaths finds which files each run changes.
func (s *survey) readPaths(ctx context.Context) {
	for _, run := range s.runs {
		if run.known.Paths != nil {
			continue
		}
		var paths []string
		work, err := s.workOf(ctx, run)
		if err == nil {
			paths, err = s.look.At(work.Place).Changed(ctx, work.Place.Tree)
		}
		run.fault = err
		if err == nil {
			run.known.Paths, run.known.changed = paths, true
		}
	}
}

// meetCheckouts compares work with its checkout, if that has changed in a way that may matter to it.
func (s *survey) meetCheckouts(ctx context.Context) {
	var due []*surveyed
	signatures, paths := map[string]string{}, map[string][]string{}
	for _, run := range s.runs {
		work, known := *run.Work, run.known
		if run.fault != nil || !worktree.At(nil, work.Place).HasCheckout() {
			known.Checkout, known.Signature = worktree.Meeting{}, ""
			continue
		}
		// It is taken before the files are read, so that a change in between shows the next time.
		signature := worktree.CheckoutSignature(work, slices.Concat(known.Paths, known.Checkout.Renamed))
		if signature != "" {
			signature = fmt.Sprintf("%s %s %t", signature, work.State, run.State.Ended())
		}
		if signature == "" || signature != known.Signature {
			due, signatures[run.ID] = append(due, run), signature
			paths[work.Place.Checkout] = append(paths[work.Place.Checkout], known.Paths...)
		}
	}
	views := map[string]*worktree.CheckoutView{}
	for _, run := range due {
		work, err := s.workOf(ctx, run)
		if err != nil {
			run.fault = err
			continue
		}
		checkout := work.Place.Checkout
		if views[checkout] == nil {
			slices.Sort(paths[checkout])
			views[checkout] = s.look.Checkout(slices.Compact(paths[checkout]))
		}
		met, err := views[checkout].Meet(ctx, work, run.known.Paths, run.State.Ended())
		run.fault = err
		if err == nil {
			run.known.Checkout, run.known.Signature, run.known.changed = met, signatures[run.ID], true
		}
	}
}

// sharings returns the pairs of runs with a file in common: all of them, or those of one run if about is its id.
func (s *survey) sharings(about string) []*sharing {
	var all []*sharing
	changers := map[string][]int{}
	for at, run := range s.runs {
		if run.fault != nil || run.isUnasked || run.meeting().Held {
			continue
		}
		shared := map[int][]string{}
		for _, path := range run.known.Paths {
			for _, earlier := range changers[path] {
				isAsked := about == "" || about == run.ID || about == s.runs[earlier].ID
				if isAsked && run.competesWith(s.runs[earlier], path) {
					shared[earlier] = append(shared[earlier], path)
				}
			}
			changers[path] = append(changers[path], at)
		}
		for _, earlier := range slices.Sorted(maps.Keys(shared)) {
			all = append(all, &sharing{earlier: s.runs[earlier], later: run, files: shared[earlier]})
		}
	}
	return all
}

// merge tries the pairs that have not been merged yet.
func (s *survey) merge(ctx context.Context, all []*sharing) error {
	var due []*sharing
	var pairs []worktree.Pair
	for _, shared := range all {
		if _, known := shared.conflicts(); known {
			continue
		}
		later, laterErr := s.workOf(ctx, shared.later)
		earlier, earlierErr := s.workOf(ctx, shared.earlier)
		if err := cmp.Or(laterErr, earlierErr); err != nil {
			return err
		}
		due, pairs = append(due, shared), append(pairs, worktree.Pair{later.Place, earlier.Place})
	}
	if len(due) == 0 {
		return nil
	}
	conflicts, err := s.look.Conflicts(ctx, pairs)
	if err != nil {
		return err
	}
	for i, shared := range due {
		known := shared.later.known
		known.changed = true
		known.Earlier[shared.earlier.ID] = pairFindings{
			Tree:      shared.earlier.known.Tree,
			Conflicts: worktree.Common(conflicts[i], shared.files), // The rest come from their different bases.
		}
	}
	return nil
}
