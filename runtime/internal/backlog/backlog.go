// Package backlog keeps the tasks that are written down and have not started, and starts each when its turn comes.
//
// There is no daemon. Whoever may have made a task ready calls Advance, which works under one lock: a
// runner whose run rests, a command that changes a task, the dashboard and cron. A task's state is
// never stored. A board derives it from the runs, so a blocked task is unblocked by whatever mends them.
package backlog

import (
	"context"
	"encoding/json"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/landing"
	"github.com/agent-muster/muster/runtime/internal/launch"
	"github.com/agent-muster/muster/runtime/internal/null"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/work"
)

// Backlog is the tasks of one fleet. It is safe for concurrent use.
type Backlog struct {
	site     runner.Site
	runs     *runs.Set
	work     *work.Manager
	launcher *launch.Launcher
	queue    *landing.Queue
	// advanced is called at the end of each Advance, with the lock let go.
	advanced func(context.Context) error
}

// New returns the backlog of a fleet. advanced is called whenever the tasks may have moved on.
func New(site runner.Site, set *runs.Set, manager *work.Manager, launcher *launch.Launcher, advanced func(context.Context) error) *Backlog {
	b := &Backlog{site: site, runs: set, work: manager, launcher: launcher, queue: landing.New(site, set, manager), advanced: advanced}
	set.IsTask = b.isPending
	return b
}

// State is where a task stands.
type State string

// The states of a task.
const (
	Held    State = "held"
	Waiting State = "waiting"
	// Blocked cannot start until a person has mended something.
	Blocked State = "blocked"
	Started State = "started"
	Dropped State = "dropped"
)

// Task is a task as people and programs see it.
type Task struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Task    string `json:"task"`
	Mission string `json:"mission"`
	// After names the tasks and runs that it comes after, and WaitsFor those of them that hold it up.
	After    []string `json:"after"`
	State    State    `json:"state"`
	WaitsFor []string `json:"waits_for"`
	// Reason says in a line why it has not started, or what its run is waiting for.
	Reason string `json:"reason"`
	// Run is the id of its run, once it has one. That is the task's own id.
	Run string `json:"run"`
	// Finished is set once its run is done, and with Land once its work has landed.
	Finished bool      `json:"finished"`
	Agent    string    `json:"agent"`
	Cwd      string    `json:"cwd"`
	Land     bool      `json:"land"`
	Created  time.Time `json:"created"`
	// Proposed marks a task of a plan that has yet to be approved.
	Proposed bool `json:"proposed,omitempty"`
	// Depth is the length of the longest line of tasks that it comes after.
	Depth int `json:"depth"`
}

// Title is a few words made from the task's text, safe to show.
func (t Task) Title() string { return artifacts.Run{Task: t.Task, Agent: t.Agent}.Title() }

// Summary says in a line where the task stands.
func (t Task) Summary() string {
	switch {
	case t.State == Started:
		return "task " + t.Name + " has started, as run " + t.Run
	case t.State == Waiting:
		return "task " + t.Name + " is waiting (" + t.Reason + ")"
	case t.Reason == "":
		return "task " + t.Name + " is " + string(t.State)
	default:
		return "task " + t.Name + " is " + string(t.State) + ": " + t.Reason
	}
}

// Pending reports whether the task may yet start.
func (t Task) Pending() bool { return t.State != Started && t.State != Dropped }

// MarshalJSON writes null for a mission or a run that the task lacks.
func (t Task) MarshalJSON() ([]byte, error) {
	type fields Task
	return json.Marshal(struct {
		fields
		Mission *string `json:"mission"`
		Run     *string `json:"run"`
	}{fields(t), null.IfZero(t.Mission), null.IfZero(t.Run)})
}

// List returns the tasks in order. It changes nothing.
func (b *Backlog) List() ([]Task, error) {
	board, err := b.look()
	if err != nil {
		return nil, err
	}
	return board.views(board.Tasks), nil
}
