package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/grid/ship"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
	"github.com/agent-muster/muster/runtime/internal/launch"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/sandbox"
	"github.com/agent-muster/muster/runtime/internal/work"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// inSeat splits a path in any host's seat into the seat's run and the rest.
var inSeat = regexp.MustCompile(`^.*/seats/([a-z0-9]{12})(/.*)?$`)

// placement gives one run of a group this seat's paths.
type placement struct {
	*seat
	id string
	// isAdopted is set for a child that has worked in a seat of its own.
	isAdopted bool
	// fault is why the run cannot work here.
	fault error
	// before and cwdBefore are its worktree and its folder as this seat last had them.
	before    artifacts.Place
	cwdBefore string
	notes     []artifacts.Event
	// lock is on the log of a run that is adopted.
	lock *os.File
}

func (p *placement) note(kind artifacts.NoticeKind, text string) {
	p.notes = append(p.notes, artifacts.Event{Notice: &artifacts.Notice{Kind: kind, Text: text}})
}

// fetchLog makes the run's log here the hub's. What the hub never got is set aside.
func (p *placement) fetchLog(ctx context.Context) error {
	dir := p.files.Path("runs", p.id)
	if status, err := p.site.Store.Load(p.id); err == nil && status.Run.Remote == nil {
		p.before, p.cwdBefore = status.Run.SeenWork().Place, status.Launch.Cwd
	}
	into := dir
	if _, err := os.Stat(dir); err != nil {
		into = p.files.Path("runs", ".new-"+p.id)
		err = errors.Join(os.RemoveAll(into), os.MkdirAll(into, 0o700))
		if err != nil {
			return err
		}
	}
	log, journal := filepath.Join(into, ship.LogFile), filepath.Join(into, ship.JournalFile)
	err := errors.Join(
		p.setAside(log, gridfile.Acked(into)), os.MkdirAll(filepath.Dir(journal), 0o700), os.RemoveAll(journal),
		os.RemoveAll(filepath.Join(into, "status.json")), os.RemoveAll(filepath.Join(into, "inbox")))
	if err != nil {
		return err
	}
	if err := ship.Extend(ctx, p.host.conn, wire.File{Owner: p.id, Name: wire.Events}, log); err != nil {
		return err
	} else if err := ship.Extend(ctx, p.host.conn, wire.File{Owner: p.id, Name: wire.Journal}, journal); err != nil {
		return err
	}
	if info, err := os.Stat(journal); err == nil && info.Size() == 0 {
		_ = os.Remove(journal) // Only a workflow has one.
	}
	info, err := os.Stat(log)
	if err != nil {
		return err
	} else if info.Size() == 0 { // The hub heard of this child, and never got its launch.
		return artifacts.RemoveAll(into)
	} else if err := gridfile.NoteAcked(into, info.Size()); err != nil || into == dir {
		return err
	}
	if p.isAdopted { // Its parent must not read it before it has this seat's paths.
		if p.lock, err = filelock.Open(filepath.Join(into, ship.LogFile), filelock.Exclusive); err != nil {
			return err
		}
	}
	return os.Rename(into, dir)
}

func (p *placement) setAside(path string, acked int64) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	rest, err := io.ReadAll(io.NewSectionReader(file, acked, wire.MaxFile))
	if err != nil || len(rest) == 0 {
		return err
	}
	aside := p.files.Path(asideDir, fmt.Sprint(p.id, "-before-", p.grant.Epoch, ".jsonl"))
	if err := errors.Join(os.MkdirAll(filepath.Dir(aside), 0o700), os.WriteFile(aside, rest, 0o600)); err != nil {
		return err
	}
	p.note(artifacts.NoticeWarning, fmt.Sprintf("what %s had written after it lost the run is set aside there, in %s", p.host.conn.Name, aside))
	return file.Truncate(acked)
}

// place appends that this host has the run. It returns the run's owner, with the run queued if it is to be started.
// atWork has the runs of the group that were, and gets this one.
func (p *placement) place(ctx context.Context, atWork map[string]bool) (*artifacts.Owner, error) {
	if p.lock != nil {
		defer filelock.Release(p.lock)
	}
	lock, err := filelock.Await(ctx, p.files.Path("runs", p.id), filelock.Exclusive)
	if err != nil {
		return nil, err
	}
	owner, err := p.site.Store.Adopt(p.id, lock)
	if err != nil {
		return nil, err
	}
	if err := p.record(ctx, owner, atWork); err != nil {
		owner.Release()
		return nil, err
	}
	return owner, nil
}

