// Package triage is how a person keeps up with the fleet: what has happened since they last looked, and
// which runs they have seen, archived or renamed.
package triage

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/marks"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/work"
)

// Desk marks runs, and sums them up. It is safe for concurrent use.
type Desk struct {
	site runner.Site
	runs *runs.Set
	work *work.Manager
}

// New returns the desk for a set of runs.
func New(site runner.Site, set *runs.Set, manager *work.Manager) *Desk {
	return &Desk{site: site, runs: set, work: manager}
}

// SetSeen marks runs as seen or as unread, in the state in which they were read: one that has gone on since stays unread.
func (d *Desk) SetSeen(read []artifacts.Run, seen bool) error {
	var current []artifacts.Run
	for _, run := range read {
		now, err := d.runs.Load(run.ID)
		if err == nil && now.Run.AtRest() && now.Run.Changed.Equal(run.Changed) {
			current = append(current, now.Run)
		}
	}
	return d.site.Marks.Change(current, func(mark *marks.Mark) { mark.Seen = seen })
}

// SetArchived hides runs at rest with their descendants, or lists them again, and returns those that were named.
// After an error it goes on with the other runs.
func (d *Desk) SetArchived(ctx context.Context, refs []string, archived bool) ([]artifacts.Run, error) {
	var named, trees []artifacts.Run
	var faults []error
	for _, ref := range refs {
		tree, err := d.treeOf(ctx, ref)
		if err == nil && archived {
			err = checkAtRest(tree)
		}
		if err != nil {
			faults = append(faults, err)
			continue
		}
		named, trees = append(named, tree[0]), append(trees, tree...)
	}
	if err := d.site.Marks.Change(trees, func(mark *marks.Mark) { mark.Archived = archived }); err != nil {
		return nil, errors.Join(append(faults, err)...)
	}
	d.site.Marks.Read().OverAll(named)
	return named, errors.Join(faults...)
}

// treeOf returns a run, and then its descendants.
func (d *Desk) treeOf(ctx context.Context, ref string) ([]artifacts.Run, error) {
	top, err := d.runs.Find(ref)
	if err != nil {
		return nil, err
	}
	var tree []artifacts.Run
	for _, status := range append([]artifacts.Status{top}, d.runs.Descendants(top.Run)...) {
		// Recording a loss changes the run's time, which would undo a mark that was made before.
		if status.Orphaned && d.site.Settle(ctx, status.Run.ID, "") == nil {
			status, err = d.runs.Load(status.Run.ID)
		}
		if err != nil {
			return nil, err
		}
		tree = append(tree, status.Run)
	}
	return tree, nil
}

func checkAtRest(tree []artifacts.Run) error {
	for _, run := range tree {
		if err := ArchiveRefusal(run); err != nil {
			return err
		}
	}
	return nil
}

// ArchiveRefusal says why a run cannot be archived as it stands, or returns nil.
func ArchiveRefusal(run artifacts.Run) error {
	switch {
	case run.State.Live():
		return fmt.Errorf("run %s is %s, and only a run at rest can be archived; wait for it, or park or stop it first", run.Label(), run.State)
	case !run.AtRest():
		return fmt.Errorf("run %s will resume by itself, and only a run at rest can be archived; stop it first", run.Label())
	default:
		return nil
	}
}

// Rename gives a run another name, by the rules for that of a launch.
func (d *Desk) Rename(ctx context.Context, ref, name string) (artifacts.Run, error) {
	run, err := d.runs.Get(ref)
	switch {
	case err != nil:
		return run, err
	case strings.TrimSpace(name) == "":
		return run, errors.New("the name is empty; give one such as cache")
	case name == run.Name:
		return run, nil
	}
	// With only the runs of other programs, there may be no state folder yet.
	if err := os.MkdirAll(d.site.Paths.State, 0o700); err != nil {
		return run, artifacts.WriteError("make the state folder", err)
	}
	release, err := d.runs.Names().Take(ctx, name)
	if err != nil {
		return run, err
	}
	defer release()
	// A name leads to its latest run, so an earlier one that took it could not be reached by it.
	if holder, err := d.runs.Get(name); err == nil && holder.Name == name && run.State.Ended() && holder.Created.After(run.Created) {
		return run, fmt.Errorf("the name %q belongs to the later run %s; choose another, or rename that run", name, holder.ID)
	}
	if run, err = d.runs.Get(run.ID); err != nil {
		return run, err
	}
	err = d.site.Marks.Change([]artifacts.Run{run}, func(mark *marks.Mark) { mark.Name = name })
	return d.site.Marks.Read().Over(run), err
}

// Overlaps finds the overlaps of some runs, and notes which of those at rest conflict with their checkout.
// If about is a run's id, the others are not compared with one another.
func (d *Desk) Overlaps(ctx context.Context, finder *work.OverlapFinder, among []artifacts.Run, about string) (map[string][]work.Overlap, error) {
	found, _, err := d.Survey(ctx, finder, among, about)
	return found, err
}

// Survey is Overlaps, and also reports whether it may have left one of the runs out of date.
func (d *Desk) Survey(ctx context.Context, finder *work.OverlapFinder, among []artifacts.Run, about string) (map[string][]work.Overlap, bool, error) {
	found, corrected, err := finder.FindAndRecordMerged(ctx, among, about)
	for _, run := range among {
		conflicts := slices.ContainsFunc(found[run.ID], func(o work.Overlap) bool { return o.With == "" && len(o.Conflicts) > 0 })
		// After an error, a run with no overlap may only have been passed over.
		if run.AtRest() && run.HasUnappliedWork() && conflicts != run.Conflicts && (conflicts || err == nil) {
			d.noteConflict(run, conflicts)
			corrected = true
		}
	}
	return found, corrected, err
}

// Apply applies the work of runs, and notes a conflict that their agent was not sent back to resolve.
func (d *Desk) Apply(ctx context.Context, refs []string, spec work.ApplySpec) ([]work.Applied, error) {
	applied, err := d.work.Apply(ctx, refs, spec)
	if conflict, ok := errors.AsType[*work.ConflictError](err); ok && conflict.Resolvable && !conflict.Resolving {
		if run, err := d.runs.Get(conflict.Run); err == nil {
			d.noteConflict(run, true)
		}
	}
	return applied, err
}

func (d *Desk) noteConflict(run artifacts.Run, conflicts bool) {
	now, err := d.runs.Load(run.ID)
	if err != nil || !now.Run.Changed.Equal(run.Changed) {
		return
	}
	// The caller shows the conflict in any case, and the next search tries again.
	_ = d.site.Marks.Change([]artifacts.Run{now.Run}, func(mark *marks.Mark) { mark.Conflicts = conflicts })
}

// Prune deletes old runs, and then their marks.
func (d *Desk) Prune(ctx context.Context, spec work.PruneSpec, needed map[string]string) (work.Pruned, error) {
	pruned, err := d.work.Prune(ctx, spec, needed)
	if spec.DryRun {
		return pruned, err
	}
	return pruned, errors.Join(err, d.site.Marks.Forget(pruned.Deleted))
}
