package runner

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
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

	// gate has the options of the gate that it runs, if any.
	gate artifacts.GateOptions
}

// ForGate returns a shell for the gate at an index. A run that an agent launched cannot raise the user's limit.
func (s Shell) ForGate(options []artifacts.GateOptions, index int, delegated bool) Shell {
	if index < len(options) {
		s.gate = options[index]
	}
	if limit := s.Settings.Limits.GateTimeout; delegated && limit > 0 && s.gate.Timeout > limit {
		s.gate.Timeout = 0
	}
	return s
}

// ShellResult is how a command ended.
type ShellResult struct {
	Passed bool
	// Exit is its status, or -1 if it was cut.
	Exit int
	// Outcome is in a word or two, such as "exit 1".
	Outcome string
	Output  string
	// Stdout is the start of that stream alone, for a gate that prints JSON.
	Stdout string
	// Unmoved says what the command took from the checkout and not from its copy, if anything.
	Unmoved string
}

// Run runs a command in dir, without the providers' keys, for at most limits.gate_timeout or the gate's own.
func (s Shell) Run(ctx context.Context, dir, command string) (result ShellResult, err error) {
	path, err := s.Env.LookPath("bash")
	if err != nil {
		path = "/bin/sh"
	}
	var output headAndTail
	var sink io.Writer = &output
	if s.Live != nil {
		sink = io.MultiWriter(&output, s.Live)
	}
	stderr, err := openTap(sink)
	if err != nil {
		return result, err
	}
	defer stderr.drain()
	stdout, printed := stderr, firstBytes{limit: maxVerdict + 1}
	if s.gate.PrintsJSON {
		if stdout, err = openTap(&printed); err != nil {
			return result, err
		}
		defer stdout.drain()
	}
	env, unmoved := envIn(s.Env, dir, s.Checkout)
	process, err := s.Start(agents.Program{
		Path: path, Args: []string{path, "-c", "--", command}, Dir: dir, Stdout: stdout.writer, Stderr: stderr.writer,
		Env: env.Without(s.Settings.KeyVars()...).With("PWD", dir),
	})
	if err != nil {
		return result, err
	}
	result, err = s.await(ctx, process)
	process.Kill()
	stdout.drain()
	stderr.drain()
	_, _ = output.Write(printed.data) // It never fails.
	secrets := plain.Secrets(s.Settings.Secrets(s.Env))
	result.Output, result.Stdout, result.Unmoved = secrets.Hide(output.String()), secrets.Hide(string(printed.data)), unmoved.String()
	return result, err
}

func (s Shell) await(ctx context.Context, process agents.Process) (ShellResult, error) {
	limit, limitName := s.Settings.Limits.GateTimeout, "limits.gate_timeout"
	if s.gate.Timeout > 0 {
		limit, limitName = s.gate.Timeout, "its timeoutMs"
	}
	var late <-chan time.Time
	if limit > 0 {
		late = time.After(limit)
	}
	select {
	case <-process.Done():
		return ShellResult{Passed: process.ExitCode() == 0, Exit: process.ExitCode(), Outcome: fmt.Sprintf("exit %d", process.ExitCode())}, nil
	case <-late:
		return ShellResult{Exit: -1, Outcome: fmt.Sprintf("cut after %v by %s", limit, limitName)}, nil
	case <-ctx.Done():
		return ShellResult{}, context.Cause(ctx)
	}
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

// TearDown carries out worktree.teardown.
func (s Shell) TearDown(ctx context.Context, wt *worktree.Worktree) error {
	if s.Settings.Worktree.Teardown == "" {
		return nil
	}
	result, err := s.Run(ctx, wt.Path(), s.Settings.Worktree.Teardown)
	if err == nil && !result.Passed {
		err = fmt.Errorf("worktree.teardown failed (%s), so what it was to end may still be there\n%s", result.Outcome, result.Output)
	}
	return err
}
