// Package outside reaches past the screen: the clipboard, the editor, the pager and a shell.
package outside

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/tui/internal/console"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// maxCopied is about the most that terminals take in one OSC 52.
const maxCopied = 512 << 10

// Terminal is the user's terminal and environment.
type Terminal struct {
	Env config.Env
	// Out takes each sequence in one write, so that none lands inside a frame.
	Out  io.Writer
	away atomic.Bool
	back atomic.Pointer[time.Time]
}

// BackMsg says that the dashboard has the terminal again.
type BackMsg struct{ Err error }

// Away reports whether another program has the terminal, or had it within the last second: a signal
// that ended that program may be seen here only afterwards.
func (t *Terminal) Away() bool {
	away, back := t.away.Load(), t.back.Load()
	return away || back != nil && time.Since(*back) < time.Second
}

// Write returns a command that sends a control sequence.
func (t *Terminal) Write(sequence string) tea.Cmd {
	return func() tea.Msg {
		// A terminal that is gone ends the dashboard by another way.
		_, _ = io.WriteString(t.Out, sequence)
		return nil
	}
}

// Suspend stops the process until its shell continues it. In the group of its session's leader, as
// under "ssh -t host muster", there is no such shell, and Bubble Tea would wait for ever.
func (t *Terminal) Suspend() tea.Cmd {
	return func() tea.Msg {
		if session, err := unix.Getsid(0); err != nil || session == unix.Getpgrp() {
			return ui.NoticeMsg{Text: "There is no shell to suspend to"}
		}
		return tea.SuspendMsg{}
	}
}

// Copy puts untrusted text on the clipboard through the terminal, which also works over ssh.
func (t *Terminal) Copy(text string) tea.Cmd {
	switch {
	case text == "":
		return ui.Say(ui.Info, "There is nothing to copy yet")
	case len(text) > maxCopied:
		return ui.Say(ui.Warning, "That is more than a terminal copies (512 KiB); open it in the editor instead")
	}
	text = plain.Text(text)
	return tea.Batch(t.Write(ansi.SetSystemClipboard(text)), ui.Say(ui.Info, "Copied "+words.Count(len([]rune(text)), "character")))
}

func (t *Terminal) editor() string { return cmp.Or(t.Env.Get("VISUAL"), t.Env.Get("EDITOR"), "vi") }

// Edit opens what write produces in the user's editor.
func (t *Terminal) Edit(write func(io.Writer) error) tea.Cmd {
	return t.show(t.editor(), "EDITOR", write)
}

// Page opens what write produces in the user's pager.
func (t *Terminal) Page(write func(io.Writer) error) tea.Cmd {
	return t.show(cmp.Or(t.Env.Get("PAGER"), "less"), "PAGER", write)
}

func (t *Terminal) show(program, variable string, write func(io.Writer) error) tea.Cmd {
	return t.handOver(func(run func(*exec.Cmd) error) error {
		return withFile(write, func(path string) error { return openWith(run, program, variable, path) })
	})
}

// ComposedMsg says that the dashboard has the terminal again, and brings the text that the editor saved.
type ComposedMsg struct{ Text string }

// Compose lets the user change a text in the editor. It ends in a ComposedMsg, or on failure in a BackMsg.
func (t *Terminal) Compose(text string) tea.Cmd {
	write := func(file io.Writer) error {
		_, err := io.WriteString(file, text+"\n")
		return err
	}
	var saved []byte
	work := func(run func(*exec.Cmd) error) error {
		return withFile(write, func(path string) (err error) {
			if err = openWith(run, t.editor(), "EDITOR", path); err != nil {
				return err
			}
			if saved, err = os.ReadFile(path); err == nil {
				saved, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
			}
			return err
		})
	}
	return tea.Exec(&foregroundJob{terminal: t, work: work}, func(err error) tea.Msg {
		if err != nil {
			return BackMsg{err}
		}
		return ComposedMsg{strings.TrimSuffix(strings.TrimSuffix(string(saved), "\n"), "\r")}
	})
}

