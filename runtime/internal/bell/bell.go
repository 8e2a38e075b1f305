// Package bell wakes a waiting process through a FIFO, which costs no inotify instance.
package bell

import (
	"errors"
	"os"
	"syscall"

	"github.com/agent-muster/muster/runtime/internal/wait"
)

// Bell is the listening end.
type Bell struct {
	// Rung signals that the bell was rung at least once since the last signal.
	Rung <-chan struct{}
	file *os.File
}

// Listen makes the FIFO at path if it is missing, and listens to it until Close.
func Listen(path string) (*Bell, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode()&os.ModeNamedPipe == 0 {
		_ = os.RemoveAll(path) // If it stays, Mkfifo is the one to say so.
	}
	if err := syscall.Mkfifo(path, 0o600); err != nil && !errors.Is(err, syscall.EEXIST) {
		return nil, &os.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	// Being a writer too keeps the reads from seeing the end of the file.
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	rung := make(chan struct{}, 1)
	go func() {
		for buffer := make([]byte, 64); ; {
			if _, err := file.Read(buffer); err != nil {
				return
			}
			wait.Wake(rung)
		}
	}()
	return &Bell{Rung: rung, file: file}, nil
}

// Close stops listening.
func (b *Bell) Close() {
	_ = b.file.Close() // Nothing was written to it.
}

// Ring wakes a process that listens at path, if there is one.
func Ring(path string) {
	if info, err := os.Lstat(path); err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return
	}
	if fd, err := syscall.Open(path, syscall.O_WRONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0); err == nil {
		_, _ = syscall.Write(fd, []byte{1}) // A full FIFO has been rung already.
		_ = syscall.Close(fd)
	}
}
