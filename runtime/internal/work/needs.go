package work

import (
	"path/filepath"
	"slices"

	"github.com/agent-muster/muster/artifacts"
)

// needs says which runs depend on which, so that a prune need not search the fleet for each.
type needs struct {
	// onRun has, by a run's id, the forks that have yet to copy its conversation, and its guests.
	onRun map[string][]string
	// onFolder has the runs that were launched in a folder or below it.
	onFolder map[string][]string
	// otherwise has, by a run's id, why something that is no run needs it.
	otherwise map[string]string
}

func needsOf(runs []artifacts.Run) needs {
	n := needs{onRun: map[string][]string{}, onFolder: map[string][]string{}}
	for _, run := range runs {
		if run.State.Ended() && !run.HasUnappliedWork() {
			continue
		}
		if run.ForkOf != "" && run.Turns == 0 {
			n.onRun[run.ForkOf] = append(n.onRun[run.ForkOf], run.ID)
		}
		if host := run.SeenWork().Host; host != "" {
			n.onRun[host] = append(n.onRun[host], run.ID)
		}
		for folder := filepath.Clean(run.Cwd); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
			n.onFolder[folder] = append(n.onFolder[folder], run.ID)
		}
	}
	return n
}

// neederOf returns a run that depends on this one and is not in its tree, or "".
func (n needs) neederOf(run artifacts.Run, inTree map[string]bool) string {
	needers := n.onRun[run.ID]
	if run.SeenWork().State.InWorktree() {
		needers = slices.Concat(needers, n.onFolder[run.Worktree.Path])
	}
	for _, id := range needers {
		if !inTree[id] {
			return id
		}
	}
	return ""
}
