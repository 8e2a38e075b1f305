package runner

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/bwrap"
	"github.com/agent-muster/muster/runtime/internal/hosts"
	"github.com/agent-muster/muster/runtime/internal/ports"
	"github.com/agent-muster/muster/runtime/internal/runenv"
	"github.com/agent-muster/muster/runtime/internal/sandbox"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// The sandbox's files in a run's directory.
const (
	homeDir = "home"
	// DoorFile is where muster port asks the sandbox of a live run.
	DoorFile = "door"
)

// StartFunc starts a program under a keeper.
type StartFunc = func(agents.Program) (agents.Process, error)

// Workplace is a worktree in which programs start for a run: its agent's, its gates, or its server. They start
// in a sandbox if the run has one.
type Workplace struct {
	Site     Site
	Status   artifacts.Status
	Settings *config.Settings
	Worktree *worktree.Worktree
	// Start starts a program outside.
	Start StartFunc
	// Also holds more paths for a sandbox to have, read-only.
	Also []string

	// person is nil where no card can be raised, and home is empty for one that goes with the worktree.
	person hosts.Person
	home   string
}

func (w Workplace) usersEnv() config.Env { return runenv.Recall(w.Site.Env, w.Status.Launch) }

// env is that of its programs, before they are moved to the worktree.
func (w Workplace) env() config.Env {
	if policy := w.Status.Launch.Sandbox; policy != nil {
		return sandbox.Env(w.usersEnv(), *policy).With("GIT_CONFIG_SYSTEM", w.Worktree.Private().SystemSettings())
	}
	return w.usersEnv()
}

// withPorts adds the variables of a worktree run. The folder must exist.
func (w Workplace) withPorts(env config.Env) config.Env {
	if first, err := ports.Claim(w.Site.Paths.State, w.Worktree.Path()); err == nil { // Otherwise servers choose their own.
		env = env.With("PORT", strconv.Itoa(first))
	}
	return env.With("MUSTER_RUN", w.Status.Run.ID)
}

// Open starts a sandbox. broken is told if that is killed or passes a limit.
func (w Workplace) Open(ctx context.Context, writable bool, broken func(error)) (*sandbox.Box, error) {
	mounts, err := w.Worktree.Private().Open(ctx, writable)
	if err != nil {
		return nil, withCode(artifacts.CodeSandbox, err)
	}
	if w.person == nil {
		w.person = savedHosts{w.Site, w.Status}
	}
	box, err := sandbox.Open(sandbox.Spec{
		Policy: *w.Status.Launch.Sandbox, Mounts: append(mounts, bwrap.ReadOnly(w.Also...)...),
		Home: cmp.Or(w.home, w.Worktree.Private().Home()), Caches: sandbox.CachesOf(w.Site.Paths.State, w.Worktree.GitDir),
		Env: w.usersEnv(), Secrets: w.Site.secrets(), Private: PrivateFolders(w.Site.Paths, w.Settings),
		Person: w.person, Start: w.Start, Broken: broken,
	})
	if err != nil {
		return nil, withCode(artifacts.CodeSandbox, err)
	}
	return box, nil
}

// PrivateFolders is those of which a sandbox gets nothing.
func PrivateFolders(paths config.Paths, settings *config.Settings) bwrap.Private {
	return bwrap.PrivateOf(paths, worktree.RootOf(paths, settings))
}

// Shell returns one for the worktree. With a sandbox, each command gets a new one.
func (w Workplace) Shell(ctx context.Context) Shell {
	if w.Status.Launch.Sandbox == nil {
		return w.ShellOn(w.Start)
	}
	return w.ShellOn(func(program agents.Program) (agents.Process, error) { return w.startAlone(ctx, program) })
}

// ShellOn returns one whose commands start in a sandbox that is open, or with no sandbox under a keeper.
func (w Workplace) ShellOn(start StartFunc) Shell {
	return Shell{Env: w.env(), Settings: w.Settings, Checkout: w.Worktree.Checkout, Start: func(program agents.Program) (agents.Process, error) {
		program.Env = w.withPorts(program.Env)
		return start(program)
	}}
}

