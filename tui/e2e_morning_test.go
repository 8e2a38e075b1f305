package tui

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/runtime"
)

func TestWhatIsSeenArchivedAndRenamedIsSharedAndKept(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(scripted.Request) scripted.Reply { return scripted.Reply{Status: 400, Text: "no luck"} })
	for _, name := range []string{"first", "second"} {
		_, err := s.fleet.Wait(t.Context(), runtime.WaitSpec{Refs: []string{s.launch(name, "Work").ID}})
		must(t, err)
	}
	must(t, s.fleet.NoteLook(time.Now().Add(-8*time.Hour)))
	term := s.open(terminalOptions{})
	term.see(": 2 failed. 2 need you.")
	term.press("\r")
	term.see("1 needs you")
	_, err := s.fleet.Rename(t.Context(), "first", "other")
	must(t, err)
	term.see("other  Work")
	term.press("X")
	term.see("ARCHIVED 1")
	term.press("q")
	term.wait()

	run, err := s.fleet.Get("second")
	must(t, err)
	if !run.Seen || !run.Archived || time.Since(s.fleet.LastLook()) > time.Hour {
		t.Errorf("seen is %v, archived %v, and the last look %v", run.Seen, run.Archived, s.fleet.LastLook())
	}
	s.open(terminalOptions{}).see("1 needs you", "other  Work", "ARCHIVED 1")
}

func TestANotificationGetsOutOfTmuxAsItIsSetUpByDefault(t *testing.T) {
	t.Parallel()
	tmux, err := exec.LookPath("tmux")
	if err != nil {
		t.Skip("needs tmux")
	}
	s := newSite(t, func(scripted.Request) scripted.Reply { return askWhichStore() })
	folder, err := os.MkdirTemp("", "tmux") //nolint:usetesting // The path of t.TempDir is too long for a socket.
	must(t, err)
	socket := filepath.Join(folder, "socket")
	t.Cleanup(func() {
		_ = exec.Command(tmux, "-S", socket, "kill-server").Run() // It may have ended with its session.
		must(t, os.RemoveAll(folder))
	})
	term := s.open(terminalOptions{before: func(term *terminal) {
		// With an argument after it, tmux runs the program without a shell.
		term.cmd.Args = []string{tmux, "-f", os.DevNull, "-S", socket, "new-session", "env", term.cmd.Path}
		term.cmd.Path = tmux
	}})
	term.see("No runs yet")
	s.launch("cache", "Add a cache")
	term.written("\x1b]9;muster: cache (Add a cache) asks: Which store? [1 SQLite, 2 Flat files]")
}
