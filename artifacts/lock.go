package artifacts

import (
	"errors"
	"os"
	"syscall"
)

// A run's lock is an flock on its directory, which no stray deletion can replace. The calls are made
// directly, because a held lock must pass from the launcher to the runner as a descriptor.

// ErrOwned is returned by Own while someone else holds the run's lock.
var ErrOwned = errors.New("the run has an owner")

func lockPath(path string, how int) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := flock(file, how); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func flock(file *os.File, how int) error {
	for {
		if err := syscall.Flock(int(file.Fd()), how); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

// unlock does not leave it to Close: a child that another goroutine is starting holds a copy of every
// descriptor until it execs, and would keep the lock for as long.
func unlock(file *os.File) {
	_ = flock(file, syscall.LOCK_UN) // Close frees it too, if later.
	file.Close()
}

// held reports whether someone holds an exclusive lock on path. Probes do not disturb one another.
func held(path string) bool {
	file, err := lockPath(path, syscall.LOCK_SH|syscall.LOCK_NB)
	if err == nil {
		unlock(file)
	}
	return errors.Is(err, syscall.EWOULDBLOCK)
}

func (s *Store) owned(id string) bool { return held(s.Dir(id)) }
