package work

import (
	"path/filepath"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/keeper"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// StartWorkplace readies a worktree for the commands of a run that has no runner, such as gates and a teardown.
// They get a keeper of their own, and stop ends all that they have left running.
func StartWorkplace(site runner.Site, status artifacts.Status, settings *config.Settings, wt *worktree.Worktree) (place runner.Workplace, stop func(), err error) {
	kept, err := keeper.Start(filepath.Join(site.Store.Dir(status.Run.ID), "gate.lock"), nil)
	if err != nil {
		return place, nil, err
	}
	return runner.Workplace{Site: site, Status: status, Settings: settings, Worktree: wt, Start: kept.Run}, kept.Close, nil
}
