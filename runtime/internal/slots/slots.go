// Package slots keeps the fleet's concurrency limit, and the queue for it, in locked files. A crash
// frees whatever its process held.
//
// Bare slot locks would let a newcomer in first. So each waiting run locks a numbered ticket and
// blocks on the lock of the ticket before it, and only the head of the line tries the slots.
package slots

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/runtime/internal/bell"
)

// MaxQueued is how many top-level runs may wait before a launch is refused.
const MaxQueued = 256

// crashCheck is how often the head looks for a slot that was freed with no word, by a crash.
const crashCheck = 500 * time.Millisecond

// ErrFull is returned by Join when MaxQueued runs are waiting.
var ErrFull = fmt.Errorf("%d runs are queued already; wait for some to start, stop some, or raise limits.concurrency", MaxQueued)

// Queue is the line and the slots of one state folder.
type Queue struct {
	tickets, slots string
}

// New returns the queue of a state folder.
func New(state string) Queue {
	return Queue{tickets: filepath.Join(state, "queue"), slots: filepath.Join(state, "slots")}
}

// Ticket is a place in the line.
type Ticket struct {
	Number int
	// File is the held lock, for a runner to inherit.
	File *os.File
}

// Join takes the last place in the line. If bounded, it fails with ErrFull on a line that is full.
func (q Queue) Join(bounded bool) (*Ticket, error) {
	if err := errors.Join(os.MkdirAll(q.tickets, 0o700), os.MkdirAll(q.slots, 0o700)); err != nil {
		return nil, fmt.Errorf("make the state folder: %w; set MUSTER_HOME to a folder that you can write", err)
	}
	door, err := filelock.Open(q.tickets, filelock.Exclusive)
	if err != nil {
		return nil, artifacts.WriteError("join the queue", err)
	}
	defer filelock.Release(door)
	line := q.line()
	if bounded && len(line) >= MaxQueued && len(slices.DeleteFunc(slices.Clone(line), q.vacant)) >= MaxQueued {
		return nil, ErrFull
	}
	number := 1
	if len(line) > 0 {
		number += line[len(line)-1]
	}
	file, err := filelock.Open(q.ticketPath(number), filelock.Create)
	if err != nil {
		return nil, artifacts.WriteError("join the queue", err)
	}
	return &Ticket{Number: number, File: file}, nil
}

// Leave gives up a place in the line, if ticket is not nil.
func (q Queue) Leave(ticket *Ticket) {
	if ticket == nil {
		return
	}
	_ = os.Remove(q.ticketPath(ticket.Number)) // The next in line removes one that stays.
	filelock.Release(ticket.File)
}

func (q Queue) ticketPath(number int) string { return filepath.Join(q.tickets, strconv.Itoa(number)) }

func (q Queue) line() []int {
	entries, _ := os.ReadDir(q.tickets) // With no folder there is no line.
	var numbers []int
	for _, entry := range entries {
		if number, err := strconv.Atoi(entry.Name()); err == nil && entry.Type().IsRegular() && entry.Name() == strconv.Itoa(number) {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers
}

func (q Queue) vacant(number int) bool { return !filelock.Held(q.ticketPath(number)) }

// ahead returns the nearest ticket before this one that is held. It clears away those of dead runners.
func (q Queue) ahead(ticket *Ticket) (number int, ok bool) {
	// While the door is locked nobody is making a ticket, so a new one is never taken for a dead runner's.
	if door, err := filelock.Open(q.tickets, filelock.Exclusive); err == nil {
		defer filelock.Release(door)
	}
	for _, number := range slices.Backward(q.line()) {
		if number >= ticket.Number {
			continue
		}
		if !q.vacant(number) {
			return number, true
		}
		_ = os.Remove(q.ticketPath(number)) // Its owner may have done so.
	}
	return 0, false
}

// Slot lets one run work.
type Slot struct {
	queue Queue
	file  *os.File
}

// Release frees the slot.
func (s *Slot) Release() {
	filelock.Release(s.file)
	bell.Ring(s.queue.bellPath())
}

func (q Queue) bellPath() string { return filepath.Join(q.slots, "freed") }

// Take waits for the ticket's turn, and then for one of the slots, of which limit gives the count. With
// no ticket it skips the line, which is for a run that has had its turn already. It
// calls waiting once, if it has to wait.
func (q Queue) Take(ctx context.Context, ticket *Ticket, limit func() int, waiting func()) (*Slot, error) {
	for ticket != nil {
		number, ok := q.ahead(ticket)
		if !ok {
			break
		}
		waiting()
		waiting = func() {}
		if err := awaitUnlock(ctx, q.ticketPath(number)); err != nil {
			return nil, err
		}
	}
	if slot, err := q.try(limit()); slot != nil || err != nil {
		return slot, err
	}
	waiting()
	freed, err := bell.Listen(q.bellPath())
	if err != nil {
		return nil, fmt.Errorf("wait for a slot: %w", err)
	}
	defer freed.Close()
	for {
		if slot, err := q.try(limit()); slot != nil || err != nil {
			return slot, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-freed.Rung:
		case <-time.After(crashCheck):
		}
	}
}

// TakeIfFree returns a slot if one is free and nobody is in the line, and otherwise nil. It spares the making of a ticket.
func (q Queue) TakeIfFree(limit int) *Slot {
	if len(q.line()) > 0 {
		return nil
	}
	slot, _ := q.try(limit) // Take tells of a fault.
	return slot
}

// try returns a free slot, or nil.
func (q Queue) try(limit int) (*Slot, error) {
	for number := range limit {
		file, err := filelock.Open(filepath.Join(q.slots, strconv.Itoa(number)), filelock.Create|filelock.NoWait)
		if err == nil {
			return &Slot{queue: q, file: file}, nil
		} else if !errors.Is(err, filelock.ErrHeld) {
			return nil, fmt.Errorf("take a slot: %w", err)
		}
	}
	return nil, nil //nolint:nilnil // No free slot is no error.
}

// awaitUnlock returns when the lock on path is free. A wait in flock cannot be cancelled, so when ctx
// ends its goroutine stays until then, and does nothing more.
func awaitUnlock(ctx context.Context, path string) error {
	free := make(chan struct{})
	go func() {
		defer close(free)
		if file, err := filelock.Open(path, filelock.Shared); err == nil {
			filelock.Release(file)
		}
	}()
	select {
	case <-free:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
