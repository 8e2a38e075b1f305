// Package runs finds runs, reads them, waits for them and sends them commands, wherever they are kept.
package runs

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// Set is the runs of several sources, as one fleet. It is safe for concurrent use.
type Set struct {
	// IsTask, if set, reports whether a word names a task that has yet to become a run.
	IsTask func(ref string) bool

	site  runner.Site
	local localSource
	grid  *gridSource
	// sources begins with local. Of two runs with one id, the earlier source's hides the other.
	sources []Source
}

// NewSet returns the runs in the site's state folder, together with those of its grid and of other sources.
func NewSet(site runner.Site, others ...Source) *Set {
	local, grid := localSource{site}, newGridSource(site)
	return &Set{site: site, local: local, grid: grid, sources: append([]Source{local, grid}, others...)}
}

// sourceOf returns the source that a run was read from.
func (s *Set) sourceOf(run artifacts.Run) Source {
	if run.Remote != nil {
		return s.grid
	}
	for _, source := range s.sources {
		if source.Name() == run.Source {
			return source
		}
	}
	return s.local
}

// askEach puts a question to one source after another, until one has the run.
func askEach[T any](sources []Source, ask func(Source) (T, error)) (answer T, err error) {
	for _, source := range sources {
		answer, err = ask(source)
		if !errors.Is(err, artifacts.ErrNoRun) {
			break
		}
	}
	return answer, err
}

// Load returns the status of the run with exactly this id.
func (s *Set) Load(id string) (artifacts.Status, error) {
	status, err := askEach(s.sources, func(source Source) (artifacts.Status, error) { return source.Load(id) })
	status.Run = s.site.Marks.Read().Over(status.Run)
	return status, err
}

// EventsAfter reads a page of a run's events from offset on. The first is at 0.
func (s *Set) EventsAfter(id string, offset int64) (artifacts.Page, error) {
	return askEach(s.sources, func(source Source) (artifacts.Page, error) { return source.EventsAfter(id, offset) })
}

// EventsBefore reads the page of a run's events that ends at offset, or the last page if offset is negative.
func (s *Set) EventsBefore(id string, offset int64) (artifacts.Page, error) {
	return askEach(s.sources, func(source Source) (artifacts.Page, error) { return source.EventsBefore(id, offset) })
}

// Descendants returns the statuses of all the runs below a run.
func (s *Set) Descendants(run artifacts.Run) []artifacts.Status {
	below, marks := s.sourceOf(run).Descendants(run.ID), s.site.Marks.Read()
	for i := range below {
		below[i].Run = marks.Over(below[i].Run)
	}
	return below
}

func (s *Set) send(ctx context.Context, status artifacts.Status, command artifacts.Command) (artifacts.Receipt, error) {
	command.ID = cmp.Or(command.ID, artifacts.NewCommandID())
	return s.sourceOf(status.Run).Send(ctx, status, command)
}

// Where returns the runs that keep accepts, oldest first. A fault in another source hides none of the
// local runs, and is told to warn.
func (s *Set) Where(keep func(artifacts.Run) bool, warn func(string)) ([]artifacts.Run, error) {
	marks := s.site.Marks.Read()
	keepMarked := func(run artifacts.Run) bool { return keep(marks.Over(run)) }
	runs, err := s.local.List(keepMarked)
	if err != nil {
		return nil, err
	}
	for _, source := range s.sources[1:] {
		more, err := source.List(keepMarked)
		if err != nil && warn != nil {
			warn(err.Error())
		}
		runs = append(runs, more...)
	}
	marks.OverAll(runs)
	slices.SortStableFunc(runs, artifacts.CompareAge)
	return runs, nil
}

// Briefs lists every run, with no more read than is needed to name it.
func (s *Set) Briefs() ([]artifacts.Run, error) {
	var runs []artifacts.Run
	seen := map[string]bool{}
	_, err := s.Where(func(run artifacts.Run) bool {
		if !seen[run.ID] {
			seen[run.ID] = true
			runs = append(runs, run)
		}
		return false // A run that is turned down is not read whole.
	}, nil)
	return runs, err
}

// Faults says why sources other than the local one cannot be listed, by their names.
func (s *Set) Faults() map[string]error {
	faults := map[string]error{}
	for _, source := range s.sources[1:] {
		if _, err := source.List(func(artifacts.Run) bool { return false }); err != nil {
			faults[source.Name()] = err
		}
	}
	return faults
}

// Of returns the runs that these are the statuses of.
func Of(statuses []artifacts.Status) []artifacts.Run {
	var runs []artifacts.Run
	for _, status := range statuses {
		runs = append(runs, status.Run)
	}
	return runs
}
