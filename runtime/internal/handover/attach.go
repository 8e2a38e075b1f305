package handover

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/charmbracelet/x/term"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
)

// Terminal is where a person types and reads.
type Terminal struct{ In, Out *os.File }

// resetModes turns off what a screen that was killed leaves on: the alternate screen, the reports of the
// mouse and the focus, bracketed paste, both protocols for modified keys, its colours and a hidden cursor.
const resetModes = "\x1b[?1047l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1004l\x1b[?2004l\x1b[<u\x1b[>4m\x1b[m\x1b[?25h\r\n"

// Attach parks a run, and opens its conversation in its CLI on a terminal. It returns the run once the person
// has left, and their turns are in its log. If the screen ended in any other way, the run has their turns
// too, and there is an error. ctx bounds only the opening, since Ctrl+C is the CLI's to handle.
func (d *Desk) Attach(ctx context.Context, ref string, terminal Terminal) (artifacts.Run, error) {
	d.work.FollowMove(ref)
	run, err := d.bringToRest(ctx, ref)
	if err != nil {
		return run, err
	}
	program, minder, err := runner.Attach(ctx, d.site, run.ID)
	if errors.Is(err, runner.ErrLive) && !runner.IsAttached(err) {
		err = fmt.Errorf("run %s was resumed as it was being attached; try again", run.Label())
	}
	if err != nil {
		return run, err
	}
	screenErr := show(program, terminal, minder)
	minder.Dismiss()
	// The minder has done this, unless it was killed.
	if holder, err := d.site.Hold(context.WithoutCancel(ctx), run.ID); err == nil {
		holder.Release()
	} else if !errors.Is(err, runner.ErrLive) {
		return run, err
	}
	run, err = d.runs.Get(run.ID)
	if err == nil && screenErr != nil {
		advice := artifacts.Advice{Verb: artifacts.Resume, Run: run.ID}
		err = advice.Errorf("%s %v; run %s is %s, with any turns that were taken; to go on", run.Driver, screenErr, run.Label(), run.State)
	}
	return run, err
}

// bringToRest parks a run, but only once it is known that it can be attached.
func (d *Desk) bringToRest(ctx context.Context, ref string) (artifacts.Run, error) {
	status, err := d.runs.Find(ref)
	run := status.Run
	if err != nil {
		return run, err
	}
	if err := runs.Refusal(run, artifacts.Attach); err != nil {
		return run, err
	}
	if status.Handle == "" {
		return run, fmt.Errorf("run %s has no conversation yet; attach once its agent has started", run.Label())
	}
	settings, err := d.site.Settings(status.Launch.Cwd)
	if err != nil {
		return run, err
	}
	if err := d.site.Check(ctx, status.Launch, settings); err != nil || run.AtRest() {
		return run, err
	}
	return run, d.site.Family().BringToRest(ctx, []artifacts.Run{run}, artifacts.Park)[0]
}

// show runs a CLI until it exits, or this process is told to end. The CLI stays in this process's group, so
// that the shell suspends and continues both. The error continues a sentence that begins with the CLI's name.
func show(program agents.Program, terminal Terminal, minder *runner.Minder) error {
	endings := make(chan os.Signal, 1)
	signal.Notify(endings, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(endings)
	modes, modesErr := term.GetState(terminal.In.Fd())
	screen := &exec.Cmd{
		Path: program.Path, Args: program.Args, Dir: program.Dir, Env: program.Env,
		Stdin: terminal.In, Stdout: terminal.Out, Stderr: terminal.Out,
	}
	if err := screen.Start(); err != nil {
		return fmt.Errorf("could not start (%w)", err)
	}
	minder.Watch(screen.Process)
	exited := make(chan error, 1)
	go func() { exited <- screen.Wait() }()

	var err error
	select {
	case err = <-exited:
		// A CLI may take a link that drops for the end of its input, and quit before the signal comes.
		if _, gone := term.GetState(terminal.In.Fd()); modesErr == nil && gone != nil {
			return errors.New("has lost its terminal")
		} else if err == nil {
			return nil
		}
		err = fmt.Errorf("ended with %w", err)
	case ending := <-endings:
		runner.EndScreen(screen.Process)
		<-exited //nolint:errcheck // The signal is the cause to tell.
		err = fmt.Errorf("was closed on a signal (%v)", ending)
	}
	// The terminal may be gone.
	if modesErr == nil {
		_ = term.Restore(terminal.In.Fd(), modes)
	}
	_, _ = io.WriteString(terminal.Out, resetModes)
	return err
}
