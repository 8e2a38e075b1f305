// Package tries runs one task several ways, each in a worktree, and keeps the best.
package tries

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/launch"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/work"
)

// Most is how many tries one task may have.
const Most = 64

// Way is one way to try a task. What it leaves empty is as the launch has it.
type Way struct {
	Driver, Model string
}

// Spec says how a task is tried.
type Spec struct {
	// Ways may be empty, for the launch's own driver and model.
	Ways []Way
	// Times is how often each way is tried. 0 is once.
	Times int
}

// Groups launches and decides the groups of tries in one fleet.
type Groups struct {
	site     runner.Site
	runs     *runs.Set
	work     *work.Manager
	launcher *launch.Launcher
}

// New returns the groups of the fleet that has these parts.
func New(site runner.Site, set *runs.Set, manager *work.Manager, launcher *launch.Launcher) Groups {
	return Groups{site, set, manager, launcher}
}

// Launch checks every try before it starts any. If one then fails to start, it returns the earlier ones with the error.
func (g Groups) Launch(ctx context.Context, task launch.Spec, spec Spec) ([]launch.Launched, error) {
	plans, err := g.plan(ctx, task, spec)
	if err != nil {
		return nil, err
	}
	var all []launch.Launched
	for _, plan := range plans {
		launched, err := g.launcher.Start(ctx, plan)
		if err != nil {
			return all, fmt.Errorf("%v: %w", plan.Launch.Try, err)
		}
		all = append(all, launched)
	}
	return all, nil
}

func (g Groups) plan(ctx context.Context, task launch.Spec, spec Spec) ([]launch.Plan, error) {
	ways, times := spec.Ways, cmp.Or(spec.Times, 1)
	if len(ways) == 0 {
		ways = []Way{{}}
	}
	switch {
	case times < 0 || times > Most || times*len(ways) > Most:
		return nil, fmt.Errorf("a task can have 1 to %d tries; ask for fewer", Most)
	case task.Worktree != nil && !*task.Worktree:
		return nil, errors.New("each try needs a worktree of its own; leave out --no-worktree")
	}
	task.Worktree = new(true)
	try := artifacts.Try{Group: artifacts.NewCommandID(), Of: times * len(ways)}
	var plans []launch.Plan
	for _, way := range slices.Repeat(ways, times) {
		try.Number++
		plan, err := g.launcher.Plan(ctx, launch.Request{Spec: way.of(task, try)})
		if err == nil && !plan.Leaves { // A host checks what it takes.
			err = g.site.Check(ctx, plan.Launch, plan.Settings)
		}
		if err != nil {
			return nil, fmt.Errorf("%v: %w", try, err)
		}
		plan.Launch.Try = try
		plans = append(plans, plan)
	}
	return plans, nil
}

// of is the launch of one try.
func (w Way) of(task launch.Spec, try artifacts.Try) launch.Spec {
	if w.Driver != "" && task.Driver != "" && w.Driver != task.Driver {
		task.Model = "" // That name is another driver's.
	}
	task.Driver, task.Model = cmp.Or(w.Driver, task.Driver), cmp.Or(w.Model, task.Model)
	if task.Name != "" {
		task.Name = fmt.Sprintf("%s-%d", task.Name, try.Number)
	}
	return task
}

// Of returns all the tries of the task that a run is one try of, in their order.
func (g Groups) Of(ref string) ([]artifacts.Run, error) {
	run, err := g.runs.Get(ref)
	if err != nil {
		return nil, err
	}
	if run.Try.Group == "" {
		return nil, fmt.Errorf("run %s is not one of several tries; to launch some: muster run --tries 3 TASK", run.Label())
	}
	group, err := g.runs.Where(func(other artifacts.Run) bool { return run.Try.Rivals(other.Try) }, nil)
	if err != nil {
		return nil, err
	}
	for i, brief := range group {
		if group[i], err = g.runs.Get(brief.ID); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(group, func(a, b artifacts.Run) int { return a.Try.Number - b.Try.Number })
	return group, nil
}

// Kept is the try that stays for review, and what became of the work of the others.
type Kept struct {
	Run       string         `json:"run"`
	Discarded []work.Applied `json:"discarded"`
	// Notes name the other tries whose work is in the checkout or on a branch, and stays there.
	Notes []string `json:"notes,omitempty"`
}

// Keep leaves one try for review. It stops the others and discards their work, whose patches stay with them.
// After an error with one it goes on with the rest.
func (g Groups) Keep(ctx context.Context, ref string) (Kept, error) {
	chosen, err := g.runs.Get(ref)
	if err != nil {
		return Kept{}, err
	}
	group, err := g.Of(chosen.ID)
	if err != nil {
		return Kept{}, err
	}
	if chosen.SeenWork().State == artifacts.WorkDiscarded {
		return Kept{}, fmt.Errorf("the work of run %s was discarded; bring it back first: muster apply --undo %s", chosen.Label(), chosen.ID)
	}
	kept := Kept{Run: chosen.ID, Discarded: []work.Applied{}}
	var faults []error
	for _, other := range group {
		seen := other.SeenWork()
		if other.ID == chosen.ID || seen.State == artifacts.WorkDiscarded {
			continue
		} else if !seen.State.InWorktree() {
			if seen.Files > 0 {
				kept.Notes = append(kept.Notes, fmt.Sprintf("the work of %s was %s already, and stays so", other.Label(), seen.Outcome()))
			}
			continue
		}
		discarded, err := g.drop(ctx, other)
		if err != nil {
			faults = append(faults, err)
			continue
		}
		kept.Discarded = append(kept.Discarded, discarded)
	}
	return kept, errors.Join(faults...)
}

func (g Groups) drop(ctx context.Context, run artifacts.Run) (work.Applied, error) {
	var stopErr error
	if !run.State.Ended() {
		_, stopErr = g.runs.Stop(ctx, run.ID) // It is refused if the run has just ended, which does as well.
	}
	discarded, err := g.work.Discard(ctx, run.ID)
	if err != nil {
		return discarded, errors.Join(stopErr, err)
	}
	return discarded, nil
}
