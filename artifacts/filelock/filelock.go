// Package filelock takes flock locks on files and folders. A lock is an open file, so that a held one
// can pass from a launcher to its runner, which a locking library's own type cannot.
//
// It is for muster's own use. Its names stay, but other programs have no need of them.
package filelock

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"
)

// How says in what way a lock is taken. With none of these, it is exclusive, waited for, and on a file that exists.
type How int

// The ways to take a lock.
const (
	Exclusive How = 0
	Shared    How = 1 << iota
	// NoWait gives ErrHeld in place of waiting.
	NoWait
	// Create makes the file if it is missing.
	Create
)

// ErrHeld says that someone else has the lock.
const ErrHeld = syscall.EWOULDBLOCK

// Open opens path and locks it.
func Open(path string, how How) (*os.File, error) {
	flag := os.O_RDONLY
	if how&Create != 0 {
		flag |= os.O_CREATE
	}
	file, err := os.OpenFile(path, flag, 0o600)
	if err != nil {
		return nil, err
	}
	if err := Lock(file, how); err != nil {
		_ = file.Close() // Nothing was written to it.
		return nil, err
	}
	return file, nil
}

// Await is Open with a wait that ctx can end, for locks that are held for long.
func Await(ctx context.Context, path string, how How) (*os.File, error) {
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		if file, err := Open(path, how|NoWait); !errors.Is(err, ErrHeld) {
			return file, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
	}
}

// Lock locks an open file.
func Lock(file *os.File, how How) error {
	operation := syscall.LOCK_EX
	if how&Shared != 0 {
		operation = syscall.LOCK_SH
	}
	if how&NoWait != 0 {
		operation |= syscall.LOCK_NB
	}
	for {
		if err := syscall.Flock(int(file.Fd()), operation); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

// Release frees the lock and closes the file. Closing alone would not do: a child that another
// goroutine is starting holds a copy of every descriptor until it execs, and the lock with it.
func Release(file *os.File) {
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN) // Close frees it too, if later.
	_ = file.Close()                                   // Nothing was written to it.
}

// Held reports whether someone has an exclusive lock on path. Probes do not disturb one another.
func Held(path string) bool {
	file, err := Open(path, Shared|NoWait)
	if err == nil {
		Release(file)
	}
	return errors.Is(err, ErrHeld)
}
