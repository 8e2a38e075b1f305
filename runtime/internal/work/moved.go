package work

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// holdFor is how long upkeep waits for a run that someone else has. What it misses is done the next time.
const holdFor = 2 * time.Second

// FollowMove brings a run up to date if its repository was moved. If that fails, what needs the repository says so.
func (m *Manager) FollowMove(ref string) { _, _ = m.Host(ref) }

// Resume resumes a run where its repository is now.
func (m *Manager) Resume(ctx context.Context, ref string, spec runs.ResumeSpec) (artifacts.Run, error) {
	m.FollowMove(ref)
	return m.runs.Resume(ctx, ref, spec)
}

// follower keeps the runs of a repository that was moved in touch with it.
type follower struct{ manager *Manager }

// followMove looks for the repository of a run that has lost it. If that was moved, all its runs at rest learn the new place.
func (f follower) followMove(ctx context.Context, run artifacts.Run) (moved bool, err error) {
	orphan := worktree.At(f.manager.site.Env, run.SeenWork().Place)
	if orphan.GitDir == "" || run.Remote != nil || !orphan.IsOrphan() {
		return false, nil
	}
	here, err := f.manager.site.AbsFolder("")
	if err != nil {
		here = orphan.Root // The worktree's own link may still tell.
	}
	move, found := worktree.FindRelocation(ctx, orphan, here)
	if !found {
		return false, nil
	}
	runs, err := f.manager.site.Store.Runs()
	for _, other := range runs {
		if other.SeenWork().Place.GitDir == move.From && !other.State.Live() {
			err = errors.Join(err, f.carry(ctx, other.ID, move))
		}
	}
	if err != nil {
		return true, fmt.Errorf("follow the repository to %s: %w", move.To, err)
	}
	return true, nil
}

func (f follower) carry(ctx context.Context, id string, move worktree.Relocation) error {
	waiting, stop := context.WithTimeout(ctx, holdFor)
	defer stop()
	owner, err := f.manager.site.Hold(waiting, id)
	if errors.Is(err, runner.ErrLive) || errors.Is(err, context.DeadlineExceeded) {
		return nil
	} else if err != nil {
		return err
	}
	defer owner.Release()
	work := owner.Status().Run.SeenWork()
	place, ours, err := move.Carry(ctx, work.Place)
	if err != nil || !ours {
		return err
	}
	// Without the trust, the project's permissions and limits would stop holding for the run.
	for sub := filepath.Join("/", place.Sub); ; sub = filepath.Dir(sub) {
		from, to := filepath.Join(work.Place.Checkout, sub), filepath.Join(place.Checkout, sub)
		if err := config.CarryTrust(f.manager.site.Paths, from, to); err != nil {
			return err
		} else if sub == "/" {
			break
		}
	}
	work.Place = place
	return f.manager.workOf(owner).record(work, "the repository has moved to "+place.Checkout)
}

// followMoves is followMove for a list of runs, which it returns as they are afterwards.
func (f follower) followMoves(ctx context.Context, runs []artifacts.Run) ([]artifacts.Run, error) {
	followed := map[string]bool{}
	for _, run := range runs {
		gitDir := run.SeenWork().Place.GitDir
		if followed[gitDir] {
			continue
		}
		if moved, err := f.followMove(ctx, run); err != nil {
			return nil, err
		} else if moved {
			followed[gitDir] = true
		}
	}
	if len(followed) == 0 {
		return runs, nil
	}
	return f.manager.site.Store.Runs()
}
