// Package runner is what a run's owner does. A runner is a detached process that hosts a live run. A
// run at rest has no process, so whoever sends it a command owns it for that moment, through Settle.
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
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/budget"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
	"github.com/agent-muster/muster/runtime/internal/keeper"
	"github.com/agent-muster/muster/runtime/internal/marks"
	"github.com/agent-muster/muster/runtime/internal/runenv"
	"github.com/agent-muster/muster/runtime/internal/slots"
	"github.com/agent-muster/muster/runtime/internal/watchdog"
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

// Check says why a run could not start here and now.
func (s Site) Check(ctx context.Context, launch artifacts.Launch, settings *config.Settings) error {
	if info, err := os.Stat(launch.Cwd); err != nil || !info.IsDir() {
		return fmt.Errorf("the run's folder %s is gone; make it again to go on", launch.Cwd)
	}
	if err := settings.CheckGuards(); err != nil || isWorkflow(launch) {
		return err
	}
	if err := s.checkDriver(ctx, launch, settings); err != nil || launch.Watchdog == nil {
		return err
	}
	reviewer := watchdog.Launch(launch, launch.Cwd)
	if err := s.checkDriver(ctx, reviewer, settings); err != nil {
		return fmt.Errorf("the watchdog cannot work (watchdog.model chooses another model): %w", err)
	}
	return nil
}

func (s Site) checkDriver(ctx context.Context, launch artifacts.Launch, settings *config.Settings) error {
	driver, err := drivers.New(launch.Driver)
	if err != nil {
		return err
	}
	env := runenv.Recall(s.Env, launch)
	return runenv.ExplainLoss(env, launch, driver.Check(ctx, agents.Spec{Launch: launch, Settings: settings, Env: env}))
}

// checkWake says why a command could not wake a run at rest here and now.
func (s Site) checkWake(ctx context.Context, status artifacts.Status, command artifacts.Command) error {
	settings, err := config.Load(s.Paths, status.Launch.Cwd)
	if err != nil {
		return err
	}
	status.Apply(artifacts.Event{Model: command.Model})
	status.Apply(artifacts.Event{Budget: command.Budget})
	status.Apply(artifacts.Event{Model: startingModel(s.Router(settings), status)})
	// A reply is kept even if its run must then park again.
	if command.Verb != artifacts.Reply {
		if err := s.checkBudget(status, settings); err != nil {
			return err
		}
	}
	checked := map[[2]string]bool{}
	for _, below := range s.Store.Descendants(status.Run.ID) {
		if route := [2]string{below.Launch.Driver, below.Launch.Model}; !checked[route] && !below.Run.State.Ended() && below.Run.Remote == nil {
			checked[route] = true
			if err := s.Check(ctx, below.Launch, settings); err != nil {
				return fmt.Errorf("its child %s could not go on: %w", below.Run.Label(), err)
			}
		}
	}
	return s.Check(ctx, status.Launch, settings)
}

// Join gives a run its place in the fleet's line. A child that this process will host gets a nil
// ticket, since it stands in the runner's own line first. If bounded, a full line is an error.
func (s Site) Join(launch artifacts.Launch, bounded bool) (*slots.Ticket, error) {
	if s.hosted.hosts(launch) {
		return nil, nil //nolint:nilnil // See above.
	}
	return s.Queue.Join(bounded)
}

// Start hands a queued run to a new runner, with its lock and its ticket held, so that there is no
// moment at which it looks lost or loses its place. It lets go of both whatever happens, and returns
// the runner's pid. With no ticket, this process is the runner.
func (s Site) Start(owner *artifacts.Owner, ticket *slots.Ticket) (int, error) {
	if ticket == nil {
		child := newRun(s, owner, nil)
		s.hosted.goroutines.Go(func() { _ = child.live(s.hosted.ctx) }) // A child whose end cannot be recorded shows as lost.
		return os.Getpid(), nil
	}
	id := owner.Status().Run.ID
	command := keeper.Self(append(s.HelperArgs(runnerName, id), strconv.Itoa(ticket.Number))...)
	command.Env = append([]string{}, s.Env...) // Nil would give it this process's.
	command.ExtraFiles = []*os.File{owner.Lock(), ticket.File}
	stderr, err := os.OpenFile(filepath.Join(owner.Dir(), crashFile), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		defer stderr.Close()
		command.Stderr = stderr
		err = command.Start()
	}
	if err != nil {
		err = fmt.Errorf("start the runner of %s: %w", id, err)
		s.Queue.Leave(ticket)
		recording := s.record(owner, comeToRest(owner.Status(), failure(artifacts.CodeRunner, err)))
		owner.Release()
		return 0, errors.Join(err, recording)
	}
	owner.HandOver()
	_ = ticket.File.Close() // The runner has its own copy.
	go command.Wait()       //nolint:errcheck // It only reaps. The run's log tells how the runner ended.
	return command.Process.Pid, nil
}
