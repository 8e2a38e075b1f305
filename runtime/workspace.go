package runtime

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// Limits on the gates of one run or one apply.
const (
	maxGates    = 100
	maxGateSize = 64 << 10
)

// WorkSpec says where a run works, and how its work is proved.
type WorkSpec struct {
	// Worktree gives the run a git worktree of its own, or if false has it share its folder. Left out, a
	// top-level writer gets one if another is at work in the same checkout, and a child does not.
	Worktree *bool `json:"worktree,omitempty"`
	// Base is the commit that the worktree starts from, in place of a snapshot of the checkout. It implies Worktree.
	Base string `json:"base,omitempty"`
	// Gates are shell commands that must pass once the agent says that it has finished.
	Gates []string `json:"gates,omitempty"`

	// in names a run at rest in whose worktree this one goes on, as the stages of a lane do. It overrides
	// Worktree and Base. The work stays that of the first run, and Diff and Apply take any of them for it.
	// If the run named has no worktree, this one shares its own folder.
	in string
}

func checkGateCommands(gates []string) error {
	switch {
	case len(gates) > maxGates:
		return fmt.Errorf("there are more than %d gates; put them in a script", maxGates)
	case slices.ContainsFunc(gates, func(gate string) bool { return strings.TrimSpace(gate) == "" }):
		return errors.New("a gate is empty; give a command, such as \"make test\"")
	case slices.ContainsFunc(gates, func(gate string) bool { return len(gate) > maxGateSize || strings.ContainsRune(gate, 0) }):
		return fmt.Errorf("a gate is over the limit of %d KiB, or holds a NUL; put it in a script", maxGateSize>>10)
	}
	return nil
}

// planWork decides a launch's workspace. All else in the plan is decided. It makes nothing.
func (f *Fleet) planWork(ctx context.Context, p *plan, spec WorkSpec) error {
	p.launch.Workspace = artifacts.Workspace{Gates: spec.Gates}
	declined := spec.Worktree != nil && !*spec.Worktree
	switch err := checkGateCommands(spec.Gates); {
	case err != nil:
		return err
	case spec.in != "":
		host, err := f.holder(spec.in)
		if err == nil && hasOwnWorktree(host) {
			p.launch.Workspace.Host = host.Run.ID
		}
		return err
	case declined && spec.Base != "":
		return errors.New("a base is where a worktree starts; leave out --base or --no-worktree")
	case declined:
	case spec.Worktree != nil || spec.Base != "":
		return f.planWorktree(ctx, p, spec.Base)
	case p.launch.Parent() == "":
		f.planAuto(ctx, p)
	}
	return nil
}

func (f *Fleet) planWorktree(ctx context.Context, p *plan, base string) error {
	space, err := worktree.Plan(ctx, f.site.Env, p.launch.Cwd, worktree.RootOf(f.site.Paths, p.settings), base)
	if err == nil {
		p.launch.Workspace.Place = &space.Place
	}
	return err
}

// planAuto keeps a writer out of a checkout that another is at work in.
func (f *Fleet) planAuto(ctx context.Context, p *plan) {
	checkout := worktree.CheckoutOf(p.launch.Cwd)
	if checkout == "" || !runner.IsWriter(p.launch) {
		return
	}
	if rival := f.site.Rival(checkout, "", false); rival == "" {
		p.launch.Workspace.Auto = true
	} else if err := f.planWorktree(ctx, p, ""); err != nil {
		p.notes = append(p.notes, fmt.Sprintf("this run shares its folder with run %s: %v", rival, err))
	} else {
		p.notes = append(p.notes, runner.RivalNote(rival))
	}
}

