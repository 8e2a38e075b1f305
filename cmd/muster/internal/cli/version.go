package cli

import (
	"fmt"

	"github.com/agent-muster/muster/cmd/internal/build"
)

func (a *app) printVersion(asJSON bool) error {
	b := build.Read(a.process.Commit)
	return a.print(asJSON, b, func() string {
		return fmt.Sprintf("muster %s (commit %s, %s, %s)", b.Version, b.Commit, b.Go, b.Platform)
	})
}
