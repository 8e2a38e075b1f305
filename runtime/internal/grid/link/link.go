// Package link keeps a state folder's roster and mirrors in step with the hub, and carries out the errands
// that muster gives it. A desk has one for its own folder, and a host one for each seat with children.
package link

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/bell"
	"github.com/agent-muster/muster/runtime/internal/grid/member"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/wait"
)

const (
	// rosterEvery paces the look at the runs that are not followed.
	rosterEvery = time.Second
	// patience is how long an errand waits for a hub that is down. It covers the change to another one.
	patience = 3 * time.Second
)

// Seat is the host's side of a seat's link.
type Seat interface {
	Claim() wire.Claim
	// Adopt makes a run the seat's own, once the hub has put it in the seat's group.
	Adopt(ctx context.Context, id string) error
	// Flush returns once the hub has all of the seat's logs.
	Flush(ctx context.Context) error
}

// Link is safe for concurrent use.
type Link struct {
	conn *member.Conn
	site runner.Site
	grid runner.Grid
	// seat is nil on a desk.
	seat Seat
	log  *slog.Logger
	// Rested, if set, is signalled when a run that is mirrored comes to rest.
	Rested chan struct{}

	roster   *roster
	refollow chan struct{}
	// usedAt is when it last had an errand, in Unix seconds.
	usedAt atomic.Int64

	// installing is held while a mirror is put in place, and accounting while ledgers are copied.
	installing, accounting sync.Mutex

	mu      sync.Mutex
	mirrors map[string]*mirror
	// busy has the errands that are under way.
	busy map[string]bool
}

// New returns the link of a state folder.
func New(conn *member.Conn, site runner.Site, seat Seat, log *slog.Logger) *Link {
	l := &Link{
		conn: conn, site: site, grid: runner.GridOf(site), seat: seat, log: log,
		refollow: make(chan struct{}, 1), mirrors: map[string]*mirror{}, busy: map[string]bool{},
	}
	l.roster = newRoster(l)
	l.usedAt.Store(time.Now().Unix())
	l.openMirrors()
	return l
}

// Run works until ctx ends.
func (l *Link) Run(ctx context.Context) error {
	asked, err := bell.Listen(l.grid.Path(gridfile.LinkBell))
	if err != nil {
		return err
	}
	defer asked.Close()
	var working sync.WaitGroup
	defer working.Wait()
	working.Go(func() { l.follow(ctx) })
	working.Go(func() {
		for ctx.Err() == nil {
			if l.Sync(ctx) == nil {
				l.retryPosts(ctx)
			}
			wait.Sleep(ctx, rosterEvery)
		}
	})
	for {
		for _, errand := range l.grid.Errands() {
			if l.begin(errand.Path) {
				working.Go(func() { l.carryOut(ctx, errand) })
			}
		}
		select {
		case <-asked.Rung:
		case <-ctx.Done():
			return nil
		}
	}
}

// Sync brings the roster and the mirrors up to date.
func (l *Link) Sync(ctx context.Context) error { return l.roster.sync(ctx) }

// IdleFor is how long it has had nothing to do, or 0 while it has something that the hub lacks.
func (l *Link) IdleFor() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, m := range l.mirrors {
		if m.owes.Load() {
			return 0
		}
	}
	if len(l.busy) > 0 {
		return 0
	}
	return time.Since(time.Unix(l.usedAt.Load(), 0))
}

// AtWork returns the runs that it follows.
func (l *Link) AtWork() (runs []artifacts.Run) {
	for _, m := range l.allMirrors() {
		if run := m.summary.Load().run; !run.AtRest() {
			runs = append(runs, run)
		}
	}
	return runs
}

func (l *Link) begin(errand string) (isNew bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	isNew, l.busy[errand] = !l.busy[errand], true
	return isNew
}

func (l *Link) carryOut(ctx context.Context, asked gridfile.Asked) {
	defer func() {
		l.usedAt.Store(time.Now().Unix())
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.busy, asked.Path)
	}()
	if !asked.IsPending() { // It was answered just after it was listed.
		return
	}
	answer, err := l.answer(ctx, asked.Errand)
	// A runner would fail of what an outage does, so it waits, as it does for its log.
	for l.seat != nil && wire.CodeOf(err) == wire.Down && asked.IsAwaited() && wait.Sleep(ctx, member.Pause) {
		answer, err = l.answer(ctx, asked.Errand)
	}
	if ctx.Err() != nil {
		return // The next link does it.
	} else if err != nil {
		answer.Error = err.Error()
	}
	if err := asked.Reply(answer); err != nil {
		l.log.Warn("could not answer", "errand", asked.Kind, "error", err)
	}
}

