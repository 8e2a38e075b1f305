package tui

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	xterm "github.com/charmbracelet/x/term"
	"github.com/creack/pty"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func askWhichStore() scripted.Reply {
	return scripted.Tool("contact_supervisor", struct {
		Reason  string   `json:"reason"`
		Message string   `json:"message"`
		Options []string `json:"options"`
	}{"need_decision", "Which store?", []string{"SQLite", "Flat files"}})
}

func holding(text string) scripted.Reply {
	return scripted.Reply{Text: text, Hold: make(chan struct{})}
}

func (s *site) launch(name, task string) artifacts.Run {
	launched, err := s.fleet.Launch(s.t.Context(), runtime.LaunchSpec{Agent: "worker", Name: name, Task: task, Cwd: s.dir})
	must(s.t, err)
	return launched.Run
}

func (s *site) awaitRequest(match func(scripted.Request) bool) scripted.Request {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	request, err := s.model.Await(ctx, match)
	must(s.t, err)
	return request
}

func TestLaunchSteerAnswerParkResumeStopAndReopen(t *testing.T) {
	t.Parallel()
	const task, steer = "Add a cache\n\tfor 価格", "Keep the API"
	steered := make(chan struct{})
	s := newSite(t, func(request scripted.Request) scripted.Reply {
		switch texts := request.UserTexts(); {
		case slices.Contains(texts, "Carry on"):
			return holding("Back at work.")
		case len(request.Results()) > 0:
			return holding("Building it.")
		case slices.Contains(texts, steer):
			return askWhichStore()
		default:
			return scripted.Reply{Text: "Reading the **lookup**.", Hold: steered}
		}
	})
	term := s.open(terminalOptions{})
	term.see("No runs yet")

	term.press("nwork\r\x1b[200~" + strings.ReplaceAll(task, "\n", "\r") + "\x1b[201~\r")
	term.see("Reading the lookup.", "1 running")

	term.press("s" + steer + "\r")
	term.see("Steered", "queued")
	close(steered)
	term.see("delivered", "1 needs you", "2 Flat files", "waiting 2s")
	term.written("\x1b]9;muster: ")
	term.press("2")
	term.see("Building it.")

	term.press("p")
	term.see("1 parked")
	term.press("sCarry on\r")
	term.see("Back at work.", "1 running")
	term.press("p")
	term.see("1 parked")
	term.press("r")
	term.see("1 running")

	term.press("x")
	term.see("cannot be resumed")
	term.press("y")
	term.see("1 stopped")
	term.press("q")
	term.wait()

	runs, err := s.fleet.List(runtime.Filter{})
	must(t, err)
	reopened := s.open(terminalOptions{before: func(term *terminal) { term.cmd.Args = append(term.cmd.Args, runs[0].ID) }})
	reopened.see("1 stopped", "Back at work.", "Stopped", "esc back")

	last := s.awaitRequest(func(request scripted.Request) bool { return slices.Contains(request.UserTexts(), "Carry on") })
	texts := slices.DeleteFunc(last.UserTexts(), func(text string) bool { return text != task && text != steer && text != "Carry on" })
	if !slices.Equal(texts, []string{task, steer, "Carry on"}) {
		t.Errorf("the model was sent %q, want the task, the steer and the resume's text, once each", last.UserTexts())
	}
	if results := last.Results(); len(results) != 1 || !strings.Contains(results[0], "Flat files") {
		t.Errorf("the model got the results %q, want the reply once", results)
	}
}

func TestTwoDashboardsShowTheSameFleet(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(request scripted.Request) scripted.Reply {
		if results := request.Results(); len(results) > 0 {
			return scripted.Reply{Text: "Settled."}
		}
		return askWhichStore()
	})
	first, second := s.open(terminalOptions{}), s.open(terminalOptions{})
	first.see("No runs yet")
	second.see("No runs yet")
	s.launch("cache", "Add a cache")
	first.see("1 SQLite")
	second.see("1 SQLite")

	second.press("aHalf a")
	second.see("Half a")
	first.press("aRedis\r")
	first.see("Settled.", "1 done")
	first.seeNo("1 SQLite")
	second.see("answered elsewhere", "Half a", "1 done")
	second.press("\rq")
	second.wait()
	second.see("Not sent", "Half a")
	if requests := s.model.Requests(); len(requests) != 2 || !strings.Contains(requests[1].Results()[0], "Redis") {
		t.Errorf("the model got %d requests, want 2, the last with the reply", len(requests))
	}
}

func TestAKilledRunnerShowsAsLostWithNoKeyPressed(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(request scripted.Request) scripted.Reply {
		if slices.Contains(request.UserTexts(), "Again") {
			return scripted.Reply{Text: "Finished."}
		}
		return holding("Working.")
	})
	id := s.launch("job", "Work").ID
	term := s.open(terminalOptions{})
	term.see("Working.", "1 running")
	run, err := s.fleet.Get(id)
	must(t, err)
	if run.PID <= 0 {
		t.Fatalf("the running run has the pid %d", run.PID)
	}
	must(t, syscall.Kill(run.PID, syscall.SIGKILL))
	term.see("1 needs you", "◇ lost")
	term.written("muster: job (Work) lost")
	term.press("sAgain\r")
	term.see("Finished.", "1 done")
}

