package fileview

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// onlyLocate opens a file without the right to read or write it.
const onlyLocate = unix.O_PATH

// maxTries bounds the opens that the kernel gives up since something was renamed meanwhile.
const maxTries = 100

func openUnder(root *os.File, path string, flag int, perm fs.FileMode) (*os.File, error) {
	how := &unix.OpenHow{Flags: uint64(flag | unix.O_CLOEXEC), Mode: uint64(perm.Perm()), Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS}
	descriptor, err := -1, error(unix.EAGAIN)
	for try := 0; try < maxTries && (errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR)); try++ {
		descriptor, err = unix.Openat2(int(root.Fd()), path, how)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	file := os.NewFile(uintptr(descriptor), path)
	// What /proc shows depends on who looks, and this process is outside.
	var system unix.Statfs_t
	if unix.Fstatfs(descriptor, &system) != nil || system.Type == unix.PROC_SUPER_MAGIC {
		return nil, errors.Join(&fs.PathError{Op: "open", Path: path, Err: fs.ErrPermission}, file.Close())
	}
	return file, nil
}

func pathOf(file *os.File) string { return fmt.Sprint("/proc/self/fd/", file.Fd()) }
