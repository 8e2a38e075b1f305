// Package host works on the runs that the hub grants to this machine. Each group gets a state folder of its
// own, a seat, in which ordinary runners do the work, while the host ships their logs and hands them their commands.
package host

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/grid/member"
	"github.com/agent-muster/muster/runtime/internal/grid/ship"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/keeper/entry"
	"github.com/agent-muster/muster/runtime/internal/wait"
)

// Options say how a machine hosts.
type Options struct {
	// Paths and Env are the user's. Dir is the host's own folder.
	Paths   config.Paths
	Env     config.Env
	Dir     string
	Slots   int
	Labels  []string
	Version string
	Log     *slog.Logger
}

// Host is safe for concurrent use.
type Host struct {
	Options
	conn  *member.Conn
	lease *lease
	// fetching lets one seat at a time at the shared repositories.
	fetching sync.Mutex

	mu sync.Mutex
	// seats has the latest of each group, until that has ended.
	seats map[string]*seat
}

// Serve hosts until ctx ends, or the hub has removed this machine. It calls ready once the hub knows that it is
// there, or has not answered for a moment. Runners outlive it.
func Serve(ctx context.Context, conn *member.Conn, options Options, ready func()) error {
	dir, err := makeFolders(options.Dir)
	if err != nil {
		return artifacts.WriteError("make the host's folder", err)
	}
	options.Dir = dir
	h := &Host{Options: options, conn: conn, lease: openLease(filepath.Join(dir, "leases")), seats: map[string]*seat{}}
	var working sync.WaitGroup
	defer working.Wait()
	serving, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	store := artifacts.NewStore(dir)
	renewer := h.renewer(store, stop)
	for began := time.Now(); renewer.Once(serving) != nil && time.Since(began) < 5*time.Second && wait.Sleep(serving, member.Pause); {
		continue
	}
	if serving.Err() == nil {
		ready()
	}
	working.Go(func() { renewer.Run(serving) })
	working.Go(func() { ship.Ledgers(serving, conn, store) })
	working.Go(func() { tidier{h}.run(serving) })
	h.takeOrders(serving, &working)
	if ctx.Err() != nil {
		return nil
	}
	working.Wait()
	tidier{h}.haltAll(ctx)
	return context.Cause(serving)
}

// shared are the folders that all seats have in common, by links.
func shared() []string { return []string{"queue", "slots", "spend"} }

// makeFolders returns the host's folder with no links in its path, as git names it.
func makeFolders(dir string) (string, error) {
	for _, name := range append(shared(), "seats", "repos", "leases") {
		if err := os.MkdirAll(filepath.Join(dir, name), 0o700); err != nil {
			return "", err
		}
	}
	return filepath.EvalSymlinks(dir)
}

func (h *Host) renewer(store *artifacts.Store, stop context.CancelCauseFunc) *member.Renewer {
	reports := reporter{Options: h.Options, started: time.Now().UTC()}
	var sent time.Duration
	var term int64
	var isFailing bool
	var refusedSince time.Time
	return &member.Renewer{
		Conn: h.conn, Store: store,
		Next: func(ctx context.Context) wire.Renewal {
			report := reports.current(ctx)
			term, sent = h.lease.begin(ctx), entry.Uptime()
			return wire.Renewal{Term: term, Report: report}
		},
		Done: func(renewed wire.Renewed, err error) {
			if err == nil {
				err = h.lease.extend(term, sent+renewed.Lease)
			}
			// A hub that is starting or stopping may turn a member away too.
			if wire.CodeOf(err) != wire.Removed {
				refusedSince = time.Now()
			} else if refusedSince.IsZero() || time.Since(refusedSince) > 3*time.Second {
				stop(err)
			}
			if err != nil && !isFailing {
				h.Log.Warn("the lease is not renewed", "error", err)
			} else if err == nil && isFailing {
				h.Log.Info("the hub answers again")
			}
			isFailing = err != nil
		},
	}
}

// takeOrders gives each grant a seat, and has the seats without one finish.
func (h *Host) takeOrders(ctx context.Context, working *sync.WaitGroup) {
	for version := ""; ctx.Err() == nil; {
		grants, err := member.Call(ctx, h.conn, wire.Orders, version)
		if err != nil {
			wait.Sleep(ctx, member.Pause)
		} else if grants.Version != version {
			if version == "" {
				h.seatAll(ctx, append(h.leftAtWork(grants.Grants), grants.Grants...), working)
			}
			version = grants.Version
			h.seatAll(ctx, grants.Grants, working)
		}
	}
}

// leftAtWork returns a grant with no epoch for each seat that has runners from before this process, and no grant now.
// Such a seat only ends those.
func (h *Host) leftAtWork(grants []wire.Grant) (left []wire.Grant) {
	for _, id := range (tidier{h}).seatsOnDisk() {
		live, _ := os.ReadDir(h.seatOf(id).Path("live")) // Then it has none.
		if len(live) > 0 && !slices.ContainsFunc(grants, func(grant wire.Grant) bool { return grant.Head == id }) {
			left = append(left, wire.Grant{Claim: wire.Claim{Head: id}})
		}
	}
	return left
}

func (h *Host) seatAll(ctx context.Context, grants []wire.Grant, working *sync.WaitGroup) {
	h.mu.Lock()
	defer h.mu.Unlock()
	granted := map[string]bool{}
	for _, grant := range grants {
		if !wire.IsRun(grant.Head) {
			continue
		}
		granted[grant.Head] = true
		before := h.seats[grant.Head]
		if before == nil || before.grant.Epoch != grant.Epoch || before.isDismissed {
			next := newSeat(h, grant)
			h.seats[grant.Head] = next
			if before != nil {
				before.dismiss()
			}
			working.Go(func() { h.occupy(ctx, before, next) })
		}
		h.seats[grant.Head].offer(grant.Orders)
	}
	for id, s := range h.seats {
		if !granted[id] {
			s.dismiss()
		}
	}
}

// occupy runs a seat, once the one before it has let go of the folder.
func (h *Host) occupy(ctx context.Context, before, s *seat) {
	defer h.vacate(s)
	if before != nil {
		<-before.done
	}
	s.run(ctx)
}

func (h *Host) vacate(s *seat) {
	defer close(s.done)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.seats[s.grant.Head] == s {
		delete(h.seats, s.grant.Head)
	}
}
