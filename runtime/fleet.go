// Package runtime launches runs and directs them. The dashboard, the command line and every other
// front end reach a run only through a Fleet.
//
// Runners are this same binary, started again. A program that opens a Fleet must call ServeHelper first.
package runtime

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agent-muster/muster/artifacts/pisubagents"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/routing"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// MaxText is the longest task, steer or reply, in bytes.
const MaxText = 1 << 20

// ServeHelper does the work of a runner and exits, if this process was started as one. Otherwise it
// returns at once. Call it first in main, and in TestMain.
func ServeHelper() {
	served, err := runner.ServeHelper(os.Args, os.Environ(), hooks{})
	if !served {
		served, err = serveBounded(os.Args)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "muster:", err)
		os.Exit(1)
	} else if served {
		os.Exit(0)
	}
}

// Fleet is the runs in one state folder. Its state is all in files, so any number of processes may
// have it open, and it is safe for concurrent use.
type Fleet struct {
	site runner.Site
	// pi is nil inside a runner.
	pi *pisubagents.Source
}

// Open returns the fleet that env leads to. Its new runners get env, which is never stored.
func Open(env config.Env) (*Fleet, error) {
	paths, err := config.FindPaths(env)
	if err != nil {
		return nil, err
	}
	return &Fleet{site: runner.NewSite(paths, env), pi: pisubagents.Open(env)}, nil
}

func (f *Fleet) router(settings *config.Settings) routing.Router {
	return routing.New(f.site.Paths.State, settings, f.site.Env)
}

// Paths says where the fleet's settings and runs are.
func (f *Fleet) Paths() config.Paths { return f.site.Paths }

// Settings reads the settings that hold in the folder dir.
func (f *Fleet) Settings(dir string) (*config.Settings, error) {
	dir, err := f.folder(dir)
	if err != nil {
		return nil, err
	}
	return config.Load(f.site.Paths, dir)
}

// folder makes the path of a folder that must exist absolute. An empty one is the process's own.
func (f *Fleet) folder(dir string) (string, error) {
	path, err := filepath.Abs(f.site.Paths.Expand(cmp.Or(dir, ".")))
	if err != nil {
		return "", fmt.Errorf("find the current folder: %w; change to one that exists", err)
	}
	switch info, err := os.Stat(path); {
	case errors.Is(err, os.ErrNotExist):
		return "", fmt.Errorf("the folder %s does not exist; make it, or name another", path)
	case err != nil:
		return "", fmt.Errorf("use the folder: %w", err)
	case !info.IsDir():
		return "", fmt.Errorf("%s is a file, not a folder; name the folder to work in", path)
	}
	return path, nil
}
