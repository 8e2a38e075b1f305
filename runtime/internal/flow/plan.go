package flow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/config/document"
	"github.com/agent-muster/muster/config/suggest"
	"github.com/agent-muster/muster/runtime/internal/launch"
	"github.com/agent-muster/muster/runtime/internal/routing"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/workflow"
	"github.com/agent-muster/muster/runtime/internal/workflow/schema"
	"github.com/agent-muster/muster/runtime/internal/workflow/script"
	"github.com/agent-muster/muster/runtime/internal/workflow/steps"
)

// workflowPlan is the plan of a workflow's launch.
type workflowPlan struct {
	launch.Plan
	// steps is nil for a script.
	steps     []WorkflowStep
	needsGoal bool
	// checking is set if nothing will be launched, so that no key is needed.
	checking bool
}

// plan decides all that the launch of a workflow records. It does not read a script's code.
func (l *Launcher) plan(ctx context.Context, request Request, checking bool) (p workflowPlan, err error) {
	spec := request.Spec
	defaults := spec.Defaults
	if strings.TrimSpace(spec.Goal) == "" {
		spec.Goal = ""
	} else if spec.Goal, err = runs.CheckText("goal", spec.Goal); err != nil {
		return p, err
	}
	defaults.Task = cmp.Or(spec.Goal, artifacts.DriverWorkflow)
	if p.Plan, err = l.launcher.PlanBasics(defaults, request.Position); err != nil {
		return p, err
	} else if err := l.checkFlags(ctx, p.Plan, spec); err != nil {
		return p, err
	}
	if p.Leaves {
		// Its own worktree spares the checkout, and is what its children start from.
		if err := l.launcher.PlanWork(ctx, &p.Plan, launch.WorkSpec{Worktree: defaults.Worktree, Base: defaults.Base}, ""); err != nil {
			return p, err
		}
		request.Scheduled, defaults.Base = false, ""
		p.Launch.Grid.Driver, p.Launch.Grid.Model = defaults.Driver, defaults.Model
	}
	entry, team, err := l.find(&p.Plan, spec)
	if err != nil {
		return p, err
	}

	launch := &p.Launch
	launch.Task, launch.Schema = cmp.Or(spec.Goal, strings.TrimSpace(strings.ToValidUTF8(spec.Chain, "\uFFFD")), entry.Name), nil
	launch.Agent, launch.Driver = artifacts.Role{Name: artifacts.DriverWorkflow, Tools: []string{}}, artifacts.DriverWorkflow
	launch.Unsupported = driver{}.Abilities().Unsupported
	launch.Budget = artifacts.Budget{MaxCost: defaults.Budget.MaxCost, MaxTokens: defaults.Budget.MaxTokens}
	launch.Workflow = &artifacts.Workflow{
		Name: entry.Name, File: cmp.Or(entry.Path, entry.Name), Script: entry.Script, Goal: spec.Goal, Args: spec.Args,
		Own: entry.Source == agents.SourceBundled || entry.Plan != nil, Team: team.Name, Roles: team.Roles, ApprovePlan: spec.ApprovePlan, Scheduled: request.Scheduled,
		Crowded: request.Crowded, In: request.Host,
		Children: artifacts.ChildDefaults{
			Driver: defaults.Driver, Model: defaults.Model, Schema: defaults.Schema, Worktree: defaults.Worktree, Base: defaults.Base,
			Gates: defaults.Gates, GateOptions: defaults.GateOptions,
			MaxTurns: defaults.Budget.MaxTurns, MaxToolCalls: defaults.Budget.MaxToolCalls, Watchdog: defaults.Watchdog,
		},
	}
	if launch.DepthLeft < 1 {
		return p, errors.New("a workflow here could launch no child, since it would be as deep as children may be; raise limits.max_depth, or name an agent")
	}
	p.checking, p.needsGoal, p.Notes = checking, entry.NeedsGoal, slices.Concat(p.Notes, team.Warnings)
	if entry.Plan != nil {
		if len(spec.Args) > 0 {
			p.Notes = append(p.Notes, entry.Name+" is no script, so its args are ignored; put what its steps need in the goal")
		}
		return p, l.planSteps(ctx, &p, *entry.Plan, team)
	} else if team.Concurrency > 0 || team.Worktrees {
		p.Notes = append(p.Notes, fmt.Sprintf("%s is a script, which takes the roles of team %s but not its maxConcurrency or workspaceMode", entry.Name, team.Name))
	}
	return p, nil
}

