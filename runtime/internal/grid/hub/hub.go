// Package hub stores a grid's runs and decides who may append to them. It alone touches JetStream.
//
// Its memory is a copy of the store. Locks are taken in this order: placing, a group's turn, mu. A write to
// the store is made under the group's turn and never under mu, and counts only once it has succeeded.
package hub

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/agent-muster/muster/runtime/internal/grid/store"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/wait"
)

// DefaultLease is how long a host may work after the renewal that it last sent.
const DefaultLease = 20 * time.Second

// Options say how a hub serves.
type Options struct {
	// Address goes into invitations.
	Address wire.Hub
	Lease   time.Duration
	// DailyCost gives the grid's limit as it is now, or 0.
	DailyCost func() float64
	// Keep is how long runs are kept once they have ended with no work left.
	Keep time.Duration
	// Cut ends the connections of a member that was removed. It is nil on an external cluster.
	Cut func(member string)
	// Leads reports whether this hub may still answer. It is nil where there can be only one.
	Leads func() bool
	Log   *slog.Logger
}

// Hub is the state of a grid.
type Hub struct {
	Options
	store *store.Store
	// boot tells this hub's versions from those of an earlier one.
	boot string
	// lost ends the serving, once the store may differ from the memory.
	lost context.CancelCauseFunc
	// poked wakes the loop that places runs.
	poked chan struct{}
	money money

	placing, joining sync.Mutex

	mu      sync.Mutex
	members map[string]*member
	runs    map[string]*run
	// active has the groups that are at work or have commands waiting, and unplaced those of them that need a host.
	active, unplaced map[*run]bool
	version          int64
	hasCode          map[codeAt]bool
	// offered has when a launch of each repository was last about to be sent.
	offered map[string]time.Time
	// gone has the version at which each run was deleted.
	gone map[string]int64
	// hearingSince is when the hub last began to hear its members. No silence before that is held against them.
	hearingSince time.Time
}

// Serve answers members until ctx ends, or until the store can no longer be trusted to match the memory. It
// calls ready once it answers.
func Serve(ctx context.Context, conn *nats.Conn, kept *store.Store, options Options, ready func()) error {
	var working sync.WaitGroup
	defer working.Wait()
	ctx, lost := context.WithCancelCause(ctx)
	defer lost(nil)
	kept.Forget(time.Now()) // Another hub may have written since.
	h := &Hub{
		Options: options, store: kept, boot: rand.Text()[:8], lost: lost, poked: make(chan struct{}, 1),
		members: map[string]*member{}, runs: map[string]*run{}, active: map[*run]bool{}, unplaced: map[*run]bool{}, gone: map[string]int64{},
		hasCode: map[codeAt]bool{}, offered: map[string]time.Time{},
	}
	if err := errors.Join(members{h}.load(ctx), groups{h}.load(ctx)); err != nil {
		return err
	} else if err := (groups{h}).freeAll(ctx); err != nil {
		return err
	}
	h.hearingSince = time.Now()
	accounts{h}.tally(ctx)
	subscription, err := conn.Subscribe("muster.*.from.>", newRouter(ctx, h).take)
	if err == nil {
		defer subscription.Unsubscribe() //nolint:errcheck // The connection may be closed already.
		err = conn.Flush()
	}
	if err != nil {
		return fmt.Errorf("listen to the members: %w", err)
	}
	working.Go(func() { placer{h}.tend(ctx, conn) })
	working.Go(func() { every(ctx, h.Lease/20, accounts{h}.tally) })
	working.Go(func() { every(ctx, min(time.Minute, h.Keep), pruner{h}.prune) })
	ready()
	<-ctx.Done()
	return context.Cause(ctx)
}

func every(ctx context.Context, interval time.Duration, act func(context.Context)) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			act(ctx)
		case <-ctx.Done():
			return
		}
	}
}

func (h *Hub) poke() { wait.Wake(h.poked) }

// put writes a record. Any failure may have left it written, so the hub then starts afresh from the store.
func put[T any](ctx context.Context, h *Hub, bucket store.Bucket, key string, value T, revision uint64) (uint64, error) {
	revision, err := store.Put(ctx, bucket, key, value, revision)
	if wire.CodeOf(err) == wire.Down {
		h.lost(err)
	}
	return revision, err
}

// locked returns what read gives under the hub's lock.
func locked[T any](h *Hub, read func() T) T {
	h.mu.Lock()
	defer h.mu.Unlock()
	return read()
}
