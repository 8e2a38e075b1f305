// Package flow makes a run of a workflow: it plans the launch, and launches the children that the script
// asks for. Package workflow runs the script itself.
package flow

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/agent-muster/muster/runtime/internal/launch"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/work"
	"github.com/agent-muster/muster/runtime/internal/workflow"
)

// Launcher launches the workflows of one fleet.
type Launcher struct {
	site     runner.Site
	runs     *runs.Set
	work     *work.Manager
	launcher *launch.Launcher
}

// New returns a launcher of workflows, whose children are launched by launcher.
func New(site runner.Site, set *runs.Set, manager *work.Manager, launcher *launch.Launcher) *Launcher {
	return &Launcher{site: site, runs: set, work: manager, launcher: launcher}
}

// Request is all that is asked of the launch of a workflow. It is plain data, and survives JSON whole.
type Request struct {
	Spec Spec `json:"spec"`
	launch.Position
	// Scheduled sends its work to a branch, and not to the checkout.
	Scheduled bool `json:"scheduled,omitempty"`
	// Crowded is set if other writers work beside it.
	Crowded bool `json:"crowded,omitempty"`
	// Host is the id of the run in whose worktree its children work.
	Host string `json:"host,omitempty"`
}

// LaunchSpec is the name that the promised field Spec.Defaults gives its type.
type LaunchSpec = launch.Spec

// Spec asks for a workflow. One of Workflow, Script and Chain says which; with none of them, it
// is the Team's default workflow.
type Spec struct {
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
}

// Check is what a check found in a workflow that can be launched.
type Check struct {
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

// Info is a workflow or a team that can be launched by its name.
type Info struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Kind is "workflow" for a name that goes in Spec.Workflow, and "team" for one that goes in Team.
	Kind string `json:"kind"`
	// Source is "bundled", "user" or "project". Path is empty for a bundled one.
	Source string `json:"source"`
	Path   string `json:"path"`
}

// List lists the workflows and then the teams that can be named in the folder dir, and tells of the
// files that were passed over. It runs no program.
func (l *Launcher) List(dir string) (infos []Info, warnings []string, err error) {
	settings, err := l.site.Settings(dir)
	if err != nil {
		return nil, nil, err
	}
	for _, kind := range []workflow.Kind{workflow.KindWorkflow, workflow.KindTeam} {
		known := workflow.Discover(kind, l.site.Paths, settings.Project)
		for _, name := range known.Names() {
			if entry, err := known.Find(name); err == nil { // Otherwise it is among the warnings.
				infos = append(infos, Info{Name: name, Description: entry.Description, Kind: string(kind), Source: entry.Source, Path: entry.Path})
			}
		}
		warnings = append(warnings, known.Warnings...)
	}
	return infos, warnings, nil
}

// Launch queues a workflow and starts its runner. If it returns an error, nothing was launched.
func (l *Launcher) Launch(ctx context.Context, request Request) (launch.Launched, error) {
	p, err := l.plan(ctx, request, false)
	if err != nil {
		return launch.Launched{}, err
	}
	if flow := p.Launch.Workflow; p.needsGoal && flow.Goal == "" {
		return launch.Launched{}, fmt.Errorf("the workflow %s needs a goal; give one after its name", flow.Name)
	}
	if err := p.parse(ctx); err != nil {
		return launch.Launched{}, err
	}
	return l.launcher.Start(ctx, p.Plan)
}

// Check says why a workflow could not be launched, and launches nothing. Of a script, it checks
// the children that come before its first wait.
func (l *Launcher) Check(ctx context.Context, request Request) (Check, error) {
	p, err := l.plan(ctx, request, true)
	if err == nil {
		err = p.parse(ctx)
	}
	if err == nil && p.steps == nil {
		err = l.dryRun(ctx, &p)
	}
	if err != nil {
		return Check{}, err
	}
	return Check{Name: p.Launch.Workflow.Name, Steps: append([]WorkflowStep{}, p.steps...), Warnings: append([]string{}, p.Notes...)}, nil
}
