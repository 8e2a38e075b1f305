// Package entry is the keeper's side of package keeper. It takes over the process from init.
//
// Go initialises packages in the order of their paths, each as soon as its imports are ready. Importing
// only os and what os needs puts this one ahead of nearly all the others, so a keeper never pays for
// their start-up time or memory. Even strings or os/signal would undo that.
package entry

import (
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// Name is the argv[0] of a keeper. Its arguments are a lock file, and then the argv to run if the runner dies.
const Name = "muster-keeper"

// InsidePath is the argv[0] of the keeper in a sandbox. Its argument is the limit on processes there.
const InsidePath = "/sandbox/" + Name

// What the runner and the keeper say to each other. Each message begins with one of these, and the
// number of the program that it is about.
const (
	Start     = "start" // path, folder, count of arguments, arguments, environment; three descriptors
	Terminate = "terminate"
	Kill      = "kill"
	Clear     = "clear"  // end every process
	Leave     = "leave"  // the socket is about to close on purpose
	Root      = "root"   // send a descriptor of /
	Socket    = "socket" // address family; send a TCP socket
	Lease     = "lease"  // the path of a lease, and the runner's pid; end them all when it lapses

	Started = "started" // pid
	Refused = "refused" // errno
	Exited  = "exited"  // exit code
	Cleared = "cleared"
	Opened  = "opened" // one descriptor
)

const (
	// maxOrder is more bytes than the kernel lets a program start with.
	maxOrder = 1 << 30
	// grace is how long processes have between SIGTERM and SIGKILL.
	grace = 500 * time.Millisecond
	// patience bounds the wait for processes that even SIGKILL does not end, such as those of another user.
	patience = 1500 * time.Millisecond
)

func init() { //nolint:gochecknoinits // See the package's comment.
	switch {
	case len(os.Args) >= 2 && os.Args[0] == Name:
		serve(os.Args[1], os.Args[2:])
		syscall.Exit(0) // Under the race detector os.Exit lingers for a second, and whoever closes a keeper waits for its end.
	case len(os.Args) == 2 && os.Args[0] == InsidePath && os.Getpid() == 1:
		serveInside(os.Args[1])
		syscall.Exit(0)
	case len(os.Args) >= 2 && os.Args[0] == TetherName:
		syscall.Exit(tether(os.Args[1:]))
	}
}

type keeper struct {
	// socket is the descriptor that leads to the runner.
	socket int

	mu sync.Mutex
	// running maps the pid of each program that has not exited to its number, and pids is the reverse,
	// for all that were started.
	running map[int]string
	pids    map[string]int
	// childless is set while there is no child at all, adopted ones included.
	childless bool
	spawned   chan struct{}
}

func newKeeper(socket int) *keeper {
	return &keeper{socket: socket, running: map[int]string{}, pids: map[string]int{}, childless: true, spawned: make(chan struct{}, 1)}
}

func serve(lockFile string, afterDeath []string) {
	const socket = 3
	syscall.CloseOnExec(socket)
	becomeKeeper()
	// After a crash, the keeper before this one may still be ending the run's processes.
	if lock, err := syscall.Open(lockFile, syscall.O_RDWR|syscall.O_CREAT|syscall.O_CLOEXEC, 0o600); err == nil {
		for err = syscall.EINTR; err == syscall.EINTR; {
			err = syscall.Flock(lock, syscall.LOCK_EX)
		}
	}
	k := newKeeper(socket)
	go k.reap()
	left := k.takeOrders()
	k.clear()
	if !left && len(afterDeath) > 0 {
		_ = syscall.Exec(Executable(), afterDeath, os.Environ()) // Whoever looks at the run next records its loss.
	}
}

// takeOrders carries out the runner's messages until it leaves or dies.
func (k *keeper) takeOrders() (left bool) {
	for {
		message, files, err := Receive(k.socket, maxOrder)
		if err != nil || len(message) < 2 {
			return false
		}
		switch number := message[1]; message[0] {
		case Start:
			k.start(number, message[2:], files)
		case Terminate:
			k.terminate(number)
		case Kill:
			k.kill(number)
		case Clear:
			k.clear()
			k.mu.Lock()
			k.tell(Cleared, number, 0)
			k.mu.Unlock()
		case Root:
			root, err := syscall.Open("/", syscall.O_RDONLY|syscall.O_DIRECTORY, 0)
			k.handOver(number, root, err)
		case Socket:
			family, _ := strconv.Atoi(message[2]) // The runner wrote it.
			socket, err := syscall.Socket(family, syscall.SOCK_STREAM, 0)
			k.handOver(number, socket, err)
		case Lease:
			runner, _ := strconv.Atoi(message[3]) // The runner wrote it.
			go k.holdTo(message[2], runner)
		case Leave:
			return true
		}
	}
}

// tell is called with the keeper's mutex held, which keeps messages whole.
func (k *keeper) tell(what, number string, value int, files ...int) {
	_ = Send(k.socket, []string{what, number, strconv.Itoa(value)}, files) // If the runner is dead, takeOrders finds out.
}

// handOver sends a descriptor that was just opened, or why it could not be. No program starts meanwhile, so none inherits it.
func (k *keeper) handOver(number string, descriptor int, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if errno, failed := err.(syscall.Errno); failed { //nolint:errorlint // It is a bare errno.
		k.tell(Refused, number, int(errno))
		return
	}
	k.tell(Opened, number, 0, descriptor)
	_ = syscall.Close(descriptor) // The runner has its own copy.
}

func (k *keeper) start(number string, fields []string, files []int) {
	stdio := make([]uintptr, len(files))
	for i, file := range files {
		syscall.CloseOnExec(file)
		defer syscall.Close(file) //nolint:errcheck // Nothing was written to it.
		stdio[i] = uintptr(file)
	}
	path, dir := fields[0], fields[1]
	count, _ := strconv.Atoi(fields[2]) // The runner wrote it.
	args, env := fields[3:3+count], fields[3+count:]

	k.mu.Lock()
	defer k.mu.Unlock()
	pid, err := syscall.ForkExec(path, args, &syscall.ProcAttr{Dir: dir, Env: env, Files: stdio, Sys: &syscall.SysProcAttr{Setsid: true}})
	if err != nil {
		errno, _ := err.(syscall.Errno) //nolint:errorlint // ForkExec returns bare errnos.
		k.tell(Refused, number, int(errno))
		return
	}
	k.running[pid], k.pids[number], k.childless = number, pid, false
	select {
	case k.spawned <- struct{}{}:
	default:
	}
	k.tell(Started, number, pid)
}

func (k *keeper) reap() {
	for range k.spawned {
		for {
			var status syscall.WaitStatus
			pid, err := syscall.Wait4(-1, &status, 0, nil)
			if err == syscall.EINTR {
				continue
			}
			k.mu.Lock()
			if number, ok := k.running[pid]; ok {
				delete(k.running, pid)
				k.tell(Exited, number, exitCode(status))
			}
			k.childless = err != nil && len(k.running) == 0
			k.mu.Unlock()
			if err != nil {
				break
			}
		}
	}
}

func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

func (k *keeper) terminate(number string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if pid := k.pids[number]; k.running[pid] == number {
		signalAll([]process{{pid: pid}}, syscall.SIGTERM)
	}
}

// kill ends one program's session, and all that descends from it.
func (k *keeper) kill(number string) {
	k.mu.Lock()
	session := k.pids[number]
	if other, ok := k.running[session]; ok && other != number {
		session = 0 // Its pid has gone to a later program.
	}
	k.mu.Unlock()
	if session == 0 {
		return
	}
	// The tree is read before any of it dies, since a process that loses its parent loses the link too.
	signalAll(withDescendants(k.kept(), func(p process) bool { return p.session == session }), syscall.SIGKILL)
	signalAll(withDescendants(k.kept(), func(p process) bool { return p.session == session }), syscall.SIGKILL)
}

// clear ends every process, and returns once they are gone.
func (k *keeper) clear() {
	began := time.Now()
	left := k.kept()
	signalAll(left, syscall.SIGTERM)
	signalAll(left, syscall.SIGCONT)
	for pause := time.Millisecond; len(left) > 0 && time.Since(began) < patience; pause = min(2*pause, 50*time.Millisecond) {
		time.Sleep(pause)
		left = k.kept()
		if time.Since(began) >= grace {
			signalAll(left, syscall.SIGKILL)
		}
	}
}

type process struct {
	pid, parent, session int
}

// withDescendants returns the processes that isRoot accepts, and their descendants.
func withDescendants(all []process, isRoot func(process) bool) []process {
	children := map[int][]process{}
	var members []process
	for _, p := range all {
		if isRoot(p) {
			members = append(members, p)
		} else {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i].pid]...)
		delete(children, members[i].pid)
	}
	return members
}

func signalAll(processes []process, signal syscall.Signal) {
	for _, p := range processes {
		_ = syscall.Kill(p.pid, signal) // It may have just ended.
	}
}
