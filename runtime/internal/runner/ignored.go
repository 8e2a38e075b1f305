package runner

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// ignoredIn returns the ignored part of the run's work. What its edit and write tools wrote is work wherever
// it is, even among build output, and so is what a fork has from its source.
func (r *run) ignoredIn(wt *worktree.Worktree) worktree.Ignored {
	status := r.Status()
	var written []string
	for event, err := range r.site.Store.Events(r.id) {
		if err != nil || event.ToolEnd == nil || event.Inherited {
			continue
		}
		if file := EditedFile(*event.ToolEnd, wt.Path()); file != "" && filepath.IsAbs(event.ToolEnd.Subject) {
			written = append(written, file)
		} else if file != "" {
			written = append(written, filepath.Join(wt.Sub, event.ToolEnd.Subject))
		}
	}
	for _, id := range []string{status.Launch.ForkOf, status.Launch.Workspace.Host} {
		if id == "" {
			continue
		}
		if other, err := r.site.Store.Load(id); err == nil && other.Run.SeenWork().State.InWorktree() {
			written = append(written, other.Run.SeenWork().Ignored...)
		}
	}
	return worktree.IgnoredOf(wt, status.Run.SeenWork(), written...)
}

// wroteNothingIgnored reports whether it is certain that the agent has written no ignored file in its worktree.
func (r *run) wroteNothingIgnored(ctx context.Context) bool {
	found, err := r.ignoredIn(worktree.At(r.site.Env, r.Status().Run.SeenWork().Place)).Find(ctx)
	return err == nil && len(found.Files) == 0
}

// bringIgnored gives a new worktree the ignored files that earlier runs wrote for it to go on from.
func (r *run) bringIgnored(wt *worktree.Worktree) error {
	status := r.Status()
	if status.Run.Turns > 0 {
		return nil // They belong to its first worktree, and not to one after an apply or a discard.
	}
	for _, id := range status.Launch.Workspace.IgnoredOf {
		earlier, err := r.site.Store.Load(id)
		if err == nil {
			err = worktree.BringIgnored(r.site.Env, earlier.Run.SeenWork(), wt)
		}
		if err != nil {
			return fmt.Errorf("bring the ignored files of run %s: %w", id, err)
		}
	}
	return nil
}
