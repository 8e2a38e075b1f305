package missionfile

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/durable"
)

const runsFile = "runs.json"

// Run is what a mission remembers of one of its top-level runs, which it outlives.
type Run struct {
	ID    string          `json:"id"`
	Name  string          `json:"name"`
	Title string          `json:"title"`
	State artifacts.State `json:"state"`
	// Commit and PullRequest are where its work went, if it did.
	Commit      string `json:"commit,omitempty"`
	PullRequest string `json:"pull_request,omitempty"`
}

type runList struct {
	Format int   `json:"format"`
	Runs   []Run `json:"runs"`
}

// Runs returns a mission's runs as they were last remembered, oldest first.
func (f Folder) Runs(name string) ([]Run, error) {
	var list runList
	if err := durable.Load(f.path(name, runsFile), &list); !errors.Is(err, fs.ErrNotExist) {
		return list.Runs, err
	}
	return nil, nil
}

// Remember stores these runs, each in place of what was known of it. It writes nothing if they are known as they are.
func (f Folder) Remember(ctx context.Context, name string, runs ...Run) error {
	return f.locked(ctx, name, func(Record) error {
		known, err := f.Runs(name)
		if err != nil {
			return err
		}
		merged, places := slices.Clone(known), make(map[string]int, len(known))
		for at, run := range known {
			places[run.ID] = at
		}
		for _, run := range runs {
			if at, ok := places[run.ID]; ok {
				merged[at] = run
			} else {
				merged = append(merged, run)
			}
		}
		if slices.Equal(known, merged) {
			return nil
		}
		return saveAs(f, name, runsFile, runList{artifacts.Format, merged})
	})
}
