// Package pisubagents shows the async runs of the pi-subagents extension as muster's own, and controls
// them through that extension's control files. It never changes a run's status or log, and never
// signals a process.
//
// A folder is one of their run directories, and holds one run or several. A catalog lists the folders
// and ties their runs together. A thread follows one conversation, and remembers which lines of its
// file make the transcript.
//
// It is for muster's own use. Its names stay, but other programs reach these runs through runtime.Fleet.
package pisubagents

import (
	"fmt"
	"slices"
	"sync"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// Source is one user's runs of pi-subagents. It is safe for concurrent use.
type Source struct {
	root string

	mu      sync.Mutex
	catalog *catalog
}

// Open returns the runs under the root that pi-subagents uses in env. The root need not exist yet.
func Open(env config.Env) *Source {
	root := findRoot(env)
	return &Source{root: root, catalog: newCatalog(root)}
}

// RunsWhere returns whole the runs that keep accepts, oldest first. keep is first given a run that
// came to rest long ago in brief, and the log of one that it turns down is not read. With no
// root there are none. A root that is not the user's own is an error.
func (s *Source) RunsWhere(keep func(artifacts.Run) bool) ([]artifacts.Run, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.catalog.scan(everyFolder); err != nil {
		return nil, err
	}
	var runs []artifacts.Run
	for _, entry := range s.catalog.entries {
		run := s.catalog.briefView(entry)
		if run.Brief && keep(run) {
			run = s.catalog.view(entry).Run
		}
		if !run.Brief && keep(run) {
			runs = append(runs, run)
		}
	}
	slices.SortFunc(runs, artifacts.CompareAge)
	return runs, nil
}

// Load returns the run with exactly this id. If there is none, the error wraps artifacts.ErrNoRun.
func (s *Source) Load(id string) (artifacts.Run, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	view, err := s.find(id)
	return view.Run, err
}

// find reads a run as of now. The caller holds the lock for as long as it uses the view's thread.
func (s *Source) find(id string) (view, error) {
	if err := s.catalog.scan(everyFolder); err != nil {
		return view{}, fmt.Errorf("%w: %s (%w)", artifacts.ErrNoRun, id, err)
	}
	at := slices.IndexFunc(s.catalog.entries, func(e entry) bool { return e.id == id })
	if at < 0 {
		return view{}, fmt.Errorf("%w: %s", artifacts.ErrNoRun, id)
	}
	return s.catalog.view(s.catalog.entries[at]), nil
}
