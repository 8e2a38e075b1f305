package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/agent-muster/muster/runtime/internal/hosts"
)

const (
	// proxyPort is above those that the kernel gives out, and those that servers are given.
	proxyPort = 61801
	// maxConnections is how many connections one listener has open at a time. More wait, so that no
	// agent can use up the descriptors of its runner.
	maxConnections = 256
	connectTimeout = 5 * time.Second
)

// network joins a box's loopback to what is outside: the proxy, the machine's own ports, and the ports that lead in.
type network struct {
	box *Box

	mu sync.Mutex
	// forwarded has the port outside for each port inside.
	forwarded map[int]int
}

func (n *network) gate() hosts.Gate {
	return hosts.Gate{Policy: n.box.spec.Policy, Person: n.box.spec.Person}
}

func (n *network) open() error {
	listener, err := n.listen(proxyPort)
	if err != nil {
		return err
	}
	proxy := n.gate().Proxy()
	context.AfterFunc(n.box.life, func() { _ = proxy.Close() }) // Its clients have gone.
	n.box.workers.Go(func() { _ = proxy.Serve(listener) })      // It ends with Close.
	for _, port := range n.box.spec.Policy.LocalPorts {
		listener, err := n.listen(port)
		if err != nil {
			return fmt.Errorf("sandbox.local_ports: port %d: %w", port, err)
		}
		n.pass(listener, func() (net.Conn, error) {
			return (&net.Dialer{Timeout: connectTimeout}).DialContext(n.box.life, "tcp", net.JoinHostPort("localhost", strconv.Itoa(port)))
		})
	}
	return nil
}

// pass joins each connection that a listener gets to a new one, until the box closes.
func (n *network) pass(listener net.Listener, dial func() (net.Conn, error)) {
	context.AfterFunc(n.box.life, func() { _ = listener.Close() }) // Nobody is left to tell.
	n.box.workers.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer near.Close()
				if far, err := dial(); err == nil {
					defer far.Close()
					hosts.Splice(near, far)
				}
			}()
		}
	})
}

// socket returns a socket of the box's network, once act has bound or connected it.
func (n *network) socket(family int, act func(descriptor int) error) (*os.File, error) {
	socket, err := n.box.inside.Socket(family)
	if err != nil {
		return nil, err
	} else if err := act(int(socket.Fd())); err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return socket, nil
}

func (n *network) listenFree() (net.Listener, error) { return n.listen(0) }

func (n *network) listen(port int) (net.Listener, error) {
	socket, err := n.socket(syscall.AF_INET, func(descriptor int) error {
		if err := syscall.Bind(descriptor, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}); err != nil {
			return err
		}
		return syscall.Listen(descriptor, syscall.SOMAXCONN)
	})
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	listener, err := net.FileListener(socket)
	if err != nil {
		return nil, err
	}
	return limited(listener), nil
}

// dial connects to a port inside. A server that is told to listen on localhost may have only IPv6.
func (n *network) dial(port int) (net.Conn, error) {
	connect := func(address syscall.Sockaddr) func(int) error {
		return func(descriptor int) error {
			timeout := syscall.NsecToTimeval(connectTimeout.Nanoseconds())
			if err := syscall.SetsockoptTimeval(descriptor, syscall.SOL_SOCKET, syscall.SO_SNDTIMEO, &timeout); err != nil {
				return err
			}
			err := error(syscall.EINTR)
			for errors.Is(err, syscall.EINTR) {
				err = syscall.Connect(descriptor, address)
			}
			if errors.Is(err, syscall.EISCONN) { // The call that was interrupted went on.
				return nil
			}
			return err
		}
	}
	socket, err := n.socket(syscall.AF_INET, connect(&syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}))
	if err != nil {
		socket, err = n.socket(syscall.AF_INET6, connect(&syscall.SockaddrInet6{Addr: [16]byte{15: 1}, Port: port}))
	}
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	return net.FileConn(socket)
}

// Forward returns a port of the machine's loopback that leads to a port inside, until the box closes.
func (b *Box) Forward(port int) (int, error) {
	n := b.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if outer, known := n.forwarded[port]; known {
		return outer, nil
	}
	listener, err := (&net.ListenConfig{}).Listen(b.life, "tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	n.pass(listener, func() (net.Conn, error) { return n.dial(port) })
	_, outer, _ := net.SplitHostPort(listener.Addr().String()) // It is a TCP address.
	n.forwarded[port], err = strconv.Atoi(outer)
	return n.forwarded[port], err
}
