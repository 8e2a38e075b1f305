package landing

import (
	"context"

	"github.com/agent-muster/muster/artifacts"
)

// Intake is the way into the queue for tasks that a person has told to land when they are done.
type Intake struct {
	queue *Queue
	known entries
}

// OpenIntake reads the queue, and starts it if a restart has stopped it.
func OpenIntake(q *Queue) (Intake, error) {
	known, err := q.book.read()
	if err != nil {
		return Intake{}, err
	}
	return Intake{q, known}, q.revive()
}

// IsMended reports whether a run had failed to land, and its agent has been at work since.
func (in Intake) IsMended(run artifacts.Run) bool {
	e := in.known.find(run.ID)
	return e != nil && e.State == artifacts.LandingFailed && run.Changed.After(e.Changed)
}

// Add queues a run, after the work that it builds on. Any of that which has failed to land stays for a
// person, or each task above it would give its agent more rounds.
func (in Intake) Add(ctx context.Context, id string) error {
	_, err := in.queue.add(ctx, []string{id}, Spec{}, func(under string) bool {
		e := in.known.find(under)
		return e != nil && e.State == artifacts.LandingFailed
	})
	return err
}
