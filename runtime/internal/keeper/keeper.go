// Package keeper runs a run's commands under a small process that ends them all when the run comes to
// rest, or when its runner dies in any way.
package keeper

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/runtime/internal/keeper/entry"
)

// ErrGone is returned once the keeper's process has ended.
var ErrGone = errors.New("the keeper of the run's processes was killed")

// Keeper is the runner's end of a keeper. It is safe for concurrent use.
type Keeper struct {
	socket int
	// pid is the keeper's, unless it is inside a sandbox.
	pid      int
	isInside bool
	// gone is closed when the keeper has exited.
	gone chan struct{}

	sending sync.Mutex
	closed  bool

	mu       sync.Mutex
	count    int
	programs map[string]*program
}

// helperProgram is the binary that serves as a helper, if this one does not.
var helperProgram string //nolint:gochecknoglobals // It is a fact of the process, set once as that starts.

// StartHelpersFrom has Self run another binary. Call it first in the main of one that is not muster.
func StartHelpersFrom(path string) { helperProgram = path }

// Self returns a command that runs this binary in a session of its own, with argv as given.
func Self(argv ...string) *exec.Cmd {
	return &exec.Cmd{Path: cmp.Or(helperProgram, entry.Executable()), Args: argv, Dir: "/", SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
}

// Rename sets the name that top shows for this process.
func Rename(name string) { entry.Rename(name) }

// Start starts a keeper, which first waits for the one that holds lockFile to finish. If this process
// dies before Close, the keeper ends its processes and then runs this binary with the arguments afterDeath.
func Start(lockFile string, afterDeath []string) (*Keeper, error) {
	k, theirs, err := newKeeper()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	command := Self(slices.Concat([]string{entry.Name, lockFile}, afterDeath)...)
	command.ExtraFiles = []*os.File{theirs}
	if err := command.Start(); err != nil {
		_ = syscall.Close(k.socket)
		return nil, fmt.Errorf("start the keeper: %w", err)
	}
	k.pid = command.Process.Pid
	go func() {
		defer close(k.gone)
		k.listen()
		_ = command.Wait() // How it ended changes nothing.
	}()
	return k, nil
}

// newKeeper returns the runner's end of a keeper that has yet to start, and the socket for that.
func newKeeper() (*Keeper, *os.File, error) {
	// macOS cannot make the pair close on exec at once.
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, fmt.Errorf("start the keeper: %w", err)
	}
	return &Keeper{socket: pair[0], gone: make(chan struct{}), programs: map[string]*program{}}, os.NewFile(uintptr(pair[1]), "keeper"), nil
}

// PID is that of the keeper's process, from which all that it keeps descends.
func (k *Keeper) PID() int { return k.pid }

// Gone is closed when the keeper has exited.
func (k *Keeper) Gone() <-chan struct{} { return k.gone }

func (k *Keeper) newProgram() *program {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.count++
	p := &program{keeper: k, number: strconv.Itoa(k.count), started: make(chan error, 1), done: make(chan struct{})}
	k.programs[p.number] = p
	return p
}

func (k *Keeper) send(files []int, fields ...string) error {
	k.sending.Lock()
	defer k.sending.Unlock()
	if k.closed || entry.Send(k.socket, fields, files) != nil {
		return ErrGone
	}
	return nil
}

// Run starts a program under the keeper.
func (k *Keeper) Run(spec agents.Program) (agents.Process, error) {
	fields := slices.Concat([]string{spec.Path, spec.Dir, strconv.Itoa(len(spec.Args))}, spec.Args, spec.Env)
	if slices.ContainsFunc(fields, func(field string) bool { return strings.ContainsRune(field, 0) }) {
		return nil, fmt.Errorf("start %s: an argument holds a NUL character", spec.Path)
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	var files []int
	for _, file := range []*os.File{spec.Stdin, spec.Stdout, spec.Stderr} {
		if file == nil {
			file = null
		}
		files = append(files, int(file.Fd()))
	}

	p := k.newProgram()
	if err := k.send(files, append([]string{entry.Start, p.number}, fields...)...); err != nil {
		return nil, err
	}
	if err := p.awaitStart(); err != nil {
		return nil, fmt.Errorf("start %s in %s: %w", spec.Path, spec.Dir, err)
	}
	return p, nil
}

// HoldTo has the keeper kill this process, and all that it keeps, when the lease in a file lapses.
func (k *Keeper) HoldTo(lease string) error {
	return k.send(nil, entry.Lease, "", lease, strconv.Itoa(os.Getpid()))
}

// Clear ends every process under the keeper, and returns once they are gone.
func (k *Keeper) Clear() {
	p := k.newProgram()
	if k.send(nil, entry.Clear, p.number) == nil {
		select {
		case <-p.done:
		case <-k.gone:
		}
	}
}

// Close ends the keeper and what is left under it.
func (k *Keeper) Close() {
	_ = k.send(nil, entry.Leave, "") // One that is gone need not be told.
	<-k.gone
	k.sending.Lock()
	defer k.sending.Unlock()
	if !k.closed {
		k.closed = true
		_ = syscall.Close(k.socket)
	}
}

type program struct {
	keeper  *Keeper
	number  string
	started chan error
	done    chan struct{}
	// Only listen uses pid and isRunning. It sets code before it closes done, and file before it tells of the start.
	pid, code int
	isRunning bool
	file      *os.File
}

func (p *program) awaitStart() error {
	select {
	case err := <-p.started:
		return err
	case <-p.keeper.gone:
		return ErrGone
	}
}

func (p *program) Done() <-chan struct{} { return p.done }
func (p *program) ExitCode() int         { return p.code }

// With the keeper gone, listen has killed the program, so neither of these needs its error.
func (p *program) Terminate() { _ = p.keeper.send(nil, entry.Terminate, p.number) }
func (p *program) Kill()      { _ = p.keeper.send(nil, entry.Kill, p.number) }
