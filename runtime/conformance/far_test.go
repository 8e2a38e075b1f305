package conformance

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/gridtest"
)

// The values of On in a world that has a grid. A run that is pinned behaves as a local one, and one that can move is leased and fenced.
const (
	pinned  = "box"
	movable = "any"
)

// far is the grid of a world whose fleet is a desk's. The methods of this file are all that differs for a row there.
type far struct {
	*gridtest.Grid
	on    string
	slots int
	// isUp is set by the first launch, so that the host has the environment that the row has made by then.
	isUp bool
	// hasWorktree is set if the row has asked for a worktree itself, and so tells it from the checkout.
	hasWorktree bool
}

func newFarWorld(t *testing.T, driver string, api config.API, on string) *world {
	w := emptyWorld(t, driver, api)
	grid := gridtest.New(t, w.script, gridtest.Options{Empty: true, CLIs: true, Strict: driver == drivers.Builtin})
	w.far = &far{Grid: grid, on: on, slots: 4}
	w.fleet, w.model, w.env = grid.Desk.Fleet, grid.Model, grid.Hub.Env
	w.home, w.dir = grid.Hub.Home, filepath.Join(grid.Desk.Home, "work", "shop")
	w.configureMachine("")
	w.furnish()
	return w
}

// sendFar has a launch go to the host.
func (w *world) sendFar(spec *runtime.LaunchSpec) {
	far := w.far
	spec.On, far.hasWorktree = far.on, spec.Worktree != nil || spec.Sandbox != nil
	if far.isUp {
		return
	}
	far.isUp = true
	if !w.isCommitted {
		w.commit()
	}
	served := far.Hub.Serve(runtime.ServeSpec{Name: far.Hub.Name, Listen: "127.0.0.1:0", Slots: &far.slots})
	must(w.fleet.Grid().Join(w.ctx, runtime.JoinSpec{Invitation: served.Invitation, Name: far.Desk.Name}))(w)
}

// reopen gives the runs that are still to be launched the world's environment.
func (w *world) reopen() {
	if w.far == nil {
		w.fleet = must(runtime.Open(w.env))(w)
		return
	}
	w.far.Hub.Env = w.env
	w.far.Hub.Reopen()
}

// export adds variables, as NAME=value, to the environment of every machine.
func (w *world) export(entries ...string) {
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		w.env = w.env.With(name, value)
		if w.far != nil {
			w.far.Desk.Env = w.far.Desk.Env.With(name, value)
			w.fleet = must(runtime.Open(w.far.Desk.Env))(w)
		}
	}
	w.reopen()
}

// configureMachine is configure for the settings that never travel.
func (w *world) configureMachine(more string) {
	w.write(filepath.Join(w.home, "muster", "config.yaml"), w.settings(more))
}

// homes has the user's on every machine.
func (w *world) homes() []string {
	if w.far == nil {
		return []string{w.home}
	}
	return []string{w.home, w.far.Desk.Home}
}

func (w *world) haveOneSlot() {
	if w.far == nil {
		w.configure("  concurrency: 1")
		return
	}
	w.far.slots = 1
}

// state is the state folder in which the run works.
func (w *world) state() string {
	if w.far == nil {
		return w.fleet.Paths().State
	}
	return w.far.Hub.Seat(w.id)
}

// worktree is the top of the run's own.
func (w *world) worktree() string {
	if w.far == nil {
		return w.run().Worktree.Path
	}
	return filepath.Join(w.state(), "worktrees", w.id)
}

// folder is the one that a row shares with its run. That is the checkout, but a host has only the worktree.
func (w *world) folder() string {
	if w.far == nil || w.far.hasWorktree || w.id == "" {
		return w.dir
	}
	return filepath.Join(w.worktree(), w.run().SeenWork().Place.Sub)
}

// runnerPID is 0 for a run with no runner.
func (w *world) runnerPID() int {
	if w.far == nil {
		return w.run().PID
	}
	seat := must(runtime.Open(w.env.With("MUSTER_HOME", w.state())))(w)
	return must(seat.Get(w.id))(w).PID
}

// toldAtLaunch looks for a note. One that depends on the driver comes from the host, and so in the transcript.
func (w *world) toldAtLaunch(launched runtime.Launched, text string) bool {
	return strings.Contains(strings.Join(launched.Notes, "\n"), text) || w.far != nil && w.noticed(text)
}
