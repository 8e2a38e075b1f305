package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"
)

// A door is a socket in a run's directory, at which another process of the user's asks for a port that leads into a box.

const doorTimeout = 10 * time.Second

// ErrNoBox says that no sandbox is behind a door.
var ErrNoBox = errors.New("no sandbox is running")

// atShortPath calls use with a name for a socket that fits the kernel's limit, however deep the folder is.
func atShortPath[T any](path string, use func(short string) (T, error)) (T, error) {
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		var none T
		return none, err
	}
	defer folder.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), filepath.Base(path)))
}

// OpenDoor serves Knock at a path, until the box closes.
func (b *Box) OpenDoor(path string) error {
	_ = os.Remove(path) // Only a kill leaves one.
	listener, err := atShortPath(path, func(short string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: short})
	})
	if err != nil {
		return fmt.Errorf("open the way to the sandbox's ports: %w", err)
	}
	listener.SetUnlinkOnClose(false)                           // The short name means another file by then.
	context.AfterFunc(b.life, func() { _ = listener.Close() }) // Nobody is left to tell.
	b.workers.Go(func() {
		defer os.Remove(path) //nolint:errcheck // One that stays answers nobody.
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			b.answer(conn)
		}
	})
	return nil
}

func (b *Box) answer(conn net.Conn) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(doorTimeout)) // A socket always takes one.
	var port int
	if _, err := fmt.Fscanln(conn, &port); err != nil {
		return
	}
	if outer, err := b.Forward(port); err == nil {
		fmt.Fprintln(conn, outer)
	}
}

// Knock returns a port of the machine's loopback that leads to a port of the box behind a door.
func Knock(ctx context.Context, path string, port int) (outer int, err error) {
	conn, err := atShortPath(path, func(short string) (net.Conn, error) { return (&net.Dialer{}).DialContext(ctx, "unix", short) })
	if err != nil {
		return 0, ErrNoBox
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(doorTimeout)) // A socket always takes one.
	fmt.Fprintln(conn, port)
	if _, err := fmt.Fscanln(conn, &outer); err != nil {
		return 0, fmt.Errorf("the sandbox gave no port (%w); try again", err)
	}
	return outer, nil
}
