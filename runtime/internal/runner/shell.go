package runner

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

const (
	// A command's output is cut to its start, where a compiler's first error is, and its end.
	keptHead = 4 << 10
	keptTail = 12 << 10
	// drainFor is how long output is waited for once a command has ended, if something still holds its pipe.
	drainFor = 2 * time.Second
)

// Shell runs the commands that the user gave muster itself: gates, and worktree.setup.
type Shell struct {
	Env      config.Env
	Settings *config.Settings
	Start    func(agents.Program) (agents.Process, error)
	// Checkout is the user's, if a command may run in a copy of it.
	Checkout string
	// Live, if set, also gets a command's output as it comes, with no keys hidden.
	Live io.Writer
}

// ShellResult is how a command ended.
type ShellResult struct {
	Passed bool
	// Exit is its status, or -1 if it was cut.
	Exit int
	// Outcome is in a word or two, such as "exit 1".
	Outcome string
	Output  string
	// Unmoved says what the command took from the checkout and not from its copy, if anything.
	Unmoved string
}

// Run runs a command in dir, without the providers' keys, for at most limits.gate_timeout.
func (s Shell) Run(ctx context.Context, dir, command string) (result ShellResult, err error) {
	path, err := s.Env.LookPath("bash")
	if err != nil {
		path = "/bin/sh"
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return result, err
	}
	defer reader.Close()
	env, unmoved := envIn(s.Env, dir, s.Checkout)
	process, err := s.Start(agents.Program{
		Path: path, Args: []string{path, "-c", "--", command}, Dir: dir, Stdout: writer, Stderr: writer,
		Env: env.Without(s.Settings.KeyVars()...).With("PWD", dir),
	})
	_ = writer.Close() // The command has its own copy.
	if err != nil {
		return result, err
	}
	var output headAndTail
	var sink io.Writer = &output
	if s.Live != nil {
		sink = io.MultiWriter(&output, s.Live)
	}
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(sink, reader) // The deadline below may end it.
	}()
	var late <-chan time.Time
	limit := s.Settings.Limits.GateTimeout
	if limit > 0 {
		late = time.After(limit)
	}
	select {
	case <-process.Done():
		result = ShellResult{Passed: process.ExitCode() == 0, Exit: process.ExitCode(), Outcome: fmt.Sprintf("exit %d", process.ExitCode())}
	case <-late:
		result = ShellResult{Exit: -1, Outcome: fmt.Sprintf("cut after %v by limits.gate_timeout", limit)}
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	process.Kill()
	_ = reader.SetReadDeadline(time.Now().Add(drainFor)) // A pipe always takes a deadline.
	<-drained
	result.Output, result.Unmoved = plain.Secrets(s.Settings.Secrets(s.Env)).Hide(output.String()), unmoved.String()
	return result, err
}

// SetUp carries out worktree.copy and worktree.setup. It returns the patterns that named no file.
func (s Shell) SetUp(ctx context.Context, wt *worktree.Worktree) (unmatched []string, err error) {
	settings := s.Settings.Worktree
	unmatched, err = wt.Setup().Copy(settings.Copy)
	if err != nil || settings.Setup == "" {
		return unmatched, err
	}
	result, err := s.Run(ctx, wt.Path(), settings.Setup)
	if err == nil && !result.Passed {
		err = fmt.Errorf("worktree.setup failed (%s); fix it, then try again\n%s", result.Outcome, result.Output)
	}
	return unmatched, err
}

// headAndTail keeps the start and the end of what is written to it.
type headAndTail struct {
	head, tail []byte
	dropped    int
}

func (e *headAndTail) Write(data []byte) (int, error) {
	room := min(keptHead-len(e.head), len(data))
	e.head = append(e.head, data[:room]...)
	e.tail = append(e.tail, data[room:]...)
	if over := len(e.tail) - keptTail; over > 0 {
		e.tail = append(e.tail[:0], e.tail[over:]...)
		e.dropped += over
	}
	return len(data), nil
}

func (e *headAndTail) String() string {
	gap := ""
	if e.dropped > 0 {
		gap = fmt.Sprintf("\n[%d bytes left out]\n", e.dropped)
	}
	return strings.TrimRight(strings.ToValidUTF8(string(e.head)+gap+string(e.tail), "\uFFFD"), "\n")
}
