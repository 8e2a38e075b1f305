package runs_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
)

const farID = "far-away-7"

// farSource keeps one run in memory, and does to it what each verb asks.
type farSource struct {
	mu       sync.Mutex
	run      artifacts.Run
	commands []artifacts.Command
	changed  chan struct{}
}

func (*farSource) Name() string { return "far" }

func (f *farSource) Load(id string) (artifacts.Status, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if id != farID {
		return artifacts.Status{}, artifacts.ErrNoRun
	}
	return artifacts.Status{Run: f.run, Launch: artifacts.Launch{ID: id, Driver: "builtin", Cwd: f.run.Cwd}}, nil
}

func (f *farSource) List(keep func(artifacts.Run) bool) ([]artifacts.Run, error) {
	status, err := f.Load(farID)
	if !keep(status.Run) {
		return nil, err
	}
	return []artifacts.Run{status.Run}, err
}

func (*farSource) Descendants(string) []artifacts.Status { return nil }

func (f *farSource) Watch(ctx context.Context, _ artifacts.WatchOptions) <-chan runs.Update {
	updates := make(chan runs.Update)
	go func() {
		defer close(updates)
		for ctx.Err() == nil {
			f.mu.Lock()
			run, changed := f.run, f.changed
			f.mu.Unlock()
			select {
			case updates <- runs.Update{Runs: []artifacts.Run{run}}:
			case <-ctx.Done():
			}
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}()
	return updates
}

// EventsAfter has a notice for each command, and an offset is a count of them.
func (f *farSource) EventsAfter(_ string, offset int64) (artifacts.Page, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	page := artifacts.Page{Start: offset, End: int64(len(f.commands))}
	for _, command := range f.commands[offset:] {
		page.Events = append(page.Events, artifacts.Event{Notice: &artifacts.Notice{Text: string(command.Verb)}})
	}
	return page, nil
}

func (f *farSource) EventsBefore(id string, _ int64) (artifacts.Page, error) {
	return f.EventsAfter(id, 0)
}

var errFinal = errors.New("it is stopped")

func (*farSource) Refusal(run artifacts.Run, _ artifacts.Verb) error {
	if run.State == artifacts.Stopped {
		return errFinal
	}
	return nil
}

func (f *farSource) Send(_ context.Context, _ artifacts.Status, command artifacts.Command) (artifacts.Receipt, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.commands = append(f.commands, command)
	switch command.Verb {
	case artifacts.Steer, artifacts.Retarget:
		f.run.Steers = append(slices.Clip(f.run.Steers), artifacts.SteerStatus{ID: command.ID, Text: command.Text, State: artifacts.ReceiptDelivered})
	case artifacts.Reply:
		f.run.Requests, f.run.Attention = nil, ""
	case artifacts.Park:
		f.run.State = artifacts.Parked
	case artifacts.Resume:
		f.run.State = artifacts.Running
	case artifacts.Move:
		f.run.Model = command.Model.Model
	case artifacts.Stop:
		f.run.State = artifacts.Stopped
	}
	close(f.changed)
	f.changed = make(chan struct{})
	return artifacts.Receipt{ID: command.ID, Verb: command.Verb, State: artifacts.ReceiptQueued}, nil
}

func newSet(t *testing.T) (*runs.Set, *farSource) {
	home := t.TempDir()
	env := config.Env{"HOME=" + home, "MUSTER_HOME=" + home}
	paths, err := config.FindPaths(env)
	if err == nil {
		err = os.WriteFile(paths.File(), []byte("providers: {local: {base_url: 'http://127.0.0.1:1/v1', models: {big: {context: 1000}}}}"), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	far := &farSource{changed: make(chan struct{}), run: artifacts.Run{
		ID: farID, Name: "scout", Source: "far", Cwd: home, State: artifacts.Running,
		Attention: artifacts.AttentionRequest, Requests: []artifacts.Request{{ID: farID + "-1"}},
	}}
	return runs.NewSet(runner.NewSite(paths, env), far), far
}

func TestEveryVerbReachesARunThroughItsSource(t *testing.T) {
	set, far := newSet(t)
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	defer cancel()
	check := func(what string, holds bool, err error) {
		t.Helper()
		if err != nil || !holds {
			t.Fatalf("%s went wrong, with the error %v", what, err)
		}
	}
	for _, ref := range []string{farID, "scout", "far-aw"} {
		run, err := set.Get(ref)
		check("finding "+ref, run.ID == farID, err)
	}
	listed, err := set.List(runs.Filter{})
	check("the list", len(listed) == 1, err)
	requests, err := set.Requests()
	check("the list of requests", len(requests) == 1, err)
	waited, err := set.Watcher().Wait(ctx, runs.WaitSpec{})
	check("the wait for a request", len(waited.Requests) == 1, err)
	_, err = set.Replies().Reply(ctx, requests[0].ID, "yes")
	check("the reply", len(far.commands) == 1 && far.commands[0].Request == requests[0].ID, err)
	waited, err = set.Watcher().Wait(ctx, runs.WaitSpec{Timeout: time.Nanosecond})
	check("the wait that times out", waited.TimedOut && len(waited.Pending) == 1, err)

	receipt, err := set.Steer(ctx, "scout", "left", "")
	check("the steer", receipt.State == artifacts.ReceiptQueued, err)
	receipt, err = set.AwaitReceipt(ctx, "scout", receipt.ID)
	check("its last receipt", receipt.State == artifacts.ReceiptDelivered && receipt.Message.Text == "left", err)
	receipt, err = set.Retarget(ctx, "scout", "right")
	check("the retarget", receipt.State == artifacts.ReceiptDelivered, err)
	run, err := set.Move(ctx, "scout", "local/big")
	check("the move", run.Model == "local/big", err)
	run, err = set.Park(ctx, "scout")
	check("the park", run.State == artifacts.Parked, err)
	_, err = set.Steer(ctx, "scout", "wait", "")
	check("the steer that may not resume", true, err)
	run, err = set.Get("scout")
	check("the run after it", run.State == artifacts.Parked, err)
	for range 2 { // The first resumes it, and the second steers it.
		run, err = set.SteerOrResume(ctx, "scout", "go on")
		check("the message", run.State == artifacts.Running, err)
	}

	var followed []string
	for event, err := range set.Watcher().Follow(ctx, "scout", runs.FollowSpec{}) {
		check("following", true, err)
		followed = append(followed, event.Notice.Text)
		if len(followed) == 1 {
			run, err = set.Stop(ctx, "scout")
			check("the stop", run.State == artifacts.Stopped, err)
		}
	}
	want := []artifacts.Verb{artifacts.Reply, artifacts.Steer, artifacts.Retarget, artifacts.Move, artifacts.Park, artifacts.Steer, artifacts.Resume, artifacts.Steer, artifacts.Stop}
	if fmt.Sprint(followed) != fmt.Sprint(want) {
		t.Fatalf("the source was sent %v, want %v", followed, want)
	}
	last, err := set.EventsBefore(farID, -1)
	check("the last page", len(last.Events) == len(want), err)
	scanned := 0
	err = set.Scan(ctx, run, nil, func(artifacts.Event, int64) bool {
		scanned++
		return true
	})
	check("the scan", scanned == len(want), err)
	_, err = set.Resume(ctx, "scout", runs.ResumeSpec{})
	check("the source's own refusal", errors.Is(err, errFinal), nil)
}
