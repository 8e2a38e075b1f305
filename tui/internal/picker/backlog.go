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
	land := yesOrNo("Land", func(r *request) **bool { return &r.land }, fixed("no, unless its mission does"))
	backlog.when, after.when, land.when = isAgent, isAgent, isAgent
	backlog.once, after.once, land.once, mission.once = true, true, true, true
	return []*option{backlog, after, land, mission}
}

// isTask counts Land too, since only a task lands by itself.
func (r request) isTask() bool { return r.backlog != "" || r.after != "" || r.land != nil && *r.land }

func (r request) add(ctx context.Context, fleet Fleet) (*runtime.Task, []string, error) {
	spec := runtime.TaskSpec{Launch: r.LaunchSpec, After: words.Names(r.after), Hold: r.backlog == backlogHold, Land: r.land}
	added, err := fleet.AddTask(ctx, spec)
	if err != nil {
		return nil, nil, err
	}
	return &added.Tasks[0], added.Notes, nil
}
