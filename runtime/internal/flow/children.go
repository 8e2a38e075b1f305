package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/launch"
	"github.com/agent-muster/muster/runtime/internal/routing"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/workflow"
	"github.com/agent-muster/muster/runtime/internal/workflow/script"
)

// childPlanner turns the children that a script asks for into launches.
type childPlanner struct {
	flows    *Launcher
	parent   artifacts.Launch
	flow     artifacts.Workflow
	settings *config.Settings
	// branch is where the work of a scheduled or sandboxed workflow goes. It is empty for any other.
	branch string
	// known holds the agents of each folder that a child has named.
	known map[string]*agents.Set
}

func (l *Launcher) newChildPlanner(parent artifacts.Launch, settings *config.Settings) *childPlanner {
	return &childPlanner{
		flows: l, parent: parent, flow: *parent.Workflow,
		settings: settings, branch: l.branchOf(parent), known: map[string]*agents.Set{},
	}
}

// role returns the team's role of this name. Without one, the name is an agent's.
func (c *childPlanner) role(name string) artifacts.TeamRole {
	if at := slices.IndexFunc(c.flow.Roles, func(role artifacts.TeamRole) bool { return role.Name == name }); at >= 0 {
		return c.flow.Roles[at]
	}
	return artifacts.TeamRole{Name: name, Agent: name}
}

func (c *childPlanner) folder(child script.Child) string {
	if dir := c.flows.site.Paths.Expand(child.Cwd); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(c.parent.Cwd, child.Cwd)
}

func (c *childPlanner) agents(child script.Child) *agents.Set {
	dir, paths := c.folder(child), c.flows.site.Paths
	if users := c.parent.UsersFolder(); users != c.parent.Cwd {
		dir = users
	}
	if c.known[dir] == nil {
		settings, err := config.Load(paths, dir)
		if err != nil {
			settings = c.settings // The child's launch reports it.
		}
		c.known[dir] = agents.Discover(paths, settings, dir)
	}
	return c.known[dir]
}

// AccessOf says what a child may do to files. An unknown agent counts as a writer.
func (c *childPlanner) AccessOf(child script.Child) workflow.Access {
	if child.Workflow != "" || child.Team != "" {
		return workflow.Nested
	}
	var role artifacts.Role
	if child.Agent == "" {
		// A stage that resumes an earlier one which has not started counts as a reader: the earlier one speaks for the lane.
		source, err := c.flows.runs.Find(child.Resume)
		if err != nil {
			return workflow.Reader
		}
		role = source.Launch.Agent
	} else if agent, err := c.agents(child).Find(c.role(child.Agent).Agent); err == nil {
		role = artifacts.Role{Tools: agent.Tools}
	} else if workflow.Discover(workflow.KindWorkflow, c.flows.site.Paths, c.settings.Project).Has(child.Agent) {
		return workflow.Nested
	}
	if agents.CanWrite(role) {
		return workflow.Writer
	}
	return workflow.Reader
}

// Launch launches an agent or a workflow.
func (c *childPlanner) Launch(ctx context.Context, child script.Child, place workflow.Placement) (string, error) {
	var launched launch.Launched
	if c.AccessOf(child) == workflow.Nested {
		request, err := c.nested(child, place)
		if err == nil {
			launched, err = c.flows.Launch(ctx, request)
		}
		return launched.Run.ID, err
	}
	p, err := c.plan(ctx, child, place)
	if err == nil {
		// A later stage of a lane may go on from a CLI's conversation, which only this machine would have.
		mayLeave := (child.Worktree == nil || *child.Worktree) && (place.Lane == "" || config.DriverNamed(p.Launch.Driver).OwnLoop)
		err = c.flows.launcher.Grid().Spread(ctx, &p, mayLeave)
	}
	if err == nil {
		launched, err = c.flows.launcher.Start(ctx, p)
	}
	return launched.Run.ID, err
}

// check says why a child could not be launched. With keyless, the want of a key or of any model is no reason.
func (c *childPlanner) check(ctx context.Context, child script.Child, keyless bool) error {
	// The models of a workflow that is about to leave this machine are for its host to check.
	if grid := c.parent.Grid; grid != nil && !grid.Routed {
		if c.AccessOf(child) == workflow.Nested {
			return nil
		}
		_, err := c.agents(child).Find(c.role(child.Agent).Agent)
		return err
	}
	if c.AccessOf(child) == workflow.Nested {
		request, err := c.nested(child, workflow.Placement{})
		if err == nil {
			_, err = c.flows.plan(ctx, request, keyless)
		}
		return err
	}
	if _, noModel := c.flows.site.Router(c.settings).Choose(routing.Ask{}); keyless && noModel != nil {
		_, err := c.agents(child).Find(c.role(child.Agent).Agent)
		return err
	}
	p, err := c.plan(ctx, child, workflow.Placement{})
	if err != nil || keyless || p.Leaves {
		return err
	}
	return c.flows.site.Check(ctx, p.Launch, p.Settings)
}

