package keeper

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/runtime/internal/keeper/entry"
)

func TestAKeeperInsideThatLiesIsDroppedAndSignalsNobody(t *testing.T) {
	for name, lie := range map[string]func(socket int) error{
		"hangs up":         func(socket int) error { return syscall.Shutdown(socket, syscall.SHUT_RDWR) },
		"a huge length":    func(socket int) error { _, err := syscall.Write(socket, []byte{0x7f, 0xff, 0xff, 0xff}); return err },
		"no fields":        func(socket int) error { return entry.Send(socket, nil, nil) },
		"a stray number":   func(socket int) error { return entry.Send(socket, []string{entry.Exited, "77", "0"}, nil) },
		"a second start":   func(socket int) error { return entry.Send(socket, []string{entry.Started, "1", "1"}, nil) },
		"a file for a pid": func(socket int) error { return entry.Send(socket, []string{entry.Opened, "1", "0"}, []int{0}) },
	} {
		t.Run(name, func(t *testing.T) {
			check := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			bystander := exec.CommandContext(t.Context(), "sleep", "600")
			bystander.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			check(bystander.Start())
			var theirs int
			k, err := StartInside(func(socket *os.File) (err error) {
				theirs, err = syscall.Dup(int(socket.Fd()))
				return err
			})
			check(err)
			defer func() { check(syscall.Close(theirs)) }()
			go func() {
				_, _, _ = entry.Receive(theirs, 1<<20)
				_ = entry.Send(theirs, []string{entry.Started, "1", strconv.Itoa(bystander.Process.Pid)}, nil)
			}()
			process, err := k.Run(agents.Program{Path: "/bin/true", Args: []string{"true"}, Dir: "/"})
			check(err)
			check(lie(theirs))
			<-process.Done()
			process.Kill()
			k.Close()

			check(bystander.Process.Signal(syscall.SIGTERM))
			if err := bystander.Wait(); err == nil || err.Error() != "signal: terminated" {
				t.Errorf("the process outside ended with %v, and not by the test's own signal", err)
			}
		})
	}
}
