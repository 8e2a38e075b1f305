package main

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/agent-muster/muster/testdata/fleettest"
)

// isolated runs a top-level test again in a user and a mount namespace of its own, where it can mount
// and lower limits. It reports whether the caller is that second run.
func isolated(t *testing.T) bool {
	return fleettest.Namespace{Kind: "user", Optional: true, Command: func(argv []string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		return cmd
	}}.Enter(t)
}
