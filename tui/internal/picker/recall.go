package picker

import (
	"cmp"
	"errors"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// recall fills the form from the log of a run that is to be repeated.
type recall struct{ *Model }

// launch fills in the options that only the repeated run's log has. What was typed meanwhile stays.
func (m recall) launch(launch *artifacts.Launch) {
	r := request{LaunchSpec: runtime.LaunchSpec{Permissions: launch.Permissions, Timeout: launch.Timeout, Budget: launch.Budget, Schema: launch.Schema}}
	r.Images, r.Gates, r.Mission = launch.Images, launch.Workspace.Gates, launch.Mission
	if launch.Workspace.Place != nil {
		r.Worktree = new(true)
	}
	if launch.Watchdog != nil {
		r.Watchdog = new(true)
	}
	if launch.Sandbox != nil {
		r.Sandbox = new(true)
	}
	if flow := launch.Workflow; flow != nil {
		children := flow.Children
		r.Driver, r.Model, r.Schema = children.Driver, children.Model, children.Schema
		r.WorkSpec = runtime.WorkSpec{Worktree: children.Worktree, Base: children.Base, Gates: children.Gates}
		r.Watchdog = children.Watchdog
		r.Budget.MaxTurns, r.Budget.MaxToolCalls = children.MaxTurns, children.MaxToolCalls
		r.flow.Args, r.flow.ApprovePlan = flow.Args, flow.ApprovePlan
		m.workflow(flow)
		r.flow.Team = m.team(flow)
	}
	m.fillEmpty(r)
}

func (m recall) workflow(flow *artifacts.Workflow) {
	listed := slices.ContainsFunc(m.catalog.workflows, func(info runtime.WorkflowInfo) bool {
		return info.Kind == kindWorkflow && info.Name == flow.Name && cmp.Or(info.Path, info.Name) == flow.File
	})
	switch {
	case listed:
		m.setAgent(kindWorkflow + ":" + flow.Name)
	case flow.File == kindChain, flow.File == kindScript:
		m.script = flow.Script
		m.setAgent(flow.File + ":")
	default:
		m.setAgent(kindWorkflow + ":" + flow.File)
	}
	// A workflow with no goal has its name for a task.
	if flow.Goal == "" && m.task.Value() == flow.Name {
		m.task.Set("")
	}
}

// team returns the workflow's team if the picker still lists it, and otherwise says so.
func (m recall) team(flow *artifacts.Workflow) string {
	if slices.ContainsFunc(m.catalog.workflows, func(info runtime.WorkflowInfo) bool { return info.Kind == kindTeam && info.Name == flow.Team }) {
		return flow.Team
	} else if len(flow.Roles) > 0 {
		m.step, m.refusal = writingTask, errors.New("this workflow ran with a team that is not listed; choose one under Team")
	}
	return ""
}