func (p *placement) record(ctx context.Context, owner *artifacts.Owner, atWork map[string]bool) error {
	was := owner.Status()
	if was.Launch.Grid == nil || p.id != p.grant.Head && !wire.IsRun(was.Run.Parent) {
		return fmt.Errorf("run %s is not one for a grid", p.id)
	}
	events, err := p.moveIn(ctx, was)
	if wire.CodeOf(err) == wire.Down || ctx.Err() != nil {
		return cmp.Or(err, ctx.Err())
	}
	p.fault = cmp.Or(p.fault, err)
	markers := os.WriteFile(p.files.Path("live", p.id), nil, 0o600)
	if p.id != p.grant.Head {
		markers = errors.Join(markers, ship.MarkChild(p.files.Path("runs", was.Run.Parent), p.id))
	}
	if markers != nil {
		return markers
	}
	atWork[p.id] = was.Run.State.Live()
	starts := !atWork[was.Run.Parent]
	grid := runner.GridOf(p.site)
	if err := grid.TakeOver(owner, starts, append(events, p.notes...)...); err != nil {
		return err
	}
	if !owner.Status().Run.State.Live() {
		return nil
	}
	if p.fault == nil {
		p.fault = p.check(ctx, owner.Status().Launch)
	}
	if p.fault != nil {
		return grid.Fail(owner, artifacts.CodeHost, fmt.Errorf("on the host %s: %w", p.host.conn.Name, p.fault))
	}
	return nil
}

func (p *placement) check(ctx context.Context, placed artifacts.Launch) error {
	settings, err := config.Load(p.site.Paths, placed.Cwd)
	if err == nil && placed.Sandbox != nil {
		err = sandbox.Try(ctx, p.site.Env)
	}
	if err != nil {
		return err
	}
	return p.site.Check(ctx, placed, settings)
}

// moveIn returns the events that give the run this seat's paths. They are of use even with an error.
func (p *placement) moveIn(ctx context.Context, was artifacts.Status) ([]artifacts.Event, error) {
	// If it is missing, the seat could not be furnished, and no run starts in it.
	bounds, _ := gridfile.ReadJSON[gridfile.Bounds](p.files.Path(boundsFile))
	moved, seen := was.Launch, was.Run.SeenWork()
	moved.ID = p.id
	if bounds.Top != "" {
		moved = bounds.Hold(moved)
	}
	if seen.Place.Checkout != "" {
		seen.Place = p.placeHere(seen.Place)
		moved.Cwd = filepath.Join(seen.Place.Checkout, seen.Place.Sub)
	}
	if seen.Place.Checkout == "" || seen.Host != "" {
		moved.Cwd = p.pathHere(was.Launch.Cwd)
	}
	if moved.Workspace.Place != nil {
		moved.Workspace.Place = new(p.placeHere(*moved.Workspace.Place))
	}
	if moved.Sandbox != nil {
		policy := *moved.Sandbox
		policy.Project, moved.Sandbox = p.files.Path(config.SentProject), &policy
	}
	if len(moved.Images) > 0 {
		moved.Images, _ = gridfile.ReadJSON[[]string](p.files.Path(picturesFile)) // Without them, the task goes alone.
	}
	var folderErr, workErr error
	if p.id == p.grant.Head {
		folderErr = os.MkdirAll(moved.Cwd, 0o700)
	}
	if seen.State != "" && p.fault == nil {
		workErr = p.fetchWork(ctx, &seen, was)
	}
	set := runs.NewSet(p.site)
	plan, err := launch.New(p.site, set, work.New(p.site, set)).Grid().Finish(ctx, moved)
	events := []artifacts.Event{{Placed: &artifacts.Placed{Machine: p.host.conn.Name, Epoch: p.grant.Epoch, Launch: plan.Launch}}}
	if was.Run.Work != nil {
		events = append(events, runner.WorkEvent(seen))
	}
	for _, note := range plan.Notes {
		p.note(artifacts.NoticeInfo, note)
	}
	now := was
	for _, event := range events {
		now.Apply(event)
	}
	isTold := was.Run.Turns > 0 && (p.id == p.grant.Head || !was.Run.State.Ended()) && !config.DriverNamed(was.Run.Driver).Opaque
	if isTold && was.Run.Machine != p.host.conn.Name {
		events = append(events, runner.SayMoved(now))
	}
	return events, cmp.Or(folderErr, workErr, err)
}

