package runs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

const (
	// syncPatience is how long a command waits for the hub's news, before it goes by what it has.
	syncPatience = 3 * time.Second
	// freshFor is how long that news is taken to hold. The link brings more by itself.
	freshFor = 20 * time.Second
	// mirrorPatience bounds the first copy of a run's log.
	mirrorPatience = time.Minute
)

// ErrLogElsewhere is what Scan returns for a run of a grid whose log has not been copied to this machine.
var ErrLogElsewhere = errors.New("its log is not on this machine")

// gridSource is the runs that other machines have. The link lists them in the roster, and copies the logs of some,
// which the site's store then reads like its own.
type gridSource struct {
	site   runner.Site
	grid   runner.Grid
	roster *gridfile.Roster

	mu       sync.Mutex
	syncedAt time.Time
	// freshened is the last run that was asked about by itself.
	freshened   string
	freshenedAt time.Time
}

func newGridSource(site runner.Site) *gridSource {
	grid := runner.GridOf(site)
	return &gridSource{site: site, grid: grid, roster: grid.Roster()}
}

func (*gridSource) Name() string { return "grid" }

// freshen reports whether there is a grid at all.
func (g *gridSource) freshen() bool {
	if !g.grid.Exists() {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.askForNews("") {
		g.syncedAt = time.Now()
	}
	return true
}

// freshenMirror is freshen for one run that has a mirror.
func (g *gridSource) freshenMirror(id string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.freshened != id || time.Since(g.freshenedAt) > freshFor {
		g.askForNews(id)
		g.freshened, g.freshenedAt = id, time.Now()
	}
}

// askForNews is called with the lock, and leaves out what a recent freshen has brought.
func (g *gridSource) askForNews(id string) (hasAsked bool) {
	if time.Since(g.syncedAt) <= freshFor || g.grid.Seat().Exists() {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), syncPatience)
	defer cancel()
	_, _ = g.grid.Ask(ctx, gridfile.Errand{Kind: gridfile.Sync, Run: id}) // The rows then say how old they are.
	return true
}

// row returns a run from its mirror if it has one, and otherwise from the roster.
func (g *gridSource) row(roster *gridfile.Roster, id string) (artifacts.Run, bool) {
	if !g.site.Store.Has(id) {
		return roster.Run(id)
	}
	status, err := g.site.Store.Load(id)
	return status.Run, err == nil && (status.Run.Remote != nil || status.Run.State == artifacts.Unreadable)
}

// mirror has the link copy the log of a run in the roster, unless it has done that.
func (g *gridSource) mirror(id string) error {
	if g.site.Store.Has(id) {
		return nil
	}
	g.roster.ReadOn()
	if _, listed := g.roster.Run(id); !listed {
		return fmt.Errorf("%w: %s", artifacts.ErrNoRun, id)
	}
	ctx, cancel := context.WithTimeout(context.Background(), mirrorPatience)
	defer cancel()
	if _, err := g.grid.Ask(ctx, gridfile.Errand{Kind: gridfile.Mirror, Run: id}); err != nil {
		return fmt.Errorf("fetch the log of run %s: %w", id, err)
	}
	return nil
}

func (g *gridSource) Load(id string) (artifacts.Status, error) {
	if err := g.mirror(id); err != nil {
		return artifacts.Status{}, err
	}
	return g.site.Store.Load(id)
}

func (g *gridSource) List(keep func(artifacts.Run) bool) ([]artifacts.Run, error) {
	if !g.freshen() {
		return nil, nil
	}
	return slices.DeleteFunc(g.holding(""), func(run artifacts.Run) bool { return !keep(run) }), nil
}

// holding returns the runs whose lines in the roster hold a text, oldest first.
func (g *gridSource) holding(text string) (runs []artifacts.Run) {
	g.roster.ReadOn()
	for _, id := range g.roster.IDs(text) {
		if run, ok := g.row(g.roster, id); ok {
			runs = append(runs, run)
		}
	}
	slices.SortFunc(runs, artifacts.CompareAge)
	return runs
}

// isOwn reports whether a run was launched from this machine.
func (g *gridSource) isOwn(run artifacts.Run) bool {
	mirror, _ := gridfile.ReadJSON[artifacts.Mirror](filepath.Join(artifacts.MirrorDir(g.grid.State, run.ID), artifacts.MirrorFile)) // Most have none.
	return mirror.Own
}

