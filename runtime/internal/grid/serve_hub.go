package grid

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/durable"
	"github.com/agent-muster/muster/runtime/internal/grid/embedded"
	"github.com/agent-muster/muster/runtime/internal/grid/hub"
	"github.com/agent-muster/muster/runtime/internal/grid/member"
	"github.com/agent-muster/muster/runtime/internal/grid/store"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
	"github.com/agent-muster/muster/runtime/internal/wait"
)

// The variables that shorten a hub's times, as trials of a takeover and of pruning need.
const (
	leaseVariable = "MUSTER_GRID_LEASE"
	keepVariable  = "MUSTER_GRID_KEEP"
)

// clusterReplicas is how many servers of an external cluster have each write.
const clusterReplicas = 3

// hubProcess is the hub's part of a process that serves.
type hubProcess struct {
	*app
	working *sync.WaitGroup
	// stop ends the serving.
	stop context.CancelCauseFunc
}

// backing is the server or the cluster that a hub stores in.
type backing struct {
	conn  *nats.Conn
	store *store.Store
	// address is for the other machines, and own for this one.
	address, own wire.Hub
	// server is nil for an external cluster.
	server *embedded.Server
}

// start returns once the hub answers or stands by, and this machine is a member of its grid.
func (p hubProcess) start(ctx context.Context, c *choices, served *gridfile.Served) error {
	options := hub.Options{Log: p.log, DailyCost: p.dailyCost()}
	var leaseErr, keepErr error
	options.Lease, leaseErr = p.duration(leaseVariable, hub.DefaultLease, time.Second, 5*time.Minute)
	options.Keep, keepErr = p.duration(keepVariable, hub.DefaultKeep, time.Second, 100*365*24*time.Hour)
	if err := cmp.Or(leaseErr, keepErr); err != nil {
		return err
	}
	b, err := p.open(ctx, c)
	if err != nil {
		return err
	}
	options.Address, served.Addresses = b.address, b.address.Addresses
	p.working.Go(func() {
		defer b.close()
		p.stop(hub.Lead(ctx, b.conn, b.store, b.withCut(options)))
	})
	c.Name = cmp.Or(c.Name, member.OwnName())
	if err := p.joinOwn(ctx, b, c, member.Desk); err != nil {
		return err
	} else if served.Slots > 0 {
		if err := p.joinOwn(ctx, b, c, member.Host); err != nil {
			return err
		}
	}
	served.Invitation, err = p.firstInvitation(ctx)
	return err
}

func (p hubProcess) duration(variable string, usual, least, most time.Duration) (time.Duration, error) {
	text := p.Env.Get(variable)
	if text == "" {
		return usual, nil
	}
	value, err := time.ParseDuration(text)
	if err != nil || value < least || value > most {
		return 0, fmt.Errorf("%s must be a time from %v to %v, not %.40q", variable, least, most, text)
	}
	return value, nil
}

// dailyCost follows the settings. A file that is half edited leaves the limit as it was.
func (p hubProcess) dailyCost() func() float64 {
	limit := 0.0
	return func() float64 {
		if settings, err := config.LoadUser(p.paths); err == nil && settings.CheckGuards() == nil {
			limit = settings.Limits.DailyCost
		}
		return limit
	}
}

