package grid

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/runtime/internal/backlog"
	"github.com/agent-muster/muster/runtime/internal/grid/link"
	"github.com/agent-muster/muster/runtime/internal/grid/member"
	"github.com/agent-muster/muster/runtime/internal/grid/ship"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
	"github.com/agent-muster/muster/runtime/internal/launch"
	"github.com/agent-muster/muster/runtime/internal/mission"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/wait"
	"github.com/agent-muster/muster/runtime/internal/work"
)

const (
	// idleAfter is how long a link stays with nothing to do.
	idleAfter = time.Minute
	// joinPatience is how long a hub may be out of reach when a person joins it.
	joinPatience = 3 * time.Second
)

func (a *app) folder() gridfile.Folder { return gridfile.Folder{State: a.paths.State, Env: a.Env} }

func (a *app) join(ctx context.Context) error {
	spec, err := readRequest[gridfile.JoinSpec](a)
	if err != nil {
		return err
	}
	invitation, err := wire.ParseInvitation(spec.Invitation)
	if err != nil {
		return err
	} else if err := a.findMuster(ctx); err != nil {
		return err
	}
	identity, err := a.enter(ctx, member.Joining{Invitation: invitation, Role: member.Desk, Name: spec.Name, Creds: spec.Creds, Patience: joinPatience})
	if err != nil {
		return err
	}
	machines, err := a.becomeDesk(ctx, identity)
	if err == nil {
		a.tell(gridfile.Outcome{Joined: gridfile.Joined{Name: identity.Name, Machines: machines}})
	}
	return err
}

// enter spends an invitation. A machine keeps its name, since its costs are stored under that.
func (a *app) enter(ctx context.Context, joining member.Joining) (member.Identity, error) {
	invitation := joining.Invitation
	if err := a.checkSameGrid(joining.Role, invitation.Hub); err != nil {
		return member.Identity{}, err
	}
	was, isMember, _ := member.Load(a.paths, joining.Role) // checkSameGrid has read it.
	switch isRepeat := was.Invited == member.Digest(invitation); {
	case !isMember:
		return member.Join(ctx, a.paths, joining)
	case cmp.Or(invitation.Name, joining.Name, was.Name) != was.Name:
		return was, fmt.Errorf("this machine has joined as %s, and keeps that name; use an invitation for it, after muster hosts remove %[1]s", was.Name)
	case isRepeat && joining.Role == member.Host: // A service may be given the same line each time that it starts.
		return was, nil
	case (isRepeat || invitation.Name == "") && isAdmitted(ctx, was):
		return was, nil
	}
	joining.Name = was.Name
	return member.Join(ctx, a.paths, joining)
}

// checkSameGrid keeps a machine from losing sight of the runs that it has in another grid.
func (a *app) checkSameGrid(role member.Role, hub wire.Hub) error {
	was, isMember, err := member.Load(a.paths, role)
	isShared := func(address string) bool { return slices.Contains(hub.Addresses, address) }
	isSame := bytes.Equal(was.Hub.Certificate, hub.Certificate) && (hub.Certificate != nil || slices.ContainsFunc(was.Hub.Addresses, isShared))
	if err != nil || !isMember || isSame {
		return err
	}
	return fmt.Errorf("this machine is a %s of another grid, at %s; to leave that one and lose sight of its runs, delete %s", role, was.Hub.Addresses[0], role.File(a.paths))
}

// isAdmitted reports whether the hub still answers a desk.
func isAdmitted(ctx context.Context, identity member.Identity) bool {
	conn, err := member.Connect(identity)
	if err != nil {
		return false
	}
	defer conn.Close()
	_, err = member.Insist(ctx, conn, joinPatience, wire.Machines, wire.None{})
	return err == nil
}

// becomeDesk makes the grid's folder, by which muster knows that there is a grid, and returns the members.
func (a *app) becomeDesk(ctx context.Context, identity member.Identity) ([]gridfile.Machine, error) {
	folder := a.folder()
	if err := os.MkdirAll(folder.Path(), 0o700); err != nil {
		return nil, artifacts.WriteError("make the grid's folder", err)
	}
	conn, err := member.Connect(identity)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if _, err := member.Insist(ctx, conn, hubPatience, wire.Renew, wire.Renewal{Report: wire.Report{Version: a.build.String()}}); err != nil {
		return nil, err
	}
	machines, err := member.Insist(ctx, conn, hubPatience, wire.Machines, wire.None{})
	if err != nil {
		return nil, err
	}
	return machines, gridfile.ReplaceJSON(folder.Path(gridfile.MachinesFile), machines)
}

