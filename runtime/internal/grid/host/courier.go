package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/grid/member"
	"github.com/agent-muster/muster/runtime/internal/grid/ship"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/wait"
)

// couriers hand a seat's runs their commands.
type couriers struct {
	*seat
	working *sync.WaitGroup
}

// run takes each command once, though the hub names it again until its receipt is there.
func (c couriers) run(ctx context.Context) {
	latest := map[string]uint64{}
	for orders := c.pending; ; {
		for _, order := range orders {
			if order.Number > latest[order.Run] && wire.IsRun(order.Run) {
				latest[order.Run] = order.Number
				c.working.Go(func() { c.carry(ctx, order) })
			}
		}
		select {
		case orders = <-c.orders:
			c.pending = orders
		case <-ctx.Done():
			return
		}
	}
}

func (c couriers) carry(ctx context.Context, order wire.Order) {
	for told := ""; ; {
		err := c.deliver(ctx, order)
		if err == nil || errors.Is(err, artifacts.ErrNoRun) {
			break
		}
		if !wait.Sleep(ctx, 5*member.Pause) {
			return
		} else if err.Error() != told {
			told = err.Error()
			c.host.Log.Warn("a command is held up", "run", order.Run, "error", err)
		}
	}
	if c.flushWith(ctx, order.Run) == nil {
		// If the hub refuses, the seat is about to be dismissed.
		_, _ = member.Insist(ctx, c.host.conn, 0, wire.Took, wire.Taken{Claim: c.grant.Claim, Run: order.Run, Number: order.Number})
	}
}

func (c couriers) deliver(ctx context.Context, order wire.Order) error {
	command := order.Command
	if order.Blob != "" {
		opened, err := c.open(ctx, order)
		if wire.CodeOf(err) == wire.Down || ctx.Err() != nil {
			return err
		} else if err != nil {
			opened.Refused = fmt.Sprintf("its host could not fetch it (%v); send it again", err)
		}
		opened.ID, opened.Verb = command.ID, command.Verb
		command = opened
	} else {
		command.Attached = nil // Pictures come in a blob, and a path would be one of this machine's.
	}
	return runs.Carry(ctx, c.site, order.Run, command)
}

// open fetches a command, and puts its pictures in the run's directory.
func (c couriers) open(ctx context.Context, order wire.Order) (artifacts.Command, error) {
	var envelope wire.Envelope
	data, err := ship.GetSmallBlob(ctx, c.host.conn, wire.Reading{File: wire.File{Owner: order.Run, Name: order.Blob}})
	if err == nil {
		err = json.Unmarshal(data, &envelope)
	}
	command := envelope.Command
	sent := command.Attached
	command.Attached = nil
	if err != nil || sent == nil || len(sent.Images) != len(envelope.Pictures) {
		return command, err
	}
	// A sandbox can read the driver's folder.
	folder := filepath.Join(c.site.Store.Dir(order.Run), "driver", "pictures", order.Blob[:12])
	command.Attached = &artifacts.Attached{}
	for i, picture := range envelope.Pictures {
		path := filepath.Join(folder, strconv.Itoa(i+1), filepath.Base("/"+sent.Images[i]))
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, picture, 0o600)); err != nil {
			return command, err
		}
		command.Attached.Images = append(command.Attached.Images, path)
	}
	return command, nil
}
