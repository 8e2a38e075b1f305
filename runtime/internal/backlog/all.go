package backlog

import (
	"context"
	"errors"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/runs"
)

// All is the verbs that act on every run, with the backlog taken along. Parking or stopping
// every run would otherwise only free the slots for its tasks.
type All struct{ backlog *Backlog }

// All returns the verbs for the whole fleet.
func (b *Backlog) All() All { return All{b} }

// Park holds the tasks, and parks every run that is not at rest.
func (a All) Park(ctx context.Context) ([]artifacts.Run, error) {
	holdErr := a.setSuspended(ctx, true)
	parked, err := a.backlog.runs.All().Park(ctx)
	return parked, errors.Join(holdErr, err)
}

// Stop holds the tasks, and stops every run that has not ended.
func (a All) Stop(ctx context.Context) ([]artifacts.Run, error) {
	holdErr := a.setSuspended(ctx, true)
	stopped, err := a.backlog.runs.All().Stop(ctx)
	return stopped, errors.Join(holdErr, err)
}

// Resume resumes every run that is parked or lost, and then lets go of the tasks that Park or Stop held.
func (a All) Resume(ctx context.Context, spec runs.ResumeSpec) ([]artifacts.Run, error) {
	resumed, err := a.backlog.runs.All().Resume(ctx, spec)
	releaseErr := a.setSuspended(ctx, false)
	if releaseErr == nil {
		_, releaseErr = a.backlog.Advance(ctx)
	}
	return resumed, errors.Join(err, releaseErr)
}

func (a All) setSuspended(ctx context.Context, suspended bool) error {
	if _, err := a.backlog.read(); err != nil || !a.backlog.exists() {
		return nil //nolint:nilerr // No task starts from a file that cannot be read, and the runs must stop all the same.
	}
	return a.backlog.change(ctx, func(board *board) error {
		for _, task := range board.Tasks {
			if task.pending() && task.Suspended != suspended && !task.Proposed {
				task.Suspended, board.changed = suspended, true
			}
		}
		return nil
	})
}
