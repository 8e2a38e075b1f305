package artifacts

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"
)

// IsDiskFull reports whether a write failed for lack of space.
func IsDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// WriteError tells of a write to the state folder that failed, with the next step where that is known.
func WriteError(doing string, err error) error {
	switch {
	case IsDiskFull(err):
		return fmt.Errorf("%s: %w; the disk is full, so free some space and try again", doing, err)
	case errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%s: %w; make the state folder writable, or set MUSTER_HOME to one that is", doing, err)
	}
	return fmt.Errorf("%s: %w", doing, err)
}
