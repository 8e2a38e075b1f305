package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/agents/toolparams"
	"github.com/agent-muster/muster/runtime/internal/backlog"
	"github.com/agent-muster/muster/runtime/internal/mission"
)

// Limits on what these tools give a model.
const (
	maxListed   = 50
	maxTaskText = 300
)

// backlogTools are for an agent outside the fleet. A built-in agent has none of them: a task would
// outlive it, and so leave its budget and its permissions behind.
func (s *Supervisor) backlogTools() []Tool {
	if s.parent != nil {
		return nil
	}
	const afterHelp = "The tasks or runs that must be done first. It starts from their work, and is given their answers"
	return []Tool{
		defineTool(Tool{Name: "add_task", Description: "Write a task into the backlog. It starts by itself, in a worktree, when a slot is free and those that it comes after are done, " +
			"even after you exit. Its run has its name."},
			slices.Concat(toolparams.List{
				toolparams.Required("task", "All that the agent needs to know, and what it should report"),
				toolparams.Optional("name", "string", "A short name, by which later tasks come after it"),
				toolparams.Optional("agent", "string", "The agent's name; worker if left out"),
				toolparams.Optional("after", "array", afterHelp),
				toolparams.Optional("mission", "string", "The mission that it is part of"),
				toolparams.Optional("hold", "boolean", "Keep it from starting"),
			}, s.runArgs()), s.addTask),
		defineTool(Tool{Name: "backlog", Description: "List the tasks in order, with what each waits for, or change one that has not started. " +
			"You can edit and start only those that an agent added."},
			toolparams.List{
				toolparams.Optional("action", "string", "list if left out. start lets a held task go", "list", "edit", "move", "hold", "start", "drop"),
				toolparams.Optional("name", "string", "The task to change"),
				toolparams.Optional("task", "string", "For edit: its new text"),
				toolparams.Optional("after", "array", "For edit: "+afterHelp),
				toolparams.Optional("clear_after", "boolean", "For edit: have it come after nothing"),
				toolparams.Optional("before", "string", "For move: the task to put it before; the end if left out"),
				toolparams.Optional("offset", "number", "For list: how many to skip, if the list was cut"),
			}, s.backlog),
		defineTool(Tool{Name: "mission", Description: "A mission is an objective with its tasks, its decisions and one budget. new makes one, to which add_task adds. " +
			"pause parks its runs. Only the user can resume or close one, or approve its plan."},
			toolparams.List{
				toolparams.Optional("action", "string", "show if a name is given, and otherwise list", "list", "show", "new", "pause"),
				toolparams.Optional("name", "string", "The mission's name"),
				toolparams.Optional("objective", "string", "For new: what it is to achieve. Each of its agents is told this"),
				toolparams.Optional("max_cost", "number", "For new: the dollars after which all its runs park"),
			}, s.mission),
	}
}

type addTaskArgs struct {
	runOptions
	Task    string   `json:"task"`
	Name    string   `json:"name"`
	Agent   string   `json:"agent"`
	After   []string `json:"after"`
	Mission string   `json:"mission"`
	Hold    bool     `json:"hold"`
}

func (s *Supervisor) addTask(ctx context.Context, call toolCall[addTaskArgs]) (string, error) {
	args := call.args
	spec, err := s.spec(args.runOptions)
	if err != nil {
		return "", err
	}
	spec.Task, spec.Name, spec.Agent, spec.Mission = args.Task, args.Name, args.Agent, args.Mission
	task := backlog.Spec{Launch: spec, After: slices.DeleteFunc(args.After, isBlank), Hold: args.Hold}
	return s.tellTask(s.fleet.Backlog.Add(ctx, backlog.Agent, task))
}

func (s *Supervisor) tellTask(changed backlog.Changed, err error) (string, error) {
	if err != nil {
		return "", err
	} else if len(changed.Tasks) == 0 {
		return "", errors.New("the task was deleted meanwhile; list the backlog again")
	}
	for _, task := range changed.Tasks {
		if task.Run != "" {
			s.addOwn(task.Run)
		}
	}
	return toJSON(inShort(changed.Tasks)[0]), nil
}