// pathHere moves a path from any seat to this one. A child that had a seat of its own belongs in the worktree at the top of this.
func (p *placement) pathHere(path string) string {
	parts := inSeat.FindStringSubmatch(path)
	switch {
	case parts == nil && path == p.cwdBefore && path != "":
		return path
	case parts == nil && p.id == p.grant.Head: // Any other path is another machine's word.
		return p.files.Path(config.SentProject)
	case parts == nil:
		return p.files.Path(worktreesDir, p.grant.Head)
	}
	here := p.files.Path(filepath.Clean("/" + parts[2]))
	if below, err := filepath.Rel(p.files.Path(config.SentProject), here); err == nil && filepath.IsLocal(below) && p.id != p.grant.Head {
		return p.files.Path(worktreesDir, p.grant.Head, below)
	}
	return here
}

func (p *placement) placeHere(place artifacts.Place) artifacts.Place {
	place.GitDir, place.Sub = p.files.Path(repoDir), filepath.Clean("/" + place.Sub)[1:]
	place.Remote, place.Filled, place.Prepared, place.Ready, place.Tip = false, false, false, 0, ""
	if !wire.IsRun(place.Name) {
		place.Name = p.id
	}
	switch {
	case p.id == p.grant.Head:
		place.Checkout, place.Root, place.Name = p.files.Path(config.SentProject), p.files.Path(worktreesDir), p.id
	case inSeat.MatchString(place.Checkout) && inSeat.MatchString(place.Root):
		place.Checkout, place.Root = p.pathHere(place.Checkout), p.pathHere(place.Root)
	default: // A desk has borrowed it, and written its own paths.
		place.Checkout, place.Root = p.files.Path(worktreesDir, p.grant.Head), p.files.Path(worktreesDir)
	}
	return place
}

// fetchWork brings the run's checkpoint. A folder here that holds the same stays as it is, with its ignored files.
func (p *placement) fetchWork(ctx context.Context, seen *artifacts.Work, was artifacts.Status) error {
	env := p.site.Env
	wt := worktree.At(env, seen.Place)
	code := ship.Code{Conn: p.host.conn, Repo: worktree.RepositoryAt(env, wt.GitDir), Baggage: p.baggage, Run: p.id, Scratch: p.files.State}
	point, atHub, err := code.GetWork(ctx, wt)
	if err != nil {
		return fmt.Errorf("fetch its work: %w", err)
	} else if atHub.Stale {
		p.note(artifacts.NoticeWarning, "its last host could not read its latest work, so it goes on from an earlier state")
	}
	wt.Tree, wt.Tip = cmp.Or(point.Tree, wt.Tree), point.Tip
	if was.Run.Sandbox && was.Run.Turns > 0 && was.Run.Driver != artifacts.DriverWorkflow {
		wt.Sandboxed = true
	}
	old := worktree.At(env, p.before)
	if seen.State.InWorktree() && old.HasFolder() && old.Prepared && old.Path() == wt.Path() {
		if held, err := worktree.TravelOf(old).Checkpoint(ctx, seen.Commit, true); err == nil && (held.Commit == point.Commit || atHub.Stale) {
			wt.Filled, wt.Prepared, wt.Ready, wt.Tip = true, true, old.Ready, ""
		}
	}
	if !wt.Filled {
		seen.Ignored, seen.Kept = nil, ""
	}
	err = worktree.TravelOf(wt).Arrive(ctx)
	// The folders of the children, and the checkouts that their work is applied to, are in this one.
	if err == nil && !wt.Filled && seen.State.InWorktree() && (was.Launch.HasChildren() || seen.Guest != "") {
		err = wt.Fill(ctx)
	} else if err == nil && !wt.Filled && seen.State.InWorktree() && p.id != p.grant.Head {
		err = worktree.TravelOf(wt).ShowCommits(ctx, point)
	}
	seen.Place = wt.Place
	return err
}