func (l *Link) answer(ctx context.Context, errand gridfile.Errand) (answer gridfile.Answer, err error) {
	switch errand.Kind {
	case gridfile.Sync:
		err = l.roster.freshen(ctx, errand.Run)
	case gridfile.Ledgers:
		err = l.fetchLedgers(ctx)
	case gridfile.Launch:
		answer.Waiting, err = launcher{l}.launch(ctx, errand.Run)
	case gridfile.Choose:
		wish := wire.Wish{On: errand.Name, Driver: errand.Driver, Model: errand.Model}
		answer.Stays, err = member.Insist(ctx, l.conn, patience, wire.Choose, wire.Launching{Wish: wish})
	case gridfile.Machines:
		answer.Machines, err = l.Machines(ctx)
	case gridfile.Invite:
		answer.Invitation, err = member.Insist(ctx, l.conn, patience, wire.Invite, wire.Invitee{Name: errand.Name, Desk: errand.Desk})
	case gridfile.Drain:
		_, err = member.Insist(ctx, l.conn, patience, wire.Drain, errand.Name)
	case gridfile.Remove:
		_, err = member.Insist(ctx, l.conn, patience, wire.Remove, errand.Name)
	default:
		return l.answerForRun(ctx, errand)
	}
	return answer, err
}

func (l *Link) answerForRun(ctx context.Context, errand gridfile.Errand) (answer gridfile.Answer, err error) {
	if errand.Kind == gridfile.TakeHome && l.isHere(errand.Run) {
		return answer, nil
	}
	m, err := l.mirrorOf(ctx, errand.Run)
	if err != nil {
		return answer, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch errand.Kind {
	case gridfile.Mirror:
	case gridfile.Post:
		answer.Waiting, err = loan{m}.post(ctx, errand.Name)
	case gridfile.Fetch:
		answer.Tree, err = loan{m}.fetch(ctx, errand.Dir)
	case gridfile.Borrow:
		err = loan{m}.borrow(ctx, errand)
	case gridfile.TakeHome:
		err = loan{m}.takeHome(ctx)
	default:
		err = fmt.Errorf("the link to the grid is older than muster, and does not know %q; it leaves after a quiet minute, so try again then", errand.Kind)
	}
	return answer, err
}

// Machines asks the hub for the members, and keeps them for those who cannot wait.
func (l *Link) Machines(ctx context.Context) ([]gridfile.Machine, error) {
	machines, err := member.Insist(ctx, l.conn, patience, wire.Machines, wire.None{})
	if err != nil {
		return nil, err
	}
	return machines, gridfile.ReplaceJSON(l.grid.Path(gridfile.MachinesFile), machines)
}

func (l *Link) retryPosts(ctx context.Context) {
	var faults []error
	for _, m := range l.allMirrors() {
		if m.owes.Load() && m.mu.TryLock() {
			_, err := loan{m}.post(ctx, "")
			m.mu.Unlock()
			faults = append(faults, err)
		}
	}
	if err := errors.Join(faults...); err != nil && ctx.Err() == nil {
		l.log.Warn("could not reach a run", "error", err)
	}
}

// follow copies the logs of the runs at work as they grow.
func (l *Link) follow(ctx context.Context) {
	for ctx.Err() == nil {
		asking, cancel := context.WithCancel(ctx)
		select {
		case <-l.refollow:
		default:
		}
		offsets := l.followed()
		done := make(chan struct{})
		go func() {
			defer close(done)
			if len(offsets) == 0 {
				<-asking.Done()
				return
			}
			rows, err := member.Call(asking, l.conn, wire.Follow, offsets)
			for _, row := range rows {
				err = errors.Join(err, l.roster.take(ctx, row))
			}
			if err != nil {
				wait.Sleep(asking, member.Pause)
			}
		}()
		select {
		case <-l.refollow:
			cancel()
			<-done
		case <-done:
			cancel()
		}
	}
}

func (l *Link) followed() map[string]int64 {
	offsets := map[string]int64{}
	for _, m := range l.allMirrors() {
		if now := m.summary.Load(); now.isFollowed() && len(offsets) < wire.MaxFollowed {
			offsets[m.id] = now.size
		}
	}
	return offsets
}
