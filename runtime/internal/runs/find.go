package runs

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
func (s *Set) Get(ref string) (artifacts.Run, error) {
	status, err := s.Find(ref)
	return status.Run, err
}

// Find is Get, for the whole status.
func (s *Set) Find(ref string) (artifacts.Status, error) {
	id, err := s.Resolve(ref)
	if err != nil {
		return artifacts.Status{}, err
	}
	return s.Load(id)
}

// Resolve finds a run's id. A name that has been used again means the run that has not ended, or else the latest.
func (s *Set) Resolve(ref string) (string, error) {
	store := s.site.Store
	if ref == "" {
		return "", errors.New("the run's id is empty; to see the runs: muster list")
	} else if store.Has(ref) && store.Dir(ref) != artifacts.MirrorDir(s.site.Paths.State, ref) {
		return ref, nil
	}
	if store.Has(ref) {
		s.grid.freshenMirror(ref)
		return ref, nil
	}
	// The name of a run here needs no word from the hub.
	if s.grid.grid.Exists() && !slices.ContainsFunc(store.Named(ref), isUnfinished) && s.grid.freshen() && store.Has(ref) {
		return ref, nil
	}
	if named := s.Names().holders(ref); len(named) > 0 {
		return s.Names().pick(named)
	}
	if _, err := s.Load(ref); err == nil {
		return ref, nil
	}
	runs, err := s.Briefs()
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
		if s.IsTask != nil && s.IsTask(ref) {
			return "", fmt.Errorf("%w: %q is a task that has not started (muster backlog shows what it waits for)", artifacts.ErrNoRun, ref)
		}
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

func isUnfinished(run artifacts.Run) bool { return !run.State.Ended() }

// Filter chooses among the runs. With none of All and States, it takes those that are not ended, hold
// unapplied work, or ended in the last day. Only All and Archived take archived runs.
type Filter struct {
	All    bool
	States []artifacts.State
	// Archived takes only the archived runs, of any age.
	Archived bool
	// Dir, if set, takes only the runs of that folder's project.
	Dir string
	// Warn, if set, is told of runs that cannot be listed.
	Warn func(string)
}

// List returns the runs that the filter takes, oldest first.
func (s *Set) List(filter Filter) ([]artifacts.Run, error) {
	project := ""
	if filter.Dir != "" {
		dir, err := s.site.AbsFolder(filter.Dir)
		if err != nil {
			return nil, err
		}
		project = config.ProjectRoot(dir)
	}
	return s.Where(func(run artifacts.Run) bool {
		return (project == "" || Within(project, run.Cwd)) && filter.takes(run)
	}, filter.Warn)
}

func (f Filter) takes(run artifacts.Run) bool {
	switch {
	case f.Archived && !run.Archived, run.Archived && !f.Archived && !f.All:
		return false
	case len(f.States) > 0:
		return slices.Contains(f.States, run.State)
	default:
		return f.All || f.Archived || !run.State.Ended() || run.HasUnappliedWork() || time.Since(run.Changed) < recently
	}
}

// Within reports whether path is the folder or is below it.
func Within(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// Requests returns the open requests, oldest first.
func (s *Set) Requests() ([]artifacts.Request, error) {
	runs, err := s.Where(func(run artifacts.Run) bool { return run.Attention == artifacts.AttentionRequest }, nil)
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
