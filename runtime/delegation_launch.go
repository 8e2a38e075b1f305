package runtime

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/permission"
	"github.com/agent-muster/muster/artifacts"
)

// runOptions are what an agent may choose about a run or a workflow.
type runOptions struct {
	Driver      string   `json:"driver"`
	Model       string   `json:"model"`
	Cwd         string   `json:"cwd"`
	Worktree    bool     `json:"worktree"`
	Gate        []string `json:"gate"`
	Permissions string   `json:"permissions"`
	Timeout     seconds  `json:"timeout"`
	MaxCost     float64  `json:"max_cost"`
}

// spec refuses what would reach past the user's settings. confine does the rest.
func (s *Supervisor) spec(options runOptions) (spec LaunchSpec, err error) {
	spec = LaunchSpec{
		Driver: options.Driver, Model: options.Model, Permissions: options.Permissions,
		Timeout: time.Duration(options.Timeout), Budget: artifacts.Budget{MaxCost: options.MaxCost},
	}
	if spec.Gates = slices.DeleteFunc(options.Gate, isBlank); options.Worktree {
		spec.Worktree = new(true)
	}
	if spec.Permissions != "" && spec.Permissions != permission.PresetAsk {
		return spec, fmt.Errorf("only a person may launch with the permissions %q; leave them out, or give ask", spec.Permissions)
	}
	if spec.Cwd = s.fleet.site.Paths.Expand(options.Cwd); !filepath.IsAbs(spec.Cwd) {
		spec.Cwd = filepath.Join(s.dir, spec.Cwd)
	}
	if spec.Cwd, err = s.fleet.folder(spec.Cwd); err != nil {
		return spec, err
	}
	if s.parent == nil {
		if err := s.fleet.checkFolder(artifacts.Launch{Cwd: s.dir}, spec.Cwd); err != nil {
			return spec, err
		}
	}
	settings, err := s.fleet.Settings(spec.Cwd)
	if err != nil {
		return spec, err
	}
	return spec, checkOwnLimits(settings.Limits, spec.Timeout, spec.Budget)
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

// forkPreface keeps a child that has its parent's conversation from taking itself for the parent.
const forkPreface = "You are now a child of the agent whose conversation is above, which is only background. That agent launched you. Do this task alone, and answer:\n\n"

func (s *Supervisor) launch(ctx context.Context, call toolCall[launchArgs]) (string, error) {
	args := call.args
	spec, err := s.spec(args.runOptions)
	if err != nil {
		return "", err
	}
	spec.Agent, spec.Task, spec.Name, spec.Schema = args.Agent, args.Task, args.Name, args.Schema
	family, forks := s.kin(), args.Context == "fork"
	family.adjust = func(agent *agents.Definition) error {
		forks = forks || agent.ForkContext && args.Context == ""
		return nil
	}
	p, err := s.fleet.plan(ctx, spec, family)
	switch {
	case err != nil || !forks:
	case family.parent != nil && family.parent.Launch.Driver == p.launch.Driver:
		family.source = family.parent
		if p, err = s.fleet.plan(ctx, spec, family); err == nil {
			p.text = forkPreface + p.text
			err = s.fleet.moveHeir(&p, spec.Model)
		}
	case args.Context == "fork":
		err = fmt.Errorf("an agent on the %s driver cannot start from your conversation; leave context out, and put what it needs in the task", p.launch.Driver)
	default:
		p.notes = append(slices.Clip(p.notes), "the agent would start from your conversation, but cannot read it, so it has only the task")
	}
	if err != nil {
		return "", err
	}
	return s.started(s.fleet.carryOut(ctx, p))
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
	spec := WorkflowSpec{Workflow: args.Name, Script: args.Script, Goal: args.Goal, Args: args.Args, Team: args.Team, Defaults: defaults}
	switch {
	case args.Name == "" && args.Script == "" && args.Team == "":
		return "", errors.New("give the name of a saved workflow, or a script")
	case args.Script != "":
		// Beside a script, a name can only be meant for the run.
		spec.Workflow, spec.Defaults.Name = "", args.Name
	}
	// A file that is named needs no trust, which only a person may waive.
	if isWorkflowPath(spec.Workflow) || isWorkflowPath(spec.Team) {
		return "", errors.New("name a saved workflow or team, not a file; to run a script of your own, give its text as script")
	}
	return s.started(s.fleet.launchWorkflow(ctx, spec, s.kin()))
}

func isWorkflowPath(name string) bool {
	return strings.Contains(name, "/") || slices.Contains([]string{".js", ".mjs", ".md"}, filepath.Ext(name))
}

// fork starts a run from another's conversation. A built-in agent's fork is its child.
func (s *Supervisor) fork(ctx context.Context, source artifacts.Status, text string) (string, error) {
	p, err := s.fleet.planFork(ctx, source, ForkSpec{Text: text})
	if err != nil {
		return "", err
	}
	if p.launch.Delegated = true; s.parent != nil {
		parent := s.parent.Status()
		p.launch.Ancestors, p.launch.DepthLeft = append(slices.Clip(parent.Launch.Ancestors), parent.Run.ID), source.Launch.DepthLeft
	}
	return s.started(s.fleet.carryOut(ctx, p))
}

func (s *Supervisor) started(launched Launched, err error) (string, error) {
	if err != nil {
		return "", err
	}
	s.adopt(launched.Run.ID)
	return s.tellRun(launched.Run, 0, launched.Notes...), nil
}
