package keeper

import (
	"cmp"
	"os"
	"os/exec"

	"github.com/agent-muster/muster/runtime/internal/keeper/entry"
)

// RunTethered is command.Run, and leaves nothing of the command behind, even if this process is killed.
// bubblewrap needs that: if its parent dies as it starts, half of it waits for ever. Args[0] must be the program's path.
func RunTethered(command *exec.Cmd) error {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirs.Close()
	defer ours.Close()
	command.Path = cmp.Or(helperProgram, entry.Executable())
	command.Args = append([]string{entry.TetherName}, command.Args...)
	command.ExtraFiles = []*os.File{theirs}
	return command.Run()
}
