package host

import (
	"context"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/grid/link"
	"github.com/agent-muster/muster/runtime/internal/grid/member"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/wait"
)

// lastShipment is how long a seat that is dismissed may go on shipping.
const lastShipment = 3 * time.Second

// seat is the work on one grant.
type seat struct {
	host  *Host
	grant wire.Grant
	files gridfile.Seat
	// site, link and baggage are set once the seat is ready.
	site    runner.Site
	link    *link.Link
	baggage wire.Baggage
	// callsAtStart is how many tool calls the head had made when it was first vetted, or -1. tries is for the hub, once its runner is gone.
	callsAtStart, tries int

	// isDismissed is guarded by the host's lock. dismissed is closed with it, and done when the seat has let go of its folder.
	isDismissed     bool
	dismissed, done chan struct{}
	// orders has the latest commands that wait, and pending those that were last taken from there.
	orders     chan []wire.Order
	pending    []wire.Order
	flushes    chan flush
	isShipping atomic.Bool
}

// flush is a wait for all to be shipped, with the log of a run that may be at rest.
type flush struct {
	run     string
	shipped chan struct{}
}

func newSeat(h *Host, grant wire.Grant) *seat {
	return &seat{
		host: h, grant: grant, files: h.seatOf(grant.Head), callsAtStart: -1,
		dismissed: make(chan struct{}), done: make(chan struct{}), orders: make(chan []wire.Order, 1), flushes: make(chan flush),
	}
}

func (h *Host) seatOf(id string) gridfile.Seat {
	return gridfile.Seat{State: filepath.Join(h.Dir, "seats", id)}
}

func (h *Host) siteOf(files gridfile.Seat) runner.Site {
	paths := h.Paths
	paths.State = files.State
	return runner.NewSite(paths, h.Env)
}

// dismiss and offer are called with the host's lock.
func (s *seat) dismiss() {
	if !s.isDismissed {
		s.isDismissed = true
		close(s.dismissed)
	}
}

func (s *seat) offer(orders []wire.Order) {
	select {
	case <-s.orders:
	default:
	}
	s.orders <- orders
}

// Claim implements link.Seat.
func (s *seat) Claim() wire.Claim { return s.grant.Claim }

// Flush implements link.Seat.
func (s *seat) Flush(ctx context.Context) error { return s.flushWith(ctx, s.grant.Head) }

func (s *seat) flushWith(ctx context.Context, id string) error {
	shipped := make(chan struct{})
	select {
	case s.flushes <- flush{id, shipped}:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case <-shipped:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// run works on the grant until it is dismissed, or the host stops. It tries again whatever may pass.
func (s *seat) run(serving context.Context) {
	ctx, cancel := context.WithCancel(serving)
	defer cancel()
	go func() {
		select {
		case <-s.dismissed:
			// The hub dismisses a run as it takes its last line, and the runner still waits to hear of that.
			finishing, stop := context.WithTimeout(ctx, lastShipment)
			defer stop()
			if s.isShipping.Load() {
				_ = s.Flush(finishing) // halt sees to a runner that is left waiting.
			}
			cancel()
		case <-ctx.Done():
		}
	}()
	for pause, told := member.Pause, ""; ctx.Err() == nil && s.grant.Epoch > 0; pause = min(2*pause, 5*time.Second) {
		err := s.work(ctx)
		if ctx.Err() != nil {
			break
		}
		if endsGrant(err) {
			halt(serving, s.host.siteOf(s.files), s.files)
			_, _ = member.Insist(ctx, s.host.conn, 0, wire.Release, wire.Releasing{Claim: s.grant.Claim, Tries: s.tries}) // The hub may have taken it already.
			<-ctx.Done()
		} else if err.Error() != told {
			told = err.Error()
			s.host.Log.Warn("a run is held up", "run", s.grant.Head, "error", err)
		}
		wait.Sleep(ctx, pause)
	}
	if serving.Err() == nil {
		halt(serving, s.host.siteOf(s.files), s.files)
	}
}

// halt ends what is at work in a seat whose grant is over.
func halt(ctx context.Context, site runner.Site, files gridfile.Seat) {
	status, err := site.Store.Load(filepath.Base(files.State))
	if err != nil {
		return
	}
	// A runner that waits for an answer which cannot come any more would keep its slot for good.
	isAnswered := gridfile.Acked(site.Store.Dir(status.Run.ID)) >= status.Offset
	if files.Lease() != "" && (!status.Run.AtRest() || !isAnswered) {
		files.Revoke()
		return
	} else if status.Run.AtRest() {
		return
	}
	verb := artifacts.Park
	if runner.Refusal(status.Run, verb) != nil {
		verb = artifacts.Stop
	}
	site.Family().BringToRest(ctx, []artifacts.Run{status.Run}, verb)
}

// work returns only with an error, or when ctx ends.
func (s *seat) work(ctx context.Context) error {
	var working sync.WaitGroup
	defer working.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	coming := arrival{seat: s}
	defer coming.letGo()
	if err := coming.prepare(ctx); err != nil {
		return err
	}
	pipe, err := openPipe(s.files.Path(gridfile.GrowthPipe))
	if err != nil {
		return err
	}
	defer pipe.Close()
	grown := make(chan string, 1024)
	working.Go(func() { readLines(ctx, pipe, grown) })
	s.isShipping.Store(true)
	defer s.isShipping.Store(false)
	working.Go(func() { stop(s.shipLogs(ctx, coming.group.Runs, grown)) })
	if err := s.Flush(ctx); err != nil {
		return context.Cause(ctx)
	}
	if head, err := s.site.Store.Load(s.grant.Head); err == nil && head.Launch.HasChildren() {
		// A parent that goes on must find its children on other hosts.
		s.link = link.New(s.host.conn, s.site, s, s.host.Log)
		if err := s.link.Sync(ctx); err != nil {
			return err
		}
		working.Go(func() { stop(s.link.Run(ctx)) })
	}
	if err := coming.start(); err != nil {
		return err
	}
	couriers{seat: s, working: &working}.run(ctx)
	return context.Cause(ctx)
}
