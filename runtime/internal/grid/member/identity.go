// Package member is one machine's part in a grid: who it is, its connection to the hub, and what it reports.
package member

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/nats-io/nkeys"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/durable"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
)

// Identity is all that a member needs to reach its hub.
type Identity struct {
	Format int      `json:"format"`
	Name   string   `json:"name"`
	Hub    wire.Hub `json:"hub"`
	// Seed is its private key. On an external cluster, the file Creds has its user in place of that.
	Seed  string `json:"seed"`
	Creds string `json:"creds,omitempty"`
	// Invited is the Digest of the invitation that it has spent.
	Invited string `json:"invited,omitempty"`
}

// Digest tells invitations apart, and gives none away.
func Digest(invitation wire.Invitation) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(invitation.Seed)))
}

// Role is what a member does. One machine may have an identity for each.
type Role string

// The roles.
const (
	Desk Role = "desk"
	Host Role = "host"
)

// KeysDir is the folder with a machine's identities, and with a hub's certificate.
func KeysDir(paths config.Paths) string { return filepath.Join(paths.Config, "grid-keys") }

// File is where a machine keeps its identity for a role.
func (r Role) File(paths config.Paths) string {
	return filepath.Join(KeysDir(paths), string(r)+".json")
}

// Load reads an identity. ok is false if there is none.
func Load(paths config.Paths, role Role) (identity Identity, ok bool, err error) {
	err = durable.Load(role.File(paths), &identity)
	if errors.Is(err, fs.ErrNotExist) {
		return identity, false, nil
	}
	return identity, err == nil, err
}

// Save writes an identity so that only its user can read it.
func (i Identity) Save(paths config.Paths, role Role) error {
	i.Format = artifacts.Format
	if err := os.MkdirAll(KeysDir(paths), 0o700); err != nil {
		return err
	}
	return durable.Save(role.File(paths), i)
}

// OwnName is the name that a machine goes by unless it is given another.
func OwnName() string {
	name, _ := os.Hostname() // Any name will do.
	name, _, _ = strings.Cut(strings.ToLower(name), ".")
	name = strings.Trim(regexp.MustCompile(`[^a-z0-9_-]+`).ReplaceAllString(name, "-"), "-_")
	name = name[:min(len(name), 32)]
	if wire.CheckName("name", name) != nil {
		return "machine"
	}
	return name
}

// Joining is a machine's request to become a member.
type Joining struct {
	Invitation wire.Invitation
	Role       Role
	// Name counts if the invitation has none. Creds is for an external cluster.
	Name, Creds string
	// Patience is how long the hub may be out of reach.
	Patience time.Duration
}

// Join spends an invitation, and saves the identity that comes of it. The private key never leaves this machine.
func Join(ctx context.Context, paths config.Paths, joining Joining) (Identity, error) {
	invitation := joining.Invitation
	guestKey, err := nkeys.FromSeed([]byte(invitation.Seed))
	if err != nil {
		return Identity{}, errors.New("the invitation is damaged; paste all of the line that was printed")
	} else if joining.Name != "" && invitation.Name != "" && joining.Name != invitation.Name {
		return Identity{}, fmt.Errorf("this invitation is for the name %s; leave out --name", invitation.Name)
	} else if err := os.MkdirAll(KeysDir(paths), 0o700); err != nil {
		return Identity{}, artifacts.WriteError("keep this machine's key", err)
	}
	ownKey, err := nkeys.CreateUser()
	if err != nil {
		return Identity{}, err
	}
	// None of these can fail for a pair that has its seed.
	guestPublic, _ := guestKey.PublicKey()
	ownPublic, _ := ownKey.PublicKey()
	ownSeed, _ := ownKey.Seed()

	name := cmp.Or(invitation.Name, joining.Name, OwnName())
	if err := wire.CheckName("machine's name", name); err != nil {
		return Identity{}, err
	}
	guest := Identity{Name: wire.GuestName(guestPublic), Hub: invitation.Hub, Seed: invitation.Seed, Creds: joining.Creds}
	if invitation.Certificate == nil {
		guest.Name = name
	}
	conn, err := Connect(guest)
	if err != nil {
		return Identity{}, err
	}
	defer conn.Close()
	question := wire.Joining{Secret: invitation.Seed, Name: name, Key: ownPublic, Desk: joining.Role == Desk}
	welcome, err := Insist(ctx, conn, joining.Patience, wire.Join, question)
	if wire.CodeOf(err) == wire.Removed && invitation.Certificate != nil {
		return Identity{}, errors.New("the hub does not know this invitation; ask for a new one, from muster hosts invite NAME")
	} else if err != nil {
		return Identity{}, err
	}
	identity := Identity{Name: welcome.Name, Hub: conn.hubByWhatWorked(), Seed: string(ownSeed), Creds: joining.Creds, Invited: Digest(invitation)}
	return identity, identity.Save(paths, joining.Role)
}