// checkFlags refuses what would otherwise fail only with the first child.
func (l *Launcher) checkFlags(ctx context.Context, p launch.Plan, spec Spec) error {
	defaults := spec.Defaults
	if len(spec.Args) > runs.MaxText {
		return fmt.Errorf("the args are over the limit of %d MiB; keep large data in a file, and name that", runs.MaxText>>20)
	} else if err := schema.CheckNesting(spec.Args); err != nil {
		return fmt.Errorf("the JSON of the args cannot be used: %w", err)
	} else if len(spec.Args) > 0 && !json.Valid(spec.Args) {
		return fmt.Errorf(`the args are not JSON (%w); write them as '{"name": "value"}'`, json.Unmarshal(spec.Args, new(any)))
	}
	if len(defaults.Schema) > 0 {
		if _, err := schema.Parse(defaults.Schema); err != nil {
			return err
		}
	}
	if work := defaults.WorkSpec; work.Worktree != nil || work.Base != "" || work.Gates != nil {
		if err := l.launcher.PlanWork(ctx, &p, work, ""); err != nil {
			return err
		}
	}
	if defaults.Driver == "" && defaults.Model == "" || p.Leaves {
		return nil
	}
	router := l.site.Router(p.Settings).ForLaunch(ctx)
	route, err := router.Choose(routing.Ask{Driver: defaults.Driver, Model: defaults.Model})
	if err == nil && !config.DriverNamed(route.Driver).RunsCommand {
		err = router.Usable(route, agents.Definition{})
	}
	return err
}

// find returns what a spec names, with its team if it has one.
func (l *Launcher) find(p *launch.Plan, spec Spec) (entry workflow.Entry, team steps.Team, err error) {
	named := len(slices.DeleteFunc([]string{spec.Workflow, spec.Script, spec.Chain}, func(text string) bool { return text == "" }))
	if named > 1 {
		return entry, team, errors.New("give only one of a workflow's name, a script and a chain")
	} else if named == 0 && spec.Team == "" {
		return entry, team, errors.New("no workflow is named; name one, such as review, or a file, or a team")
	}
	// As the text of a chain, a file's name would be taken for the task of one worker.
	if steps.IsChainFile(spec.Chain) && len(strings.Fields(spec.Chain)) == 1 {
		return entry, team, fmt.Errorf("%s is a file; to run it: muster workflow %[1]s GOAL", spec.Chain)
	}
	teams := workflow.Discover(workflow.KindTeam, l.site.Paths, p.Settings.Project)
	flows := workflow.Discover(workflow.KindWorkflow, l.site.Paths, p.Settings.Project)
	if name := spec.Workflow; spec.Team == "" && (strings.HasSuffix(name, steps.TeamSuffix) || teams.Has(name) && !flows.Has(name)) {
		spec.Team, spec.Workflow = name, ""
	}
	var teamEntry workflow.Entry
	if spec.Team != "" {
		if teamEntry, err = l.lookUp(p, teams, workflow.KindTeam, spec.Team); err != nil {
			return entry, team, err
		}
		team = *teamEntry.Team
	}
	switch {
	case spec.Script != "":
		entry.Name = "script"
		entry.Script, err = document.Text(entry.Name, []byte(spec.Script))
	case spec.Chain != "":
		var chain steps.Plan
		chain, err = steps.ParseChain(spec.Chain)
		entry = workflow.Entry{Name: chain.Name, Plan: &chain}
		for i, step := range chain.Steps {
			if teams.Has(step.Role) && step.Role != steps.ChainAgent || teams.Waiting(step.Role) != "" {
				chain.Steps[i].Team, chain.Steps[i].Role = step.Role, ""
			}
		}
	case spec.Workflow != "":
		entry, err = l.lookUp(p, flows, workflow.KindWorkflow, spec.Workflow)
		if err != nil && spec.Goal == "" && team.DefaultWorkflow != "" && !flows.Has(spec.Workflow) {
			err = fmt.Errorf("%w. If that was the goal, name the workflow %s before it", err, team.DefaultWorkflow)
		}
	case team.DefaultWorkflow == "":
		err = fmt.Errorf("team %s has no defaultWorkflow; add one to %s, or name a workflow", team.Name, teamEntry.Path)
	default:
		// A team that is named by its path may have its workflow beside it, and outside any known folder.
		beside := filepath.Join(filepath.Dir(teamEntry.Path), "..", "workflows", team.DefaultWorkflow+steps.WorkflowSuffix)
		if _, missing := os.Stat(beside); teamEntry.Source == "" && missing == nil {
			team.DefaultWorkflow = beside
		}
		entry, err = l.lookUp(p, flows, workflow.KindWorkflow, team.DefaultWorkflow)
	}
	return entry, team, err
}

