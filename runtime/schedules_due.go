package runtime

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/flow"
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

// ScheduleHistory returns the latest firings of a schedule, or of all if ref is empty, oldest first.
func (f *Fleet) ScheduleHistory(ref string) ([]Firing, error) {
	entries, err := f.book().All()
	if ref != "" {
		var entry schedule.Entry
		entry, err = f.book().Find(ref)
		entries, err = []schedule.Entry{entry}, errors.Join(err, entry.Problem)
	}
	history := []Firing{}
	for _, entry := range entries {
		for _, firing := range entry.History {
			shown := firingOf(entry, firing)
			if status, err := f.site.Store.Load(firing.Run); err == nil {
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
}

// RunDue fires the schedules whose time has come, and resumes the runs whose usage limit is over. Any
// number of processes may call it at once. With an error, the result still has all that was done.
func (f *Fleet) RunDue(ctx context.Context) (Due, error) {
	firings, firingErr := f.FireSchedules(ctx)
	resumed, resumeErr := f.runs.ResumeDue(ctx)
	return Due{Firings: firings, Resumed: resumed}, errors.Join(firingErr, resumeErr)
}

// FireSchedules is the half of RunDue that does not list the runs, for a caller that watches them
// already. Its error names each firing that failed.
func (f *Fleet) FireSchedules(ctx context.Context) ([]Firing, error) {
	fired, err := f.book().FireDue(ctx, time.Now(), scheduleLauncher{f})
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
type scheduleLauncher struct{ fleet *Fleet }

func (l scheduleLauncher) Launch(ctx context.Context, data json.RawMessage, name string) (string, error) {
	job, err := decodeJob(data)
	if err != nil {
		return "", err
	}
	var launched Launched
	if job.options().Name = name; job.Workflow != nil {
		launched, err = l.fleet.flows.Launch(ctx, flow.Request{Spec: *job.Workflow, Scheduled: true})
	} else {
		launched, err = l.fleet.Launch(ctx, *job.Launch)
	}
	return launched.Run.ID, err
}

// Find goes through every run, since the crash that it follows may have kept one out of the index.
func (l scheduleLauncher) Find(name string) (string, error) {
	runs, err := l.fleet.site.Store.Runs()
	if at := slices.IndexFunc(runs, func(run artifacts.Run) bool { return run.Name == name }); at >= 0 {
		return runs[at].ID, nil
	}
	return "", err
}

func (l scheduleLauncher) Busy(id string) bool {
	status, err := l.fleet.site.Store.Load(id)
	return err == nil && !status.Run.AtRest()
}
