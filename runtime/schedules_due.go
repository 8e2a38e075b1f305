package runtime

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/dirwatch"
	"github.com/agent-muster/muster/runtime/internal/flow"
	"github.com/agent-muster/muster/runtime/internal/launch"
	"github.com/agent-muster/muster/runtime/internal/schedule"
)

// FiringOutcome is what became of a firing.
type FiringOutcome string

// The outcomes of a firing.
const (
	FiringLaunched = FiringOutcome(schedule.Launched)
	// FiringSkipped came while the schedule's last run was still at work.
	FiringSkipped = FiringOutcome(schedule.Skipped)
	// FiringMissed passed while nothing called RunDue, and was not made up.
	FiringMissed = FiringOutcome(schedule.Missed)
	// FiringFailed could not be launched. Each RunDue tries it again.
	FiringFailed = FiringOutcome(schedule.Failed)
)

// Firing is one of a schedule's times, with what became of it.
type Firing struct {
	// Schedule is the schedule's name, or its id if it has none.
	Schedule string `json:"schedule"`
	// Due is the time that the schedule names, and At is when it was dealt with.
	Due     time.Time     `json:"due"`
	At      time.Time     `json:"at"`
	Outcome FiringOutcome `json:"outcome"`
	// Run is the id of the run that it launched. In a history, State is that run's, unless it was pruned.
	Run    string          `json:"run,omitempty"`
	State  artifacts.State `json:"state,omitempty"`
	Reason string          `json:"reason,omitempty"`
	// Repeats counts how often the same outcome came again for the same reason, up to At.
	Repeats int `json:"repeats,omitempty"`
}

func firingOf(entry schedule.Entry, firing schedule.Firing) Firing {
	return Firing{
		Schedule: entry.Label(), Due: firing.Due, At: firing.At, Outcome: FiringOutcome(firing.Outcome),
		Run: firing.Run, Reason: firing.Reason, Repeats: firing.Repeats,
	}
}

func (s scheduler) ScheduleHistory(ref string) ([]Firing, error) {
	entries, err := s.book().All()
	if ref != "" {
		var entry schedule.Entry
		entry, err = s.book().Find(ref)
		entries, err = []schedule.Entry{entry}, errors.Join(err, entry.Problem)
	}
	history := []Firing{}
	for _, entry := range entries {
		for _, firing := range entry.History {
			shown := firingOf(entry, firing)
			if status, err := s.site.Store.Load(firing.Run); err == nil {
				shown.State = status.Run.State
			}
			history = append(history, shown)
		}
	}
	slices.SortStableFunc(history, func(a, b Firing) int { return a.Due.Compare(b.Due) })
	return history, err
}

// Due is what a call of RunDue did.
type Due struct {
	Firings []Firing `json:"firings"`
	// Resumed are the runs whose usage limit was over.
	Resumed []artifacts.Run `json:"resumed"`
	// Started are the tasks of the backlog that were ready.
	Started []Task `json:"started,omitempty"`
}

func (s scheduler) RunDue(ctx context.Context) (Due, error) {
	firings, firingErr := s.FireSchedules(ctx)
	resumed, resumeErr := s.runs.All().ResumeDue(ctx)
	started, startErr := s.backlog.Advance(ctx)
	return Due{Firings: firings, Resumed: resumed, Started: started}, errors.Join(firingErr, resumeErr, startErr)
}

func (s scheduler) FireSchedules(ctx context.Context) ([]Firing, error) {
	fired, err := s.book().FireDue(ctx, time.Now(), scheduleLauncher{s})
	firings, faults := []Firing{}, []error{err}
	for _, one := range fired {
		firings = append(firings, firingOf(one.Entry, one.Firing))
		if one.Firing.Outcome == schedule.Failed {
			faults = append(faults, fmt.Errorf("schedule %s could not launch its run: %s", one.Entry.Label(), one.Firing.Reason))
		}
	}
	return firings, errors.Join(faults...)
}

// scheduleLauncher is the fleet as a schedule.Launcher.
type scheduleLauncher struct{ scheduler }

func (l scheduleLauncher) Launch(ctx context.Context, data json.RawMessage, name string) (string, error) {
	job, err := decodeJob(data)
	if err != nil {
		return "", err
	}
	var launched Launched
	job.options().Name = name
	if job.Workflow != nil {
		launched, err = l.flows.Launch(ctx, flow.Request{Spec: *job.Workflow, Scheduled: true})
	} else {
		launched, err = l.launcher.Launch(ctx, launch.Request{Spec: *job.Launch})
	}
	return launched.Run.ID, err
}

// Find goes through every run, since the crash that it follows may have kept one out of the index.
func (l scheduleLauncher) Find(name string) (string, error) {
	runs, err := l.site.Store.Runs()
	if at := slices.IndexFunc(runs, func(run artifacts.Run) bool { return run.Name == name }); at >= 0 {
		return runs[at].ID, nil
	}
	return "", err
}

func (l scheduleLauncher) Busy(id string) bool {
	status, err := l.site.Store.Load(id)
	return err == nil && !status.Run.AtRest()
}

func (s scheduler) WatchSchedules(ctx context.Context) <-chan struct{} {
	return dirwatch.Changes(ctx, s.book().Dir(), time.Minute)
}
