package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/keeper"
	"github.com/agent-muster/muster/runtime/internal/slots"
)

// A helper is this binary under another argv[0]. Unlike a variable in the environment, that is not
// inherited by the commands of an agent, which may run muster themselves.
const (
	runnerName = "muster-runner"
	// A loss recorder is what a keeper becomes when its runner dies. It records the run as lost.
	// Its name must stay, since the keeper of an older binary may start this one.
	lossRecorderName = "muster-mourner"
	// A minder waits while a person has a run attached, and takes the run back however that ends.
	minderName = "muster-minder"
	// A notifier runs notify.command.
	notifierName = "muster-notifier"
)

// The descriptors that a runner inherits.
const (
	lockDescriptor   = 3
	ticketDescriptor = 4
)

// The runner's files in a run's directory.
const (
	// crashFile is the runner's standard error, which holds its last words if it panics.
	crashFile  = "runner.log"
	keeperFile = "keeper.lock"
	// wakeFile is the bell that senders of commands ring.
	wakeFile  = "wake"
	driverDir = "driver"
)

// removeLiveFiles removes what only a live run needs.
func removeLiveFiles(owner *artifacts.Owner) {
	owner.Unreserve()
	_ = os.Remove(filepath.Join(owner.Dir(), wakeFile)) // There may be none.
}

// HelperArgs begins the argv of a helper.
func (s Site) HelperArgs(name, id string) []string {
	return []string{name, id, s.Paths.State, s.Paths.Config, s.Paths.Home, s.Paths.Claude, s.Paths.Pi, s.Paths.Opencode}
}

// SiteOfHelper returns the site that HelperArgs has named. ok is false for too few arguments.
func SiteOfHelper(args []string, env config.Env) (site Site, ok bool) {
	if len(args) < 8 {
		return site, false
	}
	// Most paths are passed, since the environment may give them relative to the launcher's folder.
	paths, _ := config.FindPaths(env) // What it would fail for is passed.
	paths.State, paths.Config, paths.Home, paths.Claude, paths.Pi, paths.Opencode = args[2], args[3], args[4], args[5], args[6], args[7]
	return NewSite(paths, env), true
}

// ServeHelper does the work of the helper that args name. It reports false if they name none.
func ServeHelper(args []string, env config.Env, hooks Hooks) (served bool, err error) {
	if len(args) == 2 && args[0] == notifierName {
		return true, runHook(args[1])
	}
	if len(args) < 8 || args[0] != runnerName && args[0] != lossRecorderName && args[0] != minderName {
		return false, nil
	}
	id := args[1]
	site, _ := SiteOfHelper(args, env)
	site.hooks = hooks
	if args[0] == lossRecorderName {
		site.settleSoon(id)
		advanceBacklog(context.Background(), site)
		return true, nil
	}
	if args[0] == minderName {
		mind(site, id, inherit(lockDescriptor), os.Stdin)
		return true, nil
	}
	number, err := strconv.Atoi(args[len(args)-1])
	if err != nil {
		return true, fmt.Errorf("%s is started by muster itself: %w", runnerName, err)
	}
	return true, site.serve(id, inherit(lockDescriptor), &slots.Ticket{Number: number, File: inherit(ticketDescriptor)})
}

func inherit(descriptor int) *os.File {
	syscall.CloseOnExec(descriptor)
	return os.NewFile(uintptr(descriptor), "lock")
}

// serve is the life of a runner.
func (s Site) serve(id string, lock *os.File, ticket *slots.Ticket) error {
	keeper.Rename(runnerName)
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	go func() {
		cause := fmt.Sprintf("its runner was told to end (%v)", <-signals)
		cancel(parked(artifacts.Advice{Verb: artifacts.Resume, Run: id}.RunError(artifacts.CodeRunner, cause, "to go on")))
	}()

	s.lease = GridOf(s).fence()
	owner, err := s.Store.Adopt(id, lock)
	if err != nil {
		return err
	}
	if owner.Status().Launch.HasChildren() {
		debug.SetGCPercent(200) // Children make garbage fast, and share the larger heap.
	}
	s.hosted = newHostedRuns(ctx, id)
	defer s.hosted.goroutines.Wait()
	return newRun(s, owner, ticket).live(ctx)
}

// settleSoon settles a run whose lock may be held a moment longer, by a probe or a dying process. If
// it is held for good, its owner does the settling.
func (s Site) settleSoon(id string) {
	for pause := time.Millisecond; pause < time.Second; pause *= 2 {
		if !errors.Is(s.Settle(context.Background(), id, ""), artifacts.ErrOwned) {
			return
		}
		time.Sleep(pause)
	}
}
