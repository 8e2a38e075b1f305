package landing

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/wait"
	"github.com/agent-muster/muster/runtime/internal/work"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

const (
	// A lander with nothing to do looks again after a pause, which grows from the first of these to the second.
	shortestPause = 20 * time.Millisecond
	longestPause  = time.Second
	// editPause is how often an attempt looks whether a person has changed its entry.
	editPause = 100 * time.Millisecond
	// maxCuts is how often in a row an attempt may be killed, since its own gate may be the cause.
	maxCuts = 25
	// maxReason is the length of a reason, in characters.
	maxReason = 600
)

// errSuperseded ends an attempt whose entry a person has changed, or taken out.
var errSuperseded = errors.New("the entry has changed")

// lander works through the queue of one repository.
type lander struct {
	*Queue
	repository string
	// blocks has the runs that wait for the user, by id.
	blocks map[string]block
	// retried is the latest run that was given a second attempt after an error.
	retried string
	// movedOn is called whenever a run may have left the queue, which tasks and missions wait for.
	movedOn func()
}

// run takes the first entry that can go on, again and again, until leave finds none open.
func (l *lander) run(ctx context.Context, leave func() (bool, error)) error {
	err := l.book.mendMarks(l.repository)
	_ = l.work.Cleanups().Tidy(ctx) // muster doctor lists what is left.
	l.movedOn()                     // The lander before may have been killed just after a landing.
	for pause := shortestPause; err == nil && ctx.Err() == nil; {
		var acted, left bool
		if acted, err = l.step(ctx); acted || err != nil {
			l.movedOn()
			pause = shortestPause
			continue
		}
		if left, err = leave(); left {
			break
		}
		wait.Sleep(ctx, pause)
		pause = min(2*pause, longestPause)
	}
	if errors.Is(err, fs.ErrNotExist) && l.book.stamp() == "" { // The state folder was deleted.
		return nil
	}
	return err
}

// step does one thing for the first entry that needs it. An error is the lander's own, and ends it.
func (l *lander) step(ctx context.Context) (acted bool, err error) {
	es, err := l.book.read()
	if err != nil {
		return false, err
	}
	open := es.open(l.repository)
	// An attempt that was killed is seen to first, wherever it has been moved, since it may have left the checkout half written.
	for _, e := range open {
		if e.isMoving() {
			return true, l.conclude(ctx, e, l.resume(ctx, e))
		}
	}
	isOpen := map[string]bool{}
	for _, e := range open {
		isOpen[e.Run] = true
	}
	for _, e := range open {
		ready, err := l.isReady(e, isOpen)
		switch {
		case err != nil:
			return true, l.conclude(ctx, e, err)
		case ready && e.Errand != nil:
			return true, l.conclude(ctx, e, l.sendBack(ctx, e))
		case ready:
			return true, l.conclude(ctx, e, l.attempt(ctx, e))
		}
	}
	return false, nil
}

func (l *lander) targetOf(e *entry, run artifacts.Run) worktree.Target {
	return worktree.TargetOf(l.site.Env, run.SeenWork().Place, e.Spec.Onto)
}

// update changes an entry in the book and in place, unless a person has changed it since it was read.
func (l *lander) update(e *entry, change func(*entry)) error {
	return l.updateAmong(e, func(_ entries, e *entry) { change(e) })
}

// updateAmong is update for a change that depends on the other entries.
func (l *lander) updateAmong(e *entry, change func(entries, *entry)) error {
	return l.book.change(func(es *entries) error {
		stored := es.find(e.Run)
		if stored == nil || stored.Serial != e.Serial {
			return errSuperseded
		}
		change(*es, stored)
		*e = *stored
		return nil
	})
}

// remove takes an entry out of the book, unless a person has changed it since it was read.
func (l *lander) remove(e *entry) error {
	return l.book.change(func(es *entries) error {
		if stored := es.find(e.Run); stored != nil && stored.Serial == e.Serial {
			es.remove(stored)
		}
		return nil
	})
}

// conclude records why a step did not go through, if it did not.
func (l *lander) conclude(ctx context.Context, e *entry, cause error) error {
	blocked, isBlocked := errors.AsType[*worktree.BlockedError](cause)
	lacking, isLacking := errors.AsType[*foundationError](cause)
	was := e.Landing
	// The git of a lander that was killed may still be at work, and get in the way once.
	mayBeLeftOver := e.Cuts > 1 && l.retried != e.Run
	var err error
	switch {
	case cause == nil, errors.Is(cause, errSuperseded):
	case ctx.Err() != nil: // The lander was told to end, and the next one goes on from here.
	case errors.Is(cause, work.ErrNotOpen): // A person has applied or discarded it, so nobody needs to be told.
		err = l.remove(e)
	case isBlocked:
		err = l.update(e, func(e *entry) {
			e.become(artifacts.LandingWaiting, reasonOf(blocked.Reason))
			e.Blocked = true
		})
	case isLacking:
		err = l.failWithout(e, lacking)
	case errors.Is(cause, worktree.ErrBranchMoved), errors.Is(cause, work.ErrAtWork), runner.IsAttached(cause):
		err = l.update(e, func(e *entry) { e.become(artifacts.LandingWaiting, reasonOf(cause.Error())) })
	case mayBeLeftOver:
		l.retried = e.Run
		time.Sleep(longestPause)
	default:
		err = l.update(e, func(e *entry) { e.become(artifacts.LandingFailed, reasonOf(cause.Error())) })
	}
	if errors.Is(err, errSuperseded) {
		return nil
	} else if e.NeedsPerson() && e.Landing != was {
		l.announce(e.Run)
	}
	return err
}

// reasonOf makes one line of a text whose first says what happened, and whose others are some program's output.
func reasonOf(text string) string {
	first, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if rest = plain.Line(rest); rest != "" {
		first += " (" + rest + ")"
	}
	line := plain.Mask(plain.Line(first))
	if head := fmt.Sprintf("%.*s", maxReason, line); head != line {
		return head + "…"
	}
	return line
}

// announce tells notify.command of a run that has come to need a person.
func (l *lander) announce(id string) {
	if status, err := l.runs.Load(id); err == nil {
		l.site.Notifier().AnnounceLanding(status)
	}
}

// untilEdited returns a context that ends with errSuperseded when a person changes the entry.
func (l *lander) untilEdited(ctx context.Context, run, serial string) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for stamp := "none"; wait.Sleep(ctx, editPause); {
			if now := l.book.stamp(); now != stamp {
				stamp = now
				es, err := l.book.read()
				if e := es.find(run); err == nil && (e == nil || e.Serial != serial) {
					cancel(errSuperseded)
				}
			}
		}
	}()
	return ctx, func() {
		cancel(nil)
		<-done
	}
}
