// Package handover passes conversations between muster and a person: it opens a run in its CLI's own
// screen, and makes a run of a conversation that was started by hand.
package handover

import (
	"github.com/agent-muster/muster/runtime/internal/launch"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/work"
)

// Desk hands over the conversations of one fleet.
type Desk struct {
	site     runner.Site
	runs     *runs.Set
	work     *work.Manager
	launcher *launch.Launcher
}

// New returns the desk for these runs.
func New(site runner.Site, set *runs.Set, manager *work.Manager, launcher *launch.Launcher) *Desk {
	return &Desk{site: site, runs: set, work: manager, launcher: launcher}
}
