package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// overlaps holds, for a run's id, where its changes meet those of others.
type overlaps map[string][]runtime.Overlap

// withOverlaps lists the runs that the filter takes, and compares the unapplied work of the whole fleet.
func withOverlaps(ctx context.Context, a *app, fleet *runtime.Fleet, filter runtime.Filter, withPairs bool) ([]artifacts.Run, overlaps, error) {
	runs, err := fleet.List(filter)
	if err != nil || !slices.ContainsFunc(runs, mayBeSurveyed) {
		return runs, nil, err
	}
	surveyed := runs
	if filter.Archived || filter.All || filter.Dir != "" || len(filter.States) > 0 {
		if surveyed, err = fleet.List(runtime.Filter{}); err != nil {
			return nil, nil, err
		}
	}
	found, corrected, err := fleet.OverlapFinder().Survey(ctx, surveyed, withPairs)
	warnOfSurvey(ctx, a, err)
	if !corrected {
		return runs, found, nil
	}
	filter.Warn = nil
	runs, err = fleet.List(filter)
	return runs, found, err
}

// mayBeSurveyed includes a worktree with no changes, since a person may have edited it, and applied
// work, which they may have taken out.
func mayBeSurveyed(run artifacts.Run) bool {
	state := run.SeenWork().State
	return mayOverlap(run) || state.InWorktree() || state == artifacts.WorkApplied
}

func mayOverlap(run artifacts.Run) bool {
	work := run.SeenWork()
	return work.Files > 0 && (work.State.InWorktree() || work.Shares)
}

// overlapsOf compares one run's work with that of the whole fleet.
func overlapsOf(ctx context.Context, a *app, fleet *runtime.Fleet, id string) (found []runtime.Overlap) {
	runs, err := fleet.List(runtime.Filter{})
	if err == nil {
		found, err = fleet.OverlapFinder().OverlapsOf(ctx, id, runs)
	}
	warnOfSurvey(ctx, a, err)
	return found
}

// byName returns the overlaps with each other run's name in place of its id, for a person to read.
func (a *app) byName(fleet *runtime.Fleet, met []runtime.Overlap) []runtime.Overlap {
	named := slices.Clone(met)
	for i, overlap := range met {
		if overlap.With == "" {
			continue
		}
		if other, err := fleet.Get(overlap.With); err == nil {
			named[i].With = a.refOf(other)
		}
	}
	return named
}

// warnOfSurvey only warns of a fault, since what a survey finds is an extra.
func warnOfSurvey(ctx context.Context, a *app, err error) {
	if err != nil && ctx.Err() == nil {
		a.notef("muster: not all changes could be compared: %v", err)
	}
}

// overlappingRun is a run whose JSON also has its overlaps.
type overlappingRun struct {
	run      artifacts.Run
	overlaps []runtime.Overlap
}

// MarshalJSON splices the two, since a run's own method would hide a field beside it.
func (o overlappingRun) MarshalJSON() ([]byte, error) {
	run, err := json.Marshal(o.run)
	if err != nil || len(o.overlaps) == 0 {
		return run, err
	}
	list, err := json.Marshal(o.overlaps)
	return fmt.Appendf(run[:len(run)-1], `,"overlaps":%s}`, list), err
}
