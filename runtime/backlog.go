package runtime

import (
	"context"

	"github.com/agent-muster/muster/runtime/internal/backlog"
	"github.com/agent-muster/muster/runtime/internal/checklist"
	"github.com/agent-muster/muster/runtime/internal/issue"
	"github.com/agent-muster/muster/runtime/internal/mission"
)

type (
	// Task is work that is written down. It becomes a run of the same name and id.
	Task = backlog.Task
	// TaskSpec asks for a task.
	TaskSpec = backlog.Spec
	// TaskState is where a task stands.
	TaskState = backlog.State
	// ChangedTasks is the tasks that were added or changed, as they stand afterwards.
	ChangedTasks = backlog.Changed
	// IssueTask is the text of a task that is made from an issue.
	IssueTask = issue.Task

	// Mission is an objective with its tasks, runs, decisions and one budget.
	Mission = mission.Mission
	// MissionSpec asks for a mission.
	MissionSpec = mission.Spec
	// MissionState is where a mission stands.
	MissionState = mission.State
	// CreatedMission is a new mission.
	CreatedMission = mission.Created
)

// The states of a task, and of a mission.
const (
	TaskHeld    = backlog.Held
	TaskWaiting = backlog.Waiting
	TaskBlocked = backlog.Blocked
	TaskStarted = backlog.Started
	TaskDropped = backlog.Dropped

	MissionOpen   = mission.Open
	MissionPaused = mission.Paused
	MissionDone   = mission.Done
	MissionClosed = mission.Closed
)

// Backlog is a fleet's tasks. Each method that changes one then starts those that are ready.
type Backlog struct{ tasks *backlog.Backlog }

// Backlog returns the fleet's tasks.
func (f *Fleet) Backlog() Backlog { return Backlog{f.backlog} }

// List returns the tasks in order. It changes nothing.
func (b Backlog) List() ([]Task, error) { return b.tasks.List() }

// Add adds tasks to the end, all of them or none. They may come after one another, in any order.
func (b Backlog) Add(ctx context.Context, specs ...TaskSpec) (ChangedTasks, error) {
	return b.tasks.Add(ctx, backlog.Person, specs...)
}

// Edit stores what edit makes of a task that has not started.
func (b Backlog) Edit(ctx context.Context, ref string, edit func(*TaskSpec) error) (ChangedTasks, error) {
	return b.tasks.Edit(ctx, backlog.Person, ref, edit)
}

// Move puts a task before another, or with none at the end.
func (b Backlog) Move(ctx context.Context, ref, before string) (ChangedTasks, error) {
	return b.tasks.Move(ctx, ref, before)
}

// Hold keeps tasks from starting.
func (b Backlog) Hold(ctx context.Context, refs ...string) (ChangedTasks, error) {
	return b.tasks.Hold(ctx, backlog.Person, refs...)
}

// Start lets tasks that are held or dropped start, each when its turn comes.
func (b Backlog) Start(ctx context.Context, refs ...string) (ChangedTasks, error) {
	return b.tasks.Start(ctx, backlog.Person, refs...)
}

// Drop gives tasks up.
func (b Backlog) Drop(ctx context.Context, refs ...string) (ChangedTasks, error) {
	return b.tasks.Drop(ctx, refs...)
}

// Advance starts the tasks that are ready, and returns them. Runners do that themselves, unless the machine was restarted.
func (b Backlog) Advance(ctx context.Context) ([]Task, error) { return b.tasks.Advance(ctx) }

// ReadChecklist returns the text of each open item of a Markdown checklist. name is what its errors call it.
func ReadChecklist(name string, data []byte) ([]string, error) { return checklist.Read(name, data) }

// ReadIssue makes the text of a task from a GitHub issue of the project in dir, and the user's own orders, if any.
func (f *Fleet) ReadIssue(ctx context.Context, dir string, number int, orders string) (IssueTask, error) {
	return issue.Read(ctx, f.site.Env, dir, number, orders)
}

// Missions is a fleet's missions.
type Missions struct{ missions *mission.Missions }

// Missions returns the fleet's missions.
func (f *Fleet) Missions() Missions { return Missions{f.missions} }

// List returns the missions, oldest first. One that cannot be read hides none of the others.
func (m Missions) List() ([]Mission, error) { return m.missions.List() }

// Show returns one mission.
func (m Missions) Show(name string) (Mission, error) { return m.missions.Show(name) }

// Overview returns all the tasks and the missions, with the backlog read once.
func (m Missions) Overview() ([]Task, []Mission, error) { return m.missions.Overview() }

// Watch signals whenever a task or a mission may have been changed. Where they stand also changes with their runs.
func (m Missions) Watch(ctx context.Context) <-chan struct{} { return m.missions.Watch(ctx) }

// Create stores a mission, and launches its planner if it is to have one.
func (m Missions) Create(ctx context.Context, spec MissionSpec) (CreatedMission, error) {
	return m.missions.Create(ctx, spec)
}

// Pause parks a mission's runs, and keeps its tasks from starting.
func (m Missions) Pause(ctx context.Context, name string) (Mission, error) {
	return m.missions.Pause(ctx, name)
}

// Resume lets a mission go on after a pause, at its budget, or with a plan to approve. A maxCost above 0 is its new budget.
func (m Missions) Resume(ctx context.Context, name string, maxCost float64) (Mission, error) {
	return m.missions.Resume(ctx, name, maxCost)
}

// Close drops the tasks of a mission that have not started, and takes no more. Its runs go on.
func (m Missions) Close(ctx context.Context, name string) (Mission, error) {
	return m.missions.Close(ctx, name)
}

// Decide records a decision that nobody has asked for. The mission's agents are told of it.
func (m Missions) Decide(ctx context.Context, name, text string) (Mission, error) {
	return m.missions.Decide(ctx, name, text)
}