// named returns the runs that were launched under a name.
func (g *gridSource) named(name string) []artifacts.Run {
	if !g.grid.Exists() {
		return nil
	}
	quoted, _ := json.Marshal(name) // A string always encodes.
	return g.holding(`"name":` + string(quoted))
}

func (g *gridSource) Descendants(id string) (below []artifacts.Status) {
	for _, run := range g.holding(`"` + id + `"`) {
		if !isBelow(run, id) {
			continue
		}
		status := artifacts.Status{Run: run, Launch: artifacts.Launch{ID: run.ID, Cwd: run.Cwd, Ancestors: run.Ancestors}}
		if mirrored, err := g.site.Store.Load(run.ID); err == nil {
			status = mirrored
		}
		below = append(below, status)
	}
	return below
}

func (g *gridSource) EventsAfter(id string, offset int64) (artifacts.Page, error) {
	if err := g.mirror(id); err != nil {
		return artifacts.Page{}, err
	}
	return g.site.Store.EventsAfter(id, offset)
}

func (g *gridSource) EventsBefore(id string, offset int64) (artifacts.Page, error) {
	if err := g.mirror(id); err != nil {
		return artifacts.Page{}, err
	}
	return g.site.Store.EventsBefore(id, offset)
}

// scan passes over a run with no mirror, since a search must not fetch every log of a grid.
func (g *gridSource) scan(ctx context.Context, id string, clue []byte, yield func(artifacts.Event, int64) bool) error {
	if !g.site.Store.Has(id) {
		return ErrLogElsewhere
	}
	return localSource{g.site}.scan(ctx, id, clue, yield)
}

func (*gridSource) Refusal(run artifacts.Run, verb artifacts.Verb) error {
	return runner.Refusal(run, verb)
}

func (g *gridSource) Send(ctx context.Context, status artifacts.Status, command artifacts.Command) (artifacts.Receipt, error) {
	if runner.AwaitsGates(status.Run, command.Verb) {
		return artifacts.Receipt{}, runner.Refusal(status.Run, command.Verb)
	}
	// What is left below a run that has ended is for its host to stop.
	if runner.IsMoot(status.Run, command.Verb) && status.Run.Remote.Waiting == "" && !g.hasUnfinishedBelow(status.Run.ID) {
		return alreadyDone(command), nil
	}
	return g.grid.Send(ctx, status, command)
}

func (g *gridSource) hasUnfinishedBelow(id string) bool {
	return slices.ContainsFunc(g.Descendants(id), func(below artifacts.Status) bool { return !below.Run.State.Ended() })
}

// moveTo does this machine's part of a resume with --on, and returns the run as it is then.
func (g *gridSource) moveTo(ctx context.Context, status artifacts.Status, on string) (artifacts.Status, error) {
	run := status.Run
	switch {
	case on == "" || (on == gridfile.Here) == (run.Remote == nil):
		return status, nil
	case run.Remote == nil:
		advice := artifacts.Advice{Verb: artifacts.Fork, Run: run.ID}
		return status, advice.Errorf("run %s is on this machine, and stays here; to go on from its conversation elsewhere, add --on %s to", run.Label(), on)
	}
	if _, err := g.grid.Ask(ctx, gridfile.Errand{Kind: gridfile.TakeHome, Run: run.ID}); err != nil {
		return status, err
	}
	return g.site.Store.Load(run.ID)
}

// Carry gives a command from the hub to a run that this host has. It returns once the run's log has its receipt.
func Carry(ctx context.Context, site runner.Site, id string, command artifacts.Command) error {
	status, err := site.Store.Load(id)
	if err != nil || slices.Contains(status.Commands, command.ID) {
		return err
	}
	if command.Model != nil {
		command.Model, err = ModelChange(ctx, site, status.Launch, command.Model.Model, command.Model.Reason)
	}
	if err != nil {
		command.Refused = err.Error()
	}
	receipt, err := runner.GridOf(site).Deliver(ctx, status, command)
	if receipt.State == artifacts.ReceiptFailed {
		return nil
	} else if err != nil {
		return err
	}
	if command.Verb == artifacts.Stop && status.Run.State.Ended() {
		_ = site.Family().StopChildren(ctx, status.Launch) // Their rows show what is left.
	}
	_ = localSource{site}.tellAbove(ctx, status, command) // The row of the run above shows that it is still at rest.
	return nil
}
