package launch

import (
	"context"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/routing"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/watchdog"
)

// planWatchdog gives a run its watchdog: any run that asks for one, and by the settings each writer.
func (l *Launcher) planWatchdog(ctx context.Context, p *Plan, asked *bool) error {
	launch, settings := &p.Launch, p.Settings.Watchdog
	if asked != nil && !*asked || asked == nil && (!settings.Enabled || !runner.IsWriter(*launch)) {
		return nil
	}
	if slices.Contains(launch.Unsupported, string(artifacts.Steer)) {
		if asked == nil || launch.Parent() != "" {
			p.Note(fmt.Sprintf("this run has no watchdog, since the %s driver cannot be steered", launch.Driver))
			return nil
		}
		return fmt.Errorf("the %s driver cannot be steered, so a watchdog could tell it nothing; leave out --watchdog, or use --gate", launch.Driver)
	}
	launch.Watchdog = &artifacts.Watchdog{Driver: launch.Driver, Model: launch.Model, Thinking: launch.Thinking, Every: settings.Every}
	if _, err := watchdog.Guidance(l.site.Paths, config.ProjectRoot(launch.UsersFolder())); err != nil || settings.Model == "" {
		return err
	}
	router := l.site.Router(p.Settings).ForLaunch(ctx)
	chosen, err := router.Resolve(config.BuiltinDriver, settings.Model, launch.Model)
	if err != nil {
		return fmt.Errorf("watchdog.model: %w", err)
	}
	if launch.Budget.MaxCost > 0 && !router.Priced(config.BuiltinDriver, chosen.Model) {
		return fmt.Errorf("watchdog.model: %w", routing.ErrNoPrice(chosen.Model))
	}
	launch.Watchdog.Driver, launch.Watchdog.Model, launch.Watchdog.Thinking = config.BuiltinDriver, chosen.Model, chosen.Thinking
	return nil
}
