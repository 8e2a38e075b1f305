package runtime

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/agent-muster/muster/runtime/internal/workflow"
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
	// Defaults has the workflow's name and folder. Its timeout, cost and tokens bound the whole tree, and
	// the rest holds for the children. Its Agent and Task are not used.
	Defaults LaunchSpec `json:"defaults,omitzero"`

	// scheduled, crowded and in say where it works, as the fields of artifacts.Workflow do.
	scheduled, crowded bool
	in                 string
	// checking is set if nothing will be launched, so that no key is needed.
	checking bool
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

// Workflows lists the workflows and then the teams that can be named in the folder dir, and tells of the
// files that were passed over. It runs no program.
func (f *Fleet) Workflows(dir string) (infos []WorkflowInfo, warnings []string, err error) {
	settings, err := f.Settings(dir)
	if err != nil {
		return nil, nil, err
	}
	for _, kind := range []workflow.Kind{workflow.KindWorkflow, workflow.KindTeam} {
		known := workflow.Discover(kind, f.site.Paths, settings.Project)
		for _, name := range known.Names() {
			if entry, err := known.Find(name); err == nil { // Otherwise it is among the warnings.
				infos = append(infos, WorkflowInfo{Name: name, Description: entry.Description, Kind: string(kind), Source: entry.Source, Path: entry.Path})
			}
		}
		warnings = append(warnings, known.Warnings...)
	}
	return infos, warnings, nil
}

// LaunchWorkflow queues a workflow and starts its runner. If it returns an error, nothing was launched.
func (f *Fleet) LaunchWorkflow(ctx context.Context, spec WorkflowSpec) (Launched, error) {
	return f.launchWorkflow(ctx, spec, kin{})
}

func (f *Fleet) launchWorkflow(ctx context.Context, spec WorkflowSpec, family kin) (Launched, error) {
	p, err := f.planWorkflow(ctx, spec, family)
	if err != nil {
		return Launched{}, err
	}
	if flow := p.launch.Workflow; p.needsGoal && flow.Goal == "" {
		return Launched{}, fmt.Errorf("the workflow %s needs a goal; give one after its name", flow.Name)
	}
	if err := p.parse(ctx); err != nil {
		return Launched{}, err
	}
	return f.carryOut(ctx, p.plan)
}

// CheckWorkflow says why a workflow could not be launched, and launches nothing. Of a script, it checks
// the children that come before its first wait.
func (f *Fleet) CheckWorkflow(ctx context.Context, spec WorkflowSpec) (WorkflowCheck, error) {
	spec.checking = true
	p, err := f.planWorkflow(ctx, spec, kin{})
	if err == nil {
		err = p.parse(ctx)
	}
	if err == nil && p.steps == nil {
		err = f.rehearse(ctx, &p)
	}
	if err != nil {
		return WorkflowCheck{}, err
	}
	return WorkflowCheck{Name: p.launch.Workflow.Name, Steps: append([]WorkflowStep{}, p.steps...), Warnings: append([]string{}, p.notes...)}, nil
}
