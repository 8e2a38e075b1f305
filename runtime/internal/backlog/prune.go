package backlog

import (
	"context"
	"slices"
)

// Prune calls prune with the runs that must stay, each with the reason, and then forgets the tasks that are over.
// The tasks of a mission stay, and remember whether they were finished. No task starts meanwhile.
func (b *Backlog) Prune(ctx context.Context, dryRun bool, prune func(needed map[string]string) error) error {
	if !b.exists() {
		return prune(nil)
	}
	var pruneErr error
	err := b.change(ctx, func(board *board) error {
		for _, task := range board.Tasks {
			if task.Started && board.run(task.ID) != nil {
				finished, _ := board.outcomeOf(task.ID)
				task.Finished, board.changed = finished, board.changed || finished != task.Finished
			}
		}
		if dryRun {
			pruneErr, board.changed = prune(board.needed()), false
			return nil
		}
		// A task whose run is gone would start again, if it were not known to have started.
		if err := b.save(board.book); err != nil {
			return err
		}
		pruneErr = prune(board.needed())
		board.forgetOver()
		return nil
	})
	if err != nil {
		return err
	}
	return pruneErr
}

// needed returns the runs whose answers a task has yet to be given.
func (b *board) needed() map[string]string {
	needed := map[string]string{}
	for _, task := range slices.Backward(b.Tasks) {
		for _, id := range task.After {
			if task.pending() {
				needed[id] = "task " + task.name() + " comes after it"
			}
		}
	}
	return needed
}

// forgetOver removes the tasks that were dropped or whose runs are gone, unless a mission or another task names them.
func (b *board) forgetOver() {
	named := map[string]bool{}
	for _, task := range b.Tasks {
		for _, id := range task.After {
			named[id] = named[id] || task.pending() || task.Spec.Mission != "" || b.site.Store.Has(task.ID)
		}
	}
	b.keepOnly(func(task *record) bool {
		return task.pending() || task.Spec.Mission != "" || named[task.ID] || b.site.Store.Has(task.ID)
	})
}