// lookUp finds an entry by its name or its path. A relative path starts from the run's folder, or else from this process's.
func (l *Launcher) lookUp(p *launch.Plan, known *workflow.Catalogue, kind workflow.Kind, ref string) (workflow.Entry, error) {
	if known.Has(ref) {
		if path := known.Waiting(ref); path != "" {
			p.Note(fmt.Sprintf("%s is not used until you run `muster trust`", path))
		}
		return known.Find(ref)
	}
	if p.Launch.UsersFolder() != p.Launch.Cwd { // A sandboxed agent could name any file, and be told of its lines.
		return known.Find(ref)
	}
	path := l.site.Paths.Expand(ref)
	if !filepath.IsAbs(path) {
		here, err := filepath.Abs(path)
		path = filepath.Join(p.Launch.Cwd, path)
		if _, missing := os.Stat(here); err == nil && missing == nil && p.Launch.Parent() == "" && !p.Launch.Delegated {
			path = here
		}
	}
	if info, err := os.Stat(path); (err != nil || info.IsDir()) && !strings.ContainsAny(ref, "/.") {
		return known.Find(ref)
	}
	entry := workflow.Read(kind, path)
	if errors.Is(entry.Err, os.ErrNotExist) {
		return entry, fmt.Errorf("%w; give the path of a %s's file, or its name%s", entry.Err, kind, suggest.Hint(steps.NameOf(ref), known.Names()))
	}
	return entry, entry.Err
}

// planSteps checks that each step could be launched, and compiles them.
func (l *Launcher) planSteps(ctx context.Context, p *workflowPlan, list steps.Plan, team steps.Team) error {
	flow, children := p.Launch.Workflow, l.newChildPlanner(p.Launch, p.Settings)
	var roles []string
	for _, role := range team.Roles {
		roles = append(roles, role.Name)
	}
	checked := map[[3]string]bool{}
	for i := range list.Steps {
		step := &list.Steps[i]
		child := script.Child{Key: step.ID, Agent: step.Role, Team: step.Team, Task: step.Task, Model: step.Model, Skills: step.Skills}
		// A chain, whose steps have no line, may name any agent beside its team's roles.
		if len(roles) > 0 && step.Line > 0 && !slices.Contains(roles, step.Role) {
			return document.At(flow.File, step.Line, "step %q has the role %q, which team %s lacks%s", step.ID, step.Role, team.Name,
				cmp.Or(suggest.Hint(step.Role, roles), "; add it to the team"))
		}
		if like := [3]string{step.Role, step.Team, step.Model}; !checked[like] || step.Skills != nil || step.Link != nil {
			checked[like] = true
			child, err := withLink(child, step.Link)
			if err == nil {
				err = children.check(ctx, child, p.checking)
			}
			if err != nil {
				return document.At(flow.File, step.Line, "step %q cannot be launched: %v", step.ID, err)
			}
		}
		step.Writes = children.AccessOf(child) == workflow.Writer
		p.steps = append(p.steps, WorkflowStep{
			ID: step.ID, Role: step.Role, Agent: children.role(step.Role).Agent, Team: step.Team, DependsOn: step.DependsOn,
			Group: step.Group, Verify: step.Verify, Task: step.Task,
		})
	}
	flow.Script, p.Notes = steps.Compile(list, team), slices.Concat(p.Notes, list.Warnings)
	return nil
}

