package tui

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/drafts"
)

func TestHistoryRecallsWhatWasSentAndKeepsWhatWasTyped(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 36)
	d.press("s", "first", "enter", "s", "second", "ctrl+j", "line", "enter")
	d.sent("steer k3f9 steer first", "steer k3f9 steer second\nline")
	d.press("s", "up", "up", "up", "enter")
	d.sent("steer k3f9 steer first")

	d.press("s", "unsent", "up", "down", "!", "ctrl+r", "esc", "s")
	d.seeNo("unsent!")
	d.press("ctrl+r", "enter")
	d.sent("steer k3f9 steer unsent!")

	d.press("/", "state:done", "enter", "esc", "/", "ctrl+r")
	if got := d.m.roster.Filter(); got != "state:done" {
		t.Errorf("the recalled filter is %q", got)
	}
}

// inFolder moves the selected run to a new folder with these files.
func (d *desk) inFolder(files ...string) string {
	dir := d.t.TempDir()
	for _, name := range files {
		must(d.t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(d.t, os.WriteFile(filepath.Join(dir, name), []byte("*.log\n"), 0o600))
	}
	d.change(d.selected(), func(run *artifacts.Run) { run.Cwd = dir })
	return dir
}

func TestAnAtSignCompletesAFile(t *testing.T) {
	t.Parallel()
	for _, repository := range []bool{false, true} {
		d := busyDesk(t, 80, 24)
		dir := d.inFolder(".gitignore", "src/cart.go", "src/価格 表.go", "build.log")
		if repository {
			must(t, exec.Command("git", "init", "-q", dir).Run())
		}
		d.press("s", "me@x @")
		d.see("Files", "src/cart.go")
		d.checkFrame()
		if strings.Contains(d.screen(), "build.log") == repository {
			t.Errorf("in a repository (%v), the list is:\n%s", repository, d.screen())
		}
		d.press("crt", "tab", "@価", "enter", "@src/c", "esc", " @src/cart.go", "enter")
		d.sent(`steer k3f9 steer me@x @src/cart.go @"src/価格 表.go" @src/c @src/cart.go`)
	}
}

func TestASlashCompletesACommand(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 80, 24)
	d.change("k3f9", func(run *artifacts.Run) { run.Agent, run.Driver = "worker", "claude" })
	d.press("s", "/")
	d.see("Commands", "shop:tidy  For worker on claude", "compact")
	d.checkFrame()
	d.press("ti", "tab", "the /")
	d.seeNo("Commands")
	d.press("enter", "s", "/compact", "enter", "s", "/tmp", "enter")
	d.sent("steer k3f9 steer /tidy the /", "steer k3f9 steer /compact", "steer k3f9 steer /tmp")

	d.change("k3f9", func(run *artifacts.Run) { run.Driver = "builtin" })
	d.press("s", "/")
	d.seeNo("Commands")
	d.press("esc", "n", "enter", "/")
	d.see("Commands", "For worker on")
}

func (term *terminal) cursorAfter(text string) {
	term.t.Helper()
	term.until("the cursor after "+text, func(screen, raw string) bool {
		term.mu.Lock()
		defer term.mu.Unlock()
		at := term.screen.CursorPosition()
		before, _, found := strings.Cut(strings.Split(screen, "\n")[at.Y], text)
		return found && cells.Width(before+text) == at.X && strings.HasSuffix(raw, "\x1b[?25h")
	})
}

func TestTextArrivesWholeFromATerminal(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(scripted.Request) scripted.Reply { return scripted.Reply{Text: "Read."} })
	s.env = s.env.With("EDITOR", `sh -c 'test -t 0 && test -t 1 && printf "edited\r\n" >>"$0"'`)
	term := s.open(terminalOptions{})
	term.see("No runs yet")
	term.press("n\r")
	term.written("\x1b[>5u")

	// The first is longer than one read, and the second exactly one.
	japanese, full := strings.Repeat("価格を調べ", 20), strings.Repeat("x", 253)+"end"
	term.press(japanese)
	term.press("\x1b[13;2u語\xe8")
	term.cursorAfter("語")
	term.press("\xa1\xa8\x1b[27;2;13~")
	term.see("語表")
	term.press(full)
	term.cursorAfter("end")
	term.press("\x1b[D")
	term.cursorAfter("xen")

	pasted := strings.Repeat("\tq\x1b[A 価\n", 50_000)
	term.press("\x05\x1b[200~" + pasted + "\x1b[201~.")
	term.see("[pasted 50000 lines].")
	term.press("\x07")
	term.see("edited")
	term.press("\r")
	term.see("1 done")
	want := japanese + "\n語表\n" + full + pasted + ".\nedited"
	if texts := s.model.Requests()[0].UserTexts(); !slices.Contains(texts, want) {
		t.Errorf("the model got %.500q, want %.500q", texts, want)
	}
	term.press("q")
	term.wait()
	term.restored()
}

func TestADraftOutlivesSIGKILLAndADroppedLink(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	killed := s.open(terminalOptions{})
	killed.see("No runs yet")
	killed.press("n\rHalf a 価格")
	killed.see("Half a 価格")
	s.awaitDraft("Half a 価格")
	must(t, killed.cmd.Process.Kill())

	dropped := s.open(terminalOptions{})
	dropped.see("No runs yet")
	dropped.press("n\r, and more")
	dropped.see("Half a 価格, and more")
	must(t, dropped.cmd.Process.Signal(syscall.SIGHUP))
	dropped.wait()

	last := s.open(terminalOptions{})
	last.see("No runs yet")
	last.press("n\r")
	last.see("Half a 価格, and more")
}

func (s *site) awaitDraft(text string) {
	s.t.Helper()
	for deadline, tick := time.Now().Add(patience), time.Tick(5*time.Millisecond); time.Now().Before(deadline); <-tick {
		store, err := drafts.Open(filepath.Join(s.fleet.Paths().State, "drafts"), time.Now())
		must(s.t, err)
		if slices.ContainsFunc(store.Keys(""), func(key string) bool { return store.Text(key) == text }) {
			return
		}
	}
	s.t.Fatalf("the draft %q never reached the disk", text)
}

func TestASteerCarriesThePicturesThatItMentions(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 36)
	dir := d.inFolder("ui/shot.png", "cart.go")
	d.press("s", "Like @shot", "tab", "in @cart.go, or")
	d.paste(`/tmp/My\ Shot.PNG `)
	d.see("2 pictures: shot.png, My Shot.PNG")
	d.press("enter")
	d.sent(`steer k3f9 Like @ui/shot.png in @cart.go, or @"/tmp/My Shot.PNG" with ` + dir + "/ui/shot.png|/tmp/My Shot.PNG resume=false")

	d.goTo("d6cs")
	d.press("s")
	d.paste("'/tmp/a b.png'")
	d.press("enter")
	d.sent(`steer d6cs @"/tmp/a b.png" with /tmp/a b.png resume=true`)
}

func TestTheReplyBoxStaysOpenAndFollowsTheRun(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 80, 24)
	d.goTo("a2mp")
	d.press("W", "First", "enter", "enter")
	d.sent("steer a2mp steer First")
	d.log("a2mp", said("An answer to that."))
	d.change("a2mp", func(run *artifacts.Run) { run.State = artifacts.Done })
	d.see("An answer to that.", "Talk to", "resumes the run")
	d.fleet.refusal = errors.New("the disk is full")
	d.press("Second", "enter")
	d.sent("resume a2mp Second")
	d.fleet.refusal = nil
	d.press(" try", "enter")
	d.sent("resume a2mp Second try")
	d.press("esc")
	d.seeNo("Talk to")
}
