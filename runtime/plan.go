package runtime

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/routing"
)

// kin places a child in its tree. The zero kin is that of a top-level run.
type kin struct {
	parent    *artifacts.Status
	key, lane string
	// source, if set, is the run whose conversation the child starts from.
	source *artifacts.Status
	role   routing.TeamRole
	// treeDriver and treeModel are those that the workflow was launched with.
	treeDriver, treeModel string
	// delegated is set if an agent asks for the launch.
	delegated bool
	// adjust, if set, changes the agent for this child before anything is decided from it.
	adjust func(*agents.Definition) error
}

// plan is a launch that has been decided, and of which nothing exists yet.
type plan struct {
	launch   artifacts.Launch
	settings *config.Settings
	notes    []string
	// source is the run whose conversation it starts from, and text is then its first message.
	source *artifacts.Status
	text   string
}

// planBasics checks what the launch of an agent and that of a workflow have in common.
func (f *Fleet) planBasics(spec LaunchSpec, family kin) (p plan, err error) {
	launch := &p.launch
	*launch = artifacts.Launch{
		Name: spec.Name, Permissions: spec.Permissions, Timeout: spec.Timeout, Budget: spec.Budget, Schema: spec.Schema,
		Key: family.key, Lane: family.lane, Delegated: family.delegated || family.parent != nil && family.parent.Launch.Delegated,
	}
	if launch.Task, err = checkText("task", spec.Task); err != nil {
		return p, err
	}
	if err := cmp.Or(f.checkName(spec.Name), checkOptions(spec), checkBudget(spec.Budget)); err != nil {
		return p, err
	}
	if launch.Cwd, err = f.folder(spec.Cwd); err != nil {
		return p, err
	}
	if launch.Images, err = f.checkImages(spec.Images); err != nil {
		return p, err
	}
	if p.settings, err = config.Load(f.site.Paths, launch.Cwd); err != nil {
		return p, err
	}
	launch.DepthLeft = p.settings.Limits.MaxDepth
	if parent := family.parent; parent == nil {
		p.notes = p.settings.Warnings
	} else if launch.DepthLeft = parent.Launch.DepthLeft - 1; launch.DepthLeft < 0 {
		return p, fmt.Errorf("run %s is as deep as children may be (limits.max_depth), so it cannot launch another; do the work there", parent.Run.ID)
	} else {
		launch.Ancestors = append(slices.Clip(parent.Launch.Ancestors), parent.Run.ID)
	}
	return p, nil
}

// plan decides all that the launch of an agent records.
func (f *Fleet) plan(ctx context.Context, spec LaunchSpec, family kin) (plan, error) {
	p, err := f.planBasics(spec, family)
	if err != nil {
		return p, err
	}
	launch := &p.launch
	known := agents.Discover(f.site.Paths, p.settings, launch.Cwd)
	if family.parent == nil {
		p.notes = slices.Concat(p.notes, known.Warnings())
	}
	agent, err := known.Find(spec.Agent)
	if err == nil && family.adjust != nil {
		err = family.adjust(&agent)
	}
	if err != nil {
		return p, err
	}
	launch.Agent, launch.Timeout = agent.Role(), cmp.Or(spec.Timeout, agent.Timeout)
	launch.Budget = spec.Budget.Over(artifacts.Budget{MaxTurns: agent.MaxTurns, MaxToolCalls: agent.MaxToolCalls})
	if agent.MaxDepth > 0 {
		launch.DepthLeft = min(launch.DepthLeft, agent.MaxDepth)
	}
	if p.source = family.source; p.source != nil {
		launch.ForkOf, p.text = p.source.Run.ID, launch.Task
	}
	if err := f.planRoute(&p, spec, family, agent); err != nil {
		return p, err
	}
	if err = planSchema(launch); err == nil {
		err = f.planWork(ctx, &p, spec.WorkSpec)
	}
	return p, err
}

func (f *Fleet) planRoute(p *plan, spec LaunchSpec, family kin, agent agents.Definition) error {
	launch := &p.launch
	ask := routing.Ask{
		Driver: spec.Driver, Model: spec.Model, Role: family.role, Agent: agent, TreeDriver: family.treeDriver, TreeModel: family.treeModel,
		Sees: len(launch.Images) > 0, Priced: launch.Budget.MaxCost > 0,
	}
	if family.parent != nil {
		ask.Parent = &family.parent.Launch
		ask.Priced = ask.Priced || ask.Parent.Budget.MaxCost > 0
	}
	if family.source != nil {
		ask.Source = &family.source.Launch
	}
	router := f.router(p.settings)
	route, err := router.Choose(ask)
	if err != nil {
		return err
	}
	driver, err := drivers.New(route.Driver)
	if err != nil {
		return err
	}
	launch.Driver, launch.Unsupported = route.Driver, driver.Abilities().Unsupported
	launch.Model, launch.Thinking, launch.ModelReason, launch.Pool = route.Model, route.Thinking, route.Reason, route.Pool
	p.notes = slices.Concat(p.notes, agent.Notes(route.Driver), route.Notes)

	if config.DriverNamed(route.Driver).Opaque && spec.Budget != (artifacts.Budget{}) {
		return fmt.Errorf("the %s driver reports no usage, so no budget can hold on it; use --timeout", route.Driver)
	}
	if limits := p.settings.Limits; (limits.DailyCost > 0 || limits.MaxCost > 0) && !router.Priced(route.Driver, route.Model) {
		p.notes = append(p.notes, "this run has no known price, so it is outside limits.daily_cost and limits.max_cost")
	} else if note := f.site.DailyNote(limits); note != "" && family.parent == nil {
		p.notes = append(p.notes, note)
	}
	return nil
}
