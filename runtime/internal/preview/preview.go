// Package preview runs a project's server in a run's worktree, for a person to look at.
//
// A detached process holds the server under a keeper, in a sandbox if the run has one. It has the lock of a folder
// in the run's directory for as long as it lives, and ends when the bell there is rung.
package preview

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/bell"
	"github.com/agent-muster/muster/runtime/internal/keeper"
	"github.com/agent-muster/muster/runtime/internal/marks"
	"github.com/agent-muster/muster/runtime/internal/outputlog"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/sandbox"
	"github.com/agent-muster/muster/runtime/internal/wait"
)

// stopTimeout is how long a preview has to end.
const stopTimeout = 15 * time.Second

// folder has the files of a run's preview.
type folder string

func folderOf(site runner.Site, id string) folder {
	return folder(filepath.Join(site.Store.Dir(id), "preview"))
}

func (f folder) bell() string   { return filepath.Join(string(f), "stop") }
func (f folder) door() string   { return filepath.Join(string(f), runner.DoorFile) }
func (f folder) output() string { return filepath.Join(string(f), "output.log") }

func (f folder) isLive() bool { return filelock.Held(string(f)) }

// Servers is the previews of a fleet's runs.
type Servers struct {
	Site runner.Site
	Runs *runs.Set
	// Host returns the run that has a run's worktree.
	Host func(ref string) (artifacts.Status, error)
}

// local passes on a run that was found, unless it is on another machine.
func local(status artifacts.Status, err error) (artifacts.Status, error) {
	if run := status.Run; err == nil && run.Remote != nil {
		return status, fmt.Errorf("run %s is on another machine, and so are its folder and its ports; to try its work here: muster apply %s", run.Label(), run.ID)
	}
	return status, err
}

// Start starts the server in the worktree of a run that has one of its own, and returns its URL once it listens.
// If it is running already, that is the URL.
func (s Servers) Start(ctx context.Context, ref string) (url string, err error) {
	status, err := local(s.Host(ref))
	if err != nil {
		return "", err
	}
	site, run, files := s.Site, status.Run, folderOf(s.Site, status.Run.ID)
	if err := check(site, status); err != nil {
		return "", err
	}
	for files.isLive() {
		if url := site.Marks.Read().Over(run).Preview; url != "" {
			return url, nil
		} else if err := pause(ctx); err != nil {
			return "", err
		}
	}
	return spawn(ctx, site, run.ID)
}

// spawn starts a preview's process, and waits for its word.
func spawn(ctx context.Context, site runner.Site, id string) (url string, err error) {
	told, tell, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer told.Close()
	command := keeper.Self(site.HelperArgs(serverName, id)...)
	command.Env, command.Stdout = append([]string{}, site.Env...), tell // A nil Env would give it this process's.
	if err := errors.Join(command.Start(), tell.Close()); err != nil {
		return "", fmt.Errorf("start the preview: %w", err)
	}
	go command.Wait() //nolint:errcheck // It only reaps.
	stopWaiting := context.AfterFunc(ctx, func() { _ = told.Close() })
	defer stopWaiting()
	// It prints the URL, or else why there is none.
	lines := bufio.NewReader(told)
	first, _ := lines.ReadString('\n')
	if strings.HasPrefix(first, "http://") {
		return strings.TrimSpace(first), nil
	}
	rest, _ := io.ReadAll(lines)
	return "", cmp.Or(ctx.Err(), errors.New(cmp.Or(plain.Text(strings.TrimSpace(first+string(rest))), "the preview was stopped before its server listened")))
}

func check(site runner.Site, status artifacts.Status) error {
	run := status.Run
	settings, err := config.Load(site.Paths, status.Launch.Cwd)
	switch work := run.SeenWork(); {
	case err != nil:
		return err
	case work.State == "":
		return fmt.Errorf("run %s has no worktree: its changes are in %s, so start the server there", run.Label(), run.Cwd)
	case !work.State.InWorktree():
		return fmt.Errorf("the work of run %s was %s, so it has no worktree; to bring that back: muster apply --undo %s", run.Label(), work.Outcome(), run.ID)
	case !work.Place.Filled:
		return fmt.Errorf("run %s has not made its worktree yet; try again once it has started", run.Label())
	case settings.Worktree.Preview == "":
		return fmt.Errorf("no command starts this project's server; set worktree.preview, such as \"npm run dev -- --port $PORT\", in %s or a trusted project's settings", site.Paths.File())
	}
	return site.RefuseAgent("start a preview")
}

// Stop is End for any reference to a run.
func (s Servers) Stop(ctx context.Context, ref string) (bool, error) {
	host, err := local(s.Host(ref))
	if err != nil {
		return false, err
	}
	return End(ctx, s.Site, host.Run.ID)
}

// End ends a run's preview, and returns once its processes are gone. It reports whether there was one.
func End(ctx context.Context, site runner.Site, id string) (bool, error) {
	files := folderOf(site, id)
	wasLive := files.isLive()
	for began := time.Now(); files.isLive(); {
		if time.Since(began) > stopTimeout {
			return true, fmt.Errorf("the preview of run %s does not end; kill its process, %s", id, serverName)
		}
		bell.Ring(files.bell())
		if err := pause(ctx); err != nil {
			return true, err
		}
	}
	return wasLive, mark(site, id, "")
}

// pause comes between two looks at what another process is about to do.
func pause(ctx context.Context) error {
	if !wait.Sleep(ctx, lookEvery) {
		return context.Cause(ctx)
	}
	return nil
}

// mark sets the URL that the run's row shows.
func mark(site runner.Site, id, url string) error {
	status, err := site.Store.Load(id)
	if err != nil || url == "" && !site.Marks.Read().HasPreview(id) {
		return err
	}
	return site.Marks.Change([]artifacts.Run{status.Run}, func(mark *marks.Mark) {
		mark.Preview = marks.Preview{}
		if url != "" {
			mark.Preview = marks.Preview{URL: url, Lock: string(folderOf(site, id))}
		}
	})
}

// Output returns the end of what a run's latest preview has printed, safe to show.
func (s Servers) Output(ref string) (string, error) {
	host, err := local(s.Host(ref))
	if err != nil {
		return "", err
	}
	id := host.Run.ID
	text, err := outputlog.Tail(folderOf(s.Site, id).output())
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("run %s has had no preview; to start one: muster preview %[1]s", id)
	}
	return plain.Text(text), err
}

// Reach returns the URL on this machine of a port that a run's processes may listen on.
func (s Servers) Reach(ctx context.Context, ref string, port int) (string, error) {
	status, err := local(s.Runs.Find(ref))
	if err != nil {
		return "", err
	}
	site, run := s.Site, status.Run
	host := cmp.Or(status.Launch.Workspace.Host, run.ID)
	if port < 1 || port > 65535 {
		return "", fmt.Errorf("%d is no port; give one from 1 to 65535", port)
	} else if !run.Sandbox {
		return urlOf(port), nil
	}
	for _, door := range []string{filepath.Join(site.Store.Dir(run.ID), runner.DoorFile), folderOf(site, host).door()} {
		if outer, err := sandbox.Knock(ctx, door, port); !errors.Is(err, sandbox.ErrNoBox) {
			return urlOf(outer), err
		}
	}
	return "", fmt.Errorf("run %s is %s, so nothing runs in its sandbox; to start the project's server there: muster preview %s", run.Label(), run.State, run.ID)
}

func urlOf(port int) string { return fmt.Sprint("http://localhost:", port) }
