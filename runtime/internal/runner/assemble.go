package runner

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/runenv"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

func isWorkflow(launch artifacts.Launch) bool { return launch.Driver == artifacts.DriverWorkflow }

// asksBeforeCalls reports whether a run's driver asks before each model call, which a CLI does not.
func asksBeforeCalls(launch artifacts.Launch) bool {
	return isWorkflow(launch) || config.DriverNamed(launch.Driver).OwnLoop
}

// assemble reads the run's settings, and makes the parts that do its work.
func (r *run) assemble() error {
	site, launch := r.site, r.Status().Launch
	settings, err := config.Load(site.Paths, launch.Cwd)
	if err != nil {
		return err
	}
	if err := settings.CheckGuards(); err != nil {
		return err
	}
	ancestors, err := site.Family().ancestors(launch)
	if err != nil {
		return err
	}
	driver, err := site.driverOf(launch)
	if err != nil {
		return err
	}
	r.settings = settings
	router := site.Router(settings)
	limits := newLiveLimits(site.Paths, launch.Cwd, settings.Limits)
	r.claim.concurrency = func() int { return limits.get().Concurrency }

	idle := newIdleTimer()
	guard := &budgetGuard{
		site: site, log: r.log, messages: r.messages, clock: &r.clock, halt: r.halt,
		router: router, limits: limits, workTime: settings.Limits.WorkTime, ancestors: ancestors, project: config.ProjectRoot(launch.Cwd),
	}
	if launch.Grid != nil {
		guard.project = launch.Grid.Project
	}
	guard.mission = &missionGuard{budgetGuard: guard}
	pool := &modelPool{log: r.log, router: router, limits: settings.Limits}
	r.overseer = &overseer{
		site: site, log: r.log, messages: r.messages, guard: guard, start: r.start, idle: idle, halt: r.halt, specOf: r.specOf,
		reviewing: make(chan struct{}, 1), lookedAt: endedCalls(r.Status()),
	}
	host := &host{
		messageQueue:  r.messages,
		requestBroker: &requestBroker{log: r.log, claim: r.claim, turn: &r.turn, guard: guard, saved: site.grantsOf(launch)},
		idleTimer:     idle,
		log:           r.log, turn: &r.turn, guard: guard, pool: pool, start: r.start, overseer: r.overseer,
		asksBeforeCalls: asksBeforeCalls(launch), toolEnded: r.noteWork,
	}
	r.loop = &turnLoop{
		log: r.log, claim: r.claim, turn: &r.turn, pool: pool, host: host,
		session: &driverSession{driver: driver, host: host, specOf: r.specOf, policyOf: site.policyOf},
		enter:   r.enter, checks: r.checks(host.requestBroker),
	}
	r.timekeeper = &timekeeper{
		log: r.log, hosted: site.hosted, claim: r.claim, clock: &r.clock, idle: idle,
		limits: settings.Limits, halt: r.halt,
	}
	return nil
}

func (s Site) driverOf(launch artifacts.Launch) (agents.Driver, error) {
	if isWorkflow(launch) {
		s.Env = runenv.Recall(s.Env, launch)
		return s.hooks.Workflow(s), nil
	}
	return drivers.New(launch.Driver)
}

// specOf is what the driver is told of the run as it stands.
func (r *run) specOf(status artifacts.Status) agents.Spec {
	spec := agents.Spec{
		Launch: status.Launch, Dir: filepath.Join(r.owner.Dir(), driverDir),
		Handle: status.Handle, Forking: status.Forking, Settings: r.settings, Paths: r.site.Paths,
	}
	site := r.site
	site.Env = runenv.Recall(site.Env, status.Launch)
	spec.Launch.Cwd, spec.Env = Folder(status), site.Env
	if isWorkflow(status.Launch) {
		return spec
	}
	checkout := r.site.copiedCheckout(status)
	users := GridOf(site).usersCheckout(status.Launch, checkout)
	spec.Sandbox = r.sandbox.driver
	if spec.Sandbox != nil {
		// Its Env stays, since what runs outside must not be looked for on a PATH that leads into the worktree.
		placeInSandbox(&spec, users)
	} else {
		spec.Env, _ = envIn(site.Env, spec.Launch.Cwd, checkout) // The launch has named what stays.
		if checkout != "" {
			placeInCopy(&spec, users)
		}
		if status.Run.Worktree != nil {
			spec.Env = r.workplaceOf(worktree.At(site.Env, status.Run.SeenWork().Place)).withPorts(spec.Env)
		}
	}
	if status.Launch.Agent.SeesDiff {
		spec.Diff = site.diffFor(spec, startOf(status))
	}
	if status.Launch.Agent.Nested {
		spec.Tools = r.site.hooks.Delegation(site, r)
	}
	return spec
}

// enter does what comes once in a runner's life, before the first turn.
func (r *run) enter(ctx context.Context) error {
	if r.entered {
		return nil
	}
	r.entered = true
	if err := r.loop.pool.startOnBest(); err != nil {
		return err
	}
	if err := r.inheritHome(); err != nil {
		return err
	} else if err := r.enterWorkspace(ctx); err != nil {
		return err
	}
	return r.enterSandbox(ctx)
}

// checks lists what judges an answer, in order. A new check is one more entry.
func (r *run) checks(requests *requestBroker) []check {
	launch := r.Status().Launch
	schema := schemaCheck{log: r.log}
	if isWorkflow(launch) {
		return []check{schema.check, r.messages.checkNoneWaits}
	}
	gates := gateRunner{
		log: r.log, changeWork: r.changeWork, logFile: filepath.Join(r.owner.Dir(), GateFile), tree: r.currentTree,
		run: func(ctx context.Context, index int, command string) (ShellResult, error) {
			return r.gateShell(ctx).ForGate(launch.Workspace.GateOptions, index, launch.Delegated).Run(ctx, Folder(r.Status()), command)
		},
	}
	changes := &changesCheck{launch: launch, rule: r.settings.Worktree.NoChanges, changedNothing: r.changedNothing, changeWork: r.changeWork}
	return []check{
		checkNotEmpty,
		schema.check,
		r.messages.checkNoneWaits,
		changes.look, // A gate may leave files of its own.
		gates.check,
		changes.check,
		r.overseer.check,
		planCheck{site: r.site, log: r.log, requests: requests}.check,
	}
}

// gateShell runs gates beside the agent's own processes. A reader's sandbox is read-only, so its gates get their own.
func (r *run) gateShell(ctx context.Context) Shell {
	status := r.Status()
	wt := worktree.At(r.site.Env, status.Run.SeenWork().Place)
	if status.Launch.Sandbox != nil {
		wt = r.sandbox.worktree
	} else if status.Run.Worktree == nil {
		return Shell{Env: runenv.Recall(r.site.Env, status.Launch), Settings: r.settings, Start: r.start, Checkout: r.site.copiedCheckout(status)}
	}
	shell := r.workplaceOf(wt).ShellOn(r.start)
	if !IsWriter(status.Launch) {
		shell = r.workplaceOf(wt).Shell(ctx)
	}
	shell.Checkout = cmp.Or(r.site.copiedCheckout(status), shell.Checkout)
	return shell
}
