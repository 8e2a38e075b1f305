// Command muster runs a fleet of coding agents in the background, and shows them on one screen.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/agent-muster/muster/cmd/muster/internal/cli"
	"github.com/agent-muster/muster/runtime"
)

// commit is set by the linker, for builds that lack Go's own stamp.
var commit string

func main() {
	runtime.ServeHelper()

	endings := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // Listening for it would undo nohup.
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), endings...)
	status := cli.Main(ctx, cli.Process{
		Args:   os.Args[1:],
		Env:    os.Environ(),
		Stdin:  os.Stdin,
		Stdout: os.Stdout,
		Stderr: os.Stderr,
		Commit: commit,
	})
	stop()
	os.Exit(status)
}
