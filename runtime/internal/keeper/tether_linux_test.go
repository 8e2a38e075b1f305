package keeper

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"testing"

	"github.com/agent-muster/muster/runtime/internal/keeper/entry"
)

// leavesAChild starts a process that outlives it and holds its output open. So that output ends only once both are gone.
const leavesAChild = "setsid sleep 600 & echo started; "

func TestATetheredCommandKeepsItsExitCodeAndLeavesNothing(t *testing.T) {
	command := exec.CommandContext(t.Context(), "/bin/sh", "-c", leavesAChild+"exit 7")
	command.Stdout = io.Discard
	err := RunTethered(command)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 7 {
		t.Errorf("got %v, want the exit code 7", err)
	}
}

func TestATetherEndsAllBelowItWhenItsParentIsGone(t *testing.T) {
	theirs, ours, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer theirs.Close()
	command := Self(entry.TetherName, "/bin/sh", "-c", leavesAChild+"sleep 600")
	command.ExtraFiles = []*os.File{theirs}
	output, err := command.StdoutPipe()
	if err := errors.Join(err, command.Start()); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewReader(output)
	_, readErr := lines.ReadString('\n')
	closeErr := ours.Close() // The death of its parent does the same.
	_, restErr := io.ReadAll(lines)
	if err := errors.Join(readErr, closeErr, restErr); err != nil {
		t.Fatal(err)
	}
	if exit, ok := errors.AsType[*exec.ExitError](command.Wait()); !ok || exit.ExitCode() != 128+9 {
		t.Errorf("got %v, want the code of a kill", exit)
	}
}
