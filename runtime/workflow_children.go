package runtime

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
	"github.com/agent-muster/muster/runtime/internal/routing"
	"github.com/agent-muster/muster/runtime/internal/workflow"
	"github.com/agent-muster/muster/runtime/internal/workflow/script"
)

// brood turns the children that a script asks for into launches.
type brood struct {
	fleet    *Fleet
	parent   artifacts.Status
	flow     artifacts.Workflow
	settings *config.Settings
	// branch is where the work of a scheduled workflow goes. It is empty for any other.
	branch string
	// known holds the agents of each folder that a child has named.
	known map[string]*agents.Set
}

func (f *Fleet) newBrood(launch artifacts.Launch, settings *config.Settings) *brood {
	return &brood{
		fleet: f, parent: artifacts.Status{Launch: launch, Run: artifacts.Run{ID: launch.ID}}, flow: *launch.Workflow,
		settings: settings, branch: f.branchOf(launch), known: map[string]*agents.Set{},
	}
}

// role returns the team's role of this name. Without one, the name is an agent's.
func (b *brood) role(name string) artifacts.TeamRole {
	if at := slices.IndexFunc(b.flow.Roles, func(role artifacts.TeamRole) bool { return role.Name == name }); at >= 0 {
		return b.flow.Roles[at]
	}
	return artifacts.TeamRole{Name: name, Agent: name}
}

func (b *brood) folder(child script.Child) string {
	if dir := b.fleet.site.Paths.Expand(child.Cwd); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(b.parent.Launch.Cwd, child.Cwd)
}

func (b *brood) agents(child script.Child) *agents.Set {
	dir, paths := b.folder(child), b.fleet.site.Paths
	if b.known[dir] == nil {
		settings, err := config.Load(paths, dir)
		if err != nil {
			settings = b.settings // The child's launch reports it.
		}
		b.known[dir] = agents.Discover(paths, settings, dir)
	}
	return b.known[dir]
}

// Nature takes a child that it cannot make out for a writer.
func (b *brood) Nature(child script.Child) workflow.Nature {
	if child.Workflow != "" || child.Team != "" {
		return workflow.Nested
	}
	var role artifacts.Role
	if child.Agent == "" {
		// A stage that will resume the one before it has that one's nature, which its lane has already.
		source, err := b.fleet.load(child.Resume)
		if err != nil {
			return workflow.Reader
		}
		role = source.Launch.Agent
	} else if agent, err := b.agents(child).Find(b.role(child.Agent).Agent); err == nil {
		role = artifacts.Role{Tools: agent.Tools}
	} else if workflow.Discover(workflow.KindWorkflow, b.fleet.site.Paths, b.settings.Project).Has(child.Agent) {
		return workflow.Nested
	}
	if agents.CanWrite(role) {
		return workflow.Writer
	}
	return workflow.Reader
}

// Launch launches an agent or a workflow.
func (b *brood) Launch(ctx context.Context, child script.Child, place workflow.Place) (string, error) {
	var launched Launched
	if b.Nature(child) == workflow.Nested {
		spec, family, err := b.nested(child, place)
		if err == nil {
			launched, err = b.fleet.launchWorkflow(ctx, spec, family)
		}
		return launched.Run.ID, err
	}
	p, err := b.plan(ctx, child, place)
	if err == nil {
		launched, err = b.fleet.carryOut(ctx, p)
	}
	return launched.Run.ID, err
}

// check says why a child could not be launched. With keyless, the want of a key or of any model is no reason.
func (b *brood) check(ctx context.Context, child script.Child, keyless bool) error {
	if b.Nature(child) == workflow.Nested {
		spec, family, err := b.nested(child, workflow.Place{})
		if spec.checking = keyless; err == nil {
			_, err = b.fleet.planWorkflow(ctx, spec, family)
		}
		return err
	}
	if _, noModel := b.fleet.router(b.settings).Choose(routing.Ask{}); keyless && noModel != nil {
		_, err := b.agents(child).Find(b.role(child.Agent).Agent)
		return err
	}
	p, err := b.plan(ctx, child, workflow.Place{})
	if err != nil || keyless {
		return err
	}
	return b.fleet.site.Check(ctx, p.launch, p.settings)
}

// spec is a child's launch, with the workflow's flags where the child says nothing.
func (b *brood) spec(child script.Child) LaunchSpec {
	defaults, launch := b.flow.Children, b.parent.Launch
	spec := LaunchSpec{
		Task: child.Task, Driver: child.Driver, Model: child.Model, Cwd: b.folder(child), Timeout: child.Timeout,
		Permissions: launch.Permissions, Images: launch.Images, Schema: child.Schema,
		Budget: child.Budget.Over(artifacts.Budget{MaxTurns: defaults.MaxTurns, MaxToolCalls: defaults.MaxToolCalls}),
	}
	if spec.Schema == nil {
		spec.Schema = defaults.Schema
	}
	return spec
}

