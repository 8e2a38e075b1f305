package entry

import (
	"os"
	"syscall"
	"time"
)

// TetherName is the argv[0] of a keeper of one program. Its arguments are the argv of that.
const TetherName = "muster-tether"

// tether runs a program, and returns its exit code. It kills all below it once that has exited, or the pipe from its own parent closes.
func tether(argv []string) (code int) {
	const pipe, cannotRun = 3, 126
	syscall.CloseOnExec(pipe)
	becomeKeeper()
	program, err := syscall.ForkExec(argv[0], argv, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
	if err != nil {
		_, _ = os.Stderr.WriteString(argv[0] + ": " + err.Error() + "\n") // The exit code tells too.
		return cannotRun
	}
	go func() {
		_, _ = os.NewFile(pipe, "pipe").Read(make([]byte, 1)) // Nothing is ever written to it.
		killAllBelow()
	}()
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if pid == program {
			code = exitCode(status)
			go killAllBelow()
		} else if err != nil && err != syscall.EINTR {
			return code
		}
	}
}

// killAllBelow goes on until this process exits, since what is killed may have just forked.
func killAllBelow() {
	var k keeper
	for {
		time.Sleep(time.Millisecond) // Most often nothing is left, and the process exits first.
		signalAll(k.kept(), syscall.SIGKILL)
	}
}
