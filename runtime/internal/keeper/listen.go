package keeper

import (
	"os"
	"strconv"
	"syscall"

	"github.com/agent-muster/muster/runtime/internal/keeper/entry"
)

// maxReport is far more bytes than any message from a keeper has.
const maxReport = 256

// listen takes the keeper's messages until it ends, or says what no keeper would.
func (k *Keeper) listen() {
	for {
		message, descriptors, err := entry.Receive(k.socket, maxReport)
		var files []*os.File
		for _, descriptor := range descriptors {
			syscall.CloseOnExec(descriptor)
			files = append(files, os.NewFile(uintptr(descriptor), "inside"))
		}
		if err != nil || !k.take(message, files) {
			for _, file := range files {
				_ = file.Close() // Nothing was written to it.
			}
			break
		}
	}
	_ = syscall.Shutdown(k.socket, syscall.SHUT_RDWR) // It frees a sender, and fails only if the keeper has gone.
	// Someone killed the keeper. The groups of the programs that it ran are all that is left to go by.
	k.mu.Lock()
	defer k.mu.Unlock()
	for number, p := range k.programs {
		// The pids of a sandbox would mean other processes here, and its own end with its keeper.
		if p.isRunning && !k.isInside {
			_ = syscall.Kill(-p.pid, syscall.SIGKILL) // It may have just ended.
		}
		if p.isRunning {
			p.code = 128 + int(syscall.SIGKILL)
			close(p.done)
		}
		delete(k.programs, number)
	}
}

// take carries out one message, and reports whether it made sense.
func (k *Keeper) take(message []string, files []*os.File) bool {
	if len(message) != 3 || len(files) > 1 || (len(files) == 1) != (message[0] == entry.Opened) {
		return false
	}
	value, err := strconv.Atoi(message[2])
	k.mu.Lock()
	defer k.mu.Unlock()
	p := k.programs[message[1]]
	if p == nil || err != nil {
		return false
	}
	switch what := message[0]; {
	case what == entry.Started && !p.isRunning && value > 0:
		p.pid, p.isRunning = value, true
		p.started <- nil
		return true
	case what == entry.Refused && !p.isRunning:
		p.started <- syscall.Errno(value)
	case what == entry.Opened && !p.isRunning:
		p.file = files[0]
		p.started <- nil
	case what == entry.Exited && p.isRunning, what == entry.Cleared:
		p.code = value
		close(p.done)
	default:
		return false
	}
	delete(k.programs, p.number)
	return true
}
