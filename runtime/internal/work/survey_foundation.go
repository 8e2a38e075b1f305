package work

import (
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// Work that builds on unapplied work starts from lines that the checkout lacks. That is no conflict, since
// the work under it is applied first.

// foundationsBeyond returns the runs that these build on, and that are not among them.
func (o *OverlapFinder) foundationsBeyond(runs []artifacts.Run) []artifacts.Run {
	lacking := map[string]bool{}
	for _, run := range runs {
		if !run.SeenWork().State.InWorktree() {
			continue
		}
		for _, id := range run.BuildsOn {
			lacking[id] = true
		}
	}
	for _, run := range runs {
		delete(lacking, run.ID)
	}
	var found []artifacts.Run
	for id := range lacking {
		if status, err := o.manager.runs.Load(id); err == nil { // One that was pruned has no work left.
			found = append(found, status.Run)
		}
	}
	return found
}

// findFoundations fills in under, for each run.
func (s *survey) findFoundations() {
	changers := map[string][]string{}
	for _, run := range s.runs { // Each comes after those that it builds on.
		isUnder := make(map[string]bool, len(run.BuildsOn))
		for _, id := range run.BuildsOn {
			isUnder[id] = true
		}
		if len(isUnder) > 0 {
			run.under = map[string][]string{}
			for _, path := range run.known.Paths {
				if ids := slices.DeleteFunc(slices.Clone(changers[path]), func(id string) bool { return !isUnder[id] }); len(ids) > 0 {
					run.under[path] = ids
				}
			}
		}
		if run.meeting().Held {
			continue
		}
		for _, path := range run.known.Paths {
			changers[path] = append(changers[path], run.ID)
		}
	}
}

// meeting is how the work meets its checkout, but for the files that the work under it has yet to bring there.
func (r *surveyed) meeting() worktree.Meeting {
	met := r.known.Checkout
	if len(r.under) == 0 {
		return met
	}
	isInherited := func(path string) bool { return len(r.under[path]) > 0 }
	met.Held = false // Work that undoes the work under it only looks like the checkout.
	met.Files = slices.DeleteFunc(slices.Clone(met.Files), isInherited)
	met.Conflicts = slices.DeleteFunc(slices.Clone(met.Conflicts), isInherited)
	return met
}
