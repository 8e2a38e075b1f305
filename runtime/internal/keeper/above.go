package keeper

import (
	"os"

	"github.com/agent-muster/muster/runtime/internal/keeper/entry"
)

// Above returns the lock files of the keepers that this process runs under, the nearest first. Unlike a
// variable in the environment, that cannot be dropped with env -i.
func Above() (lockFiles []string) {
	const deepest = 1000
	pid := os.Getppid()
	for range deepest {
		parent, args := describe(pid)
		if len(args) >= 2 && args[0] == entry.Name {
			lockFiles = append(lockFiles, args[1])
		}
		if pid = parent; pid <= 1 {
			break
		}
	}
	return lockFiles
}
