package runtime_test

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"syscall"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// launchInVar names the folder in which an installed copy of the test binary launches a run.
const launchInVar = "MUSTER_TEST_LAUNCH_IN"

func TestALiveRunOutlivesItsBinary(t *testing.T) {
	if dir := os.Getenv(launchInVar); dir != "" {
		launchAsInstalled(t, dir)
		return
	}
	if goruntime.GOOS != "linux" {
		t.Skip("only on Linux can a process start a binary that has left the disk")
	}
	for name, change := range map[string]func(binary string) error{
		"deleted": os.Remove,
		// A package manager renames the new file over the old. This one could serve as no helper.
		"replaced": func(binary string) error {
			return errors.Join(os.WriteFile(binary+".new", []byte("#!/bin/sh\nexit 1\n"), 0o700), os.Rename(binary+".new", binary))
		},
	} {
		t.Run(name, func(t *testing.T) {
			hold := make(chan struct{})
			first := bash("echo worked")
			first.Hold = hold
			w := newWorld(t, steps(first, bash(stubborn)))
			binary := w.installCopy()
			launcher := exec.CommandContext(w.ctx, binary, "-test.run=^TestALiveRunOutlivesItsBinary$")
			launcher.Env = append(slices.Clone(w.env), launchInVar+"="+w.dir)
			if output, err := launcher.CombinedOutput(); err != nil {
				t.Fatalf("launching from the copy: %v\n%s", err, output)
			}
			w.sent("task")
			run := w.get("installed")
			w.must(change(binary))
			close(hold)

			pids := w.pids("pids", 3)
			contains(t, w.lastRequest().Results()[0], "worked")

			// Asking the fleet would record the loss. Only the log shows that the old binary did it.
			w.must(syscall.Kill(run.PID, syscall.SIGKILL))
			w.eventually("the commands are gone", func() bool { return !slices.ContainsFunc(pids, alive) })
			w.eventually("the loss is recorded", func() bool {
				return slices.ContainsFunc(w.events(run.ID), func(event artifacts.Event) bool {
					return event.State != nil && event.State.To == artifacts.Lost
				})
			})
		})
	}
}

func launchAsInstalled(t *testing.T, dir string) {
	fleet, err := runtime.Open(os.Environ())
	if err == nil {
		_, err = fleet.Launch(t.Context(), runtime.LaunchSpec{Agent: "worker", Task: "task", Name: "installed", Cwd: dir})
	}
	if err != nil {
		t.Fatal(err)
	}
}

// installCopy copies the test binary, and returns the copy's path.
func (w *world) installCopy() string {
	// A process that another test starts meanwhile would inherit the open file, and make it too busy to run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	self, err := os.Open("/proc/self/exe")
	w.must(err)
	defer self.Close()
	installed, err := os.OpenFile(filepath.Join(w.t.TempDir(), "muster"), os.O_CREATE|os.O_WRONLY, 0o700)
	w.must(err)
	_, err = io.Copy(installed, self)
	w.must(errors.Join(err, installed.Close()))
	return installed.Name()
}
