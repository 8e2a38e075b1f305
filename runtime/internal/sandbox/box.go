// Package sandbox confines the programs of a run. One Box is one bubblewrap sandbox, with a keeper as its pid 1:
//
//	runner ──▶ keeper ──▶ bwrap ──▶ keeper inside ──▶ commands, the CLI, MCP servers, gates
//
// The runner asks the keeper inside for two things beyond starting programs: a descriptor of its /, through which
// the file tools see what the commands see, and sockets of its network, on which the proxy and the ports are served.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/fileview"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/bwrap"
	"github.com/agent-muster/muster/runtime/internal/hosts"
	"github.com/agent-muster/muster/runtime/internal/keeper"
)

// leaveTimeout is how long the keeper inside has to end its processes, before all of the sandbox is killed.
const leaveTimeout = 3 * time.Second

// Spec says what a Box is to be.
type Spec struct {
	Policy artifacts.Sandbox
	// Mounts holds the worktree, and whatever else of muster's the run needs.
	Mounts []bwrap.Mount
	// Home is the folder that is the run's HOME, and Caches the one for its project's caches.
	Home, Caches string
	// Env is the user's, whose PATH names the toolchains. Secrets are the keys in it.
	Env     config.Env
	Secrets []string
	Private bwrap.Private
	Person  hosts.Person
	// Start starts a program under the keeper outside.
	Start func(agents.Program) (agents.Process, error)
	// Broken is told, at most once, if the box is killed or passes a limit.
	Broken func(error)
}

// Box is a sandbox that has started. It is safe for concurrent use.
type Box struct {
	spec    Spec
	bwrap   agents.Process
	inside  *keeper.Keeper
	root    *os.File
	network *network

	// life ends with Close.
	life    context.Context //nolint:containedctx // It owns the goroutines.
	end     context.CancelFunc
	workers sync.WaitGroup
	broken  sync.Once
}

// Open starts a sandbox. The caller closes it.
func Open(spec Spec) (*Box, error) {
	mounts, err := spec.mounts()
	if err != nil {
		return nil, err
	}
	b := &Box{spec: spec}
	b.life, b.end = context.WithCancel(context.Background())
	if err := b.start(bwrap.Layout{Mounts: mounts, TempSize: tempSize(spec.Policy)}); err != nil {
		b.end()
		return nil, err
	}
	b.network = &network{box: b, forwarded: map[int]int{}}
	if err := b.network.open(); err != nil {
		b.Close()
		return nil, fmt.Errorf("open the sandbox's network: %w", err)
	}
	b.workers.Go(b.watch)
	return b, nil
}

func (b *Box) start(layout bwrap.Layout) error {
	program, err := bwrap.Find(b.spec.Env)
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	layout.Mounts = append(layout.Mounts, bwrap.Mount{Path: self, At: keeper.InsidePath})
	complaints, stderr, err := os.Pipe()
	if err != nil {
		return err
	}
	defer complaints.Close()
	b.inside, err = keeper.StartInside(func(socket *os.File) (err error) {
		args := append(layout.Args(), keeper.InsidePath, strconv.Itoa(b.spec.Policy.Processes+processMargin))
		// Its environment would show in /proc inside, so it has none.
		b.bwrap, err = b.spec.Start(agents.Program{Path: program, Args: args, Dir: "/", Stdin: socket, Stderr: stderr})
		return err
	})
	if err = errors.Join(err, stderr.Close()); err != nil {
		return err
	}
	if b.root, err = b.inside.Root(); err != nil {
		printed, _ := io.ReadAll(io.LimitReader(complaints, 4<<10)) // With nothing printed, the remedy is a general one.
		b.inside.Close()
		return bwrap.Explain(string(printed))
	}
	return nil
}

// Start runs a program inside. A key that has found its way into the program's environment is left out.
func (b *Box) Start(program agents.Program) (agents.Process, error) {
	hasKey := func(text string) bool {
		return slices.ContainsFunc(b.spec.Secrets, func(secret string) bool { return strings.Contains(text, secret) })
	}
	if slices.ContainsFunc(program.Args, hasKey) {
		return nil, fmt.Errorf("start %s: an argument holds a provider's key, which never enters the sandbox", program.Path)
	}
	program.Env = slices.DeleteFunc(slices.Clone(program.Env), hasKey)
	process, err := b.inside.Run(program)
	if errors.Is(err, os.ErrNotExist) {
		err = fmt.Errorf("%w in the sandbox; name the folder that has it in sandbox.read", err)
	}
	return process, err
}

// ForDriver is the box as a driver sees it. env is that of its programs.
func (b *Box) ForDriver(worktree string, env config.Env) *agents.Sandbox {
	return &agents.Sandbox{Files: fileview.Under(b.root), Worktree: worktree, Env: env, Listen: b.network.listenFree, Dial: b.network.gate().Dial}
}

func (b *Box) fail(cause string) {
	if b.life.Err() == nil {
		b.broken.Do(func() { b.spec.Broken(&artifacts.Error{Code: artifacts.CodeSandbox, Message: cause}) })
	}
}

// Close ends all that is inside, and returns once that is gone.
func (b *Box) Close() {
	b.end()
	impatience := time.AfterFunc(leaveTimeout, b.bwrap.Kill)
	b.inside.Close()
	<-b.bwrap.Done()
	impatience.Stop()
	b.workers.Wait()
	_ = b.root.Close() // It was only read.
}

// Try starts a sandbox that holds nothing, and says why that fails.
func Try(ctx context.Context, env config.Env) error {
	program, err := bwrap.Find(env)
	if err != nil {
		return err
	}
	// It ends by itself. If it died with its parent as it starts, half of it would wait for ever.
	args := slices.DeleteFunc(bwrap.Layout{TempSize: 1 << 20}.Args()[1:], func(arg string) bool { return arg == "--die-with-parent" })
	command := exec.CommandContext(ctx, program, append(args, "/bin/sh", "-c", "")...)
	command.Env = []string{}
	if printed, err := command.CombinedOutput(); err != nil {
		return cmp.Or(ctx.Err(), bwrap.Explain(cmp.Or(string(printed), err.Error())))
	}
	return nil
}
