package backlog

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/runs"
)

// lookPause is how often a wait looks whether a task has started.
const lookPause = 500 * time.Millisecond

// isPending reports whether a word names a task that may yet start.
func (b *Backlog) isPending(ref string) bool {
	tasks, err := b.read()
	if err != nil {
		return false // It is reported where the tasks are listed.
	}
	task := tasks.named(ref)
	return task != nil && task.pending()
}

// Wait is runs.Watcher.Wait, for names that may also be those of tasks that have not started.
// It fails for a task that is held, blocked or dropped, since that would be a wait for a person.
func (b *Backlog) Wait(ctx context.Context, spec runs.WaitSpec) (runs.WaitResult, error) {
	if len(spec.Refs) == 0 {
		return b.runs.Watcher().Wait(ctx, spec)
	}
	refs, timeout, began := b.withTaskIDs(spec.Refs), spec.Timeout, time.Now()
	for {
		started, waiting, err := b.splitStarted(refs)
		if err != nil {
			return runs.WaitResult{}, err
		}
		spec.Refs, spec.Timeout = started, timeout
		if timeout > 0 {
			spec.Timeout = max(timeout-time.Since(began), time.Millisecond)
		}
		if len(waiting) == 0 {
			return b.runs.Watcher().Wait(ctx, spec)
		}
		result, over, err := b.waitAWhile(ctx, spec)
		if err != nil || over {
			return result, err
		} else if timeout > 0 && time.Since(began) >= timeout {
			result.TimedOut, result.Unstarted = true, waiting
			return result, nil
		}
	}
}

// withTaskIDs puts ids for the names of tasks, which an earlier run may have had too. A run that has not ended keeps its name.
func (b *Backlog) withTaskIDs(refs []string) []string {
	tasks, err := b.read()
	if err != nil {
		return refs // Runs go on while the file is damaged.
	}
	refs = slices.Clone(refs)
	for i, ref := range refs {
		if task := tasks.named(ref); task != nil && task.pending() {
			if run, err := b.runs.Get(ref); err != nil || run.State.Ended() {
				refs[i] = task.ID
			}
		}
	}
	return refs
}

// splitStarted returns the refs that are of runs, and the names of the tasks that have yet to start.
func (b *Backlog) splitStarted(refs []string) (started, waiting []string, err error) {
	board, err := b.look()
	if err != nil {
		return refs, nil, nil //nolint:nilerr // Runs go on while the file is damaged.
	}
	for _, ref := range refs {
		task := board.byID[ref]
		if task == nil || task.Started {
			started = append(started, ref)
			continue
		}
		if view := board.view(task); view.State != Waiting {
			return nil, nil, fmt.Errorf("%s; it will not start until you have seen to that (muster backlog)", view.Summary())
		}
		waiting = append(waiting, task.name())
	}
	return started, waiting, nil
}

// waitAWhile waits on the runs of spec for one pause, and reports whether they end a wait that is for tasks too.
func (b *Backlog) waitAWhile(ctx context.Context, spec runs.WaitSpec) (result runs.WaitResult, over bool, err error) {
	pause := time.After(lookPause)
	if len(spec.Refs) > 0 {
		spec.Timeout = lookPause
		result, err = b.runs.Watcher().Wait(ctx, spec)
		needsPerson := slices.ContainsFunc(result.Runs, func(run artifacts.Run) bool { return !run.AtRest() })
		if err != nil || !result.TimedOut && (!spec.All || needsPerson) {
			return result, true, err
		}
	}
	select {
	case <-ctx.Done():
	case <-pause:
	}
	return result, false, ctx.Err()
}
