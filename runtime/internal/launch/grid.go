package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
	"github.com/agent-muster/muster/runtime/internal/runenv"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/sandbox"
	"github.com/agent-muster/muster/runtime/internal/work"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// Grid launches runs on other machines, and finishes on a host what another machine has planned.
type Grid struct{ *Launcher }

// Grid returns the launcher's part in a grid.
func (l *Launcher) Grid() Grid { return Grid{l} }

// IsElsewhere reports whether a value of --on sends a run to the grid.
func IsElsewhere(on string) bool { return on != "" && on != gridfile.Here }

// CheckOn says why a value of --on cannot be used from this site.
func CheckOn(site runner.Site, on string) error {
	const most = 500
	switch {
	case !IsElsewhere(on):
		return nil
	case len(on) > most || !regexp.MustCompile(`^[^\s,]+(,[^\s,]+)*$`).MatchString(on):
		return fmt.Errorf("%.80q is no machine; give a host's name, labels with commas between them, any or here", on)
	case !runner.GridOf(site).Exists():
		return gridfile.ErrNoGrid
	}
	return nil
}

// planBasics marks a run that is to be in a grid. The child of such a run is so too, wherever it works.
func (g Grid) planBasics(p *Plan, spec Spec, parent *artifacts.Launch) error {
	on := strings.ToLower(strings.ReplaceAll(spec.On, ", ", ","))
	if err := CheckOn(g.site, on); err != nil {
		return err
	}
	switch {
	case parent != nil && parent.Grid != nil:
		above := parent.Grid
		p.Launch.Grid = &artifacts.Grid{On: cmp.Or(on, above.On), Project: above.Project, Checkout: above.Checkout, Routed: runner.GridOf(g.site).Seat().Exists()}
		p.isOnAsked = IsElsewhere(on)
	case IsElsewhere(on):
		p.Leaves = true
		p.Launch.Grid = &artifacts.Grid{On: on, Project: config.ProjectRoot(p.Launch.Cwd), Checkout: worktree.CheckoutOf(p.Launch.Cwd), Watchdog: spec.Watchdog}
	}
	return nil
}

// planFork says where a fork goes. A CLI keeps its conversations itself, so its fork stays on its source's machine.
func (g Grid) planFork(p *Plan, spec ForkSpec) error {
	launch, source := &p.Launch, p.Source.Run
	if runner.GridOf(g.site).Seat().Exists() {
		return nil
	}
	on, isBound := spec.On, !config.DriverNamed(launch.Driver).OwnLoop
	if on == "" && source.Remote != nil && launch.Grid != nil {
		on = launch.Grid.On
	}
	if stays := cmp.Or(source.Machine, gridfile.Here); isBound && spec.On != "" && spec.On != stays {
		return fmt.Errorf("%s keeps the conversation of run %s on its own machine; leave out --on", launch.Driver, source.Label())
	} else if isBound && source.Remote != nil {
		on = source.Machine
	}
	if err := CheckOn(g.site, on); err != nil {
		return err
	}
	launch.Grid, p.Leaves = nil, IsElsewhere(on)
	if !p.Leaves {
		return g.checkOwn(source)
	}
	launch.Grid = &artifacts.Grid{
		On: on, Project: config.ProjectRoot(launch.Cwd), Checkout: worktree.CheckoutOf(launch.Cwd),
		Driver: launch.Driver, Model: cmp.Or(spec.Model, launch.Model), Routed: true,
	}
	return nil
}

// checkOwn refuses to run here an agent that only another machine's log tells of.
func (g Grid) checkOwn(source artifacts.Run) error {
	mirror, _ := gridfile.ReadJSON[artifacts.Mirror](filepath.Join(g.site.Store.Dir(source.ID), artifacts.MirrorFile)) // A local run has none.
	if source.Remote != nil && !mirror.Own {
		return fmt.Errorf("run %s was not launched from this machine, so its agent cannot work here; leave out --on here", source.Label())
	}
	return nil
}

// leaveRoute leaves the choice of a driver and models to the host, which has the keys. The launch has a guess until then.
func leaveRoute(p *Plan, request Request, agent agents.Definition) error {
	launch, spec := &p.Launch, request.Spec
	launch.Grid.Driver, launch.Grid.Model = cmp.Or(spec.Driver, agent.Driver, request.TreeDriver), cmp.Or(spec.Model, request.TreeModel)
	launch.Driver, launch.Model = cmp.Or(launch.Grid.Driver, config.BuiltinDriver), launch.Grid.Model
	if config.DriverNamed(launch.Driver).Name == "" {
		return fmt.Errorf("there is no driver %q; muster hosts lists those that each host has", launch.Driver)
	}
	return nil
}