// startAlone runs a program in a sandbox that ends with it. What the sandbox has to say goes to the program's own output.
func (w Workplace) startAlone(ctx context.Context, program agents.Program) (agents.Process, error) {
	tell := func(err error) { fmt.Fprintf(program.Stderr, "muster: %v\n", err) }
	if w.person == nil {
		w.person = savedHosts{w.Site, w.Status}
	}
	w.person = tellingHosts{w.person, tell}
	box, err := w.Open(ctx, true, tell)
	if err != nil {
		return nil, err
	}
	process, err := box.Start(program)
	if err != nil {
		box.Close()
		return nil, err
	}
	return aloneInBox{process, sync.OnceFunc(box.Close)}, nil
}

type aloneInBox struct {
	agents.Process
	closeBox func()
}

func (p aloneInBox) Kill() {
	p.Process.Kill()
	p.closeBox()
}

// runSandbox is a live run's own sandbox, in which its agent works.
type runSandbox struct {
	// These are set as the run enters its workspace, and stay nil for a run with no sandbox.
	box      *sandbox.Box
	driver   *agents.Sandbox
	worktree *worktree.Worktree
}

// workplaceOf returns the run's workplace in a worktree.
func (r *run) workplaceOf(wt *worktree.Worktree) Workplace {
	return Workplace{
		Site: r.site, Status: r.Status(), Settings: r.settings, Worktree: wt, Start: r.keeper.start,
		person: r.hosts, home: filepath.Join(r.owner.Dir(), homeDir),
	}
}

// sandboxedPlace returns the worktree that a sandboxed run works in: its own, or that of the agent above it.
func sandboxedPlace(s Site, status artifacts.Status) (*worktree.Worktree, error) {
	if above := status.Launch.Sandbox.Within; above != "" {
		var err error
		if status, err = s.Store.Load(above); err != nil {
			return nil, fmt.Errorf("find the worktree that it works in: %w", err)
		}
	}
	if status.Run.Worktree == nil {
		return nil, fmt.Errorf("run %s has no worktree any more, and a sandbox needs one; resume that run first", status.Run.Label())
	}
	return worktree.At(s.Env, status.Run.SeenWork().Place), nil
}

// enterSandbox starts the run's sandbox, if it is to have one. A workflow runs no program of its own.
func (r *run) enterSandbox(ctx context.Context) error {
	status := r.Status()
	if status.Launch.Sandbox == nil || isWorkflow(status.Launch) {
		return nil
	}
	wt, err := sandboxedPlace(r.site, status)
	if err != nil {
		return withCode(artifacts.CodeSandbox, err)
	}
	place, driverFolder := r.workplaceOf(wt), filepath.Join(r.owner.Dir(), driverDir)
	if err := os.MkdirAll(driverFolder, 0o700); err != nil {
		return err
	}
	place.Also = []string{driverFolder}
	// This looks through all of PATH, which takes as long as the sandbox does to start.
	env := make(chan config.Env, 1)
	go func() {
		moved, _ := envIn(place.env(), Folder(status), wt.Checkout) // The launch has named what stays.
		env <- moved
	}()
	box, err := place.Open(ctx, IsWriter(status.Launch), func(err error) { r.halt(&restError{failure(artifacts.CodeSandbox, err)}) })
	if err != nil {
		return err
	}
	r.sandbox = runSandbox{box: box, driver: box.ForDriver(wt.Path(), place.withPorts(<-env)), worktree: wt}
	return box.OpenDoor(filepath.Join(r.owner.Dir(), DoorFile))
}

// inheritHome gives a sandboxed fork what its source's CLI has saved, before anything else makes its home.
func (r *run) inheritHome() error {
	launch, home := r.Status().Launch, filepath.Join(r.owner.Dir(), homeDir)
	if _, err := os.Lstat(home); err == nil || launch.Sandbox == nil || launch.ForkOf == "" || asksBeforeCalls(launch) {
		return nil
	}
	return sandbox.CopyHome(filepath.Join(GridOf(r.site).dirOfSource(launch.ForkOf), homeDir), home)
}

// start runs a program of the run's agent. It never starts one of a sandboxed run outside.
func (r *run) start(program agents.Program) (agents.Process, error) {
	switch launch := r.Status().Launch; {
	case r.sandbox.box != nil:
		return r.sandbox.box.Start(program)
	case launch.Sandbox != nil && !isWorkflow(launch):
		return nil, fmt.Errorf("start %s: the run's sandbox has not started", program.Path)
	default:
		return r.keeper.start(program)
	}
}

func (s runSandbox) close() {
	if s.box != nil {
		s.box.Close()
	}
}
