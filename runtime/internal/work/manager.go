// Package work shows, applies, undoes and prunes what runs have changed. The states of a worktree and the
// moves between them are in worktree.Life, and only that changes them.
package work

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
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// Manager acts on the work of one fleet's runs.
type Manager struct {
	site runner.Site
	runs *runs.Set
}

// New returns the manager of these runs' work.
func New(site runner.Site, set *runs.Set) *Manager { return &Manager{site: site, runs: set} }

// Limits on the gates of one run or one apply.
const (
	maxGates    = 100
	maxGateSize = 64 << 10
)

// CheckGates refuses gates that are empty or over the limits.
func CheckGates(gates []string) error {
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

// CreateRun makes a run's directory. A run that is to have a worktree has its path from the first, and
// its work is in the record until the runner has made the folder.
func (m *Manager) CreateRun(ctx context.Context, launch artifacts.Launch, opening iter.Seq2[artifacts.Event, error]) (*artifacts.Owner, error) {
	if launch.Workspace.Place == nil {
		return m.site.Store.Create(launch, opening)
	}
	wt := worktree.At(m.site.Env, *launch.Workspace.Place)
	var seen worktree.Seen
	err := wt.Claim(ctx, launch.ID)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = wt.Versions().Forget(context.WithoutCancel(ctx)) // The first error is the one to tell.
		}
	}()
	if launch.ForkOf != "" {
		if seen, err = wt.Measure(ctx); err != nil {
			return nil, err
		}
	}
	work := worktree.NewWork(wt, seen)
	owner, err := m.site.Store.Create(launch, func(yield func(artifacts.Event, error) bool) {
		if yield(runner.WorkEvent(work), nil) {
			opening(yield)
		}
	})
	return owner, err
}

// HasOwnWorktree reports whether a run has a worktree, or had one, that is not another run's.
func HasOwnWorktree(status artifacts.Status) bool { return status.Run.SeenWork().State != "" }

// Host loads the run that has a run's work: itself, or the one in whose worktree it went on. It follows
// a repository that was moved.
func (m *Manager) Host(ref string) (artifacts.Status, error) {
	status, err := m.runs.Find(ref)
	if host := status.Launch.Workspace.Host; err == nil && host != "" {
		status, err = m.loadHostOf(status.Run, host)
	}
	if err == nil && status.Run.State == artifacts.Unreadable {
		err = fmt.Errorf("run %s cannot be used: %w", status.Run.Label(), status.Run.Error)
	}
	if err != nil {
		return status, err
	}
	if moved, err := (follower{m}).followMove(context.Background(), status.Run); err != nil || !moved {
		return status, err
	}
	return m.site.Store.Load(status.Run.ID)
}

// Path returns the folder that a run works in. For a run that is just starting, it waits until the worktree is made.
func (m *Manager) Path(ctx context.Context, ref string) (string, error) {
	status, err := m.Host(ref)
	if err != nil {
		return "", err
	}
	if status.Run.Remote != nil {
		return m.remotePath(ctx, status.Run)
	} else if !HasOwnWorktree(status) {
		return status.Launch.Cwd, nil
	}
	made := func(run artifacts.Run) bool { return run.Worktree != nil && run.Work.Place.Filled }
	if status.Run.State.Live() && !made(status.Run) {
		status.Run, err = m.runs.Watcher().Await(ctx, status.Run.ID, nil, func(run artifacts.Run) bool { return made(run) || !run.State.Live() })
		if err != nil {
			return "", err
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
func (m *Manager) GateOutput(ref string) (string, error) {
	id, err := m.runs.Resolve(ref)
	if err != nil {
		return "", err
	}
	output, err := os.ReadFile(filepath.Join(m.site.Store.Dir(id), runner.GateFile))
	if errors.Is(err, os.ErrNotExist) {
		return m.loggedGateOutput(id)
	}
	return string(output), err
}
