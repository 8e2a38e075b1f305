package launch

import (
	"context"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// commandLister is a driver whose CLI has slash commands.
type commandLister interface {
	SlashCommands(ctx context.Context, spec agents.Spec) ([]agents.SlashCommand, error)
}

// SlashCommands asks the CLI that would run a launch for its commands. Of the spec it reads only the
// agent, the driver, the model and the folder.
func (l *Launcher) SlashCommands(ctx context.Context, spec Spec) ([]agents.SlashCommand, error) {
	var p Plan
	var err error
	if p.Launch.Cwd, err = l.site.AbsFolder(spec.Cwd); err != nil {
		return nil, err
	}
	// A CLI runs the hooks and servers that its folder names, and here it would do so outside the sandbox.
	if worktree.ConfinedTop(p.Launch.Cwd) != "" {
		return nil, nil
	}
	if p.Settings, err = config.Load(l.site.Paths, p.Launch.Cwd); err != nil {
		return nil, err
	}
	agent, err := agents.Discover(l.site.Paths, p.Settings, p.Launch.Cwd).Find(spec.Agent)
	if err != nil {
		return nil, err
	}
	p.Launch.Agent = agent.Role()
	if err := l.planRoute(ctx, &p, Request{Spec: Spec{Driver: spec.Driver, Model: spec.Model}}, agent); err != nil {
		return nil, err
	}
	driver, err := drivers.New(p.Launch.Driver)
	lister, hasCommands := driver.(commandLister)
	if !hasCommands {
		return nil, err
	}
	return lister.SlashCommands(ctx, agents.Spec{Launch: p.Launch, Settings: p.Settings, Env: l.site.Env})
}