// withFile gives use a temporary file with what write produces.
func withFile(write func(io.Writer) error, use func(path string) error) error {
	file, err := os.CreateTemp("", "muster-*.md")
	if err != nil {
		return fmt.Errorf("cannot save the text: %w", err)
	}
	defer func() { _ = os.Remove(file.Name()) }() // The editor may have removed it.
	writeErr := write(file)
	closeErr := file.Close()
	if err := errors.Join(writeErr, closeErr); err != nil {
		return fmt.Errorf("cannot save the text: %w", err)
	}
	return use(file.Name())
}

func openWith(run func(*exec.Cmd) error, program, variable, path string) error {
	// The user's setting may hold flags, so a shell reads it. The path is only ever an argument.
	if err := run(exec.Command("/bin/sh", "-c", program+` "$1"`, "sh", path)); err != nil {
		return fmt.Errorf("%s failed (%w); set %s to choose another program", program, err, variable)
	}
	return nil
}

// leavingSandbox comes before the shell starts, since its very first prompt may call git or direnv.
const leavingSandbox = "This shell is outside the sandbox, and a prompt that calls git can run what the agent has left here. Enter goes on, and ctrl+d goes back."

// Shell starts the user's shell in a folder. It asks first if a sandboxed agent has written there.
func (t *Terminal) Shell(dir string, sandboxed bool) tea.Cmd {
	return t.handOver(func(run func(*exec.Cmd) error) error {
		if _, err := os.Stat(dir); err != nil {
			return fmt.Errorf("cannot enter the run's folder: %w", err)
		}
		shell := exec.Command(cmp.Or(t.Env.Get("SHELL"), "/bin/sh"))
		if sandboxed {
			shell = exec.Command("/bin/sh", "-c", `echo "$1"; read -r _ && exec "$2"`, "sh", leavingSandbox, shell.Path)
		}
		shell.Dir = dir
		// A shell exits with the status of its last command, which is no failure of ours.
		if err := run(shell); err != nil && !errors.As(err, new(*exec.ExitError)) {
			return fmt.Errorf("cannot start a shell: %w; set SHELL to choose another", err)
		}
		return nil
	})
}

// Lend gives the terminal's own files to work, and ends in the message that back makes of its error.
func (t *Terminal) Lend(work func(in, out *os.File) error, back func(error) tea.Msg) tea.Cmd {
	job := &foregroundJob{terminal: t}
	job.work = func(func(*exec.Cmd) error) error {
		in, inIsFile := job.in.(*os.File)
		out, outIsFile := job.out.(*os.File)
		if !inIsFile || !outIsFile {
			return errors.New("the dashboard is not on a terminal that another program can use")
		}
		return work(in, out)
	}
	return tea.Exec(job, back)
}

func (t *Terminal) handOver(work func(run func(*exec.Cmd) error) error) tea.Cmd {
	return tea.Exec(&foregroundJob{terminal: t, work: work}, func(err error) tea.Msg { return BackMsg{err} })
}

// foregroundJob is work that Bubble Tea does while it has let go of the terminal.
type foregroundJob struct {
	terminal *Terminal
	work     func(run func(*exec.Cmd) error) error
	in       io.Reader
	out, err io.Writer
}

func (j *foregroundJob) SetStdin(in io.Reader)   { j.in = in }
func (j *foregroundJob) SetStdout(out io.Writer) { j.out = out }
func (j *foregroundJob) SetStderr(err io.Writer) { j.err = err }

func (j *foregroundJob) Run() error {
	// A program that is given anything but a file gets a pipe.
	if in, ok := j.in.(*console.Input); ok {
		j.in = in.File()
	}
	if out, ok := j.out.(*console.Output); ok {
		j.out = out.File()
	}
	j.terminal.away.Store(true)
	defer func() {
		j.terminal.back.Store(new(time.Now()))
		j.terminal.away.Store(false)
	}()
	return j.work(func(cmd *exec.Cmd) error {
		cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = j.terminal.Env, j.in, j.out, j.err
		return cmd.Run()
	})
}
