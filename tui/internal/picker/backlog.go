package picker

import (
	"context"

	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/words"
)

// The choices of the option Backlog.
const (
	backlogAdd  = "add"
	backlogHold = "add and hold"
)

// backlogOptions make a task of the launch. A workflow can only be part of a mission.
func backlogOptions(isAgent func() bool) []*option {
	backlog := text("Backlog", func(r *request) *string { return &r.backlog }, fixed("no, launch it now"))
	backlog.choices = func() []string { return []string{backlogAdd, backlogHold} }
	after := text("After", func(r *request) *string { return &r.after }, fixed("nothing, or the tasks and runs to start from"))
	mission := text("Mission", func(r *request) *string { return &r.Mission }, fixed("none"))
	backlog.when, after.when = isAgent, isAgent
	backlog.once, after.once, mission.once = true, true, true
	return []*option{backlog, after, mission}
}

func (r request) isTask() bool { return r.backlog != "" || r.after != "" }

func (r request) add(ctx context.Context, fleet Fleet) (*runtime.Task, []string, error) {
	spec := runtime.TaskSpec{Launch: r.LaunchSpec, After: words.Names(r.after), Hold: r.backlog == backlogHold}
	added, err := fleet.AddTask(ctx, spec)
	if err != nil {
		return nil, nil, err
	}
	return &added.Tasks[0], added.Notes, nil
}
