package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// Folder is where a run works.
func Folder(status artifacts.Status) string {
	if tree := status.Run.Worktree; tree != nil {
		return filepath.Join(tree.Path, status.Run.SeenWork().Place.Sub)
	}
	return status.Launch.Cwd
}

// IsWriter reports whether a run of this launch can change files itself.
func IsWriter(launch artifacts.Launch) bool {
	return launch.Driver != artifacts.DriverWorkflow && agents.CanWrite(launch.Agent)
}

// WorkEvent is the event that records what is known of a run's work.
func WorkEvent(work artifacts.Work) artifacts.Event {
	change := artifacts.WorkChange{Work: work}
	if work.State.InWorktree() || work.Host != "" {
		wt := worktree.At(nil, work.Place)
		change.Worktree = &artifacts.Worktree{Path: wt.Path(), Branch: wt.Branch(), Base: wt.Base}
	}
	return artifacts.Event{Work: &change}
}

// changeWork records a change to what is known of the run's work, with any other events.
func (r *run) changeWork(change func(*artifacts.Work), events ...artifacts.Event) error {
	return r.log.update(func(status artifacts.Status) []artifacts.Event {
		work := status.Run.SeenWork()
		change(&work)
		return append(events, WorkEvent(work))
	})
}

// enterWorkspace makes the run's folder ready. It comes once in a runner's life, before the driver opens.
func (r *run) enterWorkspace(ctx context.Context) error {
	status := r.Status()
	host, work := status.Launch.Workspace.Host, status.Run.SeenWork()
	var err error
	if policy := status.Launch.Sandbox; policy != nil && policy.Within != "" {
		return nil
	} else if host == "" && work.State == "" {
		if work, err = r.share(ctx, status); err != nil || work.State == "" {
			return err
		}
	}
	if host != "" {
		err = r.visit(ctx, host)
	} else {
		life := worktree.LifeOf(r.site.Env, work, func(work artifacts.Work, _ string) error {
			return errors.Join(r.log.record(WorkEvent(work)), r.owner.Sync())
		})
		err = life.Enter(ctx, r.setUp)
	}
	if err != nil {
		return withCode(artifacts.CodeWorktree, fmt.Errorf("make the worktree: %w", err))
	}
	r.site.hosted.goroutines.Go(func() { r.followWork(ctx) })

	// A conversation holds the paths of the folder that it began in.
	switch folder := Folder(r.Status()); {
	case status.Launch.ForkOf != "" && status.Run.Turns == 0 && !work.Place.Prepared:
		// The next stage of a lane goes on in the very folder of the one before.
		if source, err := r.site.Store.Load(status.Launch.ForkOf); err != nil || Folder(source) != folder {
			return r.log.record(say("You now work in " + folder + ". Do not change files in any other folder named earlier."))
		}
	case work.State == artifacts.WorkDiscarded:
		return r.log.record(say("Your earlier changes were discarded. " + folder + " now holds the project without them."))
	}
	return nil
}

// setUp brings the local files, and carries out worktree.copy and worktree.setup.
func (r *run) setUp(ctx context.Context, wt *worktree.Worktree) error {
	if launch := r.Status().Launch; launch.Sandbox != nil && isWorkflow(launch) {
		return nil // Nothing runs in its folder, since each of its children has a worktree.
	} else if launch.Sandbox != nil {
		if err := wt.Private().Confine(ctx); err != nil {
			return err
		}
	}
	if err := r.bringIgnored(wt); err != nil {
		return err
	}
	settings := r.settings.Worktree
	local, err := worktree.FindLocalFiles(ctx, wt)
	if err != nil || len(local.Wanted)+len(settings.Copy) == 0 && settings.Setup == "" {
		return err
	}
	before, err := wt.Measure(ctx)
	if err != nil {
		return err
	}
	ignoredBefore, err := wt.Setup().Inventory(ctx)
	if err != nil {
		return err
	}
	if leftOut := local.Bring(); len(leftOut) > 0 {
		err := r.log.record(notice(artifacts.NoticeWarning,
			"the worktree lacks the ignored %s, which is too large or cannot be read; name what the agent needs of it in worktree.copy", worktree.Names(leftOut)))
		if err != nil {
			return err
		}
	}
	if settings.Setup != "" {
		if err := r.log.record(notice(artifacts.NoticeProgress, "setting up the worktree: %s", settings.Setup)); err != nil {
			return err
		}
	}
	shell := r.workplaceOf(wt).Shell(ctx)
	shell.Checkout = cmp.Or(r.site.copiedCheckout(r.Status()), shell.Checkout)
	unmatched, err := shell.SetUp(ctx, wt)
	if err == nil && len(unmatched) > 0 {
		err = r.log.record(notice(artifacts.NoticeWarning, "worktree.copy: nothing matches %s", worktree.Names(unmatched)))
	}
	if before.Files == 0 { // Also after a failure, or the next try would take what this one left for work.
		err = errors.Join(err, wt.Setup().Absorb(context.WithoutCancel(ctx)))
	}
	return errors.Join(err, wt.Setup().NoteMade(context.WithoutCancel(ctx), ignoredBefore))
}