// withLink gives a child the options of a chain file's step, if it has any.
func withLink(child script.Child, link *steps.Link) (script.Child, error) {
	if link == nil {
		return child, nil
	}
	options, err := json.Marshal(link.Options)
	if err != nil {
		return child, err
	}
	return child.With(options)
}

// open starts the plan's script outside any run, and returns what it does before its first wait.
func (p workflowPlan) open(ctx context.Context, parseOnly bool) (script.Step, error) {
	flow := p.Launch.Workflow
	process, step, err := script.Open(ctx, nil, script.Start{
		File: flow.File, Script: flow.Script, Goal: flow.Goal, Args: flow.Args, Own: flow.Own, Time: time.Now(), ParseOnly: parseOnly,
	})
	if err == nil {
		process.Close()
	}
	return step, err
}

// parse refuses a script with a syntax error. Even that is done in another process, since deep nesting overflows the parser's stack.
func (p workflowPlan) parse(ctx context.Context) error {
	if p.Launch.Workflow.Own {
		return nil
	}
	step, err := p.open(ctx, true)
	if err == nil && step.End.Error != "" {
		err = &artifacts.Error{Code: artifacts.CodeScript, Message: step.End.Error}
	}
	return err
}

// dryRun runs a script up to its first wait, and checks the children that it asks for.
func (l *Launcher) dryRun(ctx context.Context, p *workflowPlan) error {
	step, err := p.open(ctx, false)
	if err != nil {
		return err
	}
	if step.End != nil && step.End.Error != "" {
		flow := p.Launch.Workflow
		// A script may fail only for want of a goal or args, which a check need not give.
		if step.End.Misuse || len(flow.Args) > 0 || !strings.Contains(flow.Script, "args") && (flow.Goal != "" || !strings.Contains(flow.Script, "goal")) {
			return &artifacts.Error{Code: artifacts.CodeScript, Message: step.End.Error}
		}
		p.Note("with this goal and these args, the script fails: " + step.End.Error)
	}
	children := l.newChildPlanner(p.Launch, p.Settings)
	for _, op := range step.Ops {
		if (op.Kind == script.GetState || op.Kind == script.SetState) && p.Launch.Mission == "" {
			return fmt.Errorf("%s: %w", op.At, errNoMission)
		}
		if op.Kind == script.Warn {
			p.Note(op.Text)
		} else if child := op.Child; child != nil && strings.TrimSpace(child.Task) == "" && children.AccessOf(*child) != workflow.Nested {
			p.Note(fmt.Sprintf("%s: with this goal and these args, child %q has no task", op.At, child.Key))
		}
		for _, child := range op.Children() {
			if child.Resume != "" {
				continue
			}
			child.Task = "check"
			if err := children.check(ctx, child, p.checking); err != nil {
				return fmt.Errorf("%s: child %q cannot be launched: %w", op.At, child.Key, err)
			}
		}
	}
	return nil
}

// IsPath reports whether a workflow or a team is named by its file.
func IsPath(name string) bool {
	return strings.Contains(name, "/") || slices.Contains([]string{".js", ".mjs", ".md"}, filepath.Ext(name))
}
