package main

import (
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/testdata/poll"
)

func TestARequestDeepInATreeShowsOnADashboardOpenedLater(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(request scripted.Request) scripted.Reply {
		if len(request.Results()) == 0 {
			return bash("echo allowed >>made")
		}
		return scripted.Reply{Text: "Made it."}
	}, "permissions: {bash: ask}")
	s.write(s.inProject("outer.js"), `return (await runs.run("inner", {workflow: "inner.js"})).output`)
	s.write(s.inProject("inner.js"), `return (await runs.run("leaf", {agent: "worker", task: "Make it"})).output`)
	top := s.muster("workflow", "outer.js", "--name", "top")
	s.start("wait", top).exits(3)
	s.contains(s.muster("requests"), "echo allowed")

	screen := s.openDashboard()
	screen.see("1 needs you", "◆ top", "top  ▸", "leaf: Allow bash echo allowed")
	if made := s.read("made"); made != "" {
		t.Fatalf("the call ran before the reply, and wrote %q", made)
	}
	s.muster("reply", top, "allow")
	s.contains(s.muster("wait", top), "Made it.")
	screen.see("3 done")
	if made := s.read("made"); made != "allowed\n" {
		t.Errorf("the call wrote %q", made)
	}
}

func TestAKilledWorkflowShowsAsLostWithItsChildren(t *testing.T) {
	t.Parallel()
	var killed atomic.Bool
	s := newSite(t, func(scripted.Request) scripted.Reply {
		if killed.Load() {
			return scripted.Reply{Text: "back"}
		}
		return scripted.Reply{Hold: make(chan struct{})}
	}, "limits: {concurrency: 1}")
	s.write(s.inProject("pair.js"), `return (await runs.all(["one", "two"].map(key => ({key, agent: "scout", task: "Work"})))).map(r => r.output).join()`)
	top := s.muster("workflow", "pair.js")
	screen, waiting := s.openDashboard(), s.start("wait", top)
	s.sent("Work")
	// The first child is queued for a moment too, before there is a second.
	poll.Until(t, "both children are launched", func() bool { return len(s.fleet.Descendants(s.get(top))) == 2 })
	screen.see("1 queued", "two")

	killed.Store(true)
	s.must(syscall.Kill(s.runner(top), syscall.SIGKILL))
	screen.see("1 needs you", "◇ lost", "2 lost", "◇ one", "◇ two")
	stdout, _ := waiting.exits(1)
	s.contains(stdout, "lost")
	s.muster("run", "scout", "Take the slot", "--wait")
	s.muster("resume", top)
	s.contains(s.muster("wait", top), "back,back")
}
