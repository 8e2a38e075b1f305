package runtime

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/config/suggest"
)

// recently is how long an ended run stays in the short list.
const recently = 24 * time.Hour

// Get returns the run with this id, name or unique prefix of an id.
func (f *Fleet) Get(ref string) (artifacts.Run, error) {
	status, err := f.load(ref)
	return status.Run, err
}

func (f *Fleet) load(ref string) (artifacts.Status, error) {
	id, err := f.resolve(ref)
	if err != nil {
		return artifacts.Status{}, err
	}
	return f.loadID(id)
}

// resolve finds a run's id. A name that has been used again means the run that has not ended, or else the latest.
func (f *Fleet) resolve(ref string) (string, error) {
	store := f.site.Store
	if ref == "" {
		return "", errors.New("the run's id is empty; to see the runs: muster list")
	} else if store.Has(ref) {
		return ref, nil
	}
	if named := store.Named(ref); len(named) > 0 {
		return f.pickNamesake(named)
	}
	if _, err := f.loadID(ref); err == nil {
		return ref, nil
	}
	runs, err := f.briefs()
	if err != nil {
		return "", err
	}
	var matches, labels []string
	for _, run := range slices.Backward(runs) {
		if run.Name == ref {
			return run.ID, nil // The index had lost it.
		} else if strings.HasPrefix(run.ID, ref) {
			matches = append(matches, run.ID)
		}
		labels = append(labels, run.ID, run.Label())
	}
	switch len(matches) {
	case 0:
		return "", fmt.Errorf("%w: %q (muster list --all shows them)%s", artifacts.ErrNoRun, ref, suggest.Hint(ref, labels))
	case 1:
		return matches[0], nil
	}
	slices.Sort(matches)
	if len(matches) > 8 {
		matches = append(matches[:8], "…")
	}
	return "", fmt.Errorf("%q is ambiguous: it begins the ids %s; type more of the id", ref, strings.Join(matches, ", "))
}

func (f *Fleet) pickNamesake(named []artifacts.Run) (string, error) {
	if len(named) == 1 {
		return named[0].ID, nil
	}
	var open []string
	for _, run := range named {
		if run.State.Ended() {
			continue
		}
		// The index learns of an end only when the runner lets go, and the name is free before that.
		if status, err := f.site.Store.Load(run.ID); err != nil || !status.Run.State.Ended() {
			open = append(open, run.ID)
		}
	}
	switch len(open) {
	case 0:
		return named[len(named)-1].ID, nil
	case 1:
		return open[0], nil
	}
	return "", fmt.Errorf("%q is ambiguous: it is the name of %s, which have not ended; give one of those ids", named[0].Name, strings.Join(open, " and "))
}

// Filter chooses among the runs. With none of All and States, it takes those that are not ended, hold
// unapplied work, or ended in the last day.
type Filter struct {
	All    bool
	States []artifacts.State
	// Dir, if set, takes only the runs of that folder's project.
	Dir string
	// Warn, if set, is told of runs that cannot be listed.
	Warn func(string)
}

// List returns the runs that the filter takes, oldest first.
func (f *Fleet) List(filter Filter) ([]artifacts.Run, error) {
	project := ""
	if filter.Dir != "" {
		dir, err := f.folder(filter.Dir)
		if err != nil {
			return nil, err
		}
		project = config.ProjectRoot(dir)
	}
	return f.runsWhere(func(run artifacts.Run) bool {
		if project != "" && !within(project, run.Cwd) {
			return false
		} else if len(filter.States) > 0 {
			return slices.Contains(filter.States, run.State)
		}
		return filter.All || !run.State.Ended() || run.HasUnappliedWork() || time.Since(run.Changed) < recently
	}, filter.Warn)
}

// ownRunsWhere returns whole the runs that keep accepts, oldest first. keep may be given a run in brief.
func (f *Fleet) ownRunsWhere(keep func(artifacts.Run) bool) ([]artifacts.Run, error) {
	runs, err := f.site.Store.Runs()
	if err != nil {
		return nil, err
	}
	kept := []artifacts.Run{}
	for _, run := range runs {
		if run.Brief && keep(run) {
			status, err := f.site.Store.Load(run.ID)
			if err != nil {
				continue // It was deleted a moment ago.
			}
			run = status.Run
		}
		if keep(run) {
			kept = append(kept, run)
		}
	}
	return kept, nil
}

func within(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// Requests returns the open requests, oldest first.
func (f *Fleet) Requests() ([]artifacts.Request, error) {
	runs, err := f.runsWhere(func(run artifacts.Run) bool { return run.Attention == artifacts.AttentionRequest }, nil)
	return requestsOf(runs), err
}

func requestsOf(runs []artifacts.Run) []artifacts.Request {
	requests := []artifacts.Request{}
	for _, run := range runs {
		requests = append(requests, run.Requests...)
	}
	slices.SortStableFunc(requests, func(a, b artifacts.Request) int { return cmp.Or(a.Asked.Compare(b.Asked), strings.Compare(a.ID, b.ID)) })
	return slices.CompactFunc(requests, func(a, b artifacts.Request) bool { return a.ID == b.ID })
}
