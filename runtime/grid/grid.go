// Package grid is the program muster-grid, which alone links NATS. It is for muster's own use: other programs
// reach a grid through a Fleet of package runtime.
package grid

import (
	"context"
	"os"

	"github.com/agent-muster/muster/runtime/internal/grid"
)

// Main carries out this process's command, and returns its exit status. It works only with a muster of this version and commit.
func Main(ctx context.Context, version, commit string) int {
	return grid.Main(ctx, grid.Process{Args: os.Args[1:], Env: os.Environ(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Version: version, Commit: commit})
}