// PlanWork gives a run that leaves this machine its worktree.
func (g Grid) PlanWork(ctx context.Context, p *Plan, spec WorkSpec) error {
	if spec.Worktree != nil && !*spec.Worktree {
		return errors.New("a run on another machine always gets a worktree, since this checkout is not there; leave out --no-worktree or --on")
	} else if worktree.CheckoutOf(p.Launch.Cwd) == "" {
		return fmt.Errorf("git takes the code to another machine, and %s is not in a repository; run git init and commit, or leave out --on", p.Launch.Cwd)
	}
	wt, err := worktree.Plan(ctx, g.site.Env, p.Launch.Cwd, worktree.RootOf(g.site.Paths, p.Settings), spec.Base)
	if err != nil {
		return err
	}
	p.Launch.Workspace.Place = &wt.Place
	if isGivenPathIn(p.Launch, wt.Checkout) {
		p.Note("the task names a path in the checkout, which stays on this machine; name files from the top of the project")
	}
	local, err := worktree.FindLocalFiles(ctx, wt)
	if staying := slices.Concat(p.Settings.Worktree.Copy, local.Wanted); len(staying) > 0 {
		p.Note("these ignored files stay on this machine, so the run goes without them: " + worktree.Names(staying))
	}
	return err
}

// Spread sends a child in a grid to another host, if that has room and the child needs nothing that is only here.
// The caller sees to its work, which is then in a worktree. Without mayLeave, only a child that named a machine goes.
func (g Grid) Spread(ctx context.Context, p *Plan, mayLeave bool) error {
	launch := &p.Launch
	if p.Leaves || launch.Grid == nil || !launch.Grid.Routed || !IsElsewhere(launch.Grid.On) || !mayLeave && !p.isOnAsked {
		return nil
	}
	if why := g.whyStays(*p); why != "" && p.isOnAsked {
		return fmt.Errorf("it cannot go to another machine, since %s; leave on out", why)
	} else if why != "" {
		return nil
	}
	answer, err := runner.GridOf(g.site).Ask(ctx, gridfile.Errand{Kind: gridfile.Choose, Name: launch.Grid.On, Driver: launch.Driver, Model: launch.Model})
	if err != nil && p.isOnAsked {
		return err
	} else if err != nil || answer.Stays {
		return nil //nolint:nilerr // With no hub to ask, it stays with its parent.
	}
	p.Leaves, launch.Grid.Driver, launch.Grid.Model = true, launch.Driver, launch.Model
	if launch.Workspace.Place != nil {
		return nil
	}
	return g.PlanWorktree(ctx, p, "")
}

func (g Grid) whyStays(p Plan) string {
	launch := p.Launch
	// The first run above that is here is the one that the seat was made for.
	head := slices.IndexFunc(launch.Ancestors, g.site.Store.Has)
	above, _ := g.site.Store.Load(launch.Ancestors[max(head, 0)]) // One that cannot be read has no worktree.
	switch {
	case launch.Workspace.Host != "" || launch.ForkOf != "":
		return "it goes on from another run"
	case launch.HasChildren():
		return "it launches children of its own"
	case launch.Sandbox != nil && launch.Sandbox.Within != "":
		return "it works in the sandbox of the agent above it"
	case above.Run.Worktree == nil || worktree.CheckoutOf(launch.Cwd) != above.Run.Worktree.Path:
		return "its folder is not in the worktree of the run at the top"
	}
	return ""
}

// start makes a run in the outbox, and has the link give it to the hub.
func (g Grid) start(ctx context.Context, p Plan) (Launched, error) {
	if err := cmp.Or(g.confine(&p), p.Settings.CheckGuards()); err != nil {
		return Launched{}, err
	}
	grid := runner.GridOf(g.site)
	outbox := runner.NewSite(config.Paths{State: grid.Path(gridfile.Outbox), Config: g.site.Paths.Config}, g.site.Env)
	id, err := g.draft(ctx, &p, outbox)
	if id != "" {
		defer artifacts.RemoveAll(outbox.Store.Dir(id)) //nolint:errcheck // The link sweeps the outbox.
	}
	if err != nil {
		return Launched{}, err
	}
	answer, err := grid.Ask(ctx, gridfile.Errand{Kind: gridfile.Launch, Run: id})
	if err != nil && !g.site.Store.Has(id) {
		wt := worktree.At(g.site.Env, *p.Launch.Workspace.Place)
		wt.Name = id
		_ = wt.Versions().Forget(context.WithoutCancel(ctx)) // The first error is the one to tell.
		return Launched{}, err
	}
	if err != nil {
		p.Note(fmt.Sprintf("the hub has yet to take it over, and is asked again and again: %v", err))
	} else if answer.Waiting != "" {
		p.Note("it waits for " + answer.Waiting)
	}
	status, err := g.site.Store.Load(id)
	return Launched{Run: status.Run, Notes: p.Notes}, err
}

