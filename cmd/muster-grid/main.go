// Command muster-grid is the part of muster that talks to other machines. muster starts it.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/agent-muster/muster/cmd/internal/build"
	"github.com/agent-muster/muster/runtime/grid"
)

// commit is set by the linker, for builds that lack Go's own stamp.
var commit string

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	built := build.Read(commit)
	status := grid.Main(ctx, built.Version, built.Commit)
	stop()
	os.Exit(status)
}