func (b *brood) nested(child script.Child, place workflow.Place) (WorkflowSpec, kin, error) {
	spec := WorkflowSpec{
		Workflow: cmp.Or(child.Workflow, child.Agent), Team: child.Team, Goal: child.Task, Args: child.Args,
		scheduled: b.flow.Scheduled, Defaults: b.spec(child), crowded: place.Crowded, in: b.hostOf(child, place),
	}
	spec.Defaults.Driver, spec.Defaults.Model = cmp.Or(child.Driver, b.flow.Children.Driver), cmp.Or(child.Model, b.flow.Children.Model)
	spec.Defaults.WorkSpec = b.workOf(child)
	if child.Thinking != "" || child.Skills != nil || child.Output != nil || child.Reads != nil || child.ToolBudget.Hard+child.ToolBudget.Soft > 0 || child.Apply != nil || child.Context == "fork" {
		return spec, kin{}, errors.New("it is a workflow, which takes no thinking, skills, output, reads, apply, context or toolBudget {soft, hard}; set those on its children")
	}
	return spec, kin{parent: &b.parent, key: child.Key, lane: place.Lane}, nil
}

func (b *brood) plan(ctx context.Context, child script.Child, place workflow.Place) (plan, error) {
	spec, role := b.spec(child), b.role(child.Agent)
	family := kin{
		parent: &b.parent, key: child.Key, lane: place.Lane, treeDriver: b.flow.Children.Driver, treeModel: b.flow.Children.Model,
		role:   routing.TeamRole{Model: role.Model, Thinking: cmp.Or(child.Thinking, role.Thinking), Fallbacks: role.Fallbacks},
		adjust: func(agent *agents.Definition) error { return b.adjust(agent, child, role) },
	}
	agent, _ := b.agents(child).Find(role.Agent) // The plan reports one that is unknown.
	if config.DriverNamed(agent.Driver).Opaque {
		spec.Images = nil // They are for the workflow's models.
	}
	var notes []string
	var preface string
	if spec.Agent = role.Agent; child.Resume != "" {
		source, err := b.fleet.load(child.Resume)
		if err == nil {
			err = Refusal(source.Run, artifacts.Fork)
		}
		if err != nil {
			return plan{}, fmt.Errorf("resume: %w", err)
		}
		if family.source, spec.Agent = &source, cmp.Or(spec.Agent, source.Launch.Agent.Name); child.Cwd == "" {
			spec.Cwd = source.Launch.Cwd
		}
	} else if child.Context == "fork" || child.Context == "" && agent.ForkContext {
		above, driver := b.conversationAbove(), cmp.Or(child.Driver, agent.Driver, b.flow.Children.Driver)
		switch {
		case above == nil && child.Context != "":
			notes = append(notes, "no agent is above this workflow, so there is no context to fork, and it starts fresh")
		case above == nil:
		case child.Context == "" && driver != "" && driver != above.Launch.Driver:
			notes = append(notes, "it would start from the conversation above the workflow, but cannot read it, so it has only the task")
		default:
			family.source, preface = above, forkPreface
		}
	}
	p, err := b.planPlaced(ctx, child, place, spec, family)
	if p.text = preface + p.text; err == nil && b.parent.Launch.Delegated {
		err = checkOwnLimits(p.settings.Limits, child.Timeout, child.Budget)
	}
	if err == nil && p.source != nil {
		err = b.fleet.moveHeir(&p, child.Model)
		if child.Thinking != "" {
			notes = append(notes, "it goes on from a conversation, so thinking is ignored; give the level with its model, as MODEL:LEVEL")
		}
	}
	if child.Args != nil {
		notes = append(notes, "args is for a child that is a workflow, and is ignored")
	}
	p.notes = slices.Concat(p.notes, notes)
	return p, err
}

// conversationAbove returns the nearest run above the workflow that has a conversation, or nil.
func (b *brood) conversationAbove() *artifacts.Status {
	for _, id := range slices.Backward(b.parent.Launch.Ancestors) {
		if above, err := b.fleet.site.Store.Load(id); err == nil && Refusal(above.Run, artifacts.Fork) == nil {
			return &above
		}
	}
	return nil
}

func (b *brood) adjust(agent *agents.Definition, child script.Child, role artifacts.TeamRole) error {
	if child.Output != nil {
		agent.Output = *child.Output
	}
	if child.Reads != nil {
		agent.DefaultReads = child.Reads
	}
	if child.ToolBudget.Soft > 0 || child.ToolBudget.Hard > 0 {
		agent.ToolBudget = child.ToolBudget
	}
	names := child.Skills
	if names == nil {
		names = role.Skills
	}
	if names != nil {
		agent.Skills = nil
	}
	for _, name := range names {
		skill, err := b.agents(child).Skill(name)
		if err != nil {
			return err
		}
		agent.Skills = append(agent.Skills, skill)
	}
	return nil
}
