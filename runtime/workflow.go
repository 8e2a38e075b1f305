package runtime

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/agent-muster/muster/agents"
)

// WorkflowSpec asks for a workflow. One of Workflow, Script and Chain says which; with none of them, it
// is the Team's default workflow.
type WorkflowSpec struct {
	// Workflow is a name, or the path of a script or of a team's workflow file.
	Workflow string `json:"workflow,omitempty"`
	// Script is the text of a script.
	Script string `json:"script,omitempty"`
	// Chain is steps in the form "A" -> @name "B" & "C".
	Chain string          `json:"chain,omitempty"`
	Goal  string          `json:"goal,omitempty"`
	Args  json.RawMessage `json:"args,omitempty"`
	// Team is a name, or the path of a team file.
	Team string `json:"team,omitempty"`
	// ApprovePlan asks for approval, with the results so far, before the first writer starts.
	ApprovePlan bool `json:"approve_plan,omitempty"`
	// Scheduled sends the work of its lanes to branches, and not to the checkout.
	Scheduled bool `json:"scheduled,omitempty"`
	// Defaults has the workflow's name and folder. Its timeout, cost and tokens bound the whole tree, and
	// the rest holds for the children. Its Agent and Task are not used.
	Defaults LaunchSpec `json:"defaults,omitzero"`
}

// WorkflowCheck is what a check found in a workflow that can be launched.
type WorkflowCheck struct {
	Name string `json:"name"`
	// Steps are those of a team workflow or a chain, each after those that it depends on. A script has none.
	Steps    []WorkflowStep `json:"steps"`
	Warnings []string       `json:"warnings"`
}

// WorkflowStep is a step of a team workflow or a chain.
type WorkflowStep struct {
	ID string `json:"id"`
	// Role is as the step names it, and Agent is who plays it. A step that a team does has Team in their place.
	Role      string   `json:"role,omitempty"`
	Agent     string   `json:"agent,omitempty"`
	Team      string   `json:"team,omitempty"`
	DependsOn []string `json:"depends_on"`
	Group     string   `json:"parallel_group,omitempty"`
	Verify    bool     `json:"verify,omitempty"`
	Task      string   `json:"task"`
}

// WorkflowInfo is a workflow or a team that can be launched by its name.
type WorkflowInfo struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Kind is "workflow" for a name that goes in WorkflowSpec.Workflow, and "team" for one that goes in Team.
	Kind string `json:"kind"`
	// Source is "bundled", "user" or "project". Path is empty for a bundled one.
	Source string `json:"source"`
	Path   string `json:"path"`
}

var errNoEngine = errors.New("workflows are not built yet")

// Workflows lists the workflows and then the teams that can be named in the folder dir, and tells of the files that were passed over.
func (f *Fleet) Workflows(dir string) ([]WorkflowInfo, []string, error) { return nil, nil, nil }

// LaunchWorkflow queues a workflow and starts its runner.
func (f *Fleet) LaunchWorkflow(ctx context.Context, spec WorkflowSpec) (Launched, error) {
	return f.launchWorkflow(ctx, spec, kin{})
}

func (f *Fleet) launchWorkflow(context.Context, WorkflowSpec, kin) (Launched, error) {
	return Launched{}, errNoEngine
}

// CheckWorkflow says why a workflow could not be launched, and launches nothing.
func (f *Fleet) CheckWorkflow(context.Context, WorkflowSpec) (WorkflowCheck, error) {
	return WorkflowCheck{}, errNoEngine
}

func workflowDriver(*Fleet) agents.Driver { return nil }

// serveScript does the work of a script's process, and reports whether args name one.
func serveScript([]string) (bool, error) { return false, nil }

func checkSchema(json.RawMessage) error { return nil }
