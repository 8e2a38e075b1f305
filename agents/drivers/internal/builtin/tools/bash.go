package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/toolparams"
	"github.com/agent-muster/muster/artifacts"
)

const (
	// maxInlineCommand is below the limit that Linux puts on one argument. A longer command runs from a file.
	maxInlineCommand = 100 << 10
	// maxPipe is the most that a pipe can hold, and so the most that a command can leave unread.
	maxPipe = 1 << 20
	// maxTimeout keeps a model's timeout within what a time.Duration holds.
	maxTimeout = 7 * 24 * time.Hour
)

type bashArgs struct {
	Command string
	Timeout float64
}

func (w Workspace) bashTool() Tool {
	return define(agents.ToolBash,
		"Run a command with bash in the working folder, and return its output and exit status. Each call is a new shell with no terminal and no input. "+
			"A process started with & lives on after the call, until your work ends; redirect its output to a file to read it later.",
		toolparams.List{
			toolparams.Required("command", "The command line"),
			toolparams.Optional("timeout", "number", "Seconds after which the command is killed"),
		},
		func(args bashArgs) (Action, error) {
			if strings.TrimSpace(args.Command) == "" || strings.Contains(args.Command, "\x00") {
				return Action{}, errors.New("the command is empty or holds a NUL character")
			}
			if args.Timeout < 0 {
				return Action{}, errors.New("the timeout must be a positive number of seconds")
			}
			timeout := cmp.Or(time.Duration(min(args.Timeout, maxTimeout.Seconds())*float64(time.Second)), w.BashTimeout)
			return Action{Subject: args.Command, Run: func(ctx context.Context, _ artifacts.ToolCall) (artifacts.ToolResult, error) {
				return w.bash(ctx, args.Command, timeout)
			}}, nil
		})
}

func (w Workspace) bash(ctx context.Context, command string, timeout time.Duration) (artifacts.ToolResult, error) {
	process, pipe, err := w.startShell(command)
	if err != nil {
		return artifacts.ToolResult{}, fmt.Errorf("the command could not start: %w", err)
	}
	out := w.newOutput()
	stopReading := follow(pipe, io.MultiWriter(out, progressWriter{w.Host}))

	var deadline <-chan time.Time
	if timeout > 0 {
		deadline = time.After(timeout)
	}
	var result artifacts.ToolResult
	select {
	case <-process.Done():
		if code := process.ExitCode(); code != 0 {
			result.Note, err = fmt.Sprintf("exit %d", code), fmt.Errorf("exit status %d", code)
		}
	case <-deadline:
		process.Kill()
		result.Note, err = "timed out", fmt.Errorf("the command timed out after %s and was killed; give a longer timeout, or start it with &", timeout)
	case <-ctx.Done():
		process.Kill()
		err = ctx.Err()
	}
	stopReading()
	result.Output = out.finish()
	return result, err
}

// startShell returns the shell, and the pipe that has both its outputs.
func (w Workspace) startShell(command string) (agents.Process, *os.File, error) {
	shell, err := w.shell()
	if err != nil {
		return nil, nil, err
	}
	args := []string{filepath.Base(shell), "-c", command}
	if len(command) > maxInlineCommand {
		script, err := w.keep(randomName()+".sh", []byte(command))
		if err != nil {
			return nil, nil, err
		}
		args = []string{args[0], script}
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer writer.Close()
	env := w.Env.With("PWD", w.Cwd)
	process, err := w.Host.Start(agents.Program{Path: shell, Args: args, Dir: w.Cwd, Env: env, Stdout: writer, Stderr: writer})
	if err != nil {
		return nil, nil, errors.Join(err, reader.Close())
	}
	return process, reader, nil
}

func (w Workspace) shell() (string, error) {
	for _, name := range []string{"bash", "/bin/bash", "/bin/sh"} {
		if path, err := w.Env.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("there is no bash on PATH")
}

// keep saves a file in the run's directory, and returns its path.
func (w Workspace) keep(name string, data []byte) (string, error) {
	if err := os.MkdirAll(w.Dir, 0o700); err != nil {
		return "", err
	}
	path := filepath.Join(w.Dir, name)
	return path, os.WriteFile(path, data, 0o600)
}

// follow copies pipe to out until stop is called, which also takes what is in the pipe by then. It cannot
// wait for the pipe's end, since a server in the background holds that off. Nor can it close the pipe,
// which would kill the server with SIGPIPE: the rest is thrown away until the run's processes are ended.
func follow(pipe *os.File, out io.Writer) (stop func()) {
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(out, pipe) // It ends with the pipe or at stop's deadline.
	}()
	return func() {
		// A pipe from os.Pipe always takes a deadline.
		_ = pipe.SetReadDeadline(time.Now())
		<-copied
		_ = pipe.SetReadDeadline(time.Time{})
		takeWaiting(pipe, out)
		go func() {
			defer pipe.Close()
			_, _ = io.Copy(io.Discard, pipe)
		}()
	}
}

// takeWaiting copies what pipe holds now, and does not wait for more.
func takeWaiting(pipe *os.File, out io.Writer) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	buffer := make([]byte, 16<<10)
	_ = raw.Control(func(fd uintptr) { // It fails only on a closed file.
		for taken := 0; taken < maxPipe; {
			n, _ := syscall.Read(int(fd), buffer) // An empty pipe gives EAGAIN.
			if n <= 0 {
				return
			}
			_, _ = out.Write(buffer[:n])
			taken += n
		}
	})
}

// progressWriter tells the idle timer of each write.
type progressWriter struct{ host Host }

func (p progressWriter) Write(data []byte) (int, error) {
	p.host.Progress()
	return len(data), nil
}
