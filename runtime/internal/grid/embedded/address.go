package embedded

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
)

const (
	usualPort = 7422
	// maxAddresses keeps an invitation short, and the tries of a member few.
	maxAddresses = 4
)

// pickPort says early, and plainly, why the server could not listen. Its port may be server.RANDOM_PORT.
func pickPort(listen string) (host string, port int, err error) {
	host, portText, err := net.SplitHostPort(withPort(listen, usualPort))
	if err == nil {
		port, err = strconv.Atoi(portText)
	}
	if err != nil || port < 0 || port > 65535 {
		return "", 0, fmt.Errorf("--listen takes HOST:PORT, such as 0.0.0.0:%d, and not %.80q", usualPort, listen)
	} else if port == 0 {
		return host, server.RANDOM_PORT, nil
	}
	probe, err := net.Listen("tcp", net.JoinHostPort(host, portText)) //nolint:noctx // It returns at once.
	switch {
	case err == nil:
		return host, port, probe.Close()
	case listen == "":
		return host, server.RANDOM_PORT, nil
	}
	return "", 0, fmt.Errorf("the hub cannot listen: %w; free that port, or give another with --listen", err)
}

func withPort(address string, port int) string {
	if _, _, err := net.SplitHostPort(address); err == nil {
		return address
	}
	return net.JoinHostPort(strings.Trim(address, "[]"), strconv.Itoa(port))
}

func isEveryAddress(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }

func ownAddress(host string, port int) string {
	if isEveryAddress(host) {
		host = "127.0.0.1"
	}
	return withPort(host, port)
}

// advertised returns the addresses that were given, or else those of the machine that the server listens on.
func advertised(given []string, host string, port int) (addresses []string) {
	if len(given) == 0 && isEveryAddress(host) {
		given = addressesOfMachine()
	} else if len(given) == 0 {
		given = []string{host}
	}
	for _, address := range given {
		addresses = append(addresses, withPort(address, port))
	}
	return addresses
}

// addressesOfMachine ends with its name, which outlasts a change of address, and with loopback, for a tunnel.
func addressesOfMachine() (found []string) {
	interfaces, _ := net.Interfaces() // Then the name has to do.
	for _, card := range interfaces {
		isBridge := slices.ContainsFunc([]string{"docker", "br-", "veth", "virbr"}, func(prefix string) bool { return strings.HasPrefix(card.Name, prefix) })
		addresses, _ := card.Addrs() // One that has none is passed over.
		for _, address := range addresses {
			if network, ok := address.(*net.IPNet); ok && card.Flags&net.FlagUp != 0 && !isBridge && network.IP.IsGlobalUnicast() && len(found) < maxAddresses {
				found = append(found, network.IP.String())
			}
		}
	}
	if name, err := os.Hostname(); err == nil {
		found = append(found, name)
	}
	return append(found, "127.0.0.1")
}
