package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/durable"
	"github.com/agent-muster/muster/runtime/internal/grid/member"
	"github.com/agent-muster/muster/runtime/internal/grid/ship"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
	"github.com/agent-muster/muster/runtime/internal/launch"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/sandbox"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// In a mirror's directory:
const (
	// fetchedFile has the latest checkpoint that was fetched.
	fetchedFile = "fetched.json"
	// homecomingDir has the run's own copy, while the hub is asked to forget the run. Once it has, that copy is the only one.
	homecomingDir = "homecoming"
)

// fetch brings the run's latest work into its repository, and returns that as a tree. With the hub down, it is the last that was fetched.
func (m loan) fetch(ctx context.Context, dir string) (tree string, err error) {
	if m.record.Borrowed != 0 && m.size() != gridfile.Acked(m.link.dirOf(m.id)) {
		return "", nil // The log has the latest.
	}
	point, err := m.getWork(ctx, dir)
	if wire.CodeOf(err) == wire.Down {
		if last, missing := gridfile.ReadJSON[worktree.Checkpoint](m.path(fetchedFile)); missing == nil {
			return last.Tree, nil
		}
	}
	return point.Tree, err
}

func (m loan) getWork(ctx context.Context, dir string) (point worktree.Checkpoint, err error) {
	l := m.link
	group, err := member.Insist(ctx, l.conn, patience/3, wire.Describe, m.id)
	if err != nil {
		return point, err
	} else if err := m.findHome(ctx, dir, group.Baggage); err != nil {
		return point, err
	}
	wt := worktree.At(l.site.Env, *m.record.Home.Workspace.Place)
	wt.Name = m.id
	code := ship.Code{Conn: l.conn, Repo: worktree.RepositoryAt(l.site.Env, wt.GitDir), Baggage: group.Baggage, Run: m.id, Scratch: l.dirOf(m.id)}
	point, atHub, err := code.GetWork(ctx, wt)
	if err != nil {
		return point, err
	} else if atHub.Stale {
		return point, fmt.Errorf("its host could not read its latest work, which is kept there; muster path %s says where", m.id)
	}
	// The log must be no older than the work, which may have another base.
	if m.record.Borrowed == 0 {
		err = m.pull(ctx)
	}
	return point, cmp.Or(err, gridfile.ReplaceJSON(m.path(fetchedFile), point))
}

// findHome gives a run that was launched elsewhere the checkout around dir, if that has the history which the run began from.
func (m loan) findHome(ctx context.Context, dir string, baggage wire.Baggage) error {
	site := m.link.site
	if place := m.record.Home.Workspace.Place; place != nil && !worktree.At(nil, *place).IsOrphan() {
		return nil
	}
	elsewhere := fmt.Errorf("its repository is not known here; run this in a checkout that has its commit %.12s", baggage.History.Commit)
	if worktree.CheckoutOf(dir) == "" || dir == "" || !baggage.History.IsValid() {
		return elsewhere
	}
	settings, err := config.Load(site.Paths, dir)
	if err != nil {
		return err
	}
	wt, err := worktree.Plan(ctx, site.Env, dir, worktree.RootOf(site.Paths, settings), baggage.History.Commit)
	if err != nil {
		return elsewhere
	} else if err := m.load(); err != nil {
		return err
	}
	home := m.record.Home
	home.Cwd, home.Workspace.Place = dir, &wt.Place
	if m.status.Run.Sandbox { // What it has made is tested in a sandbox here too.
		if home.Sandbox, err = sandbox.PolicyOf(settings, dir, runner.PrivateFolders(site.Paths, settings)); err != nil {
			return err
		}
	}
	return m.change(func(record *artifacts.Mirror) { record.Home = home })
}

