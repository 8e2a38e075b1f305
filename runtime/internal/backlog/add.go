package backlog

import (
	"context"
	"fmt"
	"time"

	"github.com/agent-muster/muster/runtime/internal/launch"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// Spec asks for a task.
type Spec struct {
	// Launch is what its run is launched with. Only Task is needed: the name is made from that, the mission's
	// defaults fill in the rest, and the agent is worker.
	Launch launch.Spec
	// After names the tasks and runs that it comes after.
	After []string
	Hold  bool
	// Land has its finished work join the merge queue. Left out, it is as its mission says.
	Land *bool
}

// Changed is the tasks that were added or changed, as they stand afterwards.
type Changed struct {
	Tasks []Task
	// Notes tell what was picked for the user, and what was ignored.
	Notes []string
}

// Author is who adds or changes tasks.
type Author int

// The authors.
const (
	Person Author = iota
	// Agent is held to what an agent may launch, and can neither rewrite nor start a task of anyone else's.
	Agent
	// Planner proposes the tasks of a mission, in place of those that it has proposed before.
	Planner
)

// Add adds tasks to the end of the backlog, all of them or none, and starts those that are ready. They
// may come after one another, in any order.
func (b *Backlog) Add(ctx context.Context, by Author, specs ...Spec) (Changed, error) {
	if len(specs) > MaxTasks {
		return Changed{}, errTooMany(len(specs))
	}
	checker := newChecker(b, by)
	added := make([]*record, len(specs))
	for i, spec := range specs {
		task := &record{Created: time.Now().UTC(), Held: spec.Hold, Proposed: by == Planner, Delegated: by == Agent}
		if err := checker.fill(ctx, task, spec); err != nil {
			return Changed{}, err
		}
		added[i] = task
	}
	err := b.change(ctx, func(board *board) error {
		if by == Planner && len(added) > 0 {
			board.withdrawPlan(added[0].Spec.Mission)
		}
		if err := board.admit(added, by); err != nil {
			return err
		}
		for i, task := range added {
			if err := board.setAfter(task, specs[i].After); err != nil {
				return err
			}
		}
		return board.checkCycles(added)
	})
	if err != nil {
		return Changed{}, err
	}
	return b.afterChange(ctx, added, checker.notes)
}

func errTooMany(count int) error {
	return fmt.Errorf("that would make %d tasks, and the limit is 10,000; add the rest once some have started, or drop some", count)
}

// admit gives new tasks their ids and names, and puts them at the end.
func (b *board) admit(added []*record, by Author) error {
	if err := b.checkRoom(len(added)); err != nil {
		return err
	}
	names, err := b.newNamer()
	if err != nil {
		return err
	}
	// The names that were chosen come first, so that none of those that are made up takes one.
	for _, task := range added {
		if task.name() == "" {
			continue
		} else if err := b.checkName(task.name()); err != nil && by == Planner {
			return runner.NewPlanError(err)
		} else if err != nil {
			return err
		}
		b.byName[task.name()] = task
	}
	for _, task := range added {
		if task.name() == "" {
			task.Spec.Name = names.fresh(slug(task.Spec.Task))
		}
		task.ID = b.newID()
		b.add(task)
	}
	b.changed = true
	return nil
}

func (b *board) checkRoom(more int) error {
	for _, task := range b.Tasks {
		if task.pending() {
			more++
		}
	}
	if more > MaxTasks {
		return errTooMany(more)
	}
	return nil
}

// withdrawPlan takes back the tasks that were proposed for a mission. One that another task comes after is only dropped.
func (b *board) withdrawPlan(mission string) {
	isProposed := func(task *record) bool { return task.Proposed && task.Spec.Mission == mission }
	needed := map[string]bool{}
	for _, task := range b.Tasks {
		for _, id := range task.After {
			needed[id] = needed[id] || !isProposed(task)
		}
	}
	b.keepOnly(func(task *record) bool {
		if !isProposed(task) {
			return true
		}
		task.Proposed, task.Dropped = false, true
		return needed[task.ID]
	})
}
