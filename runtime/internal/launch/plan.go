package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/routing"
	"github.com/agent-muster/muster/runtime/internal/runs"
)

// Plan is a launch that has been decided, and of which nothing exists yet.
type Plan struct {
	Launch   artifacts.Launch
	Settings *config.Settings
	Notes    []string
	// Source is the run whose conversation it starts from, and Text is then its first message.
	Source *artifacts.Status
	Text   string
	// PrefersFork is set if the agent's file asks to start from its parent's conversation.
	PrefersFork bool
	// ID, if set, is the id that the run must get. Only one launch with an id can succeed.
	ID string
	// Leaves is set if the run goes to the hub, for a host to take.
	Leaves bool

	// isOnAsked is set for a child that names its machine itself.
	isOnAsked bool
	// costIsBounded is set if its mission has a budget.
	costIsBounded bool
	// sandboxFault, unless nil, says why its sandbox would not start.
	sandboxFault func() error
}

// Note adds a line that tells the user what was picked or ignored.
func (p *Plan) Note(text string) { p.Notes = append(slices.Clip(p.Notes), text) }

// PlanBasics checks what the launch of an agent and that of a workflow have in common.
func (l *Launcher) PlanBasics(spec Spec, position Position) (p Plan, err error) {
	launch, parent := &p.Launch, position.Parent
	*launch = artifacts.Launch{
		Name: spec.Name, Permissions: spec.Permissions, Timeout: spec.Timeout, Budget: spec.Budget, Schema: spec.Schema,
		Key: position.Key, Lane: position.Lane, Delegated: position.Delegated || parent != nil && parent.Delegated,
	}
	if launch.Task, err = runs.CheckText("task", spec.Task); err != nil {
		return p, err
	}
	if err := cmp.Or(l.runs.Names().Check(spec.Name), checkOptions(spec), runs.CheckBudget(spec.Budget)); err != nil {
		return p, err
	}
	if launch.Cwd, err = l.site.AbsFolder(spec.Cwd); err != nil {
		return p, err
	}
	if launch.Images, err = runs.CheckImages(l.site.Paths, spec.Images); err != nil {
		return p, err
	}
	if p.Settings, err = config.Load(l.site.Paths, launch.Cwd); err != nil {
		return p, err
	}
	if err := cmp.Or(l.Grid().planBasics(&p, spec, parent), l.planMission(&p, spec.Mission, parent)); err != nil {
		return p, err
	} else if err := l.planSandbox(&p, spec.Sandbox, parent); err != nil {
		return p, err
	}
	if parent == nil {
		launch.DepthLeft, p.Notes = p.Settings.Limits.MaxDepth, p.Settings.Warnings
		return p, nil
	}
	launch.DepthLeft = parent.DepthLeft - 1
	if launch.DepthLeft < 0 {
		return p, fmt.Errorf("run %s is as deep as children may be (limits.max_depth), so it cannot launch another; do the work there", parent.ID)
	}
	launch.Ancestors = append(slices.Clip(parent.Ancestors), parent.ID)
	return p, nil
}

// Plan decides all that the launch of an agent records.
func (l *Launcher) Plan(ctx context.Context, request Request) (Plan, error) {
	spec := request.Spec
	p, err := l.PlanBasics(spec, request.Position)
	if err != nil {
		return p, err
	}
	launch := &p.Launch
	if err := cmp.Or(l.followSandbox(&p, request.ForkOf), l.followSandbox(&p, request.Host)); err != nil {
		return p, err
	}
	if request.MayShare && !p.Leaves && spec.Worktree == nil && spec.Base == "" && launch.Sandbox == nil {
		spec.Worktree = new(false)
	}
	known := agents.Discover(l.site.Paths, p.Settings, launch.UsersFolder())
	if request.Parent == nil {
		p.Notes = slices.Concat(p.Notes, known.Warnings())
	}
	agent, err := known.Find(spec.Agent)
	if err == nil {
		err = request.Overrides.apply(&agent, known)
	}
	if err != nil {
		return p, err
	}
	launch.Agent, launch.Timeout = agent.Role(), cmp.Or(spec.Timeout, agent.Timeout)
	launch.Budget = spec.Budget.Over(artifacts.Budget{MaxTurns: agent.MaxTurns, MaxToolCalls: agent.MaxToolCalls})
	if agent.MaxDepth > 0 {
		launch.DepthLeft = min(launch.DepthLeft, agent.MaxDepth)
	}
	p.PrefersFork = agent.ForkContext
	if request.ForkOf != "" {
		source, err := l.runs.Load(request.ForkOf)
		if err != nil {
			return p, err
		}
		p.Source, p.Text, launch.ForkOf = &source, launch.Task, request.ForkOf
	}
	if err := l.planModels(ctx, &p, request, agent); err != nil {
		return p, err
	}
	err = l.PlanWork(ctx, &p, spec.WorkSpec, request.Host)
	return p, err
}