// visit has the run go on in the worktree of another, which stays the one that holds the work.
func (r *run) visit(ctx context.Context, host string) error {
	owner, err := r.site.Hold(ctx, host)
	if errors.Is(err, ErrLive) && !IsAttached(err) {
		return fmt.Errorf("run %s is still at work in it; resume this run once that one has ended", host)
	} else if err != nil {
		return err
	}
	defer owner.Release()
	work := owner.Status().Run.SeenWork()
	gate, staleGate := work.Gate, work.StaleGate
	work.Guest = r.id
	life := worktree.LifeOf(r.site.Env, work, func(work artifacts.Work, _ string) error {
		work.Gate, work.StaleGate = gate, staleGate
		return errors.Join(owner.Append(WorkEvent(work)), owner.Sync())
	})
	if err := life.Enter(ctx, r.setUp); err != nil {
		return err
	}
	return r.log.record(WorkEvent(artifacts.Work{Host: host, Place: owner.Status().Run.SeenWork().Place}))
}

// leaveWorkspace records the work as the run comes to rest, once its processes are gone.
func (r *run) leaveWorkspace() {
	ctx, work := context.Background(), r.Status().Run.SeenWork()
	if !r.entered || work.State != artifacts.WorkOpen && work.Host == "" {
		return
	}
	wt := worktree.At(r.site.Env, work.Place)
	if r.sandbox.box != nil {
		_ = r.log.record(warningOf(wt.Private().Collect(ctx))...) // The files are measured all the same.
	}
	reading := worktree.BeginReading(r.owner.Dir())
	seen, err := worktree.MeasureAtRest(ctx, r.ignoredIn(wt))
	if err == nil && seen.Files > 0 {
		_, err = wt.Versions().Keep(ctx)
	}
	if err == nil && wt.Filled && !wt.HasFolder() {
		err = errors.New("its folder is gone")
	}
	// Work that stays unsettled counts as unapplied. A write that fails halts the run.
	if err != nil {
		_ = r.log.record(notice(artifacts.NoticeWarning, "could not read the worktree, so it is kept: %v", err))
		return
	}
	r.warnOfUsersChanges(ctx, wt, seen)
	historyErr := wt.History().Check(ctx)
	if historyErr != nil {
		_ = r.log.record(notice(artifacts.NoticeWarning, "%v", historyErr))
	}
	settle := func(work *artifacts.Work) { *work = worktree.Left(*work, wt, seen, historyErr == nil) }
	r.excuseSavedAnswer(ctx, wt)
	_ = r.changeWork(settle)
	reading.End(wt, seen, wt.Tree)
	if work.Host != "" {
		r.tellHost(ctx, work.Host, settle)
	}
}

// warnOfUsersChanges says what the agent's use of git has done to the user's uncommitted changes.
func (r *run) warnOfUsersChanges(ctx context.Context, wt *worktree.Worktree, seen worktree.Seen) {
	// A write that fails halts the run, and a git that fails is reported by the check of the history.
	if len(seen.Spared) > 0 {
		_ = r.log.record(notice(artifacts.NoticeWarning,
			"git has wiped your uncommitted changes to %s from the worktree; that is not counted as work, so your checkout keeps them", worktree.Names(seen.Spared)))
	}
	if committed, _ := wt.History().Committed(ctx); len(committed) > 0 {
		_ = r.log.record(notice(artifacts.NoticeWarning,
			"the agent has committed %s, which had uncommitted changes of yours; look before you push its branch", worktree.Names(committed)))
	}
}

// tellHost passes on what a guest has left in the worktree. If it cannot, the host's work stays unsettled.
func (r *run) tellHost(ctx context.Context, host string, settle func(*artifacts.Work)) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	owner, err := r.site.Hold(ctx, host)
	if err != nil {
		return
	}
	defer owner.Release()
	if work := owner.Status().Run.SeenWork(); work.State == artifacts.WorkOpen && work.Guest == r.id {
		settle(&work)
		_ = owner.Append(WorkEvent(work))
	}
}
