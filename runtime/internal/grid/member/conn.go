package member

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/wait"
)

const (
	// answerPatience is how long an answer may take, beyond what the hub holds a question open for.
	answerPatience = 10 * time.Second
	// Pause lies between two tries of what the hub has not answered.
	Pause = 100 * time.Millisecond
)

// errWrongCertificate is returned for a server that is not the one which gave the invitation.
var errWrongCertificate = errors.New("the server there has another certificate than the grid's")

// Conn is a member's connection, which comes back by itself. It is safe for concurrent use.
type Conn struct {
	Identity
	nats *nats.Conn
	// trouble is why it last failed, and broken is closed and replaced each time that it does.
	trouble atomic.Pointer[error]
	broken  atomic.Pointer[chan struct{}]
}

// Connect returns at once if the hub is out of reach, and goes on trying.
func Connect(identity Identity) (*Conn, error) {
	c := &Conn{Identity: identity}
	c.broken.Store(new(make(chan struct{})))
	options, err := Options(identity)
	if err != nil {
		return nil, err
	}
	note := func(_ *nats.Conn, err error) {
		if err != nil {
			c.trouble.Store(&err)
		}
	}
	c.nats, err = nats.Connect(strings.Join(identity.Hub.Addresses, ","), append(options,
		nats.CustomInboxPrefix(wire.Inbox(identity.Name)), nats.RetryOnFailedConnect(true), nats.ReconnectErrHandler(note),
		nats.ErrorHandler(func(conn *nats.Conn, _ *nats.Subscription, err error) { note(conn, err) }),
		nats.ReconnectHandler(func(*nats.Conn) { c.trouble.Store(nil) }),
		nats.DisconnectErrHandler(func(*nats.Conn, error) { close(*c.broken.Swap(new(make(chan struct{})))) }))...)
	if err != nil {
		return nil, fmt.Errorf("connect to the hub: %w", err)
	}
	return c, nil
}

// Options are those of every connection to a hub or to its cluster.
func Options(identity Identity) ([]nats.Option, error) {
	options := []nats.Option{
		nats.Name("muster " + identity.Name), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(250 * time.Millisecond), nats.ReconnectJitter(50*time.Millisecond, 50*time.Millisecond),
		nats.PingInterval(2 * time.Second), nats.MaxPingsOutstanding(3),
		// A question that was kept back would arrive when its sender has long given up.
		nats.ReconnectBufSize(-1),
	}
	if identity.Hub.Certificate == nil {
		user, err := userOf(identity.Creds)
		return append(options, user...), err
	}
	pair, err := nkeys.FromSeed([]byte(identity.Seed))
	if err != nil {
		return nil, fmt.Errorf("this machine's key for the grid is damaged (%w); join again", err)
	}
	public, _ := pair.PublicKey() // A pair from a seed has one.
	return append(options, nats.Nkey(public, pair.Sign), nats.DontRandomize(), nats.TLSHandshakeFirst(), nats.Secure(pinnedTo(identity.Hub.Certificate))), nil
}

// pinnedTo accepts one certificate, whatever its names and its issuer.
func pinnedTo(sum []byte) *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		InsecureSkipVerify: true, //nolint:gosec // The check below is the stricter one.
		VerifyConnection: func(state tls.ConnectionState) error {
			if shown := sha256.Sum256(state.PeerCertificates[0].Raw); !bytes.Equal(shown[:], sum) {
				return errWrongCertificate
			}
			return nil
		},
	}
}

// userOf reads a file of NATS credentials, or one with the seed of an NKey.
func userOf(creds string) ([]nats.Option, error) {
	if creds == "" {
		return nil, nil
	}
	data, err := os.ReadFile(creds)
	if err != nil {
		return nil, fmt.Errorf("read the user for the cluster: %w", err)
	} else if bytes.Contains(data, []byte("USER JWT")) {
		return []nats.Option{nats.UserCredentials(creds)}, nil
	}
	option, err := nats.NkeyOptionFromSeed(creds)
	if err != nil {
		return nil, fmt.Errorf("%s holds neither NATS credentials nor the seed of a user's NKey (%w)", creds, err)
	}
	return []nats.Option{option}, nil
}

