package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
)

func TestADeletedRunEndsItsWatchersAndHarmsNoOther(t *testing.T) {
	t.Parallel()
	finish := make(chan struct{})
	s := newSite(t, func(request scripted.Request) scripted.Reply {
		return scripted.Reply{Text: "Busy with " + request.Last().Text, Hold: finish}
	})
	doomed, other := s.muster("run", "scout", "this"), s.muster("run", "scout", "that")
	call := s.sent("this")
	screen, waiting, following := s.openDashboard(doomed), s.start("wait", doomed), s.start("log", doomed, "--follow")
	following.prints("this")
	screen.see("2 running", "Busy with this")

	// The log goes first, as it does under rm -rf, and a watcher that meets the rest must not call it damaged.
	s.must(os.Remove(filepath.Join(s.runDir(doomed), "events.jsonl")))
	s.must(os.Rename(s.runDir(doomed), filepath.Join(s.home, "trash")))
	_, stderr := following.exits(1)
	s.contains(stderr, "was deleted", doomed)
	_, stderr = waiting.exits(1)
	s.contains(stderr, "no such run", doomed)
	screen.see("1 running")
	select {
	case <-call.HungUp():
	case <-s.ctx.Done():
		t.Fatal("the deleted run's call to the model goes on")
	}
	close(finish)
	s.contains(s.muster("wait", other), "Busy with that")
	screen.see("1 done")
}
