package landing

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/work"
)

// edit changes the entry of a run that has not landed.
func (q *Queue) edit(ref string, change func(es *entries, e *entry) error) (item Item, err error) {
	if err := q.site.RefuseAgent("change the merge queue"); err != nil {
		return item, err
	}
	host, err := q.work.Host(ref)
	if err != nil {
		return item, err
	}
	absent := fmt.Errorf("run %s is not in the merge queue; muster land lists those that are", host.Run.Label())
	err = q.book.change(func(es *entries) error {
		e := es.find(host.Run.ID)
		if e == nil {
			return absent
		} else if e.State == artifacts.LandingLanded {
			return fmt.Errorf("run %s has landed already, as commit %.12s", host.Run.Label(), e.Commit)
		}
		err := change(es, e)
		item = itemOf(e, host.Run)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) && q.book.stamp() == "" {
		return item, absent
	}
	return item, err
}

// Cancel takes a run out of the queue, and ends its gates. Its work stays in its worktree, and an agent
// that was sent back goes on. It returns the item as it was.
func (q *Queue) Cancel(ref string) (Item, error) {
	return q.edit(ref, func(es *entries, e *entry) error {
		if e.isMoving() {
			return errTooLate(e.Run)
		}
		es.remove(e)
		return nil
	})
}

// Move puts a run just before another in the queue. The run that is being tested finishes first in any case.
func (q *Queue) Move(ref, before string) (Item, error) {
	next, err := q.work.Host(before)
	if err != nil {
		return Item{}, err
	}
	return q.edit(ref, func(es *entries, e *entry) error { return es.move(e, next.Run) })
}

func (es *entries) move(e *entry, before artifacts.Run) error {
	open := es.open(e.Repository)
	if open.find(e.Run) == nil || open.find(before.ID) == nil {
		return fmt.Errorf("runs %s and %s do not both wait in the queue of one repository; muster land lists those that do", e.Run, before.Label())
	} else if e.Run != before.ID {
		es.remove(e)
		*es = slices.Insert(*es, es.indexOf(before.ID), e)
	}
	return nil
}

// Message returns the message that a run's work would have as one commit, whether or not it is queued.
func (q *Queue) Message(ref string) (string, error) {
	host, err := q.work.Host(ref)
	if err != nil {
		return "", err
	}
	es, err := q.book.read()
	if e := es.find(host.Run.ID); e != nil && e.State != artifacts.LandingLanded {
		return cmp.Or(e.Spec.Message, e.Drawn, work.MessageOf(host.Run)), nil
	}
	return work.MessageOf(host.Run), err
}

// SetMessage has a queued run land as one commit with this message. If it is being tested, that starts again.
func (q *Queue) SetMessage(ref, message string) (Item, error) {
	if err := (Spec{Message: message}).check(); err != nil {
		return Item{}, err
	}
	return q.edit(ref, func(_ *entries, e *entry) error {
		if !e.State.Open() {
			return fmt.Errorf("run %s has left the queue; land it again with that message", ref)
		}
		spec := e.Spec
		spec.Message = message
		return e.respecify(spec)
	})
}

func (e *entry) respecify(spec Spec) error {
	if e.isMoving() {
		return errTooLate(e.Run)
	}
	e.Spec, e.Serial = spec, artifacts.NewCommandID()
	return nil
}

func errTooLate(run string) error {
	return fmt.Errorf("run %s has passed its gates and is landing at this moment, so it is too late to change that", run)
}