// planModels chooses the driver, the models and the watchdog, and tells the agent of its schema.
func (l *Launcher) planModels(ctx context.Context, p *Plan, request Request, agent agents.Definition) error {
	if p.Leaves && request.ForkOf+request.Host != "" {
		return errors.New("it goes on from another run, so it cannot go to another machine; leave on out")
	} else if p.Leaves {
		return cmp.Or(planSchema(new(p.Launch)), leaveRoute(p, request, agent))
	}
	if err := l.planRoute(ctx, p, request, agent); err != nil {
		return err
	}
	return cmp.Or(l.planWatchdog(ctx, p, request.Spec.Watchdog), planSchema(&p.Launch))
}

func (l *Launcher) planRoute(ctx context.Context, p *Plan, request Request, agent agents.Definition) error {
	launch, spec := &p.Launch, request.Spec
	ask := routing.Ask{
		Driver: spec.Driver, Model: spec.Model, Role: request.Role, Agent: agent, TreeDriver: request.TreeDriver, TreeModel: request.TreeModel,
		Sees: len(launch.Images) > 0, Priced: launch.Budget.MaxCost > 0 || p.costIsBounded,
	}
	if request.Parent != nil {
		ask.Parent = request.Parent
		ask.Priced = ask.Priced || ask.Parent.Budget.MaxCost > 0
	}
	if p.Source != nil {
		ask.Source = &p.Source.Launch
	}
	router := l.site.Router(p.Settings).ForLaunch(ctx)
	route, err := router.Choose(ask)
	if err == nil {
		err = agent.CheckTools(route.Driver)
	}
	if err != nil {
		return err
	}
	driver, err := drivers.New(route.Driver)
	if err != nil {
		return err
	}
	launch.Driver, launch.Unsupported = route.Driver, driver.Abilities().Unsupported
	launch.Model, launch.Thinking, launch.ModelReason, launch.Pool = route.Model, route.Thinking, route.Reason, route.Pool
	p.Notes = slices.Concat(p.Notes, agent.Notes(route.Driver), route.Notes, driverNotes(*launch, p.Settings.Limits))

	if config.DriverNamed(route.Driver).Opaque && spec.Budget != (artifacts.Budget{}) {
		return fmt.Errorf("the %s driver reports no usage, so no budget can hold on it; use --timeout", route.Driver)
	}
	if config.DriverNamed(route.Driver).Opaque && p.costIsBounded {
		p.Note("this run reports no usage, so it is outside the budget of its mission")
	}
	if limits := p.Settings.Limits; (limits.DailyCost > 0 || limits.MaxCost > 0) && !router.Priced(route.Driver, route.Model) {
		p.Notes = append(p.Notes, "this run has no known price, so it is outside limits.daily_cost and limits.max_cost")
	} else if note := l.site.DailyNote(limits); note != "" && request.Parent == nil {
		p.Notes = append(p.Notes, note)
	}
	return nil
}

// driverNotes tells what a user could not expect of the launch's driver.
func driverNotes(launch artifacts.Launch, limits config.Limits) (notes []string) {
	driver := config.DriverNamed(launch.Driver)
	if driver.Untested {
		notes = append(notes, "the "+driver.Name+" driver is untested: it follows that CLI's documentation, and has never been run on it")
	}
	if driver.CountsByTurn && (launch.Budget.MaxCost > 0 || launch.Budget.MaxTokens > 0 || limits.MaxCost > 0 || limits.DailyCost > 0) {
		notes = append(notes, driver.Name+" reports its usage only as a turn ends, so a limit on cost or tokens can act only between turns; "+
			"to bound a turn, use --max-turns, --max-tool-calls or --timeout")
	}
	return notes
}
