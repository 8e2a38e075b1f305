package entry

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Executable is the path of this binary. After an upgrade it leads to the new one.
func Executable() string {
	path, _ := os.Executable() // Starting "" fails with a reason of its own.
	return path
}

// Rename does nothing, since macOS names a process after its file.
func Rename(string) {}

func becomeKeeper() {
	// A "pkill muster" must leave the keeper to clean up. Unlike Ignore, Notify is not inherited.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM)
}

// kept returns the keeper's descendants, and those of the sessions that it started. macOS has no
// subreaper, so a process that has left both its session and its parent cannot be found.
func (k *keeper) kept() []process {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // With no list, there is nothing to signal.
	var all []process
	exists := map[int]bool{}
	for _, info := range infos {
		pid := int(info.Proc.P_pid)
		session, _ := unix.Getsid(pid) // -1 matches no session.
		all, exists[pid] = append(all, process{pid: pid, parent: int(info.Eproc.Ppid), session: session}), true
	}
	sessions := map[int]bool{}
	k.mu.Lock()
	for _, pid := range k.pids {
		// A process with the pid of a program that has exited is a stranger, and so is its session.
		_, running := k.running[pid]
		sessions[pid] = running || !exists[pid]
	}
	k.mu.Unlock()
	self := os.Getpid()
	return withDescendants(all, func(p process) bool { return p.parent == self || sessions[p.session] })
}

// Uptime reads a clock that nobody sets, and that runs on while the machine sleeps, as this one does on macOS.
func Uptime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // macOS has had it since 10.12.
	return time.Duration(now.Nano())
}
