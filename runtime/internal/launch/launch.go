// Package launch turns a request into a plan, holds that to what its parent may do, and starts the run.
package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/runenv"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/work"
)

// Launcher launches the agents of one fleet.
type Launcher struct {
	site runner.Site
	runs *runs.Set
	work *work.Manager
}

// New returns a launcher whose runs join set.
func New(site runner.Site, set *runs.Set, manager *work.Manager) *Launcher {
	return &Launcher{site: site, runs: set, work: manager}
}

// Spec asks for a run. All but Agent and Task may be left out.
type Spec struct {
	Agent  string `json:"agent"`
	Task   string `json:"task"`
	Name   string `json:"name,omitempty"`
	Driver string `json:"driver,omitempty"`
	// Model is provider/id[:thinking] on the built-in driver, and a CLI's own name on that CLI.
	Model string `json:"model,omitempty"`
	// Cwd is the folder to work in. Empty is this process's.
	Cwd string `json:"cwd,omitempty"`
	// Permissions is a preset: "ask", "edits" or "all".
	Permissions string `json:"permissions,omitempty"`
	// Timeout fails the run once it has worked for so long.
	Timeout time.Duration `json:"timeout_ns,omitempty"`
	// Images are paths of pictures that go with the task.
	Images []string `json:"images,omitempty"`
	// Budget parks the run when it is used up.
	Budget artifacts.Budget `json:"budget,omitzero"`
	// Schema is a JSON Schema that the answer must match.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Watchdog has a second model check the work. Left out, watchdog.enabled decides.
	Watchdog *bool `json:"watchdog,omitempty"`
	// Sandbox confines all that the run starts, and implies a worktree. Left out, sandbox.enabled decides.
	Sandbox *bool `json:"sandbox,omitempty"`
	// Mission names the mission that the run is part of.
	Mission string `json:"mission,omitempty"`
	// On runs it in the grid: on a host's name, labels with commas between them, or "any". Empty or "here" is this machine.
	On string `json:"on,omitempty"`
	WorkSpec
}

// Launched is a new run.
type Launched struct {
	Run artifacts.Run
	// Notes tell what was picked for the user, and what was ignored.
	Notes []string
}

// Launch queues a run and starts its runner. If it returns an error, nothing was launched.
func (l *Launcher) Launch(ctx context.Context, request Request) (Launched, error) {
	planned, err := l.Plan(ctx, request)
	if err != nil {
		return Launched{}, err
	}
	return l.Start(ctx, planned)
}

// Check holds a plan to what may be asked for, and says why its run could not start here.
func (l *Launcher) Check(ctx context.Context, p *Plan) error {
	if err := l.confine(p); err != nil || p.Leaves { // Its host checks the rest.
		return err
	} else if p.sandboxFault != nil && p.sandboxFault() != nil {
		return p.sandboxFault()
	}
	return l.site.Check(ctx, p.Launch, p.Settings)
}

// Start launches what was planned.
func (l *Launcher) Start(ctx context.Context, p Plan) (Launched, error) {
	if err := l.checkMission(p.Launch); err != nil {
		return Launched{}, err
	}
	if p.Leaves {
		return l.Grid().start(ctx, p)
	}
	if err := l.Check(ctx, &p); err != nil {
		return Launched{}, err
	}
	if p.Launch.Grid != nil {
		p.ID = cmp.Or(p.ID, artifacts.NewGridID())
	}
	runenv.Remember(l.site.Env, &p.Launch)
	run, err := l.queue(ctx, p.Launch, p.ID, l.opening(p))
	return Launched{Run: run, Notes: p.Notes}, err
}

// StartParked makes the run of a plan with no runner. Its log opens with the events of an earlier conversation.
func (l *Launcher) StartParked(ctx context.Context, p Plan, earlier []artifacts.Event) (*artifacts.Owner, error) {
	if err := l.site.Check(ctx, p.Launch, p.Settings); err != nil {
		return nil, err
	}
	runenv.Remember(l.site.Env, &p.Launch)
	// For other launches the queue makes it, before a name is taken there.
	if err := os.MkdirAll(l.site.Paths.State, 0o700); err != nil {
		return nil, fmt.Errorf("make the state folder: %w; set MUSTER_HOME to a folder that you can write", err)
	}
	return l.createNamed(ctx, p.Launch, p.ID, func(yield func(artifacts.Event, error) bool) {
		for _, event := range earlier {
			event.Inherited = true
			if !yield(event, nil) {
				return
			}
		}
		if yield(artifacts.Event{State: &artifacts.StateChange{To: artifacts.Parked}}, nil) {
			l.opening(p)(yield)
		}
	})
}

// opening yields the events that follow a plan's launch in the log.
func (l *Launcher) opening(p Plan) iter.Seq2[artifacts.Event, error] {
	var own []artifacts.Event
	if flow := p.Launch.Workflow; flow != nil {
		// Its progress carries its name, which must show while it is queued too.
		own = append(own, artifacts.Event{Progress: &artifacts.Progress{Name: flow.Name}})
	}
	for _, note := range p.Notes {
		own = append(own, artifacts.Event{Notice: &artifacts.Notice{Kind: artifacts.NoticeInfo, Text: note}})
	}
	if p.Text != "" {
		own = append(own, runner.Queue(artifacts.Message{
			ID: artifacts.NewCommandID(), Origin: artifacts.FromTask, Text: p.Launch.WithBriefing(p.Text), Images: p.Launch.Images,
		}))
	}
	return func(yield func(artifacts.Event, error) bool) {
		if p.Source != nil && !l.inherit(*p.Source, yield) {
			return
		}
		for _, event := range own {
			if !yield(event, nil) {
				return
			}
		}
	}
}

// queue makes a run's directory and hands it to a runner.
func (l *Launcher) queue(ctx context.Context, launch artifacts.Launch, id string, opening iter.Seq2[artifacts.Event, error]) (artifacts.Run, error) {
	ticket, err := l.site.Join(launch, true)
	if err != nil {
		return artifacts.Run{}, err
	}
	owner, err := l.createNamed(ctx, launch, id, opening)
	if err != nil {
		l.site.Queue.Leave(ticket)
		return artifacts.Run{}, err
	}
	run := owner.Status().Run
	run.PID, err = l.site.Start(owner, ticket)
	return run, err
}

// createNamed gives a run its directory, under a new id unless one is given. Of two launches at once with one name, one is refused.
func (l *Launcher) createNamed(ctx context.Context, launch artifacts.Launch, id string, opening iter.Seq2[artifacts.Event, error]) (owner *artifacts.Owner, err error) {
	if launch.Name != "" {
		release, err := l.runs.Names().Take(ctx, launch.Name)
		if err != nil {
			return nil, err
		}
		defer release()
	}
	for range 3 {
		launch.ID = cmp.Or(id, l.site.Store.NewID())
		if err := l.joinMission(ctx, launch); err != nil {
			return nil, err
		}
		if owner, err = l.work.CreateRun(ctx, launch, opening); !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	return owner, err
}