// planForkWork decides the workspace of a fork, whose plan has its source's launch.
func (f *Fleet) planForkWork(ctx context.Context, p *plan) error {
	source, err := f.holder(p.source.Run.ID)
	if err != nil {
		return err
	}
	p.launch.Workspace = artifacts.Workspace{Gates: p.launch.Workspace.Gates}
	switch work := source.Run.SeenWork(); {
	case work.State.InWorktree():
		space := worktree.At(f.site.Env, work.Place)
		seen, err := space.Measure(ctx)
		if err != nil {
			return fmt.Errorf("read the worktree of run %s: %w", source.Run.ID, err)
		} else if len(seen.Nested) > 0 {
			p.notes = append(p.notes, "the fork lacks the changes in the repositories "+worktree.Names(seen.Nested))
		}
		space.Name, space.Filled, space.Prepared = "", false, false
		p.launch.Workspace.Place = &space.Place
	case work.Branch != "":
		return f.planWorktree(ctx, p, work.Commit)
	case hasOwnWorktree(source):
		return f.planWorktree(ctx, p, "")
	default:
		f.planAuto(ctx, p)
	}
	return nil
}

// create makes a run's directory. A run that is to have a worktree has its path from the first, and
// its work is in the record until the runner has made the folder.
func (f *Fleet) create(ctx context.Context, launch artifacts.Launch, opening iter.Seq2[artifacts.Event, error]) (*artifacts.Owner, error) {
	if launch.Workspace.Place == nil {
		return f.site.Store.Create(launch, opening)
	}
	space := worktree.At(f.site.Env, *launch.Workspace.Place)
	var seen worktree.Seen
	err := space.Claim(ctx, launch.ID)
	if err == nil && launch.ForkOf != "" {
		seen, err = space.Measure(ctx)
	}
	if err != nil {
		return nil, err
	}
	work := runner.Measured(artifacts.Work{State: artifacts.WorkOpen, Settled: true}, space, seen)
	return f.site.Store.Create(launch, func(yield func(artifacts.Event, error) bool) {
		if yield(runner.WorkEvent(work), nil) {
			opening(yield)
		}
	})
}

func hasOwnWorktree(status artifacts.Status) bool { return status.Run.SeenWork().State != "" }

// holder loads the run that holds a run's work: itself, or the one whose worktree it went on in.
func (f *Fleet) holder(ref string) (artifacts.Status, error) {
	status, err := f.load(ref)
	if host := status.Launch.Workspace.Host; err == nil && host != "" {
		status, err = f.site.Store.Load(host)
	}
	if err == nil && status.Run.State == artifacts.Unreadable {
		err = fmt.Errorf("run %s cannot be used: %w", status.Run.ID, status.Run.Error)
	}
	return status, err
}

// Path returns the folder that a run works in. For a run that is just starting, it waits until the worktree is made.
func (f *Fleet) Path(ctx context.Context, ref string) (string, error) {
	status, err := f.holder(ref)
	if err != nil {
		return "", err
	} else if !hasOwnWorktree(status) {
		return status.Launch.Cwd, nil
	}
	made := func(run artifacts.Run) bool { return run.Worktree != nil && run.Work.Place.Filled }
	if status.Run.State.Live() && !made(status.Run) {
		for run, err := range f.changesOf(ctx, status.Run.ID, nil) {
			if status.Run = run; err != nil {
				return "", err
			} else if made(run) || !run.State.Live() {
				break
			}
		}
	}
	if _, err := os.Stat(runner.Folder(status)); err == nil && made(status.Run) {
		return runner.Folder(status), nil
	} else if work := status.Run.SeenWork(); work.State == artifacts.WorkApplied || work.State == artifacts.WorkDiscarded {
		return "", fmt.Errorf("the work of run %s was %s, and its worktree removed; muster diff %[1]s shows the changes", status.Run.ID, work.State)
	}
	return "", fmt.Errorf("the worktree of run %s does not exist; muster resume %[1]s makes it", status.Run.ID)
}

// GateOutput returns the commands and the output of a run's latest round of gates, or "" if there was none.
func (f *Fleet) GateOutput(ref string) (string, error) {
	id, err := f.resolve(ref)
	if err != nil {
		return "", err
	}
	output, err := os.ReadFile(filepath.Join(f.site.Store.Dir(id), runner.GateFile))
	if errors.Is(err, os.ErrNotExist) {
		return "", nil
	}
	return string(output), err
}
