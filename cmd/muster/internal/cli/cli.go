// Package cli is muster's command line. It parses, calls the runtime and prints, and decides nothing
// that another front end would need.
//
// A command is a file with one function that returns its description, and an entry in groups. Help,
// completion and docs/commands.md all come from that description.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"

	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/config"
)

// Process is all that a command takes from the process that it runs in.
type Process struct {
	// Args leaves out the program's name.
	Args           []string
	Env            config.Env
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Commit is what the binary was built from, if the linker was told.
	Commit string
}

// The exit statuses, other than 0.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitAttention   = 3
	exitTimeout     = 124
	exitInterrupted = 130
	exitBrokenPipe  = 141
)

// exitError ends a command with that status, when all has been said already.
type exitError int

func (e exitError) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// usageError is a mistake in the words of the command itself.
type usageError string

func (e usageError) Error() string { return string(e) }

func usagef(format string, args ...any) error { return usageError(fmt.Sprintf(format, args...)) }

// Main runs the command that the process was given, and returns its exit status.
func Main(ctx context.Context, process Process) int {
	a := newApp(process)
	cmd, words := pick(process.Args)
	var err error
	if cmd.name == "" {
		err = mistypedCommand(a, words)
	}
	if err == nil {
		err = cmp.Or(cmd.execute(ctx, a, words), a.out.err)
	}

	var status exitError
	var usage usageError
	switch {
	case err == nil:
		return 0
	case errors.As(err, &status):
		return int(status)
	case errors.Is(err, syscall.EPIPE):
		return exitBrokenPipe
	case errors.As(err, &usage):
		a.notef("muster: %s\nUsage: %s\nFor more: %s --help", usage, cmd.synopsis(), cmd.path())
		return exitUsage
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		a.notef("muster: interrupted")
		return exitInterrupted
	default:
		for line := range strings.Lines(plain.Text(err.Error())) {
			a.notef("muster: %s", strings.TrimSuffix(line, "\n"))
		}
		return exitFailed
	}
}

// pick returns the command that args name and the words that are left for it.
func pick(args []string) (command, []string) {
	for n := min(len(args), 2); n > 0; n-- {
		if cmd, ok := findCommand(strings.Join(args[:n], " ")); ok {
			return cmd, args[n:]
		}
	}
	return dashboardCommand(), args
}
