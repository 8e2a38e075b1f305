package hub

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/agent-muster/muster/runtime/internal/grid/store"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/keeper/entry"
	"github.com/agent-muster/muster/runtime/internal/wait"
)

// The hubs of a cluster take turns by one key. The leader renews it, answers nobody once its last renewal is
// leadFor old, and is replaced by a hub that has seen the key unchanged for takeAfter.
const (
	leaderKey  = "leader"
	renewEvery = time.Second
	leadFor    = 3 * time.Second
	takeAfter  = 5 * time.Second
)

var errDeposed = errors.New("it could not renew its lead")

// Lead serves until ctx ends. On an external cluster it does so only while it has the lead. It begins afresh
// whenever its memory may differ from the store, and returns an error only for a store that it cannot read.
func Lead(ctx context.Context, conn *nats.Conn, kept *store.Store, options Options) error {
	lead := leadership{store: kept, name: rand.Text()}
	for ctx.Err() == nil {
		isShared := options.Cut == nil // An embedded server has no second hub.
		if isShared && !lead.take(ctx) {
			break
		}
		serving, stop := context.WithCancelCause(ctx)
		var renewing sync.WaitGroup
		if isShared {
			options.Leads = lead.holds
			renewing.Go(func() {
				lead.keep(serving)
				stop(errDeposed)
			})
		}
		hasServed := false
		err := Serve(serving, conn, kept, options, func() { hasServed = true })
		stop(nil)
		renewing.Wait()
		if !hasServed && errors.Is(err, store.ErrUnreadable) {
			return err
		} else if wait.Sleep(ctx, 200*time.Millisecond) {
			options.Log.Warn("the hub begins afresh", "because", err)
		}
	}
	return nil
}

// leadership is one hub's claim to lead.
type leadership struct {
	store    *store.Store
	name     string
	revision uint64
	// until is by the machine's uptime.
	until atomic.Int64
}

func (l *leadership) holds() bool { return entry.Uptime() < time.Duration(l.until.Load()) }

// take returns once this hub leads, or false if ctx ends first.
func (l *leadership) take(ctx context.Context) bool {
	var seen uint64
	for since := time.Now(); ; {
		asking, cancel := context.WithTimeout(ctx, renewEvery)
		leader, revision, err := store.Get[string](asking, l.store.Grid, leaderKey)
		cancel()
		isVacant := errors.Is(err, store.ErrNoRecord)
		if revision != seen || err != nil {
			seen, since = revision, time.Now()
		}
		if isVacant || err == nil && (leader == l.name || time.Since(since) > takeAfter) {
			l.revision = revision
			if l.renew(ctx) == nil {
				return true
			}
		}
		if !wait.Sleep(ctx, renewEvery/4) {
			return false
		}
	}
}

func (l *leadership) renew(ctx context.Context) error {
	asking, cancel := context.WithTimeout(ctx, renewEvery)
	defer cancel()
	sent := entry.Uptime()
	revision, err := store.Put(asking, l.store.Grid, leaderKey, l.name, l.revision)
	if err == nil {
		l.revision = revision
		l.until.Store(int64(sent + leadFor))
	}
	return err
}

// keep returns when the lead is lost, or ctx ends.
func (l *leadership) keep(ctx context.Context) {
	for pause := renewEvery; wait.Sleep(ctx, pause) && l.holds(); {
		err := l.renew(ctx)
		if errors.Is(err, store.ErrOvertaken) {
			return
		}
		pause = renewEvery
		if wire.CodeOf(err) == wire.Down {
			pause = renewEvery / 10
		}
	}
}
