package tui

import (
	"context"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/diff"
	"github.com/agent-muster/muster/tui/internal/finder"
	"github.com/agent-muster/muster/tui/internal/orders"
	"github.com/agent-muster/muster/tui/internal/picker"
	"github.com/agent-muster/muster/tui/internal/presence"
	"github.com/agent-muster/muster/tui/internal/preview"
	"github.com/agent-muster/muster/tui/internal/pulls"
	"github.com/agent-muster/muster/tui/internal/rounds"
	"github.com/agent-muster/muster/tui/internal/transcript"
	"github.com/agent-muster/muster/tui/internal/tries"
)

// fleet is all that the components ask of the runtime.
type fleet interface {
	orders.Fleet
	picker.Fleet
	transcript.Log
	diff.Fleet
	tries.Fleet
	finder.Fleet
	rounds.Fleet
	pulls.Fleet
	presence.Fleet
	preview.Fleet
	PreviewTrust(dir string) (runtime.TrustReport, error)
	Attach(ctx context.Context, ref string, terminal runtime.Terminal) (artifacts.Run, error)
	SlashCommands(ctx context.Context, spec runtime.LaunchSpec) ([]agents.SlashCommand, error)
	Get(ref string) (artifacts.Run, error)
}

// liveFleet is the runtime, with the one finder that remembers its comparisons.
type liveFleet struct {
	*runtime.Fleet
	finder *runtime.OverlapFinder
}

func newLiveFleet(fleet *runtime.Fleet) liveFleet { return liveFleet{fleet, fleet.OverlapFinder()} }

func (f liveFleet) Overlaps(ctx context.Context, runs []artifacts.Run) (map[string][]runtime.Overlap, error) {
	return f.finder.Overlaps(ctx, runs)
}

func (f liveFleet) Overview() ([]runtime.Task, []runtime.Mission, error) {
	return f.Missions().Overview()
}

func (f liveFleet) Advance(ctx context.Context) ([]runtime.Task, error) {
	return f.Backlog().Advance(ctx)
}

func (f liveFleet) AddTask(ctx context.Context, spec runtime.TaskSpec) (runtime.ChangedTasks, error) {
	return f.Backlog().Add(ctx, spec)
}

func (f liveFleet) KnownMachines() ([]runtime.Machine, bool) {
	return f.Grid().KnownMachines(), f.Grid().IsMember()
}

func (f liveFleet) OwnLaunch(id string) *artifacts.Launch { return f.Grid().OwnLaunch(id) }
