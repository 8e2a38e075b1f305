package main

import (
	"context"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"github.com/agent-muster/muster/testdata/poll"
)

// terminal is muster on a pty that answers no query, for tests that need only what was written and
// no screen.
type terminal struct {
	t      *testing.T
	cmd    *exec.Cmd
	pty    *os.File
	closed chan struct{}
	output
}

func startOnTerminal(t *testing.T, tmp string, args ...string) *terminal {
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	t.Cleanup(cancel)
	term := &terminal{t: t, cmd: exec.CommandContext(ctx, "muster", args...), closed: make(chan struct{})}
	term.cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + tmp, "TMPDIR=" + tmp, "TERM=xterm-256color", "GORACE=atexit_sleep_ms=0"}
	term.cmd.Dir = tmp
	term.cmd.Cancel = func() error { return term.cmd.Process.Signal(syscall.SIGTERM) }
	term.cmd.WaitDelay = patience
	var err error
	if term.pty, err = pty.StartWithSize(term.cmd, &pty.Winsize{Cols: 120, Rows: 36}); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(term.closed)
		defer term.pty.Close()
		_, _ = io.Copy(term, term.pty) // A pty ends with an error on Linux.
	}()
	return term
}

// output is what a process has written so far.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) written() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (term *terminal) await(text string) {
	if !poll.Holds(context.Background(), func() bool { return strings.Contains(ansi.Strip(term.written()), text) }) {
		term.t.Fatalf("%q never came; got:\n%s", text, ansi.Strip(term.written()))
	}
}

func (term *terminal) wait() error {
	<-term.closed
	return term.cmd.Wait()
}

// Bubble Tea asks the terminal for its colours as it is loaded, and waits seconds for an answer,
// unless the guard is linked before it.
func TestCommandsAskTheTerminalNothing(t *testing.T) {
	t.Parallel()
	term := startOnTerminal(t, t.TempDir(), "--version")
	if err := term.wait(); err != nil {
		t.Fatal(err)
	}
	if got := term.written(); !strings.HasPrefix(got, "muster ") || strings.Contains(got, "\x1b") {
		t.Errorf("got %q, want the version alone", got)
	}
}

func TestDemoLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*terminal) error{
		"quit":    func(term *terminal) error { _, err := term.pty.WriteString("q"); return err },
		"hang-up": func(term *terminal) error { return term.cmd.Process.Signal(syscall.SIGHUP) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name == "hang-up" && signal.Ignored(syscall.SIGHUP) {
				t.Skip("the tests run under nohup, which muster would inherit")
			}
			tmp := t.TempDir()
			term := startOnTerminal(t, tmp, "demo")
			term.await("scripted model")
			term.await("rounding")
			if err := end(term); err != nil {
				t.Fatal(err)
			}
			if err := term.wait(); err != nil && name == "quit" {
				t.Errorf("got %v, want status 0", err)
			}
			if left, err := os.ReadDir(tmp); err != nil || len(left) > 0 {
				t.Errorf("left in HOME and TMPDIR: %v, %v", left, err)
			}
		})
	}
}
