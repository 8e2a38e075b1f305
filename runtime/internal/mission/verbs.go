package mission

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/launch"
	"github.com/agent-muster/muster/runtime/internal/missionfile"
	"github.com/agent-muster/muster/runtime/internal/runs"
)

// Spec asks for a mission.
type Spec struct {
	Name, Objective string
	// MaxCost is the budget of all its runs together, in dollars. Zero is none.
	MaxCost float64
	// Plan has the planner propose its tasks.
	Plan bool
	// Land and Defaults hold for its tasks. The name and the task of Defaults are not used.
	Land     bool
	Defaults launch.Spec
}

// Created is a new mission.
type Created struct {
	Mission Mission
	// Planner is the id of the run that plans it, if one does.
	Planner string
	Notes   []string
}

// Create stores a mission, and launches its planner if it is to have one. If it returns an error, there is no mission.
func (m *Missions) Create(ctx context.Context, spec Spec) (created Created, err error) {
	objective, err := runs.CheckText("objective", spec.Objective)
	if err = errors.Join(err, missionfile.CheckName(spec.Name), runs.CheckBudget(artifacts.Budget{MaxCost: spec.MaxCost})); err != nil {
		return created, err
	}
	if refusal := m.tasks.CheckMayLand(); spec.Land && refusal != nil {
		return created, refusal
	}
	spec.Defaults.Name, spec.Defaults.Task, spec.Defaults.Mission = "", "", ""
	if spec.Defaults, created.Notes, err = m.tasks.CheckDefaults(ctx, spec.Defaults); err != nil {
		return created, err
	}
	record := missionfile.Record{Name: spec.Name, Objective: m.site.Conceal(objective), Created: time.Now().UTC(), MaxCost: spec.MaxCost, Land: spec.Land}
	if launch.IsElsewhere(spec.Defaults.On) {
		record.Format = artifacts.SandboxFormat // An older muster would start its tasks here.
	}
	if record.Defaults, err = json.Marshal(spec.Defaults); err != nil {
		return created, err
	}
	if err := m.files.Create(ctx, record); err != nil {
		return created, err
	}
	if spec.Plan {
		if created.Planner, err = m.launchPlanner(ctx, spec); err != nil {
			return created, errors.Join(fmt.Errorf("launch the planner: %w", err), m.files.Remove(spec.Name))
		}
	}
	created.Mission, err = m.Show(spec.Name)
	return created, err
}

// Pause parks a mission's runs, and keeps its tasks from starting.
func (m *Missions) Pause(ctx context.Context, name string) (Mission, error) {
	var record missionfile.Record
	err := m.files.Change(ctx, name, func(stored *missionfile.Record) error {
		if stored.Closed {
			return launch.ErrClosed(name)
		}
		stored.Paused = true
		record = *stored
		return nil
	})
	if err != nil {
		return Mission{}, err
	}
	// A run that starts meanwhile parks itself, before its first model call.
	why, err := m.files.Halt(record)
	working, listErr := m.topRuns(name, func(run artifacts.Run) bool { return !run.AtRest() && runs.Refusal(run, artifacts.Park) == nil })
	faults := []error{err, listErr}
	for _, status := range working {
		_, err := m.site.Send(ctx, status, artifacts.Command{Verb: artifacts.Park, Why: why})
		if now, loadErr := m.runs.Load(status.Run.ID); err != nil && loadErr == nil && !now.Run.AtRest() {
			faults = append(faults, fmt.Errorf("park %s: %w", status.Run.Label(), err))
		}
	}
	mission, err := m.Show(name)
	return mission, errors.Join(append(faults, err)...)
}

// Resume lets a mission go on, whatever held it up: a pause, its close, its budget, or a plan that waits for
// approval. It resumes the runs that parked with it, and those that were lost. A maxCost above 0 is its new budget.
func (m *Missions) Resume(ctx context.Context, name string, maxCost float64) (Mission, error) {
	if err := runs.CheckBudget(artifacts.Budget{MaxCost: maxCost}); err != nil {
		return Mission{}, err
	}
	// Ending a pause or raising the budget is one decision, and approving a plan another.
	approves := false
	err := m.files.Change(ctx, name, func(record *missionfile.Record) error {
		approves = !record.Paused && maxCost == 0
		record.Paused, record.Closed = false, false
		if maxCost > 0 {
			record.MaxCost = maxCost
		}
		halt, err := m.files.Halt(*record)
		if halt != nil {
			return halt
		}
		return err
	})
	if err == nil && approves {
		err = m.tasks.Approve(ctx, name)
	}
	if err != nil {
		return Mission{}, err
	}
	suspended, err := m.topRuns(name, isHaltedWithMission)
	faults := []error{err}
	for _, status := range suspended {
		if _, err := m.runs.Resume(ctx, status.Run.ID, runs.ResumeSpec{}); err != nil {
			faults = append(faults, fmt.Errorf("resume %s: %w", status.Run.Label(), err))
		}
	}
	return m.afterChange(ctx, name, faults...)
}

// isHaltedWithMission leaves out a run that a person parked, or that is at a limit of its own.
func isHaltedWithMission(run artifacts.Run) bool {
	if run.State != artifacts.Parked || run.Error == nil {
		return run.State == artifacts.Lost
	}
	why := run.Error
	return why.Code == artifacts.CodeMissionPaused || why.Code == artifacts.CodeRunner || why.Code == artifacts.CodeBudget && why.Advice.Verb == ""
}

// Close drops the tasks of a mission that have not started, and takes no more. Its runs go on.
func (m *Missions) Close(ctx context.Context, name string) (Mission, error) {
	err := m.files.Change(ctx, name, func(record *missionfile.Record) error {
		record.Closed, record.Paused = true, false
		return nil
	})
	if err != nil {
		return Mission{}, err
	}
	return m.afterChange(ctx, name, m.tasks.Abandon(ctx, name))
}

// Decide records a decision that nobody has asked for. The mission's agents are told of it.
func (m *Missions) Decide(ctx context.Context, name, text string) (Mission, error) {
	text, err := runs.CheckText("decision", text)
	if err == nil {
		err = m.files.Decide(ctx, name, missionfile.Decision{Answer: m.site.Conceal(strings.TrimSpace(text))})
	}
	if err != nil {
		return Mission{}, err
	}
	return m.Show(name)
}

func (m *Missions) afterChange(ctx context.Context, name string, faults ...error) (Mission, error) {
	_, advanceErr := m.tasks.Advance(ctx)
	mission, err := m.Show(name)
	return mission, errors.Join(append(faults, advanceErr, err)...)
}

// topRuns returns the top-level runs of a mission that keep accepts, oldest first.
func (m *Missions) topRuns(name string, keep func(artifacts.Run) bool) ([]artifacts.Status, error) {
	remembered, err := m.files.Runs(name)
	var found []artifacts.Status
	for _, run := range remembered {
		if status, err := m.site.Store.Load(run.ID); err == nil && status.Run.Mission == name && keep(status.Run) {
			found = append(found, status)
		}
	}
	slices.SortFunc(found, func(a, b artifacts.Status) int { return artifacts.CompareAge(a.Run, b.Run) })
	return found, err
}
