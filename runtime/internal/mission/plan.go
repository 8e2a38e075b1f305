package mission

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/backlog"
	"github.com/agent-muster/muster/runtime/internal/launch"
	"github.com/agent-muster/muster/runtime/internal/missionfile"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

const planTask = `Plan the mission %s.

Split its objective into tasks for other agents, in place of a plan in prose. Each task is done by one agent, in a copy of the repository of its own, and must leave the project working. That agent is told only the objective, its own task, and the answers of the tasks that it comes after. So say in each task what to change, where, and how to check it.

A task starts from the work of those in its "after", and beside all the others. Put a task after another if it needs that one's work, or changes the same lines. Give each a short name, such as "cache-schema".`

const planSchema = `{
  "type": "object",
  "required": ["tasks"],
  "properties": {
    "tasks": {
      "type": "array", "minItems": 1, "maxItems": 500,
      "items": {
        "type": "object",
        "required": ["name", "task"],
        "properties": {
          "name": {"type": "string", "minLength": 1, "maxLength": 60},
          "task": {"type": "string", "pattern": "\\S"},
          "after": {"type": "array", "items": {"type": "string"}, "description": "The names of the tasks that must be done first"}
        }
      }
    }
  }
}`

// plan is an answer that matches planSchema.
type plan struct {
	Tasks []struct {
		Name  string   `json:"name"`
		Task  string   `json:"task"`
		After []string `json:"after"`
	} `json:"tasks"`
}

func (m *Missions) launchPlanner(ctx context.Context, spec Spec) (id string, err error) {
	defaults := spec.Defaults
	planner := launch.Spec{
		Agent: "planner", Task: fmt.Sprintf(planTask, spec.Name), Mission: spec.Name, Schema: json.RawMessage(planSchema),
		Driver: defaults.Driver, Model: defaults.Model, Cwd: defaults.Cwd, Images: defaults.Images, Sandbox: defaults.Sandbox,
	}
	planner.Base = defaults.Base
	if name := spec.Name + "-plan"; m.runs.Names().Check(name) == nil {
		planner.Name = name
	}
	p, err := m.launcher.Plan(ctx, launch.Request{Spec: planner})
	if err != nil {
		return "", err
	}
	p.Launch.Plans, p.ID = true, m.site.Store.NewID()
	err = m.files.Change(ctx, spec.Name, func(record *missionfile.Record) error {
		record.Planner = p.ID
		return nil
	})
	if err != nil {
		return "", err
	}
	launched, err := m.launcher.Start(ctx, p)
	return launched.Run.ID, err
}

// ProposePlan is runner.Hooks.ProposePlan. An answer that was proposed before is left as a person has edited it.
func (m *Missions) ProposePlan(ctx context.Context, name, answer string) (card string, err error) {
	record, err := m.files.Load(name)
	if err != nil {
		return "", err
	}
	if digest := digestOf(answer); record.Plan != digest {
		if err := m.propose(ctx, name, answer); err != nil {
			return "", err
		}
		err := m.files.Change(ctx, name, func(record *missionfile.Record) error {
			record.Plan = digest
			return nil
		})
		if err != nil {
			return "", err
		}
	}
	mission, err := m.Show(name)
	return cardOf(mission), err
}

func digestOf(answer string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(answer))) }

func (m *Missions) propose(ctx context.Context, name, answer string) error {
	var proposed plan
	if err := json.Unmarshal([]byte(answer), &proposed); err != nil {
		return runner.NewPlanError(err)
	}
	var specs []backlog.Spec
	for _, task := range proposed.Tasks {
		specs = append(specs, backlog.Spec{Launch: launch.Spec{Name: strings.TrimSpace(task.Name), Task: task.Task, Mission: name}, After: task.After})
	}
	_, err := m.tasks.Add(ctx, backlog.Planner, specs...)
	return err
}

func isProposed(task backlog.Task) bool { return task.Proposed }

// cardOf asks for the approval of a mission's proposed tasks. It is empty if there are none.
func cardOf(mission Mission) string {
	var items strings.Builder
	for _, task := range mission.Tasks {
		if !task.Proposed {
			continue
		}
		// Numbers would be taken for those of the replies.
		fmt.Fprintf(&items, "\n- %s: %s", task.Name, task.Title())
		if len(task.After) > 0 {
			fmt.Fprintf(&items, " (after %s)", strings.Join(task.After, ", "))
		}
	}
	if items.Len() == 0 {
		return ""
	}
	return fmt.Sprintf("Start the plan of mission %s?\n%s\n\nThese tasks are held in the backlog, and start as you have edited them there. "+
		"Deny with a reason to have the planner try again.", mission.Name, items.String())
}

// settlePlan answers the planner's request once none of its tasks is left to approve, since a person has dealt with them otherwise.
func (m *Missions) settlePlan(ctx context.Context, mission Mission, planner string) {
	status, err := m.site.Store.Load(planner)
	if err != nil || !status.Launch.Plans || !status.Run.State.Live() || slices.ContainsFunc(mission.Tasks, isProposed) {
		return
	}
	for _, request := range status.Run.Requests {
		if request.IsForPlan() {
			_, _ = m.runs.Replies().Reply(ctx, request.ID, artifacts.Allow) // Someone else may have been first.
		}
	}
}
