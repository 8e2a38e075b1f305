// Package embedded is the NATS server inside a hub: TLS with a certificate of its own, every write synced, and
// two subjects for each member.
package embedded

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/agent-muster/muster/runtime/internal/grid/wire"
)

// Options say how the server is started.
type Options struct {
	// Listen is HOST:PORT. Left empty, it is every address, at the usual port if that is free.
	Listen    string
	Advertise []string
	// StoreDir gets the streams, and KeysDir the certificate.
	StoreDir, KeysDir string
	MaxStore          int64
	Log               *slog.Logger
}

// Server is a NATS server that has started.
type Server struct {
	// Conn is the hub's own, inside the process.
	Conn *nats.Conn
	// Listen has the port that was picked. Address is for other machines, and Own for this one.
	Listen       string
	Address, Own wire.Hub

	server *server.Server
	// token lets the hub's own connection in.
	token string
	// admitting is closed once nameOf is set.
	admitting chan struct{}
	nameOf    func(ctx context.Context, publicKey string) string

	mu sync.Mutex
	// clients has the latest connections of each member.
	clients map[string][]uint64
}

// Start returns once the server listens. Members wait until Admit is called.
func Start(options Options) (*Server, error) {
	host, port, err := pickPort(options.Listen)
	if err != nil {
		return nil, err
	}
	certificate, err := certificateIn(options.KeysDir)
	if err != nil {
		return nil, fmt.Errorf("the hub's certificate: %w", err)
	}
	s := &Server{token: rand.Text(), admitting: make(chan struct{}), clients: map[string][]uint64{}}
	const roomForRecords = 16 << 30
	s.server, err = server.NewServer(&server.Options{
		ServerName: "muster", Host: cmp.Or(host, "0.0.0.0"), Port: port, NoSigs: true,
		// By default JetStream syncs every two minutes, and a power cut would bring back a run's former owner.
		JetStream: true, SyncAlways: true, StoreDir: options.StoreDir, JetStreamMaxStore: options.MaxStore + roomForRecords, JetStreamMaxMemory: 64 << 20,
		TLSConfig: &tls.Config{MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{certificate}}, TLSTimeout: 10, TLSHandshakeFirst: true,
		CustomClientAuthentication: s, AlwaysEnableNonce: true, AuthTimeout: 30, PingInterval: 10 * time.Second, DisableJetStreamBanner: true,
	})
	if err != nil {
		return nil, fmt.Errorf("start the hub's server: %w", err)
	}
	failures := &logger{Logger: options.Log, fatal: make(chan error, 1)}
	s.server.SetLogger(failures, false, false)
	s.server.Start()
	for err == nil && !s.server.ReadyForConnections(100*time.Millisecond) {
		select {
		case err = <-failures.fatal:
		default:
		}
	}
	if err == nil {
		s.Conn, err = nats.Connect("", nats.InProcessServer(s.server), nats.Token(s.token), nats.Timeout(time.Minute), nats.MaxReconnects(-1))
	}
	if err != nil {
		s.Stop()
		return nil, fmt.Errorf("start the hub's server: %w", err)
	}
	if listening, ok := s.server.Addr().(*net.TCPAddr); ok {
		port = listening.Port
	}
	sum := sha256.Sum256(certificate.Certificate[0])
	s.Listen = net.JoinHostPort(host, strconv.Itoa(port))
	s.Address = wire.Hub{Addresses: advertised(options.Advertise, host, port), Certificate: sum[:]}
	s.Own = wire.Hub{Addresses: []string{ownAddress(host, port)}, Certificate: sum[:]}
	return s, nil
}

// Admit lets members in. nameOf gives the name for a public key, or "" for one that may not connect.
func (s *Server) Admit(nameOf func(ctx context.Context, publicKey string) string) {
	s.nameOf = nameOf
	close(s.admitting)
}

// Check implements server.Authentication. A member gets its two subjects, and nothing of JetStream.
func (s *Server) Check(client server.ClientAuthentication) bool {
	given := client.GetOpts()
	if given.Token != "" {
		return subtle.ConstantTimeCompare([]byte(given.Token), []byte(s.token)) == 1
	} else if !hasSigned(given, client.GetNonce()) {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	select {
	case <-s.admitting:
	case <-ctx.Done():
		return false
	}
	name := s.nameOf(ctx, given.Nkey)
	if name == "" {
		return false
	}
	// Any protocol's number may be used, so that the hub can say which ones it speaks.
	client.RegisterUser(&server.User{Permissions: &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: []string{"muster.*.from." + name + ".>"}},
		Subscribe: &server.SubjectPermission{Allow: []string{"muster.*.to." + name + ".>"}},
	}})
	const remembered = 256
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.clients[name]
	s.clients[name] = append(known[max(0, len(known)-remembered):], client.GetID())
	return true
}

func hasSigned(given *server.ClientOpts, nonce []byte) bool {
	key, keyErr := nkeys.FromPublicKey(given.Nkey)
	signature, err := base64.RawURLEncoding.DecodeString(given.Sig)
	return errors.Join(keyErr, err) == nil && len(nonce) > 0 && key.Verify(nonce, signature) == nil
}

// Cut ends the connections of a member.
func (s *Server) Cut(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range s.clients[name] {
		_ = s.server.DisconnectClientByID(id) // Most have ended long ago.
	}
	delete(s.clients, name)
}

// Stop returns once the store is closed.
func (s *Server) Stop() {
	s.server.Shutdown()
	s.server.WaitForShutdown()
}

// logger passes on what the server says of its faults.
type logger struct {
	*slog.Logger
	fatal chan error
}

func (*logger) Noticef(string, ...any) {}
func (*logger) Debugf(string, ...any)  {}
func (*logger) Tracef(string, ...any)  {}

func (l *logger) Warnf(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !isAboutClient.MatchString(text) {
		l.Warn(text)
	}
}

// Errorf leaves out what strangers cause, since a scan of the port would fill the disk with that.
func (l *logger) Errorf(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !isAboutClient.MatchString(text) {
		l.Error(text)
	}
}

func (l *logger) Fatalf(format string, args ...any) {
	l.Errorf(format, args...)
	select {
	case l.fatal <- fmt.Errorf(format, args...):
	default:
	}
}

var isAboutClient = regexp.MustCompile(` - cid:[0-9]+ - |^Clients that`)
