package backlog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/artifacts"
)

// Edit stores what edit makes of a task that has not started.
func (b *Backlog) Edit(ctx context.Context, by Author, ref string, edit func(*Spec) error) (Changed, error) {
	checker := newChecker(b, by)
	return b.each(ctx, []string{ref}, &checker.notes, func(board *board, task *record) error {
		if err := errors.Join(checkUnstarted(task), checkAuthor(task, by)); err != nil {
			return err
		}
		was := *task
		spec := Spec{Launch: task.Spec, After: slices.Clone(task.After), Hold: task.Held, Land: &was.Land}
		if err := edit(&spec); err != nil {
			return err
		}
		switch name := spec.Launch.Name; {
		case name == "":
			spec.Launch.Name = was.name()
		case name != was.name():
			if err := board.checkName(name); err != nil {
				return err
			}
		}
		if err := checker.fill(ctx, task, spec); err != nil {
			return err
		}
		task.Held, task.Problem = spec.Hold, nil
		task.Delegated = by == Agent // A person may have given it more than an agent could.
		task.Proposed = task.Proposed && task.Spec.Mission == was.Spec.Mission
		if slices.Equal(spec.After, was.After) {
			return nil
		}
		// What is wrong with this edit is not the planner's to mend.
		defer func(proposed bool) { task.Proposed = proposed }(task.Proposed)
		task.Proposed = false
		if err := board.setAfter(task, spec.After); err != nil {
			return err
		}
		return board.checkCycles([]*record{task})
	})
}

// Move puts a task before another, or with none at the end.
func (b *Backlog) Move(ctx context.Context, ref, before string) (Changed, error) {
	return b.each(ctx, []string{ref}, new([]string), func(board *board, task *record) (err error) {
		if err := checkUnstarted(task); err != nil {
			return err
		}
		var next *record
		if before != "" {
			if next, err = board.find(before); err != nil || next == task {
				return err
			}
		}
		board.Tasks = slices.DeleteFunc(board.Tasks, func(other *record) bool { return other == task })
		at := slices.Index(board.Tasks, next)
		if next == nil {
			at = len(board.Tasks)
		}
		board.Tasks = slices.Insert(board.Tasks, at, task)
		return nil
	})
}

// Hold keeps tasks from starting. It brings back one that was dropped.
func (b *Backlog) Hold(ctx context.Context, by Author, refs ...string) (Changed, error) {
	return b.setHeld(ctx, by, refs, true)
}

// Start lets tasks that are held or dropped start, each when its turn comes.
func (b *Backlog) Start(ctx context.Context, by Author, refs ...string) (Changed, error) {
	return b.setHeld(ctx, by, refs, false)
}

func (b *Backlog) setHeld(ctx context.Context, by Author, refs []string, held bool) (Changed, error) {
	return b.each(ctx, refs, new([]string), func(board *board, task *record) error {
		if task.Started && !held {
			task.Dropped = false
			return nil
		}
		err := checkUnstarted(task)
		if err == nil && (!held || task.Dropped) {
			err = checkAuthor(task, by)
		}
		if err == nil && by == Agent && task.Suspended {
			err = errors.New("the user has parked or stopped the whole fleet, and only they can let it go on")
		}
		if err == nil && task.Dropped {
			err = errors.Join(board.checkName(task.name()), board.checkRoom(1))
		}
		task.Held, task.Dropped, task.Proposed, task.Suspended = held, false, false, false
		return err
	})
}

// Drop gives tasks up. One whose run is at rest can be dropped too, so that its mission finishes without it.
func (b *Backlog) Drop(ctx context.Context, refs ...string) (Changed, error) {
	return b.each(ctx, refs, new([]string), func(board *board, task *record) error {
		if run := board.run(task.ID); task.Started && run != nil && (!run.AtRest() || run.State == artifacts.Parked) {
			return fmt.Errorf("task %s has started, and its run is %s; stop that first: muster stop %s", task.name(), run.State, run.ID)
		}
		task.Dropped, task.Proposed = true, false
		return nil
	})
}

// each changes the tasks that are named, all of them or none, and then starts what is ready.
func (b *Backlog) each(ctx context.Context, refs []string, notes *[]string, change func(*board, *record) error) (Changed, error) {
	var changed []*record
	err := b.change(ctx, func(board *board) error {
		for _, ref := range refs {
			task, err := board.find(ref)
			if err == nil {
				err = change(board, task)
			}
			if err != nil {
				return err
			}
			changed, board.changed = append(changed, task), true
		}
		return nil
	})
	if err != nil {
		return Changed{}, err
	}
	return b.afterChange(ctx, changed, *notes)
}

// afterChange starts what a change has made ready, and reports on the tasks that it was to. The change stands whatever happens here.
func (b *Backlog) afterChange(ctx context.Context, changed []*record, notes []string) (Changed, error) {
	if _, err := b.Advance(ctx); err != nil {
		notes = append(notes, err.Error())
	}
	board, err := b.look()
	if err != nil {
		return Changed{}, err
	}
	tasks := make([]Task, 0, len(changed))
	for _, task := range changed {
		if now := board.byID[task.ID]; now != nil {
			tasks = append(tasks, board.view(now))
		}
	}
	return Changed{Tasks: tasks, Notes: notes}, nil
}

func checkUnstarted(task *record) error {
	if task.Started {
		return fmt.Errorf("task %s has started, as run %s; steer, park or stop that instead", task.name(), task.ID)
	}
	return nil
}

func checkAuthor(task *record, by Author) error {
	if by == Agent && !task.Delegated {
		return fmt.Errorf("task %s is the user's, so only they can rewrite or start it; ask them, or add a task of your own", task.name())
	}
	return nil
}

// Approve lets the proposed tasks of a mission start, but for those that were held since. It starts none itself.
func (b *Backlog) Approve(ctx context.Context, mission string) error {
	return b.eachOf(ctx, mission, func(task *record) { task.Proposed = false })
}

// Abandon drops the tasks of a mission that have not started.
func (b *Backlog) Abandon(ctx context.Context, mission string) error {
	return b.eachOf(ctx, mission, func(task *record) { task.Dropped, task.Proposed = true, false })
}

func (b *Backlog) eachOf(ctx context.Context, mission string, change func(*record)) error {
	return b.change(ctx, func(board *board) error {
		for _, task := range board.Tasks {
			if task.pending() && task.Spec.Mission == mission {
				change(task)
				board.changed = true
			}
		}
		return nil
	})
}