// desk is the process of a desk's link.
type desk struct {
	*app
	identity member.Identity
	lock     *os.File
	link     *link.Link
	tasks    *backlog.Backlog
}

// link serves the state folder until nobody has needed it for a while. It leaves at once if another does that.
func (a *app) link(ctx context.Context) error {
	folder := a.folder()
	// Those who look for a link hold its lock for a moment.
	waiting, stop := context.WithTimeout(ctx, 200*time.Millisecond)
	defer stop()
	lock, err := filelock.Await(waiting, folder.Path(gridfile.LinkLock), filelock.Create)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil
	} else if err != nil {
		return err
	}
	defer filelock.Release(lock)
	_ = os.WriteFile(lock.Name(), fmt.Append(nil, os.Getpid()), 0o600) // It is only for people.

	identity, isMember, err := member.Load(a.paths, member.Desk)
	if err == nil && !isMember {
		err = fmt.Errorf("this machine's key for its grid is gone from %s; join again, or to leave the grid delete %s", member.Desk.File(a.paths), folder.Path())
	}
	var conn *member.Conn
	if err == nil {
		err = a.findMuster(ctx)
	}
	if err == nil {
		conn, err = member.Connect(identity)
	}
	if err != nil {
		for _, asked := range folder.Errands() {
			_ = asked.Reply(gridfile.Answer{Error: err.Error()}) // The log has it too.
		}
		return err
	}
	defer conn.Close()
	return desk{app: a, identity: identity, lock: lock}.run(ctx, conn)
}

func (d desk) run(ctx context.Context, conn *member.Conn) error {
	var working sync.WaitGroup
	defer working.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	site := runner.NewSite(d.paths, d.Env)
	set := runs.NewSet(site)
	manager := work.New(site, set)
	_, d.tasks = mission.New(site, set, manager, launch.New(site, set, manager))
	d.link = link.New(conn, site, nil, d.log)
	d.link.Rested = make(chan struct{}, 1)
	renewer := member.Renewer{
		Conn: conn, Store: site.Store, Done: func(wire.Renewed, error) {},
		Next: func(context.Context) wire.Renewal {
			return wire.Renewal{Report: wire.Report{Version: d.build.String()}}
		},
	}
	working.Go(func() { renewer.Run(ctx) })
	working.Go(func() { ship.Ledgers(ctx, conn, site.Store) })
	working.Go(func() { d.advance(ctx) })
	working.Go(func() {
		for ctx.Err() == nil {
			_, _ = d.link.Machines(ctx) // The picker then offers those that were known before.
			wait.Sleep(ctx, 5*time.Second)
		}
	})
	working.Go(func() {
		for wait.Sleep(ctx, 250*time.Millisecond) && d.isNeeded() {
			continue
		}
		stop()
	})
	return d.link.Run(ctx)
}

// advance starts the tasks that have waited for a run on another machine.
func (d desk) advance(ctx context.Context) {
	for {
		select {
		case <-d.link.Rested:
			_, _ = d.tasks.Advance(ctx) // What goes wrong with a task is shown on that task.
		case <-ctx.Done():
			return
		}
	}
}

func (d desk) isNeeded() bool {
	now, isMember, _ := member.Load(d.paths, member.Desk) // One that cannot be read is left to the next link.
	if !isMember || now.Seed != d.identity.Seed || !slices.Equal(now.Hub.Addresses, d.identity.Hub.Addresses) || !isStillThere(d.lock) {
		return false
	} else if d.link.IdleFor() < idleAfter {
		return true
	}
	users, err := filelock.Open(d.folder().Path(gridfile.UsersLock), filelock.Create|filelock.NoWait)
	if err != nil {
		return true
	}
	filelock.Release(users)
	// A mission's budget is kept here, and a task starts from here.
	atWork := d.link.AtWork()
	if len(atWork) == 0 {
		return false
	}
	tasks, _ := d.tasks.List() // A backlog that cannot be read starts nothing.
	return slices.ContainsFunc(atWork, func(run artifacts.Run) bool { return run.Mission != "" }) || slices.ContainsFunc(tasks, backlog.Task.Pending)
}

// isStillThere reports whether an open file is the one at its path. It is not once the state folder was deleted.
func isStillThere(file *os.File) bool {
	named, err := os.Stat(file.Name())
	open, openErr := file.Stat()
	return err == nil && openErr == nil && os.SameFile(named, open)
}
