// Package runner is what a run's owner does. A runner is a detached process that hosts a live run. A
// run at rest has no process, so whoever sends it a command owns it for that moment, through Settle.
//
// Whoever has a Site can check that a run could start (preflight.go), start its runner (start.go), send it
// a command (send.go) and own it while it is at rest (settle.go). The site's Family, Notifier, Missions
// and Grid do the rest.
//
// A live run takes its commands in run.go, by the one rule in commands.go. Its work is done by these
// parts, which assemble.go puts together:
//
//	turnLoop       takes turns with the agent, and puts its answer through the list of checks
//	host           is what the driver calls, and passes each call on
//	messageQueue   says which steers and follow-ups are due
//	requestBroker  decides tool calls, and waits for the supervisor's replies
//	budgetGuard    records spending, and parks the run at a limit
//	modelPool      retries a failed call, or moves on to the next model
//	overseer       has the watchdog review the work
//	timekeeper     enforces the time limits, and with the idleTimer those on silence
//	slotClaim      holds the run's share of the concurrency limit
//	lazyKeeper     starts and ends its processes
//	runSandbox     confines those, and the hostBroker asks about their connections
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/budget"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
	"github.com/agent-muster/muster/runtime/internal/marks"
	"github.com/agent-muster/muster/runtime/internal/routing"
	"github.com/agent-muster/muster/runtime/internal/slots"
)

// Site is a fleet's folders, store and queue, and the environment that its new runners get.
type Site struct {
	Paths config.Paths
	Env   config.Env
	Store *artifacts.Store
	Queue slots.Queue
	Marks *marks.Book

	ledgers *budget.Ledgers
	secrets func() plain.Secrets
	// hooks and hosted are set inside a runner, and lease inside one that may work only while its host has that.
	lease  string
	hooks  Hooks
	hosted *hostedRuns
}

// Hooks is what a runner needs of the runtime, which launches the children of its runs.
type Hooks interface {
	// Workflow returns the driver of workflows.
	Workflow(site Site) agents.Driver
	// Delegation returns the tools through which an agent that may have children directs them.
	Delegation(site Site, parent Parent) []agents.Tool
	// Advance starts the backlog's tasks that are ready.
	Advance(ctx context.Context, site Site) error
	// ProposePlan makes held tasks of a planner's answer, and returns the card that asks for their approval, or
	// "" if none is held. A fault of the planner's is a PlanError. ApprovePlan lets those tasks start.
	ProposePlan(ctx context.Context, site Site, mission, answer string) (card string, err error)
	ApprovePlan(ctx context.Context, site Site, mission string) error
}

// Parent is a live run, as the tools that direct its children see it.
type Parent interface {
	// Status is the run's, as of now.
	Status() artifacts.Status
	// Aside calls wait with the run's slot given up, and then takes one again.
	Aside(ctx context.Context, wait func()) error
}

// NewSite returns the site at these paths.
func NewSite(paths config.Paths, env config.Env) Site {
	store, secrets := artifacts.NewStore(paths.State), secretsOf(paths, env)
	store.Conceal(secrets)
	if seat := (gridfile.Seat{State: paths.State}); seat.Exists() {
		artifacts.Observe(store, func(id string, _ int64, synced bool) { seat.Announce(id, synced) })
	}
	return Site{Paths: paths, Env: env, Store: store, Queue: slots.New(paths.State), Marks: marks.Open(paths.State), ledgers: budget.NewLedgers(store), secrets: secrets}
}

// Conceal masks the providers' keys in a text that is to be stored outside a run's log.
func (s Site) Conceal(text string) string { return s.secrets().Hide(text) }

// AbsFolder makes the path of a folder that must exist absolute. An empty one is the process's own.
func (s Site) AbsFolder(dir string) (string, error) {
	path, err := filepath.Abs(s.Paths.Expand(cmp.Or(dir, ".")))
	if err != nil {
		return "", fmt.Errorf("find the current folder: %w; change to one that exists", err)
	}
	switch info, err := os.Stat(path); {
	case errors.Is(err, os.ErrNotExist):
		return "", fmt.Errorf("the folder %s does not exist; make it, or name another", path)
	case err != nil:
		return "", fmt.Errorf("use the folder: %w", err)
	case !info.IsDir():
		return "", fmt.Errorf("%s is a file, not a folder; name the folder to work in", path)
	}
	return path, nil
}

// Settings reads the settings that hold in the folder dir.
func (s Site) Settings(dir string) (*config.Settings, error) {
	dir, err := s.AbsFolder(dir)
	if err != nil {
		return nil, err
	}
	return config.Load(s.Paths, dir)
}

// Router chooses drivers and models by these settings.
func (s Site) Router(settings *config.Settings) routing.Router {
	return routing.New(s.Paths.State, settings, s.Env)
}