func (p hubProcess) open(ctx context.Context, c *choices) (b backing, err error) {
	maxStore, replicas := cmp.Or(c.MaxStore, store.DefaultMaxBytes), clusterReplicas
	if c.NATS != "" {
		b.address = wire.Hub{Addresses: strings.Split(strings.ReplaceAll(c.NATS, " ", ""), ",")}
		b.own = b.address
		if slices.ContainsFunc(b.address.Addresses, func(url string) bool { return strings.Contains(url, "@") }) {
			return b, errors.New("the URLs of --nats go into every invitation, so they cannot hold a user; give that with --creds")
		}
		b.conn, err = connectToCluster(b.address, c.Creds)
	} else {
		replicas = 1
		b.server, err = embedded.Start(embedded.Options{
			Listen: c.Listen, Advertise: c.Advertise, StoreDir: p.servePath("hub"), KeysDir: member.KeysDir(p.paths), MaxStore: maxStore, Log: p.log,
		})
		if err == nil {
			c.Listen, b.conn, b.address, b.own = b.server.Listen, b.server.Conn, b.server.Address, b.server.Own
			err = durable.Save(p.servePath(choicesFile), c) // The port is kept, whatever else fails.
		}
	}
	if err == nil {
		err = errors.Join(p.checkSameGrid(member.Desk, b.address), p.checkSameGrid(member.Host, b.address))
	}
	// A cluster that has just started has no leader yet.
	for began := time.Now(); err == nil && b.store == nil; {
		opening, cancel := context.WithTimeout(ctx, hubPatience/4)
		b.store, err = store.Open(opening, b.conn, replicas, maxStore)
		cancel()
		if err != nil && b.server == nil && time.Since(began) < hubPatience && wait.Sleep(ctx, 5*member.Pause) {
			err = nil
		}
	}
	if err != nil {
		b.close()
		return b, err
	} else if b.server != nil {
		b.server.Admit(func(ctx context.Context, key string) string { return hub.NameOfKey(ctx, b.store, key) })
	}
	return b, nil
}

func connectToCluster(address wire.Hub, creds string) (*nats.Conn, error) {
	options, err := member.Options(member.Identity{Name: "hub", Hub: address, Creds: creds})
	if err != nil {
		return nil, err
	}
	conn, err := nats.Connect(strings.Join(address.Addresses, ","), options...)
	if err != nil {
		return nil, fmt.Errorf("connect to the cluster at %s: %w; see that it runs, and that --creds has the hub's user", address.Addresses[0], err)
	}
	return conn, nil
}

func (b backing) withCut(options hub.Options) hub.Options {
	if b.server != nil {
		options.Cut = b.server.Cut
	}
	return options
}

func (b backing) close() {
	if b.conn != nil {
		b.conn.Close()
	}
	if b.server != nil {
		b.server.Stop()
	}
}

// joinOwn makes this machine a member like any other, unless it is one.
func (p hubProcess) joinOwn(ctx context.Context, b backing, c *choices, role member.Role) error {
	identity, isMember, err := member.Load(p.paths, role)
	if err == nil && isMember {
		identity.Hub, identity.Creds = b.own, c.Creds
		err = identity.Save(p.paths, role)
	} else if err == nil {
		invitee := wire.Invitee{Name: c.Name}
		if role == member.Desk {
			invitee = wire.Invitee{Name: fmt.Sprintf("%.35s-desk", c.Name), Desk: true}
		}
		identity, err = p.spendOwnInvitation(ctx, b, invitee, member.Joining{Role: role, Creds: c.Creds, Patience: hubPatience})
	}
	if err == nil && role == member.Desk {
		_, err = p.becomeDesk(ctx, identity)
	}
	return err
}

func (p hubProcess) spendOwnInvitation(ctx context.Context, b backing, invitee wire.Invitee, joining member.Joining) (identity member.Identity, err error) {
	if joining.Invitation, err = hub.NewInvitation(ctx, b.store, b.own, invitee, true, wire.InvitationLife); err != nil {
		return identity, err
	}
	return member.Join(ctx, p.paths, joining)
}

// firstInvitation returns one for a desk, or "" once a desk has joined.
func (a *app) firstInvitation(ctx context.Context) (string, error) {
	identity, _, err := member.Load(a.paths, member.Desk)
	if err != nil {
		return "", err
	}
	conn, err := member.Connect(identity)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	machines, err := member.Insist(ctx, conn, hubPatience, wire.Machines, wire.None{})
	if err != nil || slices.ContainsFunc(machines, func(machine gridfile.Machine) bool { return machine.Desk }) {
		return "", err
	}
	return member.Insist(ctx, conn, hubPatience, wire.Invite, wire.Invitee{Desk: true})
}
