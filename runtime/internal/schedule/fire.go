package schedule

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"
)

const (
	// grace is how late a firing may be, and not count as missed.
	grace = 5 * time.Minute
	// correction is how far a clock must go back to count as one that was wrong. After a smaller step
	// the schedule waits, so that nothing fires twice.
	correction  = 3 * time.Hour
	keptFirings = 200
)

// Outcome is what became of a firing.
type Outcome string

// The outcomes of a firing.
const (
	Launched Outcome = "launched"
	Skipped  Outcome = "skipped" // the last run was still at work
	Missed   Outcome = "missed"  // nothing fired it in time
	Failed   Outcome = "failed"  // the launch was refused, and is tried again
)

// Firing is one time of a schedule, or a stretch of them that were skipped or missed.
type Firing struct {
	// Due is the time that the rule names, and At is when it was dealt with.
	Due     time.Time `json:"due"`
	At      time.Time `json:"at"`
	Outcome Outcome   `json:"outcome,omitempty"`
	Run     string    `json:"run,omitempty"`
	Reason  string    `json:"reason,omitempty"`
	// Repeats counts how often the same thing happened again, up to At.
	Repeats int `json:"repeats,omitempty"`
}

// Fired is a firing with its schedule.
type Fired struct {
	Entry  Entry
	Firing Firing
}

// Launcher is the fleet, as schedules see it.
type Launcher interface {
	// Launch starts a job as a run of this name. The id is set if the run exists, even with an error.
	Launch(ctx context.Context, job json.RawMessage, name string) (id string, err error)
	// Find returns the id of the run with this name, or "".
	Find(name string) (id string, err error)
	// Busy reports whether a run is still at work.
	Busy(id string) bool
}

// FireDue deals with each schedule whose time has come. If none has, it takes no lock and writes nothing.
// A schedule that cannot be read or saved is an error, and does not hold up the others.
func (b Book) FireDue(ctx context.Context, now time.Time, launcher Launcher) ([]Fired, error) {
	now = now.UTC()
	entries, err := b.All()
	faults := []error{err}
	var fired []Fired
	for _, entry := range entries {
		if !entry.needsWork(now) {
			faults = append(faults, entry.Problem)
			continue
		}
		faults = append(faults, b.locked(ctx, func() error {
			// Another process may have fired, paused or removed it since it was read.
			firer := firer{book: b, entry: b.read(entry.ID), now: now, launcher: launcher}
			if errors.Is(firer.entry.Problem, fs.ErrNotExist) || !firer.entry.needsWork(now) {
				return nil
			}
			err := firer.take(ctx)
			for _, firing := range firer.fired {
				fired = append(fired, Fired{Entry: firer.entry, Firing: firing})
			}
			return err
		}))
	}
	return fired, errors.Join(faults...)
}

func (e Entry) needsWork(now time.Time) bool {
	return e.Starting != nil || e.isDue(now) || e.clockWasWrong(now)
}

func (e Entry) isDue(now time.Time) bool { return !e.Paused && !e.Next.IsZero() && !e.Next.After(now) }

func (e Entry) clockWasWrong(now time.Time) bool {
	return e.Rule.Repeats() && e.Reckoned.Sub(now) > correction
}

// runName is the name of the schedule's next run. It is how that run is found after a crash.
func (e Entry) runName() string {
	name := fmt.Sprintf("%s-%d", e.ID, e.Launched+1)
	if e.Name == "" {
		return name
	}
	return e.Name + "-" + name
}

// firer deals with one schedule that is due. Its user has the lock.
type firer struct {
	book     Book
	entry    Entry
	now      time.Time
	launcher Launcher
	next     series
	fired    []Firing
}

func (f *firer) take(ctx context.Context) (err error) {
	entry := &f.entry
	if f.next, err = entry.Rule.series(); err == nil {
		err = f.recoverStart()
	}
	if err == nil && entry.clockWasWrong(f.now) {
		f.moveOn(f.now)
	}
	if err == nil && entry.isDue(f.now) {
		err = f.fire(ctx)
	}
	if err != nil {
		return fmt.Errorf("schedule %s: %w", entry.Label(), err)
	}
	return f.book.save(*entry)
}

// recoverStart settles a launch whose process died. If it made no run, its time is still due.
func (f *firer) recoverStart() error {
	if f.entry.Starting == nil {
		return nil
	}
	id, err := f.launcher.Find(f.entry.runName())
	if err != nil {
		return err
	} else if id != "" {
		f.launched(*f.entry.Starting, id)
	}
	f.entry.Starting = nil
	return nil
}

func (f *firer) fire(ctx context.Context) error {
	entry := &f.entry
	firing := Firing{Due: f.next.latest(entry.Next, f.now), At: f.now}
	if firing.Due.After(entry.Next) {
		// The history tells already of a time whose launch failed.
		if last := len(entry.History) - 1; last < 0 || entry.History[last].Outcome != Failed || f.next(entry.Next).Before(firing.Due) {
			f.record(Firing{Due: entry.Next, At: f.now}, Missed, "its time passed, and only the latest is made up")
		}
		entry.Next = firing.Due
	}
	switch {
	case entry.SkipMissed && f.now.Sub(firing.Due) > grace:
		f.record(firing, Missed, "its time passed, and this schedule makes up none")
		f.moveOn(firing.Due)
		return nil
	case entry.LastRun != "" && f.launcher.Busy(entry.LastRun):
		f.record(firing, Skipped, fmt.Sprintf("run %s was still at work", entry.LastRun))
		f.moveOn(firing.Due)
		return nil
	}

	entry.Starting = &firing
	if err := f.book.save(*entry); err != nil {
		return err
	}
	id, err := f.launcher.Launch(ctx, entry.Job, entry.runName())
	entry.Starting = nil
	switch {
	case id != "":
		f.launched(firing, id)
	case ctx.Err() != nil:
		return ctx.Err()
	default:
		// The time stays due: the next caller may have the key or the program that this one lacks.
		f.record(firing, Failed, err.Error())
	}
	return nil
}

func (f *firer) launched(firing Firing, id string) {
	firing.Run, f.entry.LastRun = id, id
	f.entry.Launched++
	f.record(firing, Launched, "")
	f.moveOn(firing.Due)
}

func (f *firer) moveOn(after time.Time) { f.entry.Next, f.entry.Reckoned = f.next(after), f.now }

// record adds a firing to the history. One that repeats the last is merged with it, so that a night of
// them does not push the launches out.
func (f *firer) record(firing Firing, outcome Outcome, reason string) {
	firing.Outcome, firing.Reason = outcome, reason
	history := f.entry.History
	if last := len(history) - 1; last >= 0 && outcome != Launched && history[last].Outcome == outcome && history[last].Reason == reason {
		history[last].At = firing.At
		history[last].Repeats++
		firing.Repeats = history[last].Repeats
	} else {
		f.entry.History = append(slices.Delete(history, 0, max(0, len(history)+1-keptFirings)), firing)
	}
	f.fired = append(f.fired, firing)
}