// Bubble Tea asks for the background as it is loaded, and waits five seconds, unless the guard comes first.
func TestStartUpOnASilentTerminal(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	linked := s.open(terminalOptions{silent: true, role: "nothing"})
	linked.wait()
	_, err := linked.tty.WriteString("end")
	must(t, err)
	linked.see("end")
	if _, raw := linked.look(); raw != "end" {
		t.Errorf("a program that only links the dashboard wrote %q", raw)
	}

	term := s.open(terminalOptions{silent: true, before: func(term *terminal) { term.press("n") }})
	term.see("Launch an agent")
	if _, raw := term.look(); strings.Count(raw, "\x1b]11;?") != 1 {
		t.Errorf("want one question about the background, got %q", raw)
	}
}

func TestALightTerminalGetsTheLightTheme(t *testing.T) {
	t.Parallel()
	term := newSite(t, nil).open(terminalOptions{silent: true, before: func(term *terminal) {
		// The answer waits in the pty, so the test does not depend on beating the deadline.
		_, err := xterm.MakeRaw(term.tty.Fd())
		must(t, err)
		term.press("\x1b]11;rgb:ffff/ffff/ffff\a\x1b[?62c")
	}})
	term.see("No runs yet")
	term.written("38;5;26m")
}

func TestTheTerminalIsRestoredAfterASignal(t *testing.T) {
	t.Parallel()
	for _, sent := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT} {
		t.Run(sent.String(), func(t *testing.T) {
			t.Parallel()
			var before *xterm.State
			term := newSite(t, nil).open(terminalOptions{before: func(term *terminal) {
				var err error
				before, err = xterm.GetState(term.tty.Fd())
				must(t, err)
			}})
			term.see("No runs yet")
			term.press("n\rAn unsent task")
			term.see("An unsent task")
			must(t, term.cmd.Process.Signal(sent))
			term.wait()
			term.see("Not sent (task):", "An unsent task")
			term.restored()
			// macOS takes the terminal away when its session ends.
			if after, err := xterm.GetState(term.tty.Fd()); err == nil && !reflect.DeepEqual(before, after) {
				t.Errorf("the terminal's modes are %+v, want %+v", after, before)
			}
		})
	}
}

func TestPagerShellAndResize(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(scripted.Request) scripted.Reply { return scripted.Reply{Text: "All done."} })
	s.env = s.env.With("PAGER", `sh -c 'cat "$0"; echo paused; read line'`).With("EDITOR", "false").With("SHELL", "/bin/sh")
	s.launch("job", "Work")
	term := s.open(terminalOptions{})
	term.see("1 done")

	term.press("v")
	term.see("## Reply", "All done.", "paused")
	term.press("\x03")
	term.see("1 done")

	term.press("!")
	term.seeNo("1 done")
	term.press("echo in:$(basename \"$PWD\")\n")
	term.see("in:shop")
	term.press("exit\n")
	term.see("1 done")
	term.until("the mouse to be on again", func(_, raw string) bool {
		return strings.LastIndex(raw, "\x1b[?1002h") > strings.LastIndex(raw, "\x1b[?1002l")
	})

	term.press("e")
	term.see("set EDITOR")

	must(t, pty.Setsize(term.pty, &pty.Winsize{Cols: 60, Rows: 20}))
	term.seeNo("Transcript")
}

// restored waits until each mode that the dashboard sets has been reset after it.
func (term *terminal) restored() {
	term.t.Helper()
	for set, reset := range map[string]string{"?1049h": "?1049l", "?25l": "?25h", "?1002h": "?1002l", "?2004h": "?2004l", "22;0t": "23;0t"} {
		term.until(set+" to be undone", func(_, raw string) bool {
			return strings.LastIndex(raw, "\x1b["+set) < strings.LastIndex(raw, "\x1b["+reset)
		})
	}
	term.until("the keys to be plain again", func(_, raw string) bool {
		return strings.Count(raw, "\x1b[>4;1m\x1b[>5u") == strings.Count(raw, "\x1b[<u\x1b[>4m")
	})
}

func TestTheTerminalIsRestoredAfterAPanic(t *testing.T) {
	t.Parallel()
	term := newSite(t, nil).open(terminalOptions{role: "broken"})
	term.see("No runs yet")
	term.press("n")
	term.see("the runs go on")
	term.restored()
}

func TestSuspendGoesToTheShellIfThereIsOne(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	alone := s.open(terminalOptions{})
	alone.see("No runs yet")
	alone.press("\x1a")
	alone.see("no shell to suspend to")

	term := s.open(terminalOptions{before: func(term *terminal) {
		term.cmd.Args = []string{"sh", "-mc", `"$0"; echo suspended; read line; fg`, term.cmd.Path}
		term.cmd.Path = "/bin/sh"
	}})
	term.see("No runs yet")
	term.press("\x1a")
	term.see("suspended")
	term.press("\n")
	term.see("No runs yet")
	term.press("q")
	term.wait()
}
