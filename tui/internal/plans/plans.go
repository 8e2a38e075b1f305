// Package plans shows the task or the mission that is selected, in the place of a run's pane, and acts on it.
// The keys are those of a run, with the nearest meaning: park holds, resume starts and stop drops.
package plans

import (
	"context"
	"errors"
	"fmt"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/limits"
	"github.com/agent-muster/muster/tui/internal/markdown"
	"github.com/agent-muster/muster/tui/internal/orders"
	"github.com/agent-muster/muster/tui/internal/prompt"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// Backlog is what is asked of the runtime's tasks.
type Backlog interface {
	Edit(ctx context.Context, ref string, edit func(*runtime.TaskSpec) error) (runtime.ChangedTasks, error)
	Move(ctx context.Context, ref, before string) (runtime.ChangedTasks, error)
	Hold(ctx context.Context, refs ...string) (runtime.ChangedTasks, error)
	Start(ctx context.Context, refs ...string) (runtime.ChangedTasks, error)
	Drop(ctx context.Context, refs ...string) (runtime.ChangedTasks, error)
}

// Missions is what is asked of the runtime's missions.
type Missions interface {
	Pause(ctx context.Context, name string) (runtime.Mission, error)
	Resume(ctx context.Context, name string, maxCost float64) (runtime.Mission, error)
	Close(ctx context.Context, name string) (runtime.Mission, error)
}

// Setup is what a Model is made from.
type Setup struct {
	Kit      ui.Kit
	Backlog  Backlog
	Missions Missions
	Drafts   ui.Drafts
	// Neighbour returns the id of the task that is listed so many rows from the selected one, or "".
	Neighbour func(by int) string
	// Sending is called for each command that will end in an orders.DoneMsg.
	Sending func()
}

// Model is the pane and its keys.
type Model struct {
	Setup
	ctx      context.Context
	markdown *markdown.Renderer
	scroller ui.Scroller
	page     page
}

// New returns the pane.
func New(ctx context.Context, setup Setup) *Model {
	return &Model{Setup: setup, ctx: ctx, markdown: markdown.New(setup.Kit.Theme)}
}

// Takes reports whether an action has a meaning of its own for a task or a mission.
func Takes(action keys.Action) bool {
	switch action {
	case keys.Park, keys.Resume, keys.Stop, keys.Retarget, keys.Hasten, keys.Postpone:
		return true
	default:
		return false
	}
}

// Hints lists the keys that can act on a plan, the likeliest first.
func Hints(plan *ui.Plan) []keys.Hint {
	if task := plan.Task; task != nil {
		first := keys.Hint{Action: keys.Park, Label: "hold"}
		if task.State == runtime.TaskHeld {
			first = keys.Hint{Action: keys.Resume, Label: "start"}
		}
		return []keys.Hint{
			first,
			{Action: keys.Retarget, Label: "edit"},
			{Action: keys.Hasten, Label: "sooner"},
			{Action: keys.Postpone, Label: "later"},
			{Action: keys.Stop, Label: "drop"},
		}
	}
	var hints []keys.Hint
	switch mission := plan.Mission; {
	case mission.AtBudget:
		hints = append(hints, keys.Hint{Action: keys.Resume, Label: "raise the budget"})
	case mission.State == runtime.MissionPaused:
		hints = append(hints, keys.Hint{Action: keys.Resume, Label: "resume"})
	case mission.State == runtime.MissionOpen:
		hints = append(hints, keys.Hint{Action: keys.Park, Label: "pause"})
	}
	return append(hints, keys.Hint{Action: keys.Stop, Label: "close"})
}

// Refusal says why an action that Takes accepts cannot act on a plan, or returns nil.
func Refusal(action keys.Action, plan *ui.Plan) error {
	if plan.Task == nil && action != keys.Park && action != keys.Resume && action != keys.Stop {
		return errors.New("that key acts on a task; unfold the mission to choose one")
	}
	return nil
}

// Act returns the dialog or the command for an action that Refusal lets pass.
func (m *Model) Act(action keys.Action, plan *ui.Plan) (ui.Dialog, tea.Cmd) {
	if plan.Task != nil {
		return m.actOnTask(action, *plan.Task)
	}
	return m.actOnMission(action, *plan.Mission)
}

func (m *Model) actOnTask(action keys.Action, task runtime.Task) (ui.Dialog, tea.Cmd) {
	ctx, backlog := m.ctx, m.Backlog
	switch action {
	case keys.Park:
		return nil, m.change("Held "+task.Name, nil, func() (runtime.ChangedTasks, error) { return backlog.Hold(ctx, task.ID) })
	case keys.Resume:
		return nil, m.change("Let "+task.Name+" start", nil, func() (runtime.ChangedTasks, error) { return backlog.Start(ctx, task.ID) })
	case keys.Retarget:
		return newEditor(m, task), nil
	case keys.Stop:
		return m.confirm("drop", task.Name, "Tasks that come after it will be blocked. muster backlog start brings it back.", func() tea.Cmd {
			return m.change("Dropped "+task.Name, nil, func() (runtime.ChangedTasks, error) { return backlog.Drop(ctx, task.ID) })
		}), nil
	}
	first, second := task.ID, m.Neighbour(-1)
	if action == keys.Postpone {
		first, second = m.Neighbour(1), task.ID
	}
	if first == "" || second == "" {
		return nil, ui.Say(ui.Info, "There is no task on that side to change places with")
	}
	return nil, m.change("Moved "+task.Name, nil, func() (runtime.ChangedTasks, error) { return backlog.Move(ctx, first, second) })
}

func (m *Model) actOnMission(action keys.Action, mission runtime.Mission) (ui.Dialog, tea.Cmd) {
	ctx, missions, name := m.ctx, m.Missions, mission.Name
	resume := func(maxCost float64) tea.Cmd {
		return m.direct("Resumed "+name, func() (runtime.Mission, error) { return missions.Resume(ctx, name, maxCost) })
	}
	switch {
	case action == keys.Park:
		return nil, m.direct("Paused "+name, func() (runtime.Mission, error) { return missions.Pause(ctx, name) })
	case action == keys.Stop:
		return m.confirm("close", name, "Its tasks that have not started are dropped. Its runs go on, and are listed by themselves.", func() tea.Cmd {
			return m.direct("Closed "+name, func() (runtime.Mission, error) { return missions.Close(ctx, name) })
		}), nil
	case mission.AtBudget:
		return &prompt.Query{
			Kit: m.Kit, Title: "New budget for " + name, Where: ui.UnderList, Line: field.Line(m.Kit, "Dollars; it has used "+mission.Spending()),
			Entered: func(text string) tea.Cmd {
				var budget artifacts.Budget
				if err := limits.Cost.Set(&budget, strings.TrimSpace(text)); err != nil {
					return ui.Say(ui.Failure, err.Error())
				}
				return resume(budget.MaxCost)
			},
		}, nil
	case mission.State != runtime.MissionPaused && countProposed(mission) > 0:
		consequence := fmt.Sprintf("This starts the %s of its plan.", words.Count(countProposed(mission), "task"))
		return m.confirm("approve", name, consequence, func() tea.Cmd { return resume(0) }), nil
	default:
		return nil, resume(0)
	}
}

func countProposed(mission runtime.Mission) (count int) {
	for _, task := range mission.Tasks {
		if task.Proposed {
			count++
		}
	}
	return count
}

func (m *Model) confirm(verb artifacts.Verb, name, consequence string, then func() tea.Cmd) ui.Dialog {
	return &prompt.Confirm{
		Kit: m.Kit, Order: ui.Order{Verb: verb, Targets: []ui.Target{{Label: name}}}, Consequence: consequence,
		Dispatch: func(ui.Order) tea.Cmd { return then() },
	}
}

// change returns the command that changes a task, and says that it did. If it fails, the drafts are put back.
func (m *Model) change(did string, drafts map[string]string, act func() (runtime.ChangedTasks, error)) tea.Cmd {
	m.Sending()
	return func() tea.Msg {
		changed, err := act()
		if err != nil {
			return orders.DoneMsg{Notice: ui.NoticeMsg{Tone: ui.Failure, Text: err.Error()}, Drafts: drafts}
		}
		return orders.DoneMsg{Notice: ui.NoticeMsg{Text: words.Dots(append([]string{did}, changed.Notes...)...)}}
	}
}

func (m *Model) direct(did string, act func() (runtime.Mission, error)) tea.Cmd {
	return m.change(did, nil, func() (runtime.ChangedTasks, error) {
		_, err := act()
		return runtime.ChangedTasks{}, err
	})
}
