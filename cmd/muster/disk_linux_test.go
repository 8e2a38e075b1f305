package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/testdata/poll"
)

// smallDisk mounts 2 MiB of memory on a new folder. The test must be isolated.
func smallDisk(t *testing.T) string {
	dir := t.TempDir()
	if err := syscall.Mount("small", dir, "tmpfs", 0, "size=2m,mode=700"); err != nil {
		t.Skipf("this system allows no mount in a user namespace: %v", err)
	}
	t.Cleanup(func() {
		if err := syscall.Unmount(dir, syscall.MNT_DETACH); err != nil {
			t.Error(err)
		}
	})
	return dir
}

// fillDisk takes all the space that is left on a small disk.
func (s *site) fillDisk() {
	s.Helper()
	file, err := os.OpenFile(filepath.Join(s.home, "ballast"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	s.must(err)
	defer file.Close()
	if _, err := file.Write(make([]byte, 2<<20)); !errors.Is(err, syscall.ENOSPC) {
		s.Fatalf("filling the disk gave %v", err)
	}
}

func TestAFullDiskLosesNothingAndLeavesRunsUnderControl(t *testing.T) {
	if !isolated(t) {
		return
	}
	// Runners give a little space back at moments of their own, so what must fail is larger than that.
	long := strings.Repeat("x", 120<<10)
	var full atomic.Bool
	s := newSiteAt(t, smallDisk(t), func(request scripted.Request) scripted.Reply {
		task := request.UserTexts()[0]
		switch len(request.Results()) {
		case 0:
			return bash("echo once >>" + task + ".lines; echo kept by " + task)
		case 1:
			return bash("touch " + task + ".waits; until [ -e " + task + ".go ]; do sleep 0.1; done; seq 5000")
		}
		if full.Load() {
			return scripted.Reply{Text: long + long}
		}
		return scripted.Reply{Text: "Finished."}
	})
	for _, name := range []string{"writer", "parked", "stopped", "bystander"} {
		s.muster("run", "worker", name, "--name", name)
		poll.Until(s, name+" waits", func() bool { _, err := os.Stat(s.inProject(name + ".waits")); return err == nil })
	}

	full.Store(true)
	s.fillDisk()
	s.contains(s.refuses("run", "worker", long), "disk is full", "free some space")
	s.fillDisk()
	s.contains(s.refuses("steer", "bystander", long), "disk is full")
	s.fillDisk()
	s.muster("park", "parked")
	s.is("parked", artifacts.Parked)
	s.fillDisk()
	s.muster("stop", "stopped")
	s.is("stopped", artifacts.Stopped)
	s.fillDisk()
	s.write(s.inProject("writer.go"), "")
	s.contains(s.refuses("wait", "writer"), "disk is full")
	if run := s.is("writer", artifacts.Failed); run.Error.Code != artifacts.CodeDisk {
		t.Errorf("the run failed with %+v, want the code disk", run.Error)
	}
	s.fillDisk()
	s.contains(s.refuses("resume", "writer", long), "disk is full")
	s.contains(s.muster("list"), "failed", "parked", "stopped", "running")
	s.contains(s.muster("log", "writer"), "kept by writer")
	s.openDashboard("writer").see("✗ failed", "disk is full")

	full.Store(false)
	s.must(os.Remove(filepath.Join(s.home, "ballast")))
	s.muster("resume", "writer")
	s.muster("resume", "parked")
	s.write(s.inProject("bystander.go"), "")
	s.muster("wait", "--all", "writer", "parked", "bystander")
	for _, name := range []string{"writer", "parked", "bystander"} {
		if run, lines := s.is(name, artifacts.Done), s.read(name+".lines"); run.Output != "Finished." || lines != "once\n" {
			t.Errorf("%s answered %q, and its first call wrote %q", name, run.Output, lines)
		}
	}
	for _, request := range s.model.Requests() {
		if told := request.UserTexts(); len(told) != 1 || told[0] == long {
			t.Errorf("what was refused reached the model: %.20q", told)
		} else if results := request.Results(); len(results) > 0 && !strings.Contains(results[0], "kept by "+told[0]) {
			t.Errorf("%s lost its first result: %q", told[0], results[0])
		}
	}
}

func TestAReadOnlyStateFolderIsNamedAndCanStillBeRead(t *testing.T) {
	if !isolated(t) {
		return
	}
	disk := smallDisk(t)
	s := newSiteAt(t, disk, func(request scripted.Request) scripted.Reply {
		return scripted.Reply{Text: "Answer to " + request.Last().Text}
	})
	s.muster("run", "scout", "the first", "--name", "job", "--wait")
	s.awaitRelease()
	poll.Until(s, "the runner has closed its files", func() bool {
		return syscall.Mount("", disk, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, "") == nil
	})

	for _, args := range [][]string{
		{"run", "scout", "refused"},
		{"chain", `scout "refused"`},
		{"resume", "job", "refused"},
		{"fork", "job", "refused"},
		{"retarget", "job", "refused"},
		{"prune", "--keep", "0", "--older-than", "0"},
		{"schedule", "add", "--every", "1h", "scout", "refused"},
		{"trust", "--yes"},
		{"doctor"},
	} {
		s.contains(s.refuses(args...), "read-only file system", "MUSTER_HOME")
	}
	s.contains(s.muster("list"), "job", "done")
	for _, command := range []string{"status", "log", "wait"} {
		s.contains(s.muster(command, "job"), "Answer to the first")
	}
	s.openDashboard().see("1 done", "Answer to the first")

	s.must(syscall.Mount("", disk, "", syscall.MS_REMOUNT, ""))
	s.muster("resume", "job", "the second")
	s.contains(s.muster("wait", "job"), "Answer to the second")
	if requests := s.model.Requests(); len(requests) != 2 || strings.Join(requests[1].UserTexts(), ", ") != "the first, the second" {
		t.Errorf("the model got %d requests, the last with %q", len(requests), requests[len(requests)-1].UserTexts())
	}
}
