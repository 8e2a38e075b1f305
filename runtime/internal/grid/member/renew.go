package member

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/budget"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
	"github.com/agent-muster/muster/runtime/internal/wait"
)

// renewalsPerLease is how many renewals may be lost before a lease lapses.
const renewalsPerLease = 10

// Renewer keeps a member online, and its allowance current.
type Renewer struct {
	Conn *Conn
	// Store is the one whose runs the allowance is for.
	Store *artifacts.Store
	// Next gives each renewal just before it is sent, and Done is told how that went.
	Next func(context.Context) wire.Renewal
	Done func(wire.Renewed, error)

	lease time.Duration
}

// Run renews until ctx ends.
func (r *Renewer) Run(ctx context.Context) {
	for ctx.Err() == nil {
		pause := Pause
		if r.Once(ctx) == nil {
			pause = r.lease / renewalsPerLease
		}
		wait.Sleep(ctx, pause)
	}
}

// Once renews one time.
func (r *Renewer) Once(ctx context.Context) error {
	renewal := r.Next(ctx)
	asking, cancel := context.WithTimeout(ctx, max(time.Second, r.lease/5))
	defer cancel()
	renewed, err := Call(asking, r.Conn, wire.Renew, renewal)
	r.Done(renewed, err)
	if err != nil {
		return err
	}
	r.lease = renewed.Lease
	allowance, path := renewed.Allowance, budget.AllowanceFile(r.Store)
	if allowance.Limit == 0 {
		return os.RemoveAll(path)
	}
	allowance.Until = time.Now().Add(3 * r.lease / renewalsPerLease)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return gridfile.ReplaceJSON(path, allowance)
}
