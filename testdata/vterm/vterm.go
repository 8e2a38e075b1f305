// Package vterm runs a program on a pty, and reads its screen through a virtual terminal.
package vterm

import (
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"github.com/agent-muster/muster/testdata/poll"
)

// Terminal is a program that leads a session of its own.
type Terminal struct {
	Process *os.Process

	tb     testing.TB
	pty    *os.File
	exited chan struct{}
	status int

	mu     sync.Mutex
	screen *vt.Emulator
}

// Start starts a command. When the test ends, the terminal hangs up.
func Start(tb testing.TB, command *exec.Cmd) *Terminal {
	tb.Helper()
	return StartSized(tb, command, 160, 45)
}

// StartSized is Start on a terminal of that size.
func StartSized(tb testing.TB, command *exec.Cmd, columns, rows uint16) *Terminal {
	tb.Helper()
	blocking, err := pty.StartWithSize(command, &pty.Winsize{Cols: columns, Rows: rows})
	if err != nil {
		tb.Fatal(err)
	}
	screen := vt.NewEmulator(int(columns), int(rows))
	term := &Terminal{Process: command.Process, tb: tb, pty: closable(tb, blocking), exited: make(chan struct{}), screen: screen}
	// Both end with an error, as the terminal closes. The answers are read to the last, or the emulator would block.
	go io.Copy(term, term.pty) //nolint:errcheck // See above.
	go func() {
		_, _ = io.Copy(term.pty, term.screen)
		_, _ = io.Copy(io.Discard, term.screen)
	}()
	go func() {
		defer close(term.exited)
		_ = command.Wait() // The status is kept.
		term.status = command.ProcessState.ExitCode()
	}()
	tb.Cleanup(func() {
		term.HangUp()
		term.Wait()
		if answers, ok := term.screen.InputPipe().(io.Closer); ok {
			_ = answers.Close() // It never fails.
		}
	})
	return term
}

// closable replaces a file with one whose Close ends a read, and so really hangs up.
func closable(tb testing.TB, file *os.File) *os.File {
	defer file.Close()
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	descriptor, err := syscall.Dup(int(file.Fd()))
	if err == nil {
		syscall.CloseOnExec(descriptor)
		err = syscall.SetNonblock(descriptor, true)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return os.NewFile(uintptr(descriptor), file.Name())
}

// Write draws the program's output.
func (t *Terminal) Write(output []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.screen.Write(output)
}

// Screen returns the text that is shown.
func (t *Terminal) Screen() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.screen.String()
}

// Until waits for a condition, and fails the test with the screen if it does not come.
func (t *Terminal) Until(what string, condition func() bool) {
	t.tb.Helper()
	if !poll.Holds(context.Background(), condition) {
		t.tb.Fatalf("waited in vain for %s:\n%s", what, t.Screen())
	}
}

// See waits for a text to be shown.
func (t *Terminal) See(text string) {
	t.tb.Helper()
	t.Until(text, func() bool { return strings.Contains(t.Screen(), text) })
}

// Press sends keys.
func (t *Terminal) Press(keys string) {
	t.tb.Helper()
	if _, err := t.pty.WriteString(keys); err != nil {
		t.tb.Fatal(err)
	}
}

// HangUp closes the terminal, as a dropped link does.
func (t *Terminal) HangUp() { _ = t.pty.Close() } // It may be closed already.

// Wait returns the program's exit status, or -1 if a signal ended it.
func (t *Terminal) Wait() int {
	t.tb.Helper()
	t.Until("the program's end", func() bool {
		select {
		case <-t.exited:
			return true
		default:
			return false
		}
	})
	return t.status
}
