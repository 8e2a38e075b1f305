package picker

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// A workflow stands in the place of an agent's name as KIND:NAME, also in what is remembered.
const (
	kindWorkflow = "workflow"
	kindTeam     = "team"
	// A chain and a script have no name to be chosen by. They come only from running one again.
	kindChain  = "chain"
	kindScript = "script"
)

// flow returns the kind and the name of the workflow that is chosen. The kind is empty for an agent.
func (m *Model) flow() (kind, name string) {
	kind, name, found := strings.Cut(m.agent, ":")
	if !found || m.catalog.agent(m.agent).Name != "" || !slices.Contains([]string{kindWorkflow, kindTeam, kindChain, kindScript}, kind) {
		return "", ""
	}
	return kind, name
}

func (m *Model) isWorkflow() bool {
	kind, _ := m.flow()
	return kind != ""
}

func (m *Model) workflowOptions() []*option {
	team := &option{
		label: "Team", unset: fixed("none"), once: true,
		get: func(r request) string { return r.flow.Team },
		set: func(r *request, value string) error { r.flow.Team = value; return nil },
		choices: func() (names []string) {
			for _, info := range m.catalog.workflows {
				if info.Kind == kindTeam {
					names = append(names, info.Name)
				}
			}
			return names
		},
	}
	team.when = func() bool {
		kind, _ := m.flow()
		return kind != "" && kind != kindTeam && len(team.choices()) > 0
	}
	return []*option{team, {
		label: "Args", unset: fixed("none, or JSON"), once: true, when: m.isWorkflow,
		get: func(r request) string { return string(r.flow.Args) },
		set: func(r *request, value string) error { r.flow.Args = json.RawMessage(value); return nil },
	}, {
		label: "Approve plan", unset: fixed("no"), once: true, when: m.isWorkflow, choices: func() []string { return []string{"yes"} },
		get: func(r request) string { return map[bool]string{true: "yes"}[r.flow.ApprovePlan] },
		set: func(r *request, _ string) error { r.flow.ApprovePlan = true; return nil },
	}}
}

// asWorkflow completes the request for the workflow that is chosen.
func (m *Model) asWorkflow(r *request) {
	r.isWorkflow, r.flow.Goal = true, r.Task
	switch kind, name := m.flow(); kind {
	case kindTeam:
		r.flow.Team = name
	case kindChain:
		r.flow.Chain, r.flow.Goal = r.Task, ""
	case kindScript:
		r.flow.Script = m.script
	default:
		r.flow.Workflow = name
	}
}

// recall fills in the options that only the repeated run's log has. What was typed meanwhile stays.
func (m *Model) recall(launch *artifacts.Launch) {
	r := request{LaunchSpec: runtime.LaunchSpec{Permissions: launch.Permissions, Timeout: launch.Timeout, Budget: launch.Budget, Schema: launch.Schema}}
	r.Images, r.Gates, r.Mission = launch.Images, launch.Workspace.Gates, launch.Mission
	if launch.Workspace.Place != nil {
		r.Worktree = new(true)
	}
	if launch.Watchdog != nil {
		r.Watchdog = new(true)
	}
	if flow := launch.Workflow; flow != nil {
		children := flow.Children
		r.Driver, r.Model, r.Schema = children.Driver, children.Model, children.Schema
		r.WorkSpec = runtime.WorkSpec{Worktree: children.Worktree, Base: children.Base, Gates: children.Gates}
		r.Watchdog = children.Watchdog
		r.Budget.MaxTurns, r.Budget.MaxToolCalls = children.MaxTurns, children.MaxToolCalls
		r.flow.Args, r.flow.ApprovePlan = flow.Args, flow.ApprovePlan
		m.recallWorkflow(flow)
		r.flow.Team = m.recallTeam(flow)
	}
	m.fillEmpty(r)
}

func (m *Model) recallWorkflow(flow *artifacts.Workflow) {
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

// recallTeam returns the workflow's team if the picker still lists it, and otherwise says so.
func (m *Model) recallTeam(flow *artifacts.Workflow) string {
	if slices.ContainsFunc(m.catalog.workflows, func(info runtime.WorkflowInfo) bool { return info.Kind == kindTeam && info.Name == flow.Team }) {
		return flow.Team
	} else if len(flow.Roles) > 0 {
		m.step, m.refusal = writingTask, errors.New("this workflow ran with a team that is not listed; choose one under Team")
	}
	return ""
}