// draft returns the id of the run that it has made in the outbox, even with an error.
func (g Grid) draft(ctx context.Context, p *Plan, outbox runner.Site) (id string, err error) {
	launch := &p.Launch
	launch.ID = cmp.Or(p.ID, artifacts.NewGridID())
	if len(launch.ID) != len(artifacts.NewGridID()) {
		return "", errors.New("it was added before this machine joined the grid, so it cannot go there; drop it, and add it again")
	}
	wt := worktree.At(g.site.Env, *launch.Workspace.Place)
	var parcel *gridfile.Parcel
	if !runner.GridOf(g.site).Seat().Exists() { // A child goes with the parcel of the run at the top.
		if err := worktree.TravelOf(wt).Check(ctx); err != nil {
			return "", err
		} else if parcel, err = packParcel(ctx, g.site, p, wt); err != nil {
			return "", err
		}
	}
	if err := cmp.Or(g.runs.Names().Check(launch.Name), g.joinMission(ctx, *launch)); err != nil {
		return "", err
	}
	// A launch with this id may have been killed before the hub had it.
	if err := artifacts.RemoveAll(outbox.Store.Dir(launch.ID)); err != nil {
		return "", err
	}
	// A store notes each child in its parent's directory.
	if err := os.MkdirAll(outbox.Store.Dir(launch.Parent()), 0o700); err != nil {
		return "", err
	}
	owner, err := work.New(outbox, runs.NewSet(outbox)).CreateRun(ctx, *launch, g.opening(*p))
	if err != nil {
		return "", err
	}
	owner.Release()
	if parcel == nil {
		return launch.ID, nil
	}
	return launch.ID, gridfile.ReplaceJSON(filepath.Join(owner.Dir(), gridfile.ParcelFile), parcel)
}

// Finish completes on a host a launch that has this host's folders already: its driver and models unless
// those were chosen, its sandbox, and its programs. The launch is of use even with an error, which says why it cannot start.
func (g Grid) Finish(ctx context.Context, launch artifacts.Launch) (Plan, error) {
	grid := *launch.Grid
	launch.Grid, launch.Programs, launch.Interpreters = &grid, nil, nil
	p := Plan{Launch: launch}
	var err error
	if p.Settings, err = config.Load(g.site.Paths, launch.Cwd); err != nil {
		return p, err
	}
	if was := launch.Sandbox; was != nil {
		policy, err := sandbox.PolicyOf(p.Settings, was.Project, runner.PrivateFolders(g.site.Paths, p.Settings))
		if err != nil {
			return p, err
		}
		policy.Within, p.Launch.Sandbox = was.Within, policy
	}
	if err := g.route(ctx, &p); err != nil {
		return p, err
	}
	grid.Routed = true
	runenv.Remember(g.site.Env, &p.Launch)
	return p, nil
}

func (g Grid) route(ctx context.Context, p *Plan) error {
	launch := &p.Launch
	switch asked := launch.Grid.Model; {
	case launch.Driver == artifacts.DriverWorkflow:
		return nil
	case launch.Grid.Routed && launch.ForkOf != "" && asked != "": // It names the model that the fork is to move to, once.
		launch.Grid.Model = ""
		return g.ChangeModel(ctx, p, asked)
	case launch.Grid.Routed:
		return nil
	}
	agent, err := agents.Discover(g.site.Paths, p.Settings, launch.Cwd).Find(launch.Agent.Name)
	if err != nil {
		return err
	}
	// The agent names the folders of its skills, which are others here.
	launch.Agent.Prompt = agent.Role().Prompt
	if err := g.planRoute(ctx, p, Request{Spec: Spec{Driver: launch.Grid.Driver, Model: launch.Grid.Model}}, agent); err != nil {
		return err
	}
	return cmp.Or(g.planWatchdog(ctx, p, launch.Grid.Watchdog), planSchema(launch))
}
