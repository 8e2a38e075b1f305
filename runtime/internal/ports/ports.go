// Package ports gives each worktree ports of its own, and finds those that a run's processes listen on.
package ports

import (
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/agent-muster/muster/artifacts/filelock"
)

// The ports come in blocks, from a range below that of the kernel's own choices.
const (
	// Count is how many a worktree has.
	Count  = 10
	lowest = 20000
	blocks = 1200
)

// Claim returns the first of a worktree's ports, which stay its own for as long as its folder exists.
// Each block that was given out has a file in the state folder, with that folder's path.
func Claim(state, worktree string) (int, error) {
	dir := filepath.Join(state, "ports")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return 0, err
	}
	lock, err := filelock.Open(dir, filelock.Exclusive)
	if err != nil {
		return 0, err
	}
	defer filelock.Release(lock)
	// Fleets with other state folders begin elsewhere.
	start := int(crc32.ChecksumIEEE([]byte(worktree)) % blocks)
	free := 0
	for step := range blocks {
		first := lowest + (start+step)%blocks*Count
		owner, err := os.ReadFile(filepath.Join(dir, strconv.Itoa(first)))
		if string(owner) == worktree {
			return first, nil
		}
		if _, gone := os.Stat(string(owner)); free == 0 && gone != nil && areFree(first) {
			free = first
		}
		// No file is ever removed, and a block that is passed over gets one. So the worktree has none further on.
		if err != nil && free != 0 {
			break
		} else if err != nil {
			_ = os.WriteFile(filepath.Join(dir, strconv.Itoa(first)), nil, 0o600) // The next write fails too.
		}
	}
	if free == 0 {
		return 0, errors.New("all 1,200 blocks of ports belong to worktrees; apply or discard some")
	}
	return free, os.WriteFile(filepath.Join(dir, strconv.Itoa(free)), []byte(worktree), 0o600)
}

// areFree only binds, since to listen would let a client in.
func areFree(first int) bool {
	// A process that started meanwhile would keep the port.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for port := first; port < first+Count; port++ {
		socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
		if err != nil {
			return false
		}
		err = syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port})
		_ = syscall.Close(socket) // Nothing was written to it.
		if errors.Is(err, syscall.EADDRINUSE) {
			return false
		}
	}
	return true
}
