// Package mission is what a person does with a mission: an objective with its tasks, runs, decisions and one
// budget. Its files are kept by package missionfile, and its tasks by the backlog.
package mission

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/backlog"
	"github.com/agent-muster/muster/runtime/internal/dirwatch"
	"github.com/agent-muster/muster/runtime/internal/launch"
	"github.com/agent-muster/muster/runtime/internal/missionfile"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/work"
)

// Missions is the missions of one fleet. It is safe for concurrent use.
type Missions struct {
	site     runner.Site
	files    runner.Missions
	runs     *runs.Set
	launcher *launch.Launcher
	tasks    *backlog.Backlog
}

// New returns the missions of a fleet, and the backlog that tells them when their tasks have moved on.
func New(site runner.Site, set *runs.Set, manager *work.Manager, launcher *launch.Launcher) (*Missions, *backlog.Backlog) {
	m := &Missions{site: site, files: site.Missions(), runs: set, launcher: launcher}
	m.tasks = backlog.New(site, set, manager, launcher, m.Review)
	return m, m.tasks
}

// State is where a mission stands.
type State string

// The states of a mission.
const (
	Open   State = "open"
	Paused State = "paused"
	// Done has finished all its tasks. Another task opens it again.
	Done   State = "done"
	Closed State = "closed"
)

// Mission is a mission as people and programs see it.
type Mission struct {
	Name      string `json:"name"`
	Objective string `json:"objective"`
	State     State  `json:"state"`
	// Tasks has each task after those that it comes after.
	Tasks []backlog.Task `json:"tasks"`
	// Runs has the top-level ones, oldest first, whether or not they were pruned.
	Runs      []missionfile.Run      `json:"runs"`
	Decisions []missionfile.Decision `json:"decisions"`
	Links     []Link                 `json:"links"`
	CostUSD   float64                `json:"cost_usd"`
	// MaxCostUSD is its budget, or nil. AtBudget says that this is used up.
	MaxCostUSD *float64 `json:"max_cost_usd"`
	AtBudget   bool     `json:"at_budget"`
	// Finished counts the tasks that are finished, of a Total that leaves out the dropped ones.
	Finished int       `json:"finished"`
	Total    int       `json:"total"`
	Cwd      string    `json:"cwd"`
	Created  time.Time `json:"created"`
}

// Link is where the work of one of a mission's runs went.
type Link struct {
	// Kind is "commit" or "pull_request", and says which of Commit and URL is set.
	Kind   string `json:"kind"`
	Run    string `json:"run"`
	Commit string `json:"commit,omitempty"`
	URL    string `json:"url,omitempty"`
}

// Spending says what the mission has cost, as in "$0.82 of $5.00".
func (m Mission) Spending() string {
	if m.MaxCostUSD == nil {
		return artifacts.Dollars(m.CostUSD)
	}
	return artifacts.Dollars(m.CostUSD) + " of " + artifacts.Dollars(*m.MaxCostUSD)
}

// OtherRuns returns the runs that are no task's, such as the planner's.
func (m Mission) OtherRuns() []missionfile.Run {
	isTask := map[string]bool{}
	for _, task := range m.Tasks {
		isTask[task.Run] = true
	}
	return slices.DeleteFunc(slices.Clone(m.Runs), func(run missionfile.Run) bool { return isTask[run.ID] })
}

// List returns the missions, oldest first. One that cannot be read hides none of the others.
func (m *Missions) List() ([]Mission, error) { return m.list(m.files.Names()) }

// Show returns one mission.
func (m *Missions) Show(name string) (Mission, error) {
	found, err := m.list([]string{name})
	if err != nil {
		return Mission{}, err
	}
	return found[0], nil
}

func (m *Missions) list(names []string) ([]Mission, error) {
	if len(names) == 0 {
		return []Mission{}, nil
	}
	tasks, err := m.tasks.List()
	if err != nil {
		return nil, err
	}
	return m.with(names, tasks)
}

// with is List for these missions, and tasks that were just listed.
func (m *Missions) with(names []string, tasks []backlog.Task) ([]Mission, error) {
	tasksOf := byMission(tasks)
	missions := []Mission{}
	var faults []error
	for _, name := range names {
		mission, err := m.view(name, tasksOf[name])
		faults = append(faults, err)
		if err == nil {
			missions = append(missions, mission)
		}
	}
	slices.SortStableFunc(missions, func(a, b Mission) int { return a.Created.Compare(b.Created) })
	return missions, errors.Join(faults...)
}

