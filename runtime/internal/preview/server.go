package preview

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/bell"
	"github.com/agent-muster/muster/runtime/internal/keeper"
	"github.com/agent-muster/muster/runtime/internal/outputlog"
	"github.com/agent-muster/muster/runtime/internal/ports"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/sandbox"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

const (
	// serverName is the argv[0] of a preview's process. Its keeper becomes a cleanerName if that is killed.
	serverName  = "muster-preview"
	cleanerName = "muster-preview-gone"
	// listenTimeout is how long a server may take to listen, and lookEvery how often it is looked for.
	listenTimeout = 5 * time.Minute
	lookEvery     = 50 * time.Millisecond
	// otherPortAfter is how long $PORT is waited for once the server listens on another, as a debugger does.
	otherPortAfter = time.Second
)

// ServeHelper does the work of a preview's process, if args name one.
func ServeHelper(args []string, env config.Env) (served bool, err error) {
	if len(args) == 0 || args[0] != serverName && args[0] != cleanerName {
		return false, nil
	}
	site, ok := runner.SiteOfHelper(args, env)
	if !ok {
		return true, fmt.Errorf("%s is started by muster itself", args[0])
	} else if args[0] == cleanerName {
		return true, mark(site, args[1], "")
	}
	keeper.Rename(serverName)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // Whoever started it may not have waited.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	s := server{site: site, id: args[1], files: folderOf(site, args[1])}
	if err := s.hold(ctx); err != nil {
		fmt.Fprintln(os.Stdout, err)
	}
	return true, nil
}

// server is a preview in its own process.
type server struct {
	site  runner.Site
	id    string
	files folder

	kept *keeper.Keeper
	// box is nil for a run with no sandbox.
	box *sandbox.Box
}

// hold is the life of a preview, with its lock held.
func (s *server) hold(ctx context.Context) error {
	if err := os.MkdirAll(string(s.files), 0o700); err != nil {
		return err
	}
	brief, giveUp := context.WithTimeout(ctx, time.Second) // Whoever looks whether there is one holds it for a moment.
	defer giveUp()
	lock, err := filelock.Await(brief, string(s.files), filelock.Exclusive)
	if err != nil {
		return errors.New("another preview of this run has just started; run this again for its URL")
	}
	defer filelock.Release(lock)
	stop, err := bell.Listen(s.files.bell())
	if err != nil {
		return err
	}
	defer stop.Close()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		<-stop.Rung
		cancel(nil)
	}()
	if s.kept, err = keeper.Start(filepath.Join(string(s.files), "keeper.lock"), s.site.HelperArgs(cleanerName, s.id)); err != nil {
		return err
	}
	err = s.serve(ctx, cancel)
	s.kept.Close()
	return errors.Join(err, mark(s.site, s.id, ""))
}

// serve runs the server until it ends, or ctx does.
func (s *server) serve(ctx context.Context, cancel context.CancelCauseFunc) error {
	status, err := s.site.Store.Load(s.id)
	if err != nil {
		return err
	}
	settings, err := config.Load(s.site.Paths, status.Launch.Cwd)
	if err != nil {
		return err
	}
	settings.Limits.GateTimeout = 0
	wt := worktree.At(s.site.Env, status.Run.SeenWork().Place)
	place := runner.Workplace{Site: s.site, Status: status, Settings: settings, Worktree: wt, Start: s.kept.Run}
	shell := place.ShellOn(s.kept.Run)
	output, err := outputlog.Create(s.files.output(), settings.Secrets(s.site.Env))
	if err != nil {
		return err
	}
	defer output.Close()
	if status.Launch.Sandbox != nil {
		if s.box, err = place.Open(ctx, true, cancel); err != nil {
			return err
		}
		defer s.box.Close()
		if err := s.box.OpenDoor(s.files.door()); err != nil {
			return err
		}
		shell = place.ShellOn(s.box.Start)
	}
	shell.Live = output
	own, _ := ports.Claim(s.site.Paths.State, wt.Path()) // Then any port will do.
	announced := make(chan error, 1)
	go func() {
		err := s.announce(ctx, own)
		announced <- err
		if err != nil {
			cancel(err)
		}
	}()
	result, err := shell.Run(ctx, wt.Folder(), settings.Worktree.Preview)
	cancel(nil)
	if waitErr := <-announced; err == nil && waitErr != nil {
		err = fmt.Errorf("worktree.preview ended (%s) before it listened; it must stay in the foreground\n%s", result.Outcome, result.Output)
	} else if err == nil {
		output.Line("[the server has ended: %s]", result.Outcome)
	} else if !errors.Is(err, context.Canceled) {
		output.Line("[%v]", err)
	}
	return err
}

// announce waits until the server listens, and tells its URL.
func (s *server) announce(ctx context.Context, own int) error {
	port, err := s.awaitPort(ctx, own)
	if err == nil && s.box != nil {
		port, err = s.box.Forward(port)
	}
	if err == nil {
		err = mark(s.site, s.id, urlOf(port))
	}
	if err == nil {
		fmt.Fprintln(os.Stdout, urlOf(port))
	}
	return err
}

// awaitPort returns the worktree's own port, or another that a server has chosen in spite of $PORT.
func (s *server) awaitPort(ctx context.Context, own int) (int, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, listenTimeout,
		fmt.Errorf("the server has not listened in %v; to see what it printed: muster preview --output %s", listenTimeout, s.id))
	defer cancel()
	for waited := time.Duration(0); ; {
		servers := ports.Servers(s.kept.PID())
		switch {
		case slices.ContainsFunc(servers, func(server ports.Server) bool { return server.Port == own }), runtime.GOOS != "linux" && answers(ctx, own):
			return own, nil
		case len(servers) > 0 && waited >= otherPortAfter:
			return servers[0].Port, nil
		case len(servers) > 0:
			waited += lookEvery
		}
		if err := pause(ctx); err != nil {
			return 0, err
		}
	}
}

// answers is for a system on which the ports of a process cannot be listed.
func answers(ctx context.Context, port int) bool {
	conn, err := (&net.Dialer{}).DialContext(ctx, "tcp", net.JoinHostPort("localhost", strconv.Itoa(port)))
	return err == nil && conn.Close() == nil
}