func inShort(tasks []backlog.Task) []backlog.Task {
	short := slices.Clone(tasks[:min(len(tasks), maxListed)])
	for i := range short {
		short[i].Task = clipped(short[i].Task, maxTaskText)
	}
	return short
}

type backlogArgs struct {
	Action     string   `json:"action"`
	Name       string   `json:"name"`
	Task       string   `json:"task"`
	After      []string `json:"after"`
	ClearAfter bool     `json:"clear_after"`
	Before     string   `json:"before"`
	Offset     int      `json:"offset"`
}

func (s *Supervisor) backlog(ctx context.Context, call toolCall[backlogArgs]) (string, error) {
	args, tasks := call.args, s.fleet.Backlog
	switch action := cmp.Or(args.Action, "list"); {
	case action == "list":
		return s.listTasks(args.Offset)
	case args.Name == "":
		return "", fmt.Errorf("%s needs the name of a task", action)
	case action == "edit":
		return s.tellTask(tasks.Edit(ctx, backlog.Agent, args.Name, func(spec *backlog.Spec) error {
			spec.Launch.Task = cmp.Or(args.Task, spec.Launch.Task)
			if after := slices.DeleteFunc(args.After, isBlank); len(after) > 0 || args.ClearAfter {
				spec.After = after
			}
			return nil
		}))
	case action == "move":
		return s.tellTask(tasks.Move(ctx, args.Name, args.Before))
	case action == "hold":
		return s.tellTask(tasks.Hold(ctx, backlog.Agent, args.Name))
	case action == "start":
		return s.tellTask(tasks.Start(ctx, backlog.Agent, args.Name))
	case action == "drop":
		return s.tellTask(tasks.Drop(ctx, args.Name))
	default:
		return "", fmt.Errorf("the action %.50q is not list, edit, move, hold, start or drop", action)
	}
}

func (s *Supervisor) listTasks(offset int) (string, error) {
	tasks, err := s.fleet.Backlog.List()
	if err != nil {
		return "", err
	}
	offset = min(max(offset, 0), len(tasks))
	page := struct {
		Tasks      []backlog.Task `json:"tasks"`
		NextOffset int            `json:"next_offset,omitempty"`
	}{Tasks: inShort(tasks[offset:])}
	if next := offset + len(page.Tasks); next < len(tasks) {
		page.NextOffset = next
	}
	return toJSON(page), nil
}

type missionArgs struct {
	Action    string  `json:"action"`
	Name      string  `json:"name"`
	Objective string  `json:"objective"`
	MaxCost   float64 `json:"max_cost"`
}

func (s *Supervisor) mission(ctx context.Context, call toolCall[missionArgs]) (string, error) {
	args, missions := call.args, s.fleet.Missions
	switch {
	case args.Action == "list" || args.Action == "" && args.Name == "":
		all, err := missions.List()
		lines := []string{}
		for _, one := range all[max(0, len(all)-maxListed):] {
			lines = append(lines, one.Summary())
		}
		return toJSON(map[string][]string{"missions": lines}), err
	case args.Action == "show" || args.Action == "":
		return tellMission(missions.Show(args.Name))
	case args.Action == "pause":
		return tellMission(missions.Pause(ctx, args.Name))
	case args.Action == "new":
		spec := mission.Spec{Name: args.Name, Objective: args.Objective, MaxCost: args.MaxCost}
		spec.Defaults.Cwd = s.dir
		created, err := missions.Create(ctx, spec)
		return tellMission(created.Mission, err)
	default:
		return "", errors.New("the action is not list, show, new or pause; only the user can resume or close a mission")
	}
}

// tellMission cuts the mission's lists and texts. Its total says how many tasks there are.
func tellMission(one mission.Mission, err error) (string, error) {
	if err != nil {
		return "", err
	}
	one.Objective, one.Tasks = clipped(one.Objective, 10*maxTaskText), inShort(one.Tasks)
	one.Runs, one.Links, one.Decisions = latest(one.Runs), latest(one.Links), latest(one.Decisions)
	for i, decision := range one.Decisions {
		one.Decisions[i].Question, one.Decisions[i].Answer = clipped(decision.Question, maxTaskText), clipped(decision.Answer, maxTaskText)
	}
	return toJSON(one), nil
}

func latest[T any](list []T) []T { return list[max(0, len(list)-maxListed):] }