func byMission(tasks []backlog.Task) map[string][]backlog.Task {
	tasksOf := map[string][]backlog.Task{}
	for _, task := range tasks {
		tasksOf[task.Mission] = append(tasksOf[task.Mission], task)
	}
	return tasksOf
}

// Overview returns the tasks and the missions together, with the backlog read once.
func (m *Missions) Overview() ([]backlog.Task, []Mission, error) {
	tasks, err := m.tasks.List()
	if err != nil {
		return nil, nil, err
	}
	missions, err := m.with(m.files.Names(), tasks)
	return tasks, missions, err
}

// Watch signals whenever a task or a mission may have been changed.
func (m *Missions) Watch(ctx context.Context) <-chan struct{} {
	return dirwatch.Changes(ctx, m.files.Watched(), 2*time.Second)
}

func (m *Missions) view(name string, tasks []backlog.Task) (Mission, error) {
	record, err := m.files.Load(name)
	if err != nil {
		return Mission{}, err
	}
	mission, err := m.outline(record, tasks)
	if err != nil {
		return Mission{}, err
	}
	return m.withRuns(mission)
}

// outline is a mission but for its runs and links, which cost the most to read.
func (m *Missions) outline(record missionfile.Record, tasks []backlog.Task) (Mission, error) {
	gauge, err := m.files.Gauge(record)
	if err != nil {
		return Mission{}, err
	}
	var defaults launch.Spec
	if err := json.Unmarshal(record.Defaults, &defaults); err != nil {
		return Mission{}, fmt.Errorf("the defaults of mission %s are damaged: %w", record.Name, err)
	}
	mission := Mission{
		Name: record.Name, Objective: record.Objective, State: Open, CostUSD: gauge.Used, Cwd: defaults.Cwd, Created: record.Created,
		Tasks: append([]backlog.Task{}, tasks...), Decisions: append([]missionfile.Decision{}, record.Decisions...),
	}
	if record.MaxCost > 0 {
		mission.MaxCostUSD, mission.AtBudget = &record.MaxCost, gauge.Reached()
	}
	slices.SortStableFunc(mission.Tasks, func(a, b backlog.Task) int { return cmp.Compare(a.Depth, b.Depth) })
	for _, task := range tasks {
		if task.State != backlog.Dropped {
			mission.Total++
		}
		if task.Finished {
			mission.Finished++
		}
	}
	switch {
	case record.Closed:
		mission.State = Closed
	case record.Paused:
		mission.State = Paused
	case mission.Total > 0 && mission.Finished == mission.Total:
		mission.State = Done
	}
	return mission, nil
}

func (m *Missions) withRuns(mission Mission) (_ Mission, err error) {
	mission.Runs, err = m.runsOf(mission.Name)
	mission.Links = linksOf(mission.Runs)
	return mission, err
}

// manyRuns is how many runs of a mission are read one by one. For more, the fleet's index is read.
const manyRuns = 200

// runsOf returns a mission's runs as they are now, or as it remembers those that are gone.
func (m *Missions) runsOf(name string) ([]missionfile.Run, error) {
	remembered, err := m.files.Runs(name)
	indexed := map[string]artifacts.Run{}
	if len(remembered) > manyRuns {
		all, _ := m.runs.Briefs() // Those that it lacks are read one by one.
		for _, run := range all {
			indexed[run.ID] = run
		}
	}
	found := []missionfile.Run{}
	for _, known := range remembered {
		run, ok := indexed[known.ID]
		if !ok && m.site.Store.Has(known.ID) {
			status, _ := m.runs.Load(known.ID) // It may have been pruned just now.
			run = status.Run
		}
		if run.Mission == name {
			known = noteOf(run)
		}
		if known.State != "" { // Otherwise its launch came to nothing.
			found = append(found, known)
		}
	}
	return found, err
}

func noteOf(run artifacts.Run) missionfile.Run {
	note := missionfile.Run{ID: run.ID, Name: run.Label(), Title: run.Title(), State: run.State, Commit: run.SeenWork().Commit}
	if run.PullRequest != nil {
		note.PullRequest = run.PullRequest.URL
	}
	return note
}

func linksOf(runs []missionfile.Run) []Link {
	links := []Link{}
	for _, run := range runs {
		if run.Commit != "" {
			links = append(links, Link{Kind: "commit", Run: run.ID, Commit: run.Commit})
		}
		if run.PullRequest != "" {
			links = append(links, Link{Kind: "pull_request", Run: run.ID, URL: run.PullRequest})
		}
	}
	return links
}
