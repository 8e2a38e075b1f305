// Package fleettest gives a test a real fleet of its own, with a scripted model. It is under testdata so
// that the tests of runtime, tui and cmd can all import it, and none of its names is promised.
package fleettest

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/drivers/drivertest"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/poll"
)

// Options say how a fixture differs from the usual one.
type Options struct {
	// Home is HOME. It is made now, and removed at the end. Empty is AwkwardFolder.
	Home string
	// State is MUSTER_HOME, and must be inside Home. Empty is Home.
	State string
	// Env has NAME=VALUE for each variable to add or replace.
	Env []string
	// CLIs points the agent CLIs at the model.
	CLIs bool
	// Strict has the model refuse what the real APIs refuse.
	Strict bool
	// RunnersMayFail is for a test that breaks runners on purpose. Otherwise a runner's last words fail the test.
	RunnersMayFail bool
}

// Fixture is an open fleet. The test writes its config.yaml.
type Fixture struct {
	Fleet       *runtime.Fleet
	Model       *scripted.Server
	Env         config.Env
	Home, State string
}

// AwkwardFolder returns a new path with spaces, a quote and a letter outside ASCII.
func AwkwardFolder(tb testing.TB) string { return filepath.Join(tb.TempDir(), "My Work", "it's ü") }

// New opens a fleet whose model answers by script. When the test ends, it stops every run and waits for the runners.
func New(tb testing.TB, script func(scripted.Request) scripted.Reply, options Options) *Fixture {
	tb.Helper()
	must := func(err error) {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
	}
	f := &Fixture{Home: options.Home}
	if f.Home == "" {
		f.Home = AwkwardFolder(tb)
	}
	f.State = cmp.Or(options.State, f.Home)
	must(os.MkdirAll(f.State, 0o700))

	var err error
	if options.Strict {
		f.Model, err = scripted.StartStrict(scripted.Strict{}, script)
	} else {
		f.Model, err = scripted.Start(script)
	}
	must(err)
	tb.Cleanup(f.Model.Close)

	f.Env = config.Env{"HOME=" + f.Home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	if options.CLIs {
		f.Env, err = drivertest.Home(f.Home, f.Model.URL())
		must(err)
	}
	// The race detector would otherwise keep each process for a second after its end.
	f.Env = f.Env.With("MUSTER_HOME", f.State).With("GORACE", "atexit_sleep_ms=0")
	for _, variable := range options.Env {
		name, value, _ := strings.Cut(variable, "=")
		f.Env = f.Env.With(name, value)
	}
	f.Fleet, err = runtime.Open(f.Env)
	must(err)
	tb.Cleanup(func() { f.close(tb, options) })
	return f
}

func (f *Fixture) close(tb testing.TB, options Options) {
	ctx, cancel := context.WithTimeout(context.Background(), poll.Patience)
	defer cancel()
	if _, err := f.Fleet.StopAll(ctx); err != nil {
		tb.Error(err)
	}
	if !options.RunnersMayFail {
		f.checkRunners(tb)
	}
	// A runner, or the keeper of a killed one, may still write for a moment as the folder goes.
	poll.Until(tb, "the home is removed", func() bool { return os.RemoveAll(f.Home) == nil })
}

// checkRunners fails the test if a runner crashed or met a data race.
func (f *Fixture) checkRunners(tb testing.TB) {
	poll.Until(tb, "every owner has let go", func() bool {
		dirs, _ := filepath.Glob(filepath.Join(f.State, "runs", "*")) // The pattern is well formed.
		return !slices.ContainsFunc(dirs, filelock.Held)
	})
	logs, _ := filepath.Glob(filepath.Join(f.State, "runs", "*", "runner.log"))
	for _, log := range logs {
		if text, _ := os.ReadFile(log); len(text) > 0 {
			tb.Errorf("a runner wrote:\n%s", text)
		}
	}
}