// spec is a child's launch, with the workflow's flags where the child says nothing.
func (c *childPlanner) spec(child script.Child) LaunchSpec {
	defaults := c.flow.Children
	spec := LaunchSpec{
		Task: child.Task, On: child.On, Driver: child.Driver, Model: child.Model, Cwd: c.folder(child), Timeout: child.Timeout,
		Permissions: c.parent.Permissions, Images: c.parent.Images, Schema: child.Schema, Watchdog: defaults.Watchdog,
		Budget: child.Budget.Over(artifacts.Budget{MaxTurns: defaults.MaxTurns, MaxToolCalls: defaults.MaxToolCalls}),
	}
	if spec.Schema == nil {
		spec.Schema = defaults.Schema
	}
	return spec
}

func (c *childPlanner) nested(child script.Child, place workflow.Placement) (Request, error) {
	spec := Spec{
		Workflow: cmp.Or(child.Workflow, child.Agent), Team: child.Team, Goal: child.Task, Args: child.Args,
		Defaults: c.spec(child),
	}
	spec.Defaults.Driver, spec.Defaults.Model = cmp.Or(child.Driver, c.flow.Children.Driver), cmp.Or(child.Model, c.flow.Children.Model)
	spec.Defaults.WorkSpec = c.workOf(child)
	if child.Thinking != "" || child.Skills != nil || child.Output != nil || child.Reads != nil || child.ToolBudget.Hard+child.ToolBudget.Soft > 0 || child.Apply != nil || child.Context == "fork" {
		return Request{}, errors.New("it is a workflow, which takes no thinking, skills, output, reads, apply, context or toolBudget {soft, hard}; set those on its children")
	}
	return Request{Spec: spec, Position: c.position(child, place), Scheduled: c.flow.Scheduled, Crowded: place.Crowded, Host: c.hostOf(child, place)}, nil
}

func (c *childPlanner) position(child script.Child, place workflow.Placement) launch.Position {
	return launch.Position{Parent: &c.parent, Key: child.Key, Lane: place.Lane}
}

func (c *childPlanner) plan(ctx context.Context, child script.Child, place workflow.Placement) (launch.Plan, error) {
	spec, role := c.spec(child), c.role(child.Agent)
	request := launch.Request{
		Position: c.position(child, place), TreeDriver: c.flow.Children.Driver, TreeModel: c.flow.Children.Model,
		Role:      routing.TeamRole{Model: role.Model, Thinking: cmp.Or(child.Thinking, role.Thinking), Fallbacks: role.Fallbacks},
		Overrides: launch.Overrides{Output: child.Output, Reads: child.Reads, Skills: child.Skills, ToolBudget: child.ToolBudget},
	}
	if child.Skills == nil {
		request.Overrides.Skills = role.Skills
	}
	agent, _ := c.agents(child).Find(role.Agent) // The plan reports one that is unknown.
	if config.DriverNamed(agent.Driver).Opaque {
		spec.Images = nil // They are for the workflow's models.
	}
	var notes []string
	var preface string
	spec.Agent = role.Agent
	if child.Resume != "" {
		source, err := c.flows.runs.Find(child.Resume)
		if err == nil {
			err = runs.Refusal(source.Run, artifacts.Fork)
		}
		if err != nil {
			return launch.Plan{}, fmt.Errorf("resume: %w", err)
		}
		request.ForkOf, spec.Agent = source.Run.ID, cmp.Or(spec.Agent, source.Launch.Agent.Name)
		if child.Cwd == "" {
			spec.Cwd = source.Launch.Cwd
		}
	} else if child.Context == "fork" || child.Context == "" && agent.ForkContext {
		above, driver := c.conversationAbove(), cmp.Or(child.Driver, agent.Driver, c.flow.Children.Driver)
		switch {
		case above == nil && child.Context != "":
			notes = append(notes, "no agent is above this workflow, so there is no context to fork, and it starts fresh")
		case above == nil:
		case child.Context == "" && driver != "" && driver != above.Launch.Driver:
			notes = append(notes, "it would start from the conversation above the workflow, but cannot read it, so it has only the task")
		default:
			request.ForkOf, preface = above.Run.ID, launch.ForkPreface
		}
	}
	request.Spec = spec
	p, err := c.planPlaced(ctx, child, place, request)
	p.Text = preface + p.Text
	if workspace := &p.Launch.Workspace; workspace.Host == "" {
		workspace.IgnoredOf = append(workspace.IgnoredOf, c.ignoredOf()...)
	}
	if err == nil && c.parent.Delegated {
		err = launch.CheckOwnLimits(p.Settings.Limits, child.Timeout, child.Budget)
	}
	if err == nil && p.Source != nil {
		err = c.flows.launcher.ChangeModel(ctx, &p, child.Model)
		if child.Thinking != "" {
			notes = append(notes, "it goes on from a conversation, so thinking is ignored; give the level with its model, as MODEL:LEVEL")
		}
	}
	if child.Args != nil {
		notes = append(notes, "args is for a child that is a workflow, and is ignored")
	}
	p.Notes = slices.Concat(p.Notes, notes)
	return p, err
}

// conversationAbove returns the nearest run above the workflow that has a conversation, or nil.
func (c *childPlanner) conversationAbove() *artifacts.Status {
	for _, id := range slices.Backward(c.parent.Ancestors) {
		if above, err := c.flows.site.Store.Load(id); err == nil && runs.Refusal(above.Run, artifacts.Fork) == nil {
			return &above
		}
	}
	return nil
}