// Close ends the connection.
func (c *Conn) Close() { c.nats.Close() }

// hubByWhatWorked has first the address that is connected, since each that leads nowhere costs a wait.
func (c *Conn) hubByWhatWorked() wire.Hub {
	hub := c.Hub
	connected, err := url.Parse(c.nats.ConnectedUrl())
	if err != nil || !slices.Contains(hub.Addresses, connected.Host) {
		return hub
	}
	others := slices.DeleteFunc(slices.Clone(hub.Addresses), func(address string) bool { return address == connected.Host })
	hub.Addresses = append([]string{connected.Host}, others...)
	return hub
}

// Call asks the hub once. Every failure to get an answer is a wire.Error.
func Call[Q, A any](ctx context.Context, c *Conn, verb wire.Verb[Q, A], question Q) (answer A, err error) {
	data, err := json.Marshal(question)
	if err != nil {
		return answer, err
	}
	patience := answerPatience
	if name := string(verb); name == string(wire.Orders) || name == string(wire.Follow) {
		patience = wire.HoldOpen + 2*time.Second
	}
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	broken := *c.broken.Load()
	go func() {
		select {
		case <-broken: // No answer can come now.
			cancel()
		case <-asking.Done():
		}
	}()
	message, err := c.nats.RequestWithContext(asking, wire.Subject(c.Name, string(verb)), data)
	if err != nil {
		return answer, c.explain(err)
	}
	var reply wire.Reply[A]
	if err := json.Unmarshal(message.Data, &reply); err != nil {
		return answer, fmt.Errorf("read the hub's answer: %w", err)
	} else if reply.Fault != nil {
		return answer, reply.Fault
	}
	return reply.Answer, nil
}

func (c *Conn) explain(err error) error {
	if trouble := c.trouble.Load(); trouble != nil && !c.nats.IsConnected() {
		err = *trouble
	}
	where := c.Hub.Addresses[0]
	switch text := strings.ToLower(err.Error()); {
	case errors.Is(err, nats.ErrMaxPayload):
		return wire.Errorf(wire.Refused, "the message is too large for the grid")
	case strings.Contains(text, errWrongCertificate.Error()):
		return wire.Errorf(wire.Down, "nothing was sent to %s, since %v; if the hub was set up anew, join it again", where, errWrongCertificate)
	case strings.Contains(text, "authorization violation"):
		return wire.Errorf(wire.Removed, "the hub at %s refuses this machine, as it does one that was removed; ask for a new invitation, from muster hosts invite NAME", where)
	case errors.Is(err, nats.ErrReconnectBufExceeded), errors.Is(err, nats.ErrNoServers), errors.Is(err, nats.ErrNoResponders), errors.Is(err, context.Canceled):
		return wire.Errorf(wire.Down, "the hub at %s cannot be reached; see that muster serve runs there", where)
	}
	return wire.Errorf(wire.Down, "the hub at %s cannot be reached (%v); see that muster serve runs there", where, err)
}

// Insist is Call, again and again while the hub is down, for so long. With no patience, it goes on until ctx ends, even
// if the hub turns the member away, as one does that is starting or stopping.
func Insist[Q, A any](ctx context.Context, c *Conn, patience time.Duration, verb wire.Verb[Q, A], question Q) (A, error) {
	for began := time.Now(); ; {
		answer, err := Call(ctx, c, verb, question)
		mayPass := wire.CodeOf(err) == wire.Down || wire.CodeOf(err) == wire.Removed && patience == 0
		if !mayPass || patience > 0 && time.Since(began) > patience || !wait.Sleep(ctx, Pause) {
			return answer, err
		}
	}
}
