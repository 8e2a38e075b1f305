package backlog

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config/suggest"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// maxAfter is how many tasks and runs one task may name.
const maxAfter = 1000

// setAfter has a task come after the tasks and runs of these names.
func (b *board) setAfter(task *record, refs []string) error {
	if len(refs) > maxAfter {
		return fmt.Errorf("task %s comes after more than %d others; name only the last of each line of them", task.name(), maxAfter)
	}
	task.After = nil
	for _, ref := range refs {
		id, err := b.resolve(strings.TrimSpace(ref))
		if before := b.byID[id]; task.Proposed && (before == nil || before.Spec.Mission != task.Spec.Mission) {
			return runner.NewPlanError(fmt.Errorf("%s comes after %.120q, which is not in the plan", task.name(), ref))
		} else if err != nil {
			return err
		}
		if !slices.Contains(task.After, id) {
			task.After = append(task.After, id)
		}
	}
	return nil
}

// resolve finds the id of the task or the run that a word names. Of namesakes it takes the task that has yet to start, or else the latest.
func (b *board) resolve(ref string) (string, error) {
	task := b.named(ref)
	if task != nil && task.pending() {
		return task.ID, nil
	}
	status, err := b.runs.Find(ref)
	run := status.Run
	isLaterNamesake := task != nil && run.Name == ref && run.ID != task.ID && run.Created.After(task.Created)
	switch {
	case task != nil && !isLaterNamesake && task.Dropped:
		return "", fmt.Errorf("task %s was dropped, so nothing can come after it; to bring it back: muster backlog start %[1]s", task.name())
	case task != nil && !isLaterNamesake:
		return task.ID, nil
	case errors.Is(err, artifacts.ErrNoRun) || ref == "":
		return "", fmt.Errorf("no task or run is called %.120q (muster backlog and muster list show them)%s", ref, suggest.Hint(ref, b.names()))
	case err != nil:
		return "", err
	case run.Source != artifacts.SourceMuster:
		return "", fmt.Errorf("run %s belongs to %s, which does not tell muster when it ends; wait for it, and then add the task", run.Label(), run.Source)
	}
	return run.ID, nil
}

// checkCycles refuses tasks that would come after themselves.
func (b *board) checkCycles(tasks []*record) error {
	cleared, onPath := map[string]bool{}, map[string]bool{}
	var path []string
	var visit func(task *record) error
	visit = func(task *record) error {
		if task == nil || task.Started || cleared[task.ID] {
			return nil
		}
		path = append(path, task.ID)
		if onPath[task.ID] {
			cycle := b.labels(path[slices.Index(path, task.ID):])
			if len(cycle) > 10 {
				cycle = slices.Concat(cycle[:5], []string{"…"}, cycle[len(cycle)-4:])
			}
			return fmt.Errorf("that would make a cycle, in which no task could start: %s; take one of these out", strings.Join(cycle, " after "))
		}
		onPath[task.ID] = true
		for _, id := range task.After {
			if err := visit(b.byID[id]); err != nil {
				return err
			}
		}
		path, cleared[task.ID] = path[:len(path)-1], true
		return nil
	}
	for _, task := range tasks {
		if err := visit(task); err != nil && task.Proposed {
			return runner.NewPlanError(err)
		} else if err != nil {
			return err
		}
	}
	return nil
}
