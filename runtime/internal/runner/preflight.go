package runner

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/routing"
	"github.com/agent-muster/muster/runtime/internal/runenv"
	"github.com/agent-muster/muster/runtime/internal/watchdog"
)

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

// DailyNote tells a person who launches a run that the day's limit is about to park it. It is empty otherwise.
func (s Site) DailyNote(limits config.Limits) string {
	gauges, _ := s.ledgers.Gauges(artifacts.Status{}, nil, config.Limits{DailyCost: limits.DailyCost}, time.Now()) // The runner meets the same fault.
	if len(gauges) == 0 || !gauges[0].Near() {
		return ""
	}
	return fmt.Sprintf("the fleet has spent %v today, and this run parks when that is used up (limits.daily_cost)", gauges[0])
}

// checkBudget says why a run would park again as soon as it was resumed.
func (s Site) checkBudget(status artifacts.Status, settings *config.Settings) error {
	launch := status.Launch
	ancestors, err := s.Family().ancestors(launch)
	if err != nil {
		return err
	}
	router := s.Router(settings)
	if launch.Budget.MaxCost > 0 && !router.Priced(launch.Driver, launch.Model) {
		return routing.ErrNoPrice(routing.Shown(launch.Driver, launch.Model))
	}
	gauges, err := s.ledgers.Gauges(status, ancestors, settings.Limits, time.Now())
	if err != nil {
		return err
	}
	for _, gauge := range gauges {
		blocked := blocks(gauge, modelCall) || parkedAtLimit(status.Run) && blocks(gauge, toolCall)
		if blocked && holdsFor(gauge, launch, router) {
			return gauge.Error()
		}
	}
	return s.Missions().check(launch)
}
