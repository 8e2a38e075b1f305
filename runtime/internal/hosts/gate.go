package hosts

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

const (
	dialTimeout = 30 * time.Second
	// maxName is the longest name that DNS has.
	maxName = 253
)

// Person is whoever decides about the hosts that the rules leave open.
type Person interface {
	// Ask returns nil once HOST:PORT is allowed. Otherwise its error says why not.
	Ask(ctx context.Context, address string) error
	// Refused is told of each connection that was not made.
	Refused(refusal *RefusedError)
}

// RefusedError says why a connection was not made.
type RefusedError struct{ Address, Reason string }

func (r *RefusedError) Error() string { return "the sandbox refused " + r.Address + ": " + r.Reason }

// Gate makes the connections that a run may make.
type Gate struct {
	Policy artifacts.Sandbox
	Person Person
}

// Dial connects to HOST:PORT. If it may not, the error is a *RefusedError.
func (g Gate) Dial(ctx context.Context, _, address string) (net.Conn, error) {
	conn, err := g.dial(ctx, address)
	if refusal, refused := errors.AsType[*RefusedError](err); refused {
		g.Person.Refused(refusal)
		return nil, refusal
	}
	return conn, err
}

// dial judges a name before it resolves that, since a look-up already carries the name away.
func (g Gate) dial(ctx context.Context, address string) (net.Conn, error) {
	host, port, ok := normalize(address)
	if !ok {
		return nil, &RefusedError{fmt.Sprintf("%.80q", address), "that is no host and port"}
	}
	address = net.JoinHostPort(host, port)
	rules, action := Rules(g.Policy.Hosts), g.decide(host, port)
	check := func(resolved netip.Addr) error {
		if resolved = resolved.Unmap(); isInternal(resolved) && !rules.Names(resolved, port) {
			return &RefusedError{address, fmt.Sprintf("%s is on this machine or its own network, and sandbox.hosts does not name that address", resolved)}
		}
		return nil
	}
	literal, notLiteral := netip.ParseAddr(host)
	switch {
	case action == "":
		return nil, &RefusedError{address, "no rule of sandbox.hosts is for port " + port}
	case action == config.Deny:
		return nil, &RefusedError{address, "sandbox.hosts denies it"}
	case notLiteral == nil && check(literal) != nil:
		return nil, check(literal)
	case action == config.Ask:
		if err := g.Person.Ask(ctx, address); err != nil {
			return nil, &RefusedError{address, err.Error()}
		}
	}
	// This sees the very address that is dialled, so a second answer of the name's server changes nothing.
	dialer := net.Dialer{Timeout: dialTimeout, Control: func(_, resolved string, _ syscall.RawConn) error {
		target, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return err
		}
		return check(target.Addr())
	}}
	return dialer.DialContext(ctx, "tcp", address)
}

func (g Gate) decide(host, port string) config.Action {
	users, projects := Rules(g.Policy.Hosts).Decide(host, port), Rules(g.Policy.ProjectHosts).Decide(host, port)
	if users != "" && strictness(projects) > strictness(users) {
		return projects
	}
	return users
}

// normalize gives each host one spelling, so that no other gets past a rule that denies it.
func normalize(address string) (host, port string, ok bool) {
	host, port, err := net.SplitHostPort(address)
	number, portErr := strconv.ParseUint(port, 10, 16)
	host, port = strings.ToLower(strings.TrimSuffix(host, ".")), fmt.Sprint(number)
	if err != nil || portErr != nil || len(host) > maxName {
		return "", "", false
	} else if literal, err := netip.ParseAddr(host); err == nil {
		return literal.Unmap().String(), port, literal.Zone() == ""
	}
	// The last part starts with a letter, or a resolver might take the name for an address.
	return host, port, regexp.MustCompile(`^([a-z0-9_-]+\.)*[a-z][a-z0-9_-]*$`).MatchString(host)
}

// isInternal reports whether an address may lead to something that trusts this machine.
func isInternal(address netip.Addr) bool {
	// Carriers and mesh VPNs use the first, and the last two carry an IPv4 address inside.
	for _, reserved := range []string{"100.64.0.0/10", "0.0.0.0/8", "198.18.0.0/15", "64:ff9b::/96", "2002::/16"} {
		if netip.MustParsePrefix(reserved).Contains(address) {
			return true
		}
	}
	own, _ := net.InterfaceAddrs() // Then only the ranges count.
	return !address.IsGlobalUnicast() || address.IsPrivate() || slices.ContainsFunc(own, func(own net.Addr) bool {
		prefix, err := netip.ParsePrefix(own.String())
		return err == nil && prefix.Addr().Unmap() == address
	})
}
