// Package gridfile is the files through which muster meets muster-grid, the binary that talks to a grid.
// It has no network code, so that a machine in no grid pays nothing for one.
package gridfile

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/bell"
)

// Binary is the name of the program that talks to a grid.
const Binary = "muster-grid"

// The values of --on that name no machine and no label.
const (
	Here = "here"
	Any  = "any"
)

// ErrNoGrid is returned for what only a member of a grid can do.
var ErrNoGrid = errors.New("this machine is in no grid; run muster serve on the machine that is to do the work, and here the muster join that it prints")

// Folder is the grid's part of a state folder.
type Folder struct {
	State string
	// Env is what the link is started with.
	Env config.Env
}

// Path names a file in the folder.
func (f Folder) Path(names ...string) string {
	return filepath.Join(append([]string{f.State, "grid"}, names...)...)
}

// Exists reports whether the state folder is part of a grid.
func (f Folder) Exists() bool {
	_, err := os.Stat(f.Path())
	return err == nil
}

// The names in the folder.
const (
	// LinkLock is held by the link, LinkBell wakes it, and LinkLog has what it could tell nobody.
	LinkLock = "link.lock"
	LinkBell = "link.bell"
	LinkLog  = "link.log"
	// UsersLock is shared by those who watch the grid, and keeps the link from leaving.
	UsersLock = "users.lock"
	// Outbox is a store of its own, for runs that the hub does not have yet.
	Outbox = "outbox"
	// ParcelFile, in the directory of such a run, is what goes with it.
	ParcelFile = "parcel.json"
	// BorrowLock, in a mirror's directory, is shared by those who have borrowed the run.
	BorrowLock = "borrow.lock"
)

// Wake starts the link unless it runs already, and tells it to look for errands. It reports whether it started one.
func (f Folder) Wake() (started bool, err error) {
	// The link of a seat is part of its host's process.
	if filelock.Held(f.Path(LinkLock)) || (Seat{State: f.State}).Exists() {
		bell.Ring(f.Path(LinkBell))
		return false, nil
	}
	command, err := Command(f.Env, "link")
	if err != nil {
		return false, err
	}
	log, err := os.OpenFile(f.Path(LinkLog), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return false, fmt.Errorf("start the link to the grid: %w", err)
	}
	defer log.Close()
	command.Stderr, command.SysProcAttr = log, &syscall.SysProcAttr{Setsid: true}
	if err := command.Start(); err != nil {
		return false, fmt.Errorf("start the link to the grid: %w", err)
	}
	go command.Wait() //nolint:errcheck // It only reaps.
	return true, nil
}

// KeepLink starts the link, and keeps it from leaving until release is called.
func (f Folder) KeepLink() (release func(), err error) {
	lock, err := filelock.Open(f.Path(UsersLock), filelock.Create|filelock.Shared)
	if err != nil {
		return func() {}, err
	}
	_, err = f.Wake()
	return func() { filelock.Release(lock) }, err
}

// Command prepares a call of muster-grid, which is looked for beside this program and then on the PATH.
func Command(env config.Env, args ...string) (*exec.Cmd, error) {
	path, err := Beside(Binary)
	if err != nil {
		path, err = env.LookPath(Binary)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not beside muster or on the PATH; install both, as with: go install ./cmd/muster ./cmd/%[1]s", Binary)
	}
	// The callee starts in another folder, from which a relative MUSTER_HOME would lead astray.
	if paths, err := config.FindPaths(env); err == nil && env.Get("MUSTER_HOME") != "" {
		env = env.With("MUSTER_HOME", paths.State)
	}
	return &exec.Cmd{Path: path, Args: append([]string{Binary}, args...), Env: append([]string{}, env...), Dir: "/"}, nil
}

// Beside finds a program in the folder of this one.
func Beside(name string) (string, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return "", err
	}
	return exec.LookPath(filepath.Join(filepath.Dir(self), name))
}
