package runner

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// Rival returns the id of a live writer that works in the checkout itself, or "". If onlyBegun is set,
// one that has yet to begin does not count. It starts no process.
func (s Site) Rival(checkout, self string, onlyBegun bool) string {
	live, _ := s.Store.LiveIDs() // If they cannot be read, the launch itself fails and says why.
	for _, id := range live {
		if id == self {
			continue
		}
		status, err := s.Store.Load(id)
		if err != nil || !InUse(status.Run) || !IsWriter(status.Launch) {
			continue
		}
		work := status.Run.SeenWork()
		shares := work.Shares || !onlyBegun && status.Launch.Workspace.Host == "" && work.State == ""
		if shares && worktree.CheckoutOf(status.Launch.Cwd) == checkout {
			return id
		}
	}
	return ""
}

// RivalNote tells why a run got a worktree that it did not ask for.
func RivalNote(rival string) string {
	return fmt.Sprintf("run %s is at work in this checkout, so this run gets a worktree; muster apply brings its changes back, and --no-worktree shares the folder", rival)
}

// share has a run work in its checkout. If a writer that was launched at the same moment has got there
// first, it returns the work of a worktree to open.
func (r *run) share(ctx context.Context, status artifacts.Status) (own artifacts.Work, err error) {
	checkout := ""
	if IsWriter(status.Launch) {
		checkout = worktree.CheckoutOf(status.Launch.Cwd)
	}
	begin := func(work *artifacts.Work) { work.Shares, work.Unchanged, work.Gate = checkout != "", false, nil }
	if checkout == "" && status.Run.Work == nil {
		return own, nil
	}
	if !status.Launch.Workspace.Auto || status.Run.Work != nil {
		return own, r.changeWork(begin)
	}
	lock, err := filelock.Open(filepath.Join(r.site.Paths.State, "writers.lock"), filelock.Create)
	if err != nil {
		return own, err
	}
	rival := r.site.Rival(checkout, r.id, true)
	if rival == "" {
		defer filelock.Release(lock)
		return own, r.changeWork(begin)
	}
	filelock.Release(lock)
	wt, err := worktree.Plan(ctx, r.site.Env, status.Launch.Cwd, worktree.RootOf(r.site.Paths, r.settings), "")
	if err == nil {
		err = wt.Claim(ctx, r.id)
	}
	if err != nil {
		return own, r.changeWork(begin, notice(artifacts.NoticeWarning, "this run shares its folder with run %s: %v", rival, err))
	}
	return worktree.NewWork(wt, worktree.Seen{}), r.log.record(notice(artifacts.NoticeInfo, "%s", RivalNote(rival)))
}
