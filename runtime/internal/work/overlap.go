package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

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

// OverlapFinder finds the overlaps among unapplied work. It writes nothing to a repository, and keeps what
// it finds with each run, so asking again starts no process unless something has changed. It is safe for concurrent use.
type OverlapFinder struct{ manager *Manager }

// NoRun is no run's id, so a search that is about it compares work only with its checkout.
const NoRun = "-"

// OverlapFinder returns a new finder.
func (m *Manager) OverlapFinder() *OverlapFinder { return &OverlapFinder{manager: m} }

// Find returns the overlaps of these runs by id, conflicts first, and writes to no run's log. If about is a
// run's id, the others are not compared with one another. stale has the ended runs whose log is wrong about whether
// their work is merged. The runs may be in brief. With an error, it still returns what it found for the other runs.
func (o *OverlapFinder) Find(ctx context.Context, runs []artifacts.Run, about string) (found map[string][]Overlap, stale []string, err error) {
	found = map[string][]Overlap{}
	// Work on another machine would have to be fetched, and looking writes nothing to a repository.
	runs = slices.DeleteFunc(slices.Clone(runs), func(run artifacts.Run) bool { return run.Remote != nil })
	var faults []error
	sharers := slices.DeleteFunc(slices.Clone(runs), func(run artifacts.Run) bool { return !run.State.Live() || !run.SeenWork().Shares })
	for _, repository := range o.surveysOf(runs) {
		repository.readPaths(ctx)
		repository.meetCheckouts(ctx)
		repository.findFoundations()
		sharings := repository.sharings(about)
		faults = append(faults, repository.merge(ctx, sharings))
		repository.close()
		for _, run := range repository.runs {
			run.known.save(o.manager.site.Store, run.ID)
			if run.isUnasked {
				continue
			} else if run.fault != nil {
				faults = append(faults, fmt.Errorf("run %s: %w", run.ID, run.fault))
				continue
			}
			met := run.meeting()
			if run.State.Ended() && met.Held != (run.Work.State == artifacts.WorkMerged) {
				stale = append(stale, run.ID)
			}
			if !met.Held && len(met.Files) > 0 {
				overlap := Overlap{Files: met.Files, Conflicts: met.Conflicts}
				found[run.ID] = append(found[run.ID], overlap)
				addSharers(found, run.Run, overlap, sharers)
			}
		}
		addSharings(found, sharings)
	}
	for _, overlaps := range found {
		slices.SortStableFunc(overlaps, func(a, b Overlap) int { return len(b.Conflicts) - len(a.Conflicts) })
	}
	return found, stale, errors.Join(faults...)
}

// FindAndRecordMerged is Find, and also corrects the logs of the stale runs, of those whose worktree was edited,
// and of those whose applied work was taken out. corrected is set if one of the runs may now be out of date.
func (o *OverlapFinder) FindAndRecordMerged(ctx context.Context, runs []artifacts.Run, about string) (found map[string][]Overlap, corrected bool, err error) {
	checked := refresher{o.manager}.followAll(ctx, runs)
	if len(checked) > 0 {
		runs = o.withLatestWork(runs, checked)
	}
	found, stale, err := o.Find(ctx, runs, about)
	for _, id := range stale {
		o.manager.recordMerged(ctx, id)
	}
	return found, len(checked)+len(stale) > 0, err
}

// withLatestWork returns a copy of runs, in which some have their work read again.
func (o *OverlapFinder) withLatestWork(runs []artifacts.Run, ids []string) []artifacts.Run {
	latest := map[string]*artifacts.Work{}
	for _, id := range ids {
		if status, err := o.manager.site.Store.Load(id); err == nil {
			latest[id] = status.Run.Work
		}
	}
	runs = slices.Clone(runs)
	for i := range runs {
		runs[i].Work = cmp.Or(latest[runs[i].ID], runs[i].Work)
	}
	return runs
}

// surveysOf sorts the runs with work in a worktree by their repositories.
func (o *OverlapFinder) surveysOf(runs []artifacts.Run) []*survey {
	site := o.manager.site
	var surveys []*survey
	byGitDir := map[string]*survey{}
	for at, run := range slices.Concat(runs, o.foundationsBeyond(runs)) {
		work := run.SeenWork()
		if !work.State.InWorktree() || work.Files == 0 || worktree.At(nil, work.Place).IsOrphan() {
			continue
		}
		repository := byGitDir[work.Place.GitDir]
		if repository == nil {
			repository = &survey{env: site.Env, gitDir: work.Place.GitDir}
			surveys, byGitDir[work.Place.GitDir] = append(surveys, repository), repository
		}
		tree := work.Place.Tree
		if !run.State.Live() {
			tree = worktree.LastSeenTree(work.Place, site.Store.Dir(run.ID))
		}
		repository.runs = append(repository.runs, &surveyed{Run: run, known: loadFindings(site.Store, run, tree), isUnasked: at >= len(runs)})
	}
	for _, repository := range surveys {
		slices.SortFunc(repository.runs, func(a, b *surveyed) int { return artifacts.CompareAge(a.Run, b.Run) })
	}
	return surveys
}

// addSharings tells both runs of each pair that has been merged.
func addSharings(found map[string][]Overlap, sharings []*sharing) {
	for _, shared := range sharings {
		if conflicts, known := shared.conflicts(); known {
			earlier, later := shared.earlier.ID, shared.later.ID
			found[later] = append(found[later], Overlap{With: earlier, Files: shared.files, Conflicts: conflicts})
			found[earlier] = append(found[earlier], Overlap{With: later, Files: shared.files, Conflicts: conflicts})
		}
	}
}

// addSharers tells the live runs that edit the checkout itself of a run that overlaps it.
func addSharers(found map[string][]Overlap, run artifacts.Run, overlap Overlap, sharers []artifacts.Run) {
	for _, sharer := range sharers {
		work := sharer.SeenWork()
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
