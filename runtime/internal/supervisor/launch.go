package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents/permission"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/flow"
	"github.com/agent-muster/muster/runtime/internal/launch"
)

// runOptions are what an agent may choose about a run or a workflow.
type runOptions struct {
	Driver      string   `json:"driver"`
	Model       string   `json:"model"`
	Cwd         string   `json:"cwd"`
	On          string   `json:"on"`
	Worktree    bool     `json:"worktree"`
	Gate        []string `json:"gate"`
	Permissions string   `json:"permissions"`
	Timeout     seconds  `json:"timeout"`
	MaxCost     float64  `json:"max_cost"`
}

// spec refuses what would reach past the user's settings. The launcher checks the rest.
func (s *Supervisor) spec(options runOptions) (spec launch.Spec, err error) {
	spec = launch.Spec{
		Driver: options.Driver, Model: options.Model, On: options.On, Permissions: options.Permissions,
		Timeout: time.Duration(options.Timeout), Budget: artifacts.Budget{MaxCost: options.MaxCost},
	}
	spec.Gates = slices.DeleteFunc(options.Gate, isBlank)
	if options.Worktree {
		spec.Worktree = new(true)
	}
	if spec.Permissions != "" && spec.Permissions != permission.PresetAsk {
		return spec, fmt.Errorf("only a person may launch with the permissions %q; leave them out, or give ask", spec.Permissions)
	}
	if spec.Cwd = s.fleet.Site.Paths.Expand(options.Cwd); !filepath.IsAbs(spec.Cwd) {
		spec.Cwd = filepath.Join(s.dir, spec.Cwd)
	}
	if spec.Cwd, err = s.fleet.Site.AbsFolder(spec.Cwd); err != nil {
		return spec, err
	}
	if s.parent == nil {
		if err := s.fleet.Launcher.CheckFolder(artifacts.Launch{Cwd: s.dir}, spec.Cwd); err != nil {
			return spec, err
		}
	}
	settings, err := s.fleet.Site.Settings(spec.Cwd)
	if err != nil {
		return spec, err
	}
	return spec, launch.CheckOwnLimits(settings.Limits, spec.Timeout, spec.Budget)
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

type launchArgs struct {
	runOptions
	Agent   string          `json:"agent"`
	Task    string          `json:"task"`
	Name    string          `json:"name"`
	Schema  json.RawMessage `json:"schema"`
	Context string          `json:"context"`
}

func (s *Supervisor) launch(ctx context.Context, call toolCall[launchArgs]) (string, error) {
	args := call.args
	spec, err := s.spec(args.runOptions)
	if err != nil {
		return "", err
	}
	spec.Agent, spec.Task, spec.Name, spec.Schema = args.Agent, args.Task, args.Name, args.Schema
	request := launch.Request{Spec: spec, Position: s.position()}
	p, err := s.fleet.Launcher.Plan(ctx, request)
	forks := args.Context == "fork" || args.Context == "" && p.PrefersFork
	switch {
	case err != nil || !forks:
	case request.Parent != nil && request.Parent.Driver == p.Launch.Driver:
		request.ForkOf = request.Parent.ID
		if p, err = s.fleet.Launcher.Plan(ctx, request); err == nil {
			p.Text = launch.ForkPreface + p.Text
			err = s.fleet.Launcher.ChangeModel(ctx, &p, spec.Model)
		}
	case args.Context == "fork":
		err = fmt.Errorf("an agent on the %s driver cannot start from your conversation; leave context out, and put what it needs in the task", p.Launch.Driver)
	default:
		p.Note("the agent would start from your conversation, but cannot read it, so it has only the task")
	}
	if err == nil {
		// An agent expects the work of a child with no worktree in its own folder.
		err = s.fleet.Launcher.Grid().Spread(ctx, &p, p.Launch.Workspace.Place != nil)
	}
	if err != nil {
		return "", err
	}
	return s.started(s.fleet.Launcher.Start(ctx, p))
}

type workflowArgs struct {
	runOptions
	Name   string          `json:"name"`
	Script string          `json:"script"`
	Goal   string          `json:"goal"`
	Args   json.RawMessage `json:"args"`
	Team   string          `json:"team"`
}

func (s *Supervisor) workflow(ctx context.Context, call toolCall[workflowArgs]) (string, error) {
	args := call.args
	defaults, err := s.spec(args.runOptions)
	if err != nil {
		return "", err
	}
	spec := flow.Spec{Workflow: args.Name, Script: args.Script, Goal: args.Goal, Args: args.Args, Team: args.Team, Defaults: defaults}
	switch {
	case args.Name == "" && args.Script == "" && args.Team == "":
		return "", errors.New("give the name of a saved workflow, or a script")
	case args.Script != "":
		// Beside a script, a name can only be meant for the run.
		spec.Workflow, spec.Defaults.Name = "", args.Name
	}
	// A file that is named needs no trust, which only a person may waive.
	if flow.IsPath(spec.Workflow) || flow.IsPath(spec.Team) {
		return "", errors.New("name a saved workflow or team, not a file; to run a script of your own, give its text as script")
	}
	return s.started(s.fleet.Flows.Launch(ctx, flow.Request{Spec: spec, Position: s.position()}))
}

// fork starts a run from another's conversation. A built-in agent's fork is its child.
func (s *Supervisor) fork(ctx context.Context, source artifacts.Status, text string) (string, error) {
	p, err := s.fleet.Launcher.PlanFork(ctx, source, launch.ForkSpec{Text: text})
	if err != nil {
		return "", err
	}
	p.Launch.Delegated = true
	if s.parent != nil {
		parent := s.parent.Status()
		p.Launch.Ancestors, p.Launch.DepthLeft = append(slices.Clip(parent.Launch.Ancestors), parent.Run.ID), source.Launch.DepthLeft
	}
	return s.started(s.fleet.Launcher.Start(ctx, p))
}

func (s *Supervisor) started(launched launch.Launched, err error) (string, error) {
	if err != nil {
		return "", err
	}
	s.addOwn(launched.Run.ID)
	return s.tellRun(launched.Run, 0, launched.Notes...), nil
}
