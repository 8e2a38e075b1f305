package picker

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
)

// Again starts at the task, filled in from a run. It returns the unsent task that this pushes aside.
func (m *Model) Again(run artifacts.Run) (displaced string, cmd tea.Cmd) {
	if m.Busy() {
		return "", nil
	}
	if m.task.Value() != run.Task {
		displaced = m.task.Value()
		m.drafts.Remember(m.task.Kind, displaced)
	}
	spec := runtime.LaunchSpec{Agent: run.Agent, Driver: run.Driver, Cwd: run.Cwd}
	switch {
	case run.Driver == artifacts.DriverWorkflow:
		spec.Agent, spec.Driver = kindWorkflow+":", ""
	case config.DriverNamed(run.Driver).UsesCatalogue:
		// A CLI reports the model that answered, which need not be a name that it takes.
		spec.Model = run.Model
	}
	if run.Remote != nil {
		spec = ofRemote(run, spec.Agent)
	}
	m.fill(spec)
	m.task.Replace(run.Task)
	m.step, m.focus, m.refusal = writingTask, onTask, nil
	m.again, m.loaded = run.ID, false
	return displaced, loadCatalog(m.fleet, m.folders.dir, repeated{run.ID, run.Remote != nil})
}

// ofRemote takes only names from a run on another machine. The rest comes from this machine's own record of the launch.
func ofRemote(run artifacts.Run, agent string) runtime.LaunchSpec {
	if run.Driver != artifacts.DriverWorkflow && strings.Contains(agent, ":") { // It would pass for a workflow's file.
		agent = usualAgent
	}
	return runtime.LaunchSpec{Agent: agent, On: cmp.Or(run.Machine, anyHost)}
}

// repeated is the run that the picker is to launch again. It is zero for a new launch.
type repeated struct {
	id       string
	isRemote bool
}

// launch is nil if it cannot be read, which leaves the form with what the list knows of the run.
func (r repeated) launch(fleet Fleet) *artifacts.Launch {
	if r.isRemote { // Its log is another machine's word, so no gate, script or path may come from that.
		return fleet.OwnLaunch(r.id)
	}
	if page, _ := fleet.EventsAfter(r.id, 0); len(page.Events) > 0 {
		return page.Events[0].Launch
	}
	return nil
}

var errLaunchedElsewhere = errors.New("this machine did not launch that run, so its folder, gate and other options are not filled in")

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
	if grid := launch.Grid; grid != nil {
		r.Cwd, r.Driver, r.Model, r.Watchdog = launch.Cwd, grid.Driver, grid.Model, grid.Watchdog
		m.machine.field.Set(grid.On)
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
