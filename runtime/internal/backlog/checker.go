package backlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/agents/permission"
	"github.com/agent-muster/muster/runtime/internal/launch"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// checker finds what is wrong with tasks before they are stored. It plans a launch once for all that differ only in their text.
type checker struct {
	*Backlog
	by      Author
	checked map[string]launch.Spec
	lands   map[string]bool
	// landRefusal is set in a command of an agent's.
	landRefusal error
	notes       []string
}

func newChecker(b *Backlog, by Author) *checker {
	return &checker{Backlog: b, by: by, checked: map[string]launch.Spec{}, lands: map[string]bool{}, landRefusal: b.CheckMayLand()}
}

// fill gives a task the launch that a spec asks for.
func (c *checker) fill(ctx context.Context, task *record, spec Spec) error {
	text, err := runs.CheckText("task", spec.Launch.Task)
	if err != nil {
		return err
	}
	options := spec.Launch
	options.Task, options.Name = "", ""
	key, err := json.Marshal(options)
	if err != nil {
		return err
	}
	complete, known := c.checked[string(key)]
	if !known {
		if complete, err = c.complete(ctx, options); err != nil {
			return err
		}
		c.checked[string(key)] = complete
	}
	complete.Task, complete.Name = c.site.Conceal(text), spec.Launch.Name
	task.Spec, task.Land = complete, c.lands[complete.Mission]
	if spec.Land != nil {
		task.Land = *spec.Land
	}
	if task.Land {
		return c.landRefusal
	}
	return nil
}

// complete fills in the defaults, makes the paths mean the same from any folder, and says why no run could be launched so.
func (c *checker) complete(ctx context.Context, spec launch.Spec) (_ launch.Spec, err error) {
	if spec.Mission != "" {
		if spec, err = c.withDefaults(spec); err != nil {
			return spec, err
		}
	}
	spec = spec.Over(launch.Spec{Agent: "worker"})
	trial := spec
	trial.Task = "check"
	// Only a writer is sure to get a worktree.
	p, err := c.launcher.Plan(ctx, launch.Request{Spec: trial, MayShare: true, Position: launch.Position{Delegated: c.by == Agent}})
	if err == nil {
		err = c.launcher.Check(ctx, &p)
	}
	if err != nil {
		return spec, err
	}
	switch writes := runner.IsWriter(p.Launch); {
	case writes && worktree.CheckoutOf(p.Launch.Cwd) == "":
		p.Note(p.Launch.Cwd + " is not in a git repository, so tasks there share the folder")
	case writes && spec.Worktree != nil && !*spec.Worktree:
		return spec, errors.New("a task that can write always gets a worktree, since nobody may be there when it starts; leave out --no-worktree, or use muster run")
	case writes && p.Launch.Workspace.Place == nil:
		if err := c.launcher.PlanWorktree(ctx, &p, ""); err != nil {
			return spec, err
		}
	}
	for _, note := range p.Notes {
		if !slices.Contains(c.notes, note) {
			c.notes = append(c.notes, note)
		}
	}
	spec.Cwd, spec.Images = p.Launch.Cwd, p.Launch.Images
	return spec, nil
}

func (c *checker) withDefaults(spec launch.Spec) (launch.Spec, error) {
	mission, err := c.site.Missions().Load(spec.Mission)
	if err != nil {
		return spec, err
	} else if mission.Closed {
		return spec, launch.ErrClosed(mission.Name)
	}
	var defaults launch.Spec
	if err := json.Unmarshal(mission.Defaults, &defaults); err != nil {
		return spec, fmt.Errorf("the defaults of mission %s are damaged: %w", mission.Name, err)
	}
	if c.by == Agent && defaults.Permissions != permission.PresetAsk {
		defaults.Permissions = "" // Only a person widens them.
	}
	c.lands[mission.Name] = mission.Land && c.by != Agent && c.landRefusal == nil
	return spec.Over(defaults), nil
}

// CheckDefaults says why a mission's tasks could not have these defaults, and returns them as they are to be stored.
func (b *Backlog) CheckDefaults(ctx context.Context, defaults launch.Spec) (launch.Spec, []string, error) {
	checker := newChecker(b, Person)
	complete, err := checker.complete(ctx, defaults)
	return complete, checker.notes, err
}
