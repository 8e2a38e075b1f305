package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/runtime/internal/durable"
	"github.com/agent-muster/muster/runtime/internal/grid/member"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// grantFile, in a seat, has the latest grant whose runs were started there.
const grantFile = "grant.json"

type savedGrant struct {
	Format int   `json:"format"`
	Epoch  int64 `json:"epoch"`
}

// arrival takes a group over: it brings the seat in line with the hub, and then starts what was at work.
// If it is cut short, it begins again from what the hub has.
type arrival struct {
	*seat
	group wire.Group
	// isNew is false for a grant that this seat has worked on before.
	isNew bool
	// starting holds the runs that are queued, until their runners have them.
	starting []*artifacts.Owner
	// isUnready is set if the run could not be given its code or its model. The next command then has the host try again.
	isUnready bool
}

func (a *arrival) prepare(ctx context.Context) (err error) {
	if a.group, err = member.Insist(ctx, a.host.conn, 0, wire.Describe, a.grant.Head); err != nil {
		return err
	}
	a.baggage = a.group.Baggage
	var saved savedGrant
	a.isNew = durable.Load(a.files.Path(grantFile), &saved) != nil || saved.Epoch != a.grant.Epoch
	if !a.isNew && a.files.IsRevoked() {
		return errRunnerGone
	}
	if a.isNew {
		err = a.takeOver(ctx)
	} else {
		a.site = a.host.siteOf(a.files)
	}
	if err == nil && a.files.Lease() != "" && !a.host.lease.await(ctx, a.grant.Term) {
		return errRunnerGone
	}
	return err
}

func (a *arrival) takeOver(ctx context.Context) error {
	if err := a.clear(ctx); err != nil {
		return err
	}
	furnishing := furnish(ctx, a.seat)
	if wire.CodeOf(furnishing) == wire.Down || !a.files.Exists() {
		return furnishing
	}
	a.site = a.host.siteOf(a.files)
	var placements []*placement
	for _, id := range a.group.Runs {
		p := &placement{seat: a.seat, id: id, fault: furnishing}
		if err := p.fetchLog(ctx); err != nil {
			return err
		}
		if a.site.Store.Has(id) {
			placements = append(placements, p)
		}
	}
	a.group.Runs = slices.DeleteFunc(a.group.Runs, func(id string) bool { return !a.site.Store.Has(id) })
	atWork := map[string]bool{}
	for _, p := range placements {
		owner, err := p.place(ctx, atWork)
		if err != nil {
			return err
		}
		a.isUnready = a.isUnready || p.fault != nil
		if owner.Status().Run.State.Live() {
			a.starting = append(a.starting, owner)
		} else {
			owner.Release()
		}
	}
	return errors.Join(a.retally(), a.chooseLease())
}

// clear ends the runners of an earlier grant, and removes what the hub does not know of.
func (a *arrival) clear(ctx context.Context) error {
	if a.files.Exists() {
		halt(ctx, a.host.siteOf(a.files), a.files)
	}
	a.files.Revoke()
	for _, id := range a.runsHere() {
		dir := a.files.Path("runs", id)
		for _, path := range []string{dir, filepath.Join(dir, "keeper.lock")} {
			lock, err := filelock.Await(ctx, path, filelock.Exclusive)
			if err == nil {
				filelock.Release(lock)
			} else if !errors.Is(err, os.ErrNotExist) {
				return err
			}
		}
		if !slices.Contains(a.group.Runs, id) {
			aside := a.files.Path(asideDir, fmt.Sprint(id, "-before-", a.grant.Epoch))
			if err := errors.Join(os.MkdirAll(filepath.Dir(aside), 0o700), os.Rename(dir, aside)); err != nil {
				return err
			}
		}
	}
	return errors.Join(os.RemoveAll(a.files.Path(grantFile)), os.RemoveAll(a.files.Path("grid")), os.RemoveAll(a.files.Path("live")))
}

// retally counts the calls of each tree anew, from the logs. The link adds those on other hosts.
func (a *arrival) retally() error {
	store := a.site.Store
	for _, id := range a.group.Runs {
		if err := os.RemoveAll(store.TreeLedger(id)); err != nil {
			return err
		}
	}
	for _, id := range a.group.Runs {
		var trees []string
		for event, err := range store.Events(id) {
			switch {
			case err != nil:
				return err
			case event.Launch != nil && event.Launch.HasChildren():
				trees = append(slices.Clip(event.Launch.Ancestors), id)
			case event.Launch != nil:
				trees = event.Launch.Ancestors
			case event.Usage != nil && !event.Inherited:
				for _, tree := range slices.DeleteFunc(slices.Clone(trees), func(id string) bool { return !store.Has(id) }) {
					err = errors.Join(err, artifacts.Spend{Time: event.Time, Run: id, CallUsage: *event.Usage}.AppendTo(store.TreeLedger(tree)))
				}
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// chooseLease comes once the driver is known. The hub follows the same rule, from the row that it gets before any runner starts.
func (a *arrival) chooseLease() error {
	head, err := a.site.Store.Load(a.grant.Head)
	if err != nil {
		return err
	} else if a.grant.Named || !wire.CanMove(head.Run.Driver) {
		return a.files.PutUnder("")
	}
	return a.files.PutUnder(a.host.lease.path(a.grant.Term))
}

// start comes once the hub has the logs as they are now.
func (a *arrival) start() error {
	if !a.isNew {
		return nil
	}
	// A crash between this and the start leaves a run lost, which is safe. The other order could start one twice.
	if !a.isUnready || len(a.starting) > 0 {
		if err := durable.Save(a.files.Path(grantFile), savedGrant{Format: artifacts.Format, Epoch: a.grant.Epoch}); err != nil {
			return err
		}
	}
	for len(a.starting) > 0 {
		owner := a.starting[0]
		a.starting = a.starting[1:]
		ticket, err := a.site.Join(owner.Status().Launch, false)
		if err == nil {
			_, _ = a.site.Start(owner, ticket) // A runner that cannot start has its run fail.
			continue
		}
		_ = runner.GridOf(a.site).Fail(owner, artifacts.CodeHost, err) // Otherwise it is found lost.
		owner.Release()
	}
	return nil
}

// letGo frees the runs that were not started.
func (a *arrival) letGo() {
	for _, owner := range a.starting {
		owner.Release()
	}
}

// Adopt implements link.Seat.
func (s *seat) Adopt(ctx context.Context, id string) error {
	p := &placement{seat: s, id: id, isAdopted: true}
	if err := p.fetchLog(ctx); err != nil {
		return err
	}
	owner, err := p.place(ctx, map[string]bool{})
	if err != nil {
		_ = artifacts.RemoveAll(s.files.Path("runs", id)) // Its mirror stands in, until the next try.
		return err
	}
	owner.Release()
	s.files.Announce(id, true)
	return nil
}
