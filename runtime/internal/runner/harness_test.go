package runner

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// turnFunc is what a scripted driver does in a turn, on the model of this name.
type turnFunc func(ctx context.Context, host agents.Host, model string) (string, error)

// scriptedDriver plays a turnFunc. It starts no process and opens no socket, so the clock of synctest runs.
type scriptedDriver struct {
	turn  turnFunc
	host  agents.Host
	model string
}

func (scriptedDriver) Abilities() agents.Abilities              { return agents.Abilities{} }
func (scriptedDriver) Check(context.Context, agents.Spec) error { return nil }
func (scriptedDriver) Close() error                             { return nil }

func (d scriptedDriver) Open(_ context.Context, spec agents.Spec, host agents.Host) (agents.Conversation, error) {
	d.host, d.model = host, spec.Launch.Model
	return d, nil
}

func (d scriptedDriver) Turn(ctx context.Context) (string, error) {
	for _, message := range d.host.Pending() {
		if err := d.host.Delivered(message.ID); err != nil {
			return "", err
		}
	}
	return d.turn(ctx, d.host, d.model)
}

// fixture is one run in a real state folder, whose work the test does in its own process.
type fixture struct {
	t     *testing.T
	site  Site
	owner *artifacts.Owner
	// run is that of the latest call of work.
	run atomic.Pointer[run]
}

// newFixture launches a run on a CLI, with the pool first and second. settings is the text of config.yaml.
func newFixture(t *testing.T, settings string, change ...func(*artifacts.Launch)) *fixture {
	root := t.TempDir()
	env := config.Env{"MUSTER_HOME=" + root, "HOME=" + root, "PATH=" + root}
	paths, err := config.FindPaths(env)
	must(t, err)
	must(t, os.WriteFile(paths.File(), []byte(settings), 0o600))
	must(t, os.WriteFile(filepath.Join(root, "claude"), nil, 0o700)) // It is looked for, and never run.
	launch := artifacts.Launch{
		ID: "k3f9", Task: "Tidy up.", Cwd: t.TempDir(), Driver: "claude", Agent: artifacts.Role{Name: "reader", Tools: []string{}},
		Model: "first", Pool: []artifacts.Candidate{{Model: "first"}, {Model: "second"}},
	}
	for _, apply := range change {
		apply(&launch)
	}
	f := &fixture{t: t, site: NewSite(paths, env)}
	f.site.hosted = newHostedRuns(t.Context(), launch.ID)
	f.site.hooks = noBacklog{}
	f.owner, err = f.site.Store.Create(launch, nil)
	must(t, err)
	t.Cleanup(f.owner.Release)
	return f
}

// work does what one runner would, and returns the state that the run comes to.
func (f *fixture) work(turn turnFunc) artifacts.StateChange {
	r := newRun(f.site, f.owner, nil)
	f.run.Store(r)
	defer r.claim.leave()
	ctx, halt := context.WithCancelCause(f.t.Context())
	defer halt(nil)
	r.halt = halt
	must(f.t, r.assemble())
	r.loop.session.driver = scriptedDriver{turn: turn}
	change := outcome(r.work(ctx))
	change.Worked = r.clock.read()
	must(f.t, r.recordEnding(ending{change: change}))
	return change
}

// send has the run at work take a command from its inbox.
func (f *fixture) send(command artifacts.Command) {
	r := f.run.Load()
	command.ID = artifacts.NewCommandID()
	sent, err := f.site.Store.Send(r.id, command)
	if err != nil {
		f.t.Error(err)
		return
	}
	defer sent.Close()
	r.takeCommands()
}

// replyAfter answers the request that is open by then.
func (f *fixture) replyAfter(wait time.Duration, text string) {
	time.AfterFunc(wait, func() {
		for _, request := range f.owner.Status().Run.Requests {
			f.send(artifacts.Command{Verb: artifacts.Reply, Request: request.ID, Text: text})
		}
	})
}

func (f *fixture) events() []artifacts.Event {
	var events []artifacts.Event
	for event, err := range f.site.Store.Events(f.owner.Status().Run.ID) {
		must(f.t, err)
		events = append(events, event)
	}
	return events
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// wantEnd checks a state, and the code and some words of its error.
func wantEnd(t *testing.T, got artifacts.StateChange, state artifacts.State, code artifacts.ErrorCode, says string) {
	t.Helper()
	if got.To != state || got.Error == nil || got.Error.Code != code || !strings.Contains(got.Error.Message, says) {
		t.Errorf("the run is %s with %+v, want %s as %s with %q", got.To, got.Error, state, code, says)
	}
}

func reply(text string) artifacts.Event {
	return artifacts.Event{Assistant: &artifacts.Assistant{Parts: []artifacts.Part{{Text: text}}}}
}

// noBacklog is the hooks of a fleet with no tasks. These tests use none of the others.
type noBacklog struct{ Hooks }

func (noBacklog) Advance(context.Context, Site) error { return nil }
