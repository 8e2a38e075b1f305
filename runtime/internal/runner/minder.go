package runner

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/runtime/internal/keeper"
)

// screenGrace is how long a CLI has to save its conversation after SIGTERM.
const screenGrace = 3 * time.Second

// Minder is the attaching process's end of a minder. That shares the lock on Store.AttachFile, and is in a
// session of its own, so it outlives the terminal. It reads the screen's pid from a pipe, and then 0 once
// the screen has exited.
type Minder struct {
	process *exec.Cmd
	pipe    io.WriteCloser
	lock    *os.File
}

// startMinder lets go of lock if it fails.
func startMinder(site Site, id string, lock *os.File) (*Minder, error) {
	process := keeper.Self(site.HelperArgs(minderName, id)...)
	process.Env, process.ExtraFiles = append([]string{}, site.Env...), []*os.File{lock}
	pipe, err := process.StdinPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		filelock.Release(lock)
		return nil, fmt.Errorf("start the minder of %s: %w", id, err)
	}
	return &Minder{process, pipe, lock}, nil
}

// Watch names the screen's process, which the minder ends if this one dies.
func (m *Minder) Watch(screen *os.Process) {
	_, _ = fmt.Fprintln(m.pipe, screen.Pid) // Without a minder, the run's next owner takes it back.
}

// Dismiss tells that the screen has exited, and waits for the minder to take the run back.
func (m *Minder) Dismiss() {
	_, _ = fmt.Fprintln(m.pipe, 0) // As in Watch.
	_ = m.pipe.Close()
	_ = m.process.Wait()
	filelock.Release(m.lock)
}

// mind is the life of a minder.
func mind(site Site, id string, lock *os.File, pipe io.Reader) {
	keeper.Rename(minderName)
	var pid int
	if _, err := fmt.Fscanln(pipe, &pid); err == nil && pid > 0 {
		// On Linux this holds the process itself from now on, and not a number that another may get.
		screen, _ := os.FindProcess(pid) // It never fails on Unix.
		if _, err := fmt.Fscanln(pipe, &pid); err != nil {
			EndScreen(screen)
		}
	}
	filelock.Release(lock)
	site.settleSoon(id)
}

// EndScreen asks a CLI to exit, and kills it if it does not.
func EndScreen(screen *os.Process) {
	_ = screen.Signal(syscall.SIGTERM) // It may have ended already.
	_ = screen.Signal(syscall.SIGCONT) // It may have been suspended.
	for deadline := time.Now().Add(screenGrace); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if screen.Signal(syscall.Signal(0)) != nil {
			return
		}
	}
	_ = screen.Kill()
}
