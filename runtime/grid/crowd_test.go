package grid_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/grid/member"
	"github.com/agent-muster/muster/runtime/internal/grid/ship"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/wait"
	"github.com/agent-muster/muster/testdata/poll"
)

const crowdTask = "Count the stock"

var turn = flag.Duration("turn", 10*time.Second, "how often each simulated run ships a turn") //nolint:gochecknoglobals // It is a flag.

// crowd is simulated hosts. Each has a connection and a key of its own, renews, waits for orders and ships logs,
// as a real one does. None has runners, code or checkpoints.
type crowd struct {
	*world
	hosts []*puppet
	// runs has those of the first host, then those of the second, and so on.
	runs    []*crowdRun
	appends atomic.Int64
}

// crowdRun is a run that only has a log.
type crowdRun struct {
	claim  wire.Claim
	status artifacts.Status
	offset int64
}

func (w *world) newCrowd(hosts, runsEach int) *crowd {
	c := &crowd{world: w, runs: make([]*crowdRun, hosts*runsEach)}
	invitation := must(wire.ParseInvitation(w.Invite("sender", true)))(w)
	identity := must(member.Join(w.ctx, w.NewMachine("sender").Fleet.Paths(), member.Joining{Invitation: invitation, Role: member.Desk, Patience: poll.Patience}))(w)
	sender := &puppet{world: w, conn: must(member.Connect(identity))(w)}
	defer sender.conn.Close()
	for i := range hosts {
		host := w.newPuppet(fmt.Sprint("host", i), func(report *wire.Report) { report.Slots = runsEach })
		c.hosts = append(c.hosts, host)
		go host.stayOnline()
	}
	faults := make([]error, hosts)
	var launching sync.WaitGroup
	for i, host := range c.hosts {
		launching.Go(func() {
			for at := i * runsEach; at < (i+1)*runsEach && faults[i] == nil; at++ {
				c.runs[at], faults[i] = sender.launchFor(host, fmt.Sprintf("s0%010d", at))
			}
		})
	}
	launching.Wait()
	w.OK(errors.Join(faults...))
	return c
}

// stayOnline renews and waits for orders until the world ends.
func (p *puppet) stayOnline() {
	go func() {
		for version := ""; p.ctx.Err() == nil; wait.Sleep(p.ctx, time.Second) {
			grants, _ := ask(p, wire.Orders, version) // Its runs get no commands.
			version = grants.Version
		}
	}()
	for wait.Sleep(p.ctx, 2*time.Second) {
		_, _ = ask(p, wire.Renew, wire.Renewal{Term: 1, Report: p.report}) // A host that is away shows in the appends.
	}
}

// launchFor does what a desk does for a launch, but for sending the code.
func (p *puppet) launchFor(host *puppet, id string) (*crowdRun, error) {
	blob := strings.Repeat("a", 64)
	baggage := wire.Baggage{Repo: "repo" + blob[:16], History: wire.Pack{Commit: blob[:40], Blob: blob, History: true}, Parcel: blob}
	if _, err := ask(p, wire.Launch, wire.Launching{ID: id, Wish: wire.Wish{On: host.conn.Name, Format: artifacts.Format}, Baggage: baggage}); err != nil {
		return nil, err
	}
	run := &crowdRun{claim: wire.Claim{Head: id, Epoch: 1}}
	launch := artifacts.Launch{ID: id, Agent: artifacts.Role{Name: "worker"}, Driver: "builtin", Model: "mock/big", Task: crowdTask, Cwd: p.Repo}
	err := run.ship(p, artifacts.Event{Launch: &launch}, artifacts.Event{State: &artifacts.StateChange{To: artifacts.Running}})
	if err != nil {
		return nil, err
	}
	// A hub that is short of time may take the host for away, and then places the run a little later.
	_, err = ask(p, wire.Release, wire.Releasing{Claim: run.claim})
	run.claim.Epoch++
	return run, err
}

func (r *crowdRun) ship(from *puppet, events ...artifacts.Event) error {
	var data bytes.Buffer
	for _, event := range events {
		event.Seq, event.Time = r.status.Run.Seq+1, time.Now()
		r.status.Apply(event)
		if err := json.NewEncoder(&data).Encode(event); err != nil {
			return err
		}
	}
	appended, err := ask(from, wire.Append, wire.Piece{
		File: wire.File{Owner: r.claim.Head, Name: wire.Events}, Claim: r.claim, Offset: r.offset, Data: data.Bytes(), Whole: true, Row: ship.RowOf(r.status.Run),
	})
	r.offset += int64(data.Len())
	if err == nil && appended.Next != r.offset {
		return fmt.Errorf("the hub has %d bytes of run %s, not %d", appended.Next, r.claim.Head, r.offset)
	}
	return err
}

// work has each run ship a turn, of five events and 2 KB, as often as the flag says. A host has one append in flight.
func (c *crowd) work() (stop func()) {
	ctx, cancel := context.WithCancel(c.ctx)
	var working sync.WaitGroup
	runsEach := len(c.runs) / len(c.hosts)
	pause := *turn / time.Duration(runsEach)
	event := notice(strings.Repeat("x", 320))
	for i, host := range c.hosts {
		working.Go(func() {
			wait.Sleep(ctx, pause*time.Duration(i)/time.Duration(len(c.hosts))) // Real hosts are not in step.
			ticker := time.NewTicker(pause)
			defer ticker.Stop()
			for n := 0; ctx.Err() == nil; n++ {
				<-ticker.C
				if err := c.runs[i*runsEach+n%runsEach].ship(host, event, event, event, event, event); err != nil {
					c.Error(err)
					return
				}
				c.appends.Add(1)
			}
		})
	}
	return func() {
		cancel()
		working.Wait()
	}
}
