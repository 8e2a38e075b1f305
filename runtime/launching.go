package runtime

import (
	"context"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/flow"
	"github.com/agent-muster/muster/runtime/internal/launch"
	"github.com/agent-muster/muster/runtime/internal/supervisor"
)

type (
	// LaunchSpec asks for a run. All but Agent and Task may be left out.
	LaunchSpec = launch.Spec
	// WorkSpec says where a run works, and how its work is proved.
	WorkSpec = launch.WorkSpec
	// ForkSpec says how a fork differs from its source.
	ForkSpec = launch.ForkSpec
	// Launched is a new run.
	Launched = launch.Launched
	// AgentInfo is an agent as it would be launched.
	AgentInfo = launch.AgentInfo
)

type (
	// WorkflowSpec asks for a workflow.
	WorkflowSpec = flow.Spec
	// WorkflowCheck is what a check found in a workflow that can be launched.
	WorkflowCheck = flow.Check
	// WorkflowStep is a step of a team workflow or a chain.
	WorkflowStep = flow.WorkflowStep
	// WorkflowInfo is a workflow or a team that can be launched by its name.
	WorkflowInfo = flow.Info
)

// Launch queues a run and starts its runner. If it returns an error, nothing was launched.
func (f *Fleet) Launch(ctx context.Context, spec LaunchSpec) (Launched, error) {
	return f.launcher.Launch(ctx, launch.Request{Spec: spec})
}

// Fork launches a run that starts from another's conversation as it stands. The source is unchanged.
func (f *Fleet) Fork(ctx context.Context, ref string, spec ForkSpec) (artifacts.Run, error) {
	return f.launcher.Fork(ctx, ref, spec)
}

// LastLaunch returns the choices that were remembered for the project of the folder dir.
func (f *Fleet) LastLaunch(dir string) (LaunchSpec, bool) {
	return launch.MemoryOf(f.site).LastLaunch(dir)
}

// RememberLaunch keeps a launch's choices as the picker's defaults for the project of the folder dir. The task, its images and
// the name belong to one run, and are left out.
func (f *Fleet) RememberLaunch(dir string, spec LaunchSpec) error {
	return launch.MemoryOf(f.site).RememberLaunch(dir, spec)
}

// Agents lists the agents that can be named in the folder dir, and tells of the files and settings
// that were passed over. It runs no program.
func (f *Fleet) Agents(dir string) ([]AgentInfo, []string, error) { return launch.Agents(f.site, dir) }

// SlashCommands lists the commands that a message to a run with this agent, driver and folder can start with. It
// starts the agent's CLI to ask, and calls no model. An agent with a tools list has none, as has the built-in driver.
func (f *Fleet) SlashCommands(ctx context.Context, spec LaunchSpec) ([]agents.SlashCommand, error) {
	return f.launcher.SlashCommands(ctx, spec)
}

// IsAgent reports whether a word names an agent in the folder dir, whether or not that can be launched.
func (f *Fleet) IsAgent(dir, word string) (bool, error) { return launch.IsAgent(f.site, dir, word) }

// Workflows lists the workflows and then the teams that can be named in the folder dir, and tells of the
// files that were passed over. It runs no program.
func (f *Fleet) Workflows(dir string) (infos []WorkflowInfo, warnings []string, err error) {
	return f.flows.List(dir)
}

// LaunchWorkflow queues a workflow and starts its runner. If it returns an error, nothing was launched.
func (f *Fleet) LaunchWorkflow(ctx context.Context, spec WorkflowSpec) (Launched, error) {
	return f.flows.Launch(ctx, flow.Request{Spec: spec})
}

// CheckWorkflow says why a workflow could not be launched, and launches nothing. Of a script, it checks
// the children that come before its first wait.
func (f *Fleet) CheckWorkflow(ctx context.Context, spec WorkflowSpec) (WorkflowCheck, error) {
	return f.flows.Check(ctx, flow.Request{Spec: spec})
}

// SupervisorTool is one of a parent agent's tools.
type SupervisorTool = supervisor.Tool

// Supervisor is the fleet as a parent agent sees it: its tools, and a memory of the runs that the
// agent has started and of what it has been told. It is safe for concurrent use.
type Supervisor struct{ inner *supervisor.Supervisor }

// Supervise returns the tools for one agent outside the fleet, whose runs work in the folder dir.
func (f *Fleet) Supervise(dir string) (*Supervisor, error) { return newSupervisor(f.parts(), dir) }

func newSupervisor(parts supervisor.Fleet, dir string) (*Supervisor, error) {
	inner, err := supervisor.New(parts, dir)
	if err != nil {
		return nil, err
	}
	return &Supervisor{inner}, nil
}

// Tools returns list_agents, launch, workflow, status, wait, control, reply, add_task, backlog and mission.
func (s *Supervisor) Tools() []SupervisorTool { return s.inner.Tools() }

// Instructions tell a model when to delegate, and to which agent.
func (s *Supervisor) Instructions() string { return s.inner.Instructions() }
