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
			turn := turn{book: b, entry: b.read(entry.ID), now: now, launcher: launcher}
			if errors.Is(turn.entry.Problem, fs.ErrNotExist) || !turn.entry.needsWork(now) {
				return nil
			}
			err := turn.take(ctx)
			for _, firing := range turn.fired {
				fired = append(fired, Fired{Entry: turn.entry, Firing: firing})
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

// turn is the work on one schedule, under the lock.
type turn struct {
	book     Book
	entry    Entry
	now      time.Time
	launcher Launcher
	next     series
	fired    []Firing
}

func (t *turn) take(ctx context.Context) (err error) {
	entry := &t.entry
	if t.next, err = entry.Rule.series(); err == nil {
		err = t.recoverStart()
	}
	if err == nil && entry.clockWasWrong(t.now) {
		t.moveOn(t.now)
	}
	if err == nil && entry.isDue(t.now) {
		err = t.fire(ctx)
	}
	if err != nil {
		return fmt.Errorf("schedule %s: %w", entry.Label(), err)
	}
	return t.book.save(*entry)
}

// recoverStart settles a launch whose process died. If it made no run, its time is still due.
func (t *turn) recoverStart() error {
	if t.entry.Starting == nil {
		return nil
	}
	id, err := t.launcher.Find(t.entry.runName())
	if err != nil {
		return err
	} else if id != "" {
		t.launched(*t.entry.Starting, id)
	}
	t.entry.Starting = nil
	return nil
}

func (t *turn) fire(ctx context.Context) error {
	entry := &t.entry
	firing := Firing{Due: t.next.latest(entry.Next, t.now), At: t.now}
	if firing.Due.After(entry.Next) {
		// The history tells already of a time whose launch failed.
		if last := len(entry.History) - 1; last < 0 || entry.History[last].Outcome != Failed || t.next(entry.Next).Before(firing.Due) {
			t.record(Firing{Due: entry.Next, At: t.now}, Missed, "its time passed, and only the latest is made up")
		}
		entry.Next = firing.Due
	}
	switch {
	case entry.SkipMissed && t.now.Sub(firing.Due) > grace:
		t.record(firing, Missed, "its time passed, and this schedule makes up none")
		t.moveOn(firing.Due)
		return nil
	case entry.LastRun != "" && t.launcher.Busy(entry.LastRun):
		t.record(firing, Skipped, fmt.Sprintf("run %s was still at work", entry.LastRun))
		t.moveOn(firing.Due)
		return nil
	}

	entry.Starting = &firing
	if err := t.book.save(*entry); err != nil {
		return err
	}
	id, err := t.launcher.Launch(ctx, entry.Job, entry.runName())
	switch entry.Starting = nil; {
	case id != "":
		t.launched(firing, id)
	case ctx.Err() != nil:
		return ctx.Err()
	default:
		// The time stays due: the next caller may have the key or the program that this one lacks.
		t.record(firing, Failed, err.Error())
	}
	return nil
}

func (t *turn) launched(firing Firing, id string) {
	firing.Run, t.entry.LastRun = id, id
	t.entry.Launched++
	t.record(firing, Launched, "")
	t.moveOn(firing.Due)
}

func (t *turn) moveOn(after time.Time) { t.entry.Next, t.entry.Reckoned = t.next(after), t.now }

// record adds a firing to the history. One that repeats the last is merged with it, so that a night of
// them does not push the launches out.
func (t *turn) record(firing Firing, outcome Outcome, reason string) {
	firing.Outcome, firing.Reason = outcome, reason
	history := t.entry.History
	if last := len(history) - 1; last >= 0 && outcome != Launched && history[last].Outcome == outcome && history[last].Reason == reason {
		history[last].At = firing.At
		history[last].Repeats++
		firing.Repeats = history[last].Repeats
	} else {
		t.entry.History = append(slices.Delete(history, 0, max(0, len(history)+1-keptFirings)), firing)
	}
	t.fired = append(t.fired, firing)
}
