package work

import (
	"context"
	"fmt"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// Fetched is Host for one who needs the work itself. If that is on another machine, its latest checkpoint is fetched.
func (m *Manager) Fetched(ctx context.Context, ref string) (artifacts.Status, error) {
	status, err := m.Host(ref)
	if err != nil || status.Run.Remote == nil || !HasOwnWorktree(status) {
		return status, err
	}
	here, _ := m.site.AbsFolder("") // It only stands in for a checkout that is not known.
	answer, err := runner.GridOf(m.site).Ask(ctx, gridfile.Errand{Kind: gridfile.Fetch, Run: status.Run.ID, Dir: here})
	if err != nil {
		return status, fmt.Errorf("fetch the work of run %s: %w", status.Run.Label(), err)
	}
	status, err = m.site.Store.Load(status.Run.ID)
	if err == nil && status.Run.Work != nil && answer.Tree != "" {
		status.Run.Work.Place.Tree = answer.Tree
	}
	return status, err
}

// remotePath returns MACHINE:PATH, once a host has made the run's folder.
func (m *Manager) remotePath(ctx context.Context, run artifacts.Run) (string, error) {
	isKnown := func(run artifacts.Run) bool {
		return run.Remote == nil || run.Remote.Folder != "" || run.Remote.Waiting != ""
	}
	if run.State.Live() && !isKnown(run) {
		var err error
		run, err = m.runs.Watcher().Await(ctx, run.ID, nil, func(run artifacts.Run) bool { return isKnown(run) || !run.State.Live() })
		if err != nil {
			return "", err
		}
	}
	if run.Remote == nil || run.Remote.Folder == "" || !run.SeenWork().State.InWorktree() {
		return "", fmt.Errorf("run %s has no folder on any host now; muster diff %s shows its changes", run.Label(), run.ID)
	}
	return run.Machine + ":" + run.Remote.Folder, nil
}

// loggedGateOutput is GateOutput for a run whose gates may have run on another machine.
func (m *Manager) loggedGateOutput(id string) (output string, err error) {
	if status, err := m.runs.Load(id); err != nil || status.Launch.Grid == nil {
		return "", nil // The run itself says so if it cannot be read.
	}
	for event, err := range m.site.Store.Events(id) {
		if err != nil {
			return "", err
		} else if event.Notice != nil && event.Notice.GateOutput != "" {
			output = event.Notice.GateOutput
		}
	}
	return output, nil
}

// loadHostOf loads the run in whose worktree a guest went on.
func (m *Manager) loadHostOf(guest artifacts.Run, id string) (artifacts.Status, error) {
	host, err := m.runs.Load(id)
	if err == nil && !MayName(guest, host.Run) {
		return artifacts.Status{}, fmt.Errorf("the log of run %s says that its work is in run %s, which is not of its family; look at its host %s", guest.Label(), id, guest.Machine)
	}
	return host, err
}

// MayName reports whether a run's log is believed when it names another run as its host or its guest.
// The log of a remote run is another machine's word, and may name only a relative.
func MayName(run, other artifacts.Run) bool {
	return run.Remote == nil || other.Remote != nil && topOf(other) == topOf(run)
}

// topOf returns the id of the top-level run of a run's tree.
func topOf(run artifacts.Run) string {
	if len(run.Ancestors) > 0 {
		return run.Ancestors[0]
	}
	return run.ID
}
