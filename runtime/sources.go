package runtime

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/pisubagents"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// This file shows the runs of pi-subagents beside muster's own. Inside a runner there are only our own.

func isForeign(run artifacts.Run) bool { return run.Source == artifacts.SourcePiSubagents }

// mayBeForeign reports whether an id that is none of ours should be looked for among theirs.
func (f *Fleet) mayBeForeign(id string) bool { return f.pi != nil && !f.site.Store.Has(id) }

// loadID returns the status of the run with exactly this id. That of a foreign run has only the run itself.
func (f *Fleet) loadID(id string) (artifacts.Status, error) {
	if !f.mayBeForeign(id) {
		return f.site.Store.Load(id)
	}
	run, err := f.pi.Load(id)
	return artifacts.Status{Run: run, Launch: artifacts.Launch{ID: id, Cwd: run.Cwd}}, err
}

// runsWhere is ownRunsWhere for both sources. A fault in the other one hides none of our runs, and is told to warn.
func (f *Fleet) runsWhere(keep func(artifacts.Run) bool, warn func(string)) ([]artifacts.Run, error) {
	runs, err := f.ownRunsWhere(keep)
	if err != nil || f.pi == nil {
		return runs, err
	}
	theirs, err := f.pi.RunsWhere(keep)
	if err != nil && warn != nil {
		warn(err.Error())
	}
	runs = append(runs, theirs...)
	slices.SortStableFunc(runs, artifacts.CompareAge)
	return runs, nil
}

// briefs lists the runs of both sources, with no more read than is needed to name them.
func (f *Fleet) briefs() ([]artifacts.Run, error) {
	runs, err := f.site.Store.Runs()
	if f.pi != nil {
		seen := map[string]bool{}
		_, _ = f.pi.RunsWhere(func(run artifacts.Run) bool { // A listing tells of a fault.
			if !seen[run.ID] && !f.site.Store.Has(run.ID) {
				seen[run.ID], runs = true, append(runs, run)
			}
			return false
		})
	}
	return runs, err
}

// Refusal says why a verb cannot act on a run as it stands, or returns nil. It does no I/O.
func Refusal(run artifacts.Run, verb artifacts.Verb) error {
	if isForeign(run) {
		return pisubagents.Refusal(run, verb)
	}
	return runner.Refusal(run, verb)
}

// EventsAfter reads a page of a run's events from offset on. The first is at 0.
func (f *Fleet) EventsAfter(id string, offset int64) (artifacts.Page, error) {
	if f.mayBeForeign(id) {
		return f.pi.EventsAfter(id, offset)
	}
	return f.site.Store.EventsAfter(id, offset)
}

// EventsBefore reads the page of a run's events that ends at offset, or the last page if offset is negative.
func (f *Fleet) EventsBefore(id string, offset int64) (artifacts.Page, error) {
	if f.mayBeForeign(id) {
		return f.pi.EventsBefore(id, offset)
	}
	return f.site.Store.EventsBefore(id, offset)
}

// watchSources watches our runs, and theirs if the options may take any.
func (f *Fleet) watchSources(ctx context.Context, options artifacts.WatchOptions) <-chan Update {
	foreign := slices.DeleteFunc(slices.Clone(options.Runs), func(id string) bool {
		status, err := f.loadID(id)
		return errors.Is(err, artifacts.ErrNoRun) || !isForeign(status.Run)
	})
	options.Runs = slices.DeleteFunc(slices.Clone(options.Runs), func(id string) bool { return slices.Contains(foreign, id) })
	ours := f.site.Store.Watch(ctx, options)
	if f.pi == nil || !options.History && len(foreign) == 0 {
		return ours
	}
	theirs, both := f.pi.Watch(ctx), make(chan Update)
	matching := func(update Update) Update {
		if options.Match != nil {
			update.Runs = slices.DeleteFunc(update.Runs, func(run artifacts.Run) bool { return !options.Match(run) })
		}
		for i, run := range update.Runs {
			if run.Brief && slices.Contains(foreign, run.ID) {
				if whole, err := f.pi.Load(run.ID); err == nil {
					update.Runs[i] = whole
				}
			}
		}
		return update
	}
	go func() {
		defer close(both)
		// The first update is the whole fleet, so it waits for both.
		update, other := <-ours, matching(<-theirs)
		update.Runs, update.Warning = append(update.Runs, other.Runs...), cmp.Or(update.Warning, other.Warning)
		for ctx.Err() == nil {
			select {
			case both <- update:
			case <-ctx.Done():
			}
			select {
			case update = <-ours:
			case update = <-theirs:
				update = matching(update)
			}
		}
	}()
	return both
}
