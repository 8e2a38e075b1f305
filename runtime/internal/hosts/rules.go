// Package hosts is the only way from a sandbox to the network: a proxy that lets through the hosts that are allowed.
package hosts

import (
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/agent-muster/muster/config"
)

// Rules gives an action for each pattern, as config.Hosts describes them.
type Rules map[string]string

// Decide returns the action of the most exact rule for a host and a port, or "" if there is none.
func (r Rules) Decide(host, port string) config.Action {
	action, best := config.Action(""), -1
	for pattern, said := range r {
		rank := rankOf(pattern, host, port)
		if rank > best || rank == best && rank >= 0 && strictness(config.Action(said)) > strictness(action) {
			action, best = config.Action(said), rank
		}
	}
	return action
}

// Names reports whether a rule that does not deny it has this very address.
func (r Rules) Names(address netip.Addr, port string) bool {
	named := Rules{}
	for pattern, said := range r {
		if host, _ := split(pattern); !strings.HasPrefix(host, "*") {
			named[pattern] = said
		}
	}
	action := named.Decide(address.String(), port)
	return action == config.Allow || action == config.Ask
}

func strictness(action config.Action) int {
	return slices.Index([]config.Action{config.Allow, config.Ask, config.Deny}, action)
}

func split(pattern string) (host, port string) {
	host, port, err := net.SplitHostPort(pattern)
	if err != nil {
		host = pattern
	}
	if address, err := netip.ParseAddr(host); err == nil {
		host = address.Unmap().String()
	}
	return host, port
}

// rankOf is higher for a pattern that says more of the host, and then of the port. It is -1 for one that does not match.
func rankOf(pattern, host, port string) int {
	name, ruledPort := split(pattern)
	portRank := -1
	switch {
	case ruledPort == port:
		portRank = 2
	case ruledPort == "" && (port == "80" || port == "443"):
		portRank = 1
	case ruledPort == "*":
		portRank = 0
	}
	suffix, isWild := strings.CutPrefix(name, "*")
	switch {
	case portRank < 0:
		return -1
	case name == host:
		return 3*(len(host)+1) + portRank
	case isWild && strings.HasSuffix(host, suffix):
		return 3*len(suffix) + portRank
	default:
		return -1
	}
}
