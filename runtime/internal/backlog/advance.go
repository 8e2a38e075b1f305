package backlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/launch"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// maxFailures is about how many failed tasks one Advance tries again, and how many others may fail before it
// gives up. A fault that they all share would otherwise cost a launch for each, whenever a run ends.
const maxFailures = 20

// Advance queues the finished work that is to land, and starts the tasks that are ready, in order, while slots
// are free. It returns those that it started.
// A task that cannot start is blocked, and is no error. It is safe to call at any time, and from many processes.
func (b *Backlog) Advance(ctx context.Context) (started []Task, err error) {
	var queueErr error
	if b.exists() {
		err = b.change(ctx, func(board *board) error {
			queueErr = b.submitFinished(ctx, board)
			started, err = b.startReady(ctx, board)
			return err
		})
	}
	return started, errors.Join(err, queueErr, b.advanced(ctx))
}

// resumeUnbegun gives a runner to each run whose starter was killed before it had started one. Such a
// task is unrecorded only once, so a runner that keeps dying is not started for ever.
func (b *Backlog) resumeUnbegun(ctx context.Context, board *board) {
	for _, id := range board.unrecorded {
		if status, err := b.runs.Load(id); err == nil && status.Run.State == artifacts.Lost && !b.hasRun(id) {
			_, _ = b.site.Send(ctx, status, artifacts.Command{Verb: artifacts.Resume}) // It then stays lost, for a person to see.
		}
	}
}

// hasRun reports whether a run has ever been at work, or may have been.
func (b *Backlog) hasRun(id string) bool {
	for event, err := range b.site.Store.Events(id) {
		if err != nil || event.State != nil && event.State.To == artifacts.Running {
			return true
		}
	}
	return false
}

func (b *Backlog) startReady(ctx context.Context, board *board) (started []Task, err error) {
	var ready []*record
	failedBefore := 0
	for _, task := range board.Tasks {
		if task.pending() && board.standingOf(task).isReady() {
			ready = append(ready, task)
			if task.Problem != nil {
				failedBefore++
			}
		}
	}
	if len(ready) == 0 {
		return nil, nil
	}
	slots, err := countSlots(b.site)
	if err != nil {
		return nil, err
	}
	failures := 0
	for _, task := range ready {
		isRetry := task.Problem != nil
		isLocal := !launch.IsElsewhere(task.Spec.On) // The hub queues the others.
		switch {
		case isLocal && !slots.isFree(task.Spec.Cwd):
			continue
		case isRetry && rand.IntN(failedBefore) >= maxFailures: // Chance picks them, so that each gets its turn in time.
			continue
		case !isRetry && failures >= maxFailures:
			continue
		}
		err := b.start(ctx, board, task)
		task.Started = b.site.Store.Has(task.ID)
		if task.Started {
			if isLocal {
				slots.taken++
			}
			task.Problem, board.changed = nil, true
			delete(board.known, task.ID)
			started = append(started, board.view(task))
			continue
		} else if ctx.Err() != nil {
			break
		}
		board.setProblem(task, err)
		if !isRetry {
			failures++
		}
	}
	return started, nil //nolint:nilerr // The starts before a cancel stand, and must be saved.
}

// setProblem notes why a task cannot go on, or with nil that it can.
func (b *board) setProblem(task *record, err error) {
	var found *problem
	if unusable, ok := errors.AsType[*workError](err); ok {
		found = &problem{Message: unusable.Error(), By: unusable.ids}
	} else if err != nil {
		found = &problem{Message: b.site.Conceal(err.Error())}
	}
	if reflect.DeepEqual(found, task.Problem) {
		return
	}
	isNews := task.Problem == nil
	task.Problem, b.changed = found, true
	if isNews {
		b.announce(task)
	}
}

// announce tells notify.command of a task's problem, which no run would announce.
func (b *board) announce(task *record) {
	data, err := json.Marshal(struct {
		Event   string `json:"event"`
		Message string `json:"message"`
		Task    Task   `json:"task"`
	}{"task_blocked", plain.Line("task " + task.name() + " is blocked: " + task.Problem.Message), b.view(task)})
	if settings, loadErr := config.LoadUser(b.site.Paths); err == nil && loadErr == nil { // muster doctor reports the settings.
		b.site.Notifier().Notify(settings, data)
	}
}

// start launches a task's run, from the work of those that it comes after.
func (b *Backlog) start(ctx context.Context, board *board, task *record) error {
	spec := task.Spec
	// What a sandboxed run has made runs outside only once a person has taken it.
	if slices.ContainsFunc(task.After, func(id string) bool { return board.run(id) != nil && board.run(id).Sandbox }) {
		spec.Sandbox = new(true)
	}
	p, err := b.launcher.Plan(ctx, launch.Request{Spec: spec, MayShare: true, Position: launch.Position{Delegated: task.Delegated}})
	if err != nil {
		return err
	}
	if err := (foundation{b, board, task, &p}).lay(ctx); err != nil {
		return err
	}
	p.ID = task.ID
	_, err = b.launcher.Start(ctx, p)
	return err
}

// slotCount compares the runs that hold or want a slot with the concurrency limit. It goes by their logs and
// not by the locks, of which a run holds two for a moment.
type slotCount struct {
	site   runner.Site
	taken  int
	limits map[string]int
}

func countSlots(site runner.Site) (*slotCount, error) {
	ids, err := site.Store.LiveIDs()
	if err != nil {
		return nil, fmt.Errorf("count the free slots: %w", err)
	}
	working, parents := map[string]bool{}, map[string]bool{}
	for _, id := range ids {
		status, err := site.Store.Load(id)
		if run := status.Run; err == nil && run.State.Live() {
			working[id], parents[run.Parent] = len(run.Requests) == 0 && run.Driver != artifacts.DriverWorkflow, true
		}
	}
	count := &slotCount{site: site, limits: map[string]int{}}
	for id, works := range working {
		if works && !parents[id] {
			count.taken++
		}
	}
	return count, nil
}

func (s *slotCount) isFree(dir string) bool {
	if _, known := s.limits[dir]; !known {
		settings, err := config.Load(s.site.Paths, dir)
		if err != nil {
			settings = config.Defaults() // The launch reports it.
		}
		s.limits[dir] = settings.Limits.Concurrency
	}
	return s.taken < s.limits[dir]
}
