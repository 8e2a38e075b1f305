package tui

import (
	"os"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/fleettest"
)

func TestASandboxedRunAsksForAHostAndItsPreviewSaysWhyItEnded(t *testing.T) {
	t.Parallel()
	fleettest.NeedSandbox(t)
	s := newSite(t, func(request scripted.Request) scripted.Reply {
		if len(request.Results()) > 0 {
			return scripted.Reply{Text: "I did without it."}
		}
		return scripted.Tool("bash", map[string]string{"command": "echo more >> price.txt; curl -s http://shop.invalid"})
	})
	s.env = s.env.With("PATH", os.Getenv("PATH")).With("SHELL", "/bin/sh")
	settings, err := os.ReadFile(s.fleet.Paths().File())
	must(t, err)
	must(t, os.WriteFile(s.fleet.Paths().File(), append(settings, "worktree: {preview: 'echo inside=$MUSTER_SANDBOX; exit 3'}\n"...), 0o600))
	s.write("price.txt", "price = 1\n")
	s.commit()
	_, err = s.fleet.Launch(t.Context(), runtime.LaunchSpec{Agent: "worker", Name: "raise", Task: "Raise it", Cwd: s.dir, Sandbox: new(true)})
	must(t, err)
	term := s.open(terminalOptions{})
	term.see("▣", "Allow connections to shop.invalid:80")
	run, err := s.fleet.Get("raise")
	must(t, err)
	_, err = s.fleet.Reply(t.Context(), run.Requests[0].ID, "deny")
	must(t, err)
	term.see("TO REVIEW")
	term.press("!")
	term.see("This shell is outside the sandbox")
	term.press("\necho in:$(ls)\n")
	term.see("in:price.txt")
	term.press("exit\n")
	term.see("TO REVIEW")
	term.press("E")
	term.see("Preview of raise", "before it listened", "inside=1", "start it again")
}

func TestAPreviewIsShownAndStopped(t *testing.T) {
	d := newDesk(t, 120, 36, deskOptions{})
	d.update(sample("w1", "shop", artifacts.Done, 10, "Tidy", 0))
	d.press("E")
	d.see("only a run with a worktree")
	d.change("w1", func(run *artifacts.Run) { run.Worktree = &artifacts.Worktree{Path: "/work"} })
	d.press("E")
	d.sent("preview w1")
	d.change("w1", func(run *artifacts.Run) { run.Preview = "http://localhost:20010" })
	d.see("Preview of shop", "listening", "copy the URL")
	d.press("esc")
	d.see("http://localhost:20010", "E preview")
	d.press("E", "x")
	d.sent("stop preview w1")
	d.see("The preview of shop has ended")
}