// takeWork makes the log and the repository of a borrowed run agree with its checkpoint.
func (m loan) takeWork(ctx context.Context, dir string) error {
	if m.status.Run.SeenWork().State == "" {
		return nil
	}
	point, err := m.getWork(ctx, dir)
	if err != nil {
		return fmt.Errorf("fetch the work of run %s: %w", m.status.Run.Label(), err)
	}
	owner, err := m.link.site.Store.Own(m.id)
	if errors.Is(err, artifacts.ErrOwned) {
		return nil // Whoever has it came this way too.
	} else if err != nil {
		return err
	}
	defer owner.Release()
	work := owner.Status().Run.SeenWork()
	if !work.State.InWorktree() {
		return nil
	}
	if err := worktree.TravelOf(worktree.At(m.link.site.Env, work.Place)).ShowCommits(ctx, point); err != nil || point.Tree == "" || point.Tree == work.Place.Tree {
		return err
	}
	work.Place.Tree = point.Tree
	return owner.Append(runner.WorkEvent(work))
}

// leaveGrid copies a run into this desk's own state folder, and has the hub forget it.
func (m loan) leaveGrid(ctx context.Context) error {
	l := m.link
	if err := m.load(); err != nil {
		return err
	} else if !m.record.Own || m.status.Launch.HasChildren() || m.status.Launch.Grid == nil || !m.status.Launch.Grid.Routed {
		return fmt.Errorf("run %s cannot come here, as only one can that was launched from this machine, has begun and has no children; resume it with --on any", m.status.Run.Label())
	}
	if err := m.borrow(ctx, gridfile.Errand{WithWork: true}); err != nil {
		return err
	}
	point, err := m.getWork(ctx, "")
	if err != nil {
		return err
	}
	draft, err := m.copyOut(ctx, point)
	if err != nil {
		return err
	}
	if err := errors.Join(artifacts.RemoveAll(m.path(homecomingDir)), os.Rename(draft, m.path(homecomingDir))); err != nil {
		return err
	} else if err := durable.Save(m.path(artifacts.MirrorFile), m.record); err != nil { // This syncs the directory.
		return err
	}
	_, err = member.Insist(ctx, l.conn, patience, wire.TakeHome, wire.Homecoming{Run: m.id})
	if err != nil && wire.CodeOf(err) != wire.Unknown {
		return err
	}
	return m.settleAtHome()
}

// settleAtHome puts the copy among this desk's own runs, once the hub has forgotten the run.
func (m loan) settleAtHome() error {
	l := m.link
	own := filepath.Join(l.site.Paths.State, "runs", m.id)
	if err := errors.Join(os.MkdirAll(filepath.Dir(own), 0o700), os.Rename(m.path(homecomingDir), own)); err != nil {
		return err
	}
	m.discard()
	owner, err := l.site.Store.Own(m.id)
	if err != nil {
		return err
	}
	defer owner.Release()
	told := runner.SayMoved(owner.Status())
	return errors.Join(owner.Append(told), l.roster.append(gridfile.Row{ID: m.id}))
}

// copyOut writes in the outbox a log that has nothing of another machine's paths, and returns its directory.
func (m loan) copyOut(ctx context.Context, point worktree.Checkpoint) (string, error) {
	l := m.link
	status, err := l.site.Store.Load(m.id)
	if err != nil {
		return "", err
	}
	local, work := status.Launch, status.Run.SeenWork()
	local.Grid, work.Place.Remote, work.Place.Tip = nil, false, point.Tip
	// It has left the grid alone, so it shares a worktree with no run, whatever another machine has written.
	local.Workspace.Host, work.Host, work.Guest = "", "", ""
	if len(local.Schema) > 0 { // The desk's own copy of the agent lacks the word on that.
		local.Agent.Prompt = launch.WithSchema(local.Agent.Prompt, local.Schema)
	}
	if err := worktree.TravelOf(worktree.At(l.site.Env, work.Place)).Arrive(ctx); err != nil {
		return "", err
	}
	outbox := artifacts.NewStore(l.grid.Path(gridfile.Outbox))
	if err := artifacts.RemoveAll(outbox.Dir(m.id)); err != nil {
		return "", err
	}
	owner, err := outbox.Create(local, func(yield func(artifacts.Event, error) bool) {
		for event, err := range l.site.Store.Events(m.id) {
			event.Format = 0
			isKept := event.Launch == nil && event.Placed == nil && event.Work == nil
			if (isKept || err != nil) && !yield(launch.WithoutPictures(event), err) {
				return
			}
		}
		yield(runner.WorkEvent(work), nil)
	})
	if err != nil {
		return "", err
	}
	owner.Release()
	return owner.Dir(), nil
}
