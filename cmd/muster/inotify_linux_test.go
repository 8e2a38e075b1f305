package main

import (
	"os"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
)

func TestWithNoInotifyInstanceMusterPollsAndSaysSo(t *testing.T) {
	if isolated(t) {
		pollsAndSaysSo(t, "max_inotify_instances", "0")
	}
}

// The one watch goes to the state folder, so they run out only as a run is to be followed.
func TestWithInotifyWatchesUsedUpMusterPollsAndSaysSo(t *testing.T) {
	if isolated(t) {
		pollsAndSaysSo(t, "max_inotify_watches", "1")
	}
}

func pollsAndSaysSo(t *testing.T, limit, value string) {
	// Unlike those in /proc/sys/fs/inotify, these limits belong to the writer's own user namespace.
	if err := os.WriteFile("/proc/sys/user/"+limit, []byte(value), 0); err != nil {
		t.Skipf("this system does not let a user namespace set its limits: %v", err)
	}
	s := newSite(t, func(request scripted.Request) scripted.Reply {
		if request.Last().Text == "Wrap up" {
			return scripted.Reply{Text: "Wrapped up."}
		}
		return scripted.Reply{Text: "Busy with " + request.Last().Text, Hold: make(chan struct{})}
	})
	s.muster("run", "scout", "the task", "--name", "job")
	screen := s.openDashboard()
	screen.hasShown("muster polls")
	screen.see("Busy with the task")

	waiting, following := s.start("wait", "job"), s.start("log", "job", "--follow")
	following.prints("the task")
	s.muster("steer", "job", "the steer", "--mode", "now")
	screen.see("Busy with the steer")
	s.muster("steer", "job", "Wrap up", "--mode", "now")
	screen.see("Wrapped up.", "1 done")
	for _, command := range []*process{waiting, following} {
		stdout, stderr := command.exits(0)
		s.contains(stderr, "muster polls")
		s.contains(stdout, "Wrapped up.")
	}
	s.muster("run", "scout", "another task")
	screen.see("1 running")
}
