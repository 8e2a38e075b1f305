// Package runtime launches runs and directs them. The dashboard, the command line and every other
// front end reach a run only through a Fleet.
//
// Runners are this same binary, started again. A program that opens a Fleet must call ServeHelper first.
package runtime

import (
	"context"
	"fmt"
	"os"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/backlog"
	"github.com/agent-muster/muster/runtime/internal/doctor"
	"github.com/agent-muster/muster/runtime/internal/flow"
	"github.com/agent-muster/muster/runtime/internal/handover"
	"github.com/agent-muster/muster/runtime/internal/landing"
	"github.com/agent-muster/muster/runtime/internal/launch"
	"github.com/agent-muster/muster/runtime/internal/mission"
	"github.com/agent-muster/muster/runtime/internal/preview"
	"github.com/agent-muster/muster/runtime/internal/pullrequest"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/supervisor"
	"github.com/agent-muster/muster/runtime/internal/triage"
	"github.com/agent-muster/muster/runtime/internal/tries"
	"github.com/agent-muster/muster/runtime/internal/work"
)

// MaxText is the longest task, steer or reply, in bytes.
const MaxText = runs.MaxText

// ServeHelper does the work of a runner and exits, if this process was started as one. Otherwise it
// returns at once. Call it first in main, and in TestMain.
func ServeHelper() {
	served, err := runner.ServeHelper(os.Args, os.Environ(), hooks{})
	if !served {
		served, err = flow.ServeHelper(os.Args)
	}
	if !served {
		served, err = landing.ServeHelper(os.Args, os.Environ(), hooks{}.Advance)
	}
	if !served {
		served, err = preview.ServeHelper(os.Args, os.Environ())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "muster:", err)
		os.Exit(1)
	} else if served {
		os.Exit(0)
	}
}

// hooks gives a runner what it needs to have children. Inside a runner, the only runs are the local ones.
type hooks struct{}

func (hooks) Workflow(site runner.Site) agents.Driver { return newFleet(site).flows.Driver() }

func (hooks) Delegation(site runner.Site, parent runner.Parent) []agents.Tool {
	return supervisor.ToolsFor(newFleet(site).parts(), parent)
}

func (hooks) Advance(ctx context.Context, site runner.Site) error {
	_, err := newFleet(site).backlog.Advance(ctx)
	return err
}

func (hooks) ProposePlan(ctx context.Context, site runner.Site, mission, answer string) (string, error) {
	return newFleet(site).missions.ProposePlan(ctx, mission, answer)
}

func (hooks) ApprovePlan(ctx context.Context, site runner.Site, mission string) error {
	return newFleet(site).backlog.Approve(ctx, mission)
}

// Fleet is the runs in one state folder. Its state is all in files, so any number of processes may
// have it open, and it is safe for concurrent use.
type Fleet struct {
	site     runner.Site
	runs     *runs.Set
	work     *work.Manager
	launcher *launch.Launcher
	flows    *flow.Launcher
	desk     *triage.Desk
	handover *handover.Desk
	pulls    *pullrequest.Publisher
	queue    *landing.Queue
	tries    tries.Groups
	backlog  *backlog.Backlog
	missions *mission.Missions
	servers  preview.Servers

	doctor       doctor.Doctor
	installer    installer
	catalogue    catalogue
	agentFiles   agentFiles
	projectTrust projectTrust
	scheduler    scheduler
}

// Open returns the fleet that env leads to. Its new runners get env, which is never stored.
func Open(env config.Env) (*Fleet, error) {
	paths, err := config.FindPaths(env)
	if err != nil {
		return nil, err
	}
	return newFleet(runner.NewSite(paths, env), runs.PiSubagents(env)), nil
}

func newFleet(site runner.Site, others ...runs.Source) *Fleet {
	set := runs.NewSet(site, others...)
	manager := work.New(site, set)
	launcher := launch.New(site, set, manager)
	flows := flow.New(site, set, manager, launcher)
	missions, tasks := mission.New(site, set, manager, launcher)
	return &Fleet{
		backlog: tasks, missions: missions,
		site: site, runs: set, work: manager, launcher: launcher, flows: flows, desk: triage.New(site, set, manager),
		handover:     handover.New(site, set, manager, launcher),
		pulls:        pullrequest.New(site, set, manager),
		doctor:       doctor.New(site, set, manager, flows, missions),
		queue:        landing.New(site, set, manager),
		tries:        tries.New(site, set, manager, launcher),
		servers:      preview.Servers{Site: site, Runs: set, Host: manager.Host},
		installer:    installer{site},
		catalogue:    catalogue{site},
		agentFiles:   agentFiles{site},
		projectTrust: projectTrust{site},
		scheduler:    scheduler{site, set, launcher, flows, tasks},
	}
}

func (f *Fleet) parts() supervisor.Fleet {
	return supervisor.Fleet{Site: f.site, Runs: f.runs, Work: f.work, Launcher: f.launcher, Flows: f.flows, Backlog: f.backlog, Missions: f.missions}
}

// Paths says where the fleet's settings and runs are.
func (f *Fleet) Paths() config.Paths { return f.site.Paths }

// Settings reads the settings that hold in the folder dir.
func (f *Fleet) Settings(dir string) (*config.Settings, error) { return f.site.Settings(dir) }
