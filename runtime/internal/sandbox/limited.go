package sandbox

import (
	"cmp"
	"net"
	"sync"
)

// limitedListener has at most maxConnections open. Unlike netutil's, its connections can still be closed one way.
type limitedListener struct {
	net.Listener
	slots  chan struct{}
	closed chan struct{}
	once   sync.Once
}

func limited(listener net.Listener) net.Listener {
	return &limitedListener{Listener: listener, slots: make(chan struct{}, maxConnections), closed: make(chan struct{})}
}

func (l *limitedListener) Accept() (net.Conn, error) {
	select {
	case l.slots <- struct{}{}:
	case <-l.closed:
		return nil, net.ErrClosed
	}
	conn, err := l.Listener.Accept()
	tcp, isTCP := conn.(*net.TCPConn)
	if !isTCP {
		<-l.slots
		return nil, cmp.Or(err, net.ErrClosed)
	}
	return limitedConn{tcp, sync.OnceFunc(func() { <-l.slots })}, nil
}

func (l *limitedListener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return l.Listener.Close()
}

type limitedConn struct {
	*net.TCPConn
	release func()
}

func (c limitedConn) Close() error {
	defer c.release()
	return c.TCPConn.Close()
}
