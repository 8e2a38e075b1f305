package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/nats-io/nkeys"

	"github.com/agent-muster/muster/runtime/internal/grid/store"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
)

const (
	invitationKey = "invitation."
	// keyKey leads from a member's public key to its name.
	keyKey = "key."
)

// invitation is stored under its public key.
type invitation struct {
	wire.Invitee
	// Own is for the machine of a hub, whose desk is not listed.
	Own     bool      `json:"own,omitempty"`
	Expires time.Time `json:"expires"`
	// SpentBy is the key of the member that it has made, and Given that member's name.
	SpentBy string `json:"spent_by,omitempty"`
	Given   string `json:"given,omitempty"`
	// Admitted is set once that member is stored.
	Admitted bool `json:"admitted,omitempty"`
}

// NewInvitation stores one that holds for so long. With own, it is for the hub's own machine.
func NewInvitation(ctx context.Context, kept *store.Store, address wire.Hub, invitee wire.Invitee, own bool, life time.Duration) (wire.Invitation, error) {
	pair, err := nkeys.CreateUser()
	if err != nil {
		return wire.Invitation{}, err
	}
	seed, seedErr := pair.Seed()
	public, err := pair.PublicKey()
	if err = cmp.Or(seedErr, err); err == nil {
		_, err = store.Put(ctx, kept.Grid, invitationKey+public, invitation{Invitee: invitee, Own: own, Expires: time.Now().Add(life).UTC()}, 0)
	}
	return wire.Invitation{Hub: address, Seed: string(seed), Name: invitee.Name, Host: !invitee.Desk}, err
}

// NameOfKey returns the name under which the holder of a key may ask, or "" if it may not connect.
func NameOfKey(ctx context.Context, kept *store.Store, public string) string {
	if name, _, err := store.Get[string](ctx, kept.Grid, keyKey+public); err == nil {
		return name
	}
	// One that is spent or expired is let in, to be told so.
	if _, _, err := store.Get[invitation](ctx, kept.Grid, invitationKey+public); err == nil {
		return wire.GuestName(public)
	}
	return ""
}

// invitations is the hub's dealings with those who are no members yet.
type invitations struct{ *Hub }

// invite returns an invitation for one name. A desk may be left to give its own.
func (h invitations) invite(ctx context.Context, _ asker, invitee wire.Invitee) (string, error) {
	if err := wire.CheckName("machine's name", invitee.Name); err != nil && invitee != (wire.Invitee{Desk: true}) {
		return "", err
	} else if h.isTaken(invitee.Name) {
		return "", errTaken(invitee.Name)
	}
	made, err := NewInvitation(ctx, h.store, h.Address, invitee, false, wire.InvitationLife)
	return made.String(), err
}

func (h invitations) isTaken(name string) bool {
	return locked(h.Hub, func() bool { return h.members[name] != nil })
}

func errTaken(name string) error {
	return fmt.Errorf("the grid has a member %s already; choose another name, or first: muster hosts remove %[1]s", name)
}

// join spends an invitation. The member that has spent it may ask again, in case it missed the answer.
func (h invitations) join(ctx context.Context, from asker, joining wire.Joining) (wire.Welcome, error) {
	h.joining.Lock()
	defer h.joining.Unlock()
	key, found, revision, err := h.find(ctx, joining.Secret)
	const next = "ask for a new one, from muster hosts invite NAME"
	switch {
	case err != nil:
		return wire.Welcome{}, err
	case !regexp.MustCompile(`^[A-Z0-9]{56}$`).MatchString(joining.Key):
		return wire.Welcome{}, errors.New("the new member's key is malformed")
	case found.SpentBy != "" && found.SpentBy != joining.Key:
		return wire.Welcome{}, errors.New("this invitation was used already, and each is for one machine; " + next)
	case time.Now().After(found.Expires):
		return wire.Welcome{}, errors.New("this invitation has expired, since each holds for an hour; " + next)
	case found.Desk && !joining.Desk:
		return wire.Welcome{}, errors.New("this invitation is for a desk; use it with muster join, or get one for a host, from muster hosts invite NAME")
	case !found.Desk && joining.Desk:
		return wire.Welcome{}, errors.New("this invitation is for a host; use it with muster serve, or get one for a desk, from muster hosts invite NAME --desk")
	}
	if found.SpentBy == "" {
		if found.Given, err = h.nameFor(found, from, joining); err != nil {
			return wire.Welcome{}, err
		}
		found.SpentBy = joining.Key
		if _, err := put(ctx, h.Hub, h.store.Grid, key, found, revision); err != nil {
			return wire.Welcome{}, err
		}
	} else if !h.isTaken(found.Given) && found.Admitted {
		return wire.Welcome{}, errors.New("this invitation was used already, and its member removed; " + next)
	}
	return wire.Welcome{Name: found.Given}, h.admit(ctx, key, found)
}

func (h invitations) find(ctx context.Context, secret string) (key string, found invitation, revision uint64, err error) {
	unknown := errors.New("the hub does not know this invitation; ask for a new one, from muster hosts invite NAME")
	pair, err := nkeys.FromSeed([]byte(secret))
	if err != nil {
		return "", found, 0, unknown
	}
	public, _ := pair.PublicKey() // A pair from a seed has one.
	key = invitationKey + public
	found, revision, err = store.Get[invitation](ctx, h.store.Grid, key)
	if errors.Is(err, store.ErrNoRecord) {
		err = unknown
	}
	return key, found, revision, err
}

// nameFor gives a machine whose invitation names nobody its own name, with a number if that is taken.
func (h invitations) nameFor(found invitation, from asker, joining wire.Joining) (string, error) {
	name := cmp.Or(found.Name, joining.Name)
	isExternal := h.Cut == nil
	switch err := wire.CheckName("machine's name", name); {
	case err != nil:
		return "", err
	case isExternal && from.name != name:
		return "", fmt.Errorf("the invitation is for %s, and this user of the cluster is %s", name, from.name)
	case h.isTaken(name) && (found.Name != "" || isExternal):
		return "", errTaken(name)
	}
	given := name
	for number := 2; h.isTaken(given); number++ {
		given = fmt.Sprintf("%.36s-%d", name, number)
	}
	return given, nil
}

// admit can be repeated, as after the death of the hub.
func (h invitations) admit(ctx context.Context, key string, spent invitation) error {
	if spent.Admitted {
		return nil
	}
	if _, err := store.Put(ctx, h.store.Grid, keyKey+spent.SpentBy, spent.Given, 0); err != nil && !errors.Is(err, store.ErrOvertaken) {
		return err
	}
	if !h.isTaken(spent.Given) {
		record := memberRecord{Key: spent.SpentBy, Desk: spent.Desk, Own: spent.Own && spent.Desk}
		revision, err := put(ctx, h.Hub, h.store.Grid, memberKey+spent.Given, record, 0)
		if err != nil {
			return err
		}
		h.mu.Lock()
		h.members[spent.Given] = newMember(spent.Given, record, revision)
		h.mu.Unlock()
	}
	_, revision, err := store.Get[invitation](ctx, h.store.Grid, key)
	if err == nil {
		spent.Admitted = true
		_, err = put(ctx, h.Hub, h.store.Grid, key, spent, revision)
	}
	return err
}
