package flow

import (
	"context"
	"os"
	"slices"
	"sync"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/wait"
	"github.com/agent-muster/muster/runtime/internal/workflow"
	"github.com/agent-muster/muster/runtime/internal/workflow/schema"
	"github.com/agent-muster/muster/runtime/internal/workflow/script"
)

// ServeHelper does the work of a script's process or of a schema's judge, and reports whether args name one.
func ServeHelper(args []string) (bool, error) {
	if served, err := script.Serve(args); served {
		return true, err
	}
	return schema.Serve(args)
}

// driver runs a workflow as one turn of a conversation, so that a runner treats it like any run.
type driver struct {
	flows *Launcher
	spec  agents.Spec
	host  agents.Host
}

// Driver returns the driver that runs workflows.
func (l *Launcher) Driver() agents.Driver { return driver{flows: l} }

func (driver) Abilities() agents.Abilities {
	return agents.Abilities{Unsupported: []string{string(artifacts.Steer), string(artifacts.Retarget), string(artifacts.Fork)}, ResumesCalls: true}
}

func (driver) Check(context.Context, agents.Spec) error { return nil }

func (d driver) Open(_ context.Context, spec agents.Spec, host agents.Host) (agents.Conversation, error) {
	d.spec, d.host = spec, host
	return d, nil
}

func (driver) Close() error { return nil }

func (d driver) Turn(ctx context.Context) (string, error) {
	if err := d.host.Delivered(artifacts.TaskID); err != nil {
		return "", err
	}
	ctx, cancel := context.WithCancel(ctx)
	children := &liveChildren{
		childPlanner: d.flows.newChildPlanner(d.spec.Launch, d.spec.Settings), host: d.host,
		parked: newParkedChildren(), awaited: map[string]chan struct{}{},
	}
	defer children.listeners.Wait()
	defer cancel()
	children.listen(ctx)
	return workflow.Run(ctx, *d.spec.Launch.Workflow, d.spec.Dir, d.host, children)
}

// liveChildren is the children of a workflow that is at work.
type liveChildren struct {
	*childPlanner
	host      agents.Host
	parked    *parkedChildren
	listeners sync.WaitGroup
	// watchOthers begins to watch the children that this runner does not host. Most workflows never need to.
	watchOthers func()

	mu sync.Mutex
	// awaited has, for each child that is waited for, a signal that it may have ended.
	awaited map[string]chan struct{}
}

func (c *liveChildren) listen(ctx context.Context) {
	rested := c.flows.site.Rested(ctx)
	c.listeners.Go(func() {
		for {
			select {
			case id := <-rested:
				c.signal(id)
			case <-ctx.Done():
				return
			}
		}
	})
	c.watchOthers = sync.OnceFunc(func() { c.listeners.Go(func() { c.watch(ctx) }) })
}

func (c *liveChildren) watch(ctx context.Context) {
	tracker, err := c.flows.runs.Watcher().Track(ctx, artifacts.WatchOptions{Match: func(run artifacts.Run) bool { return run.Parent == c.parent.ID }}, nil)
	if err != nil {
		return // The turn is over.
	}
	// A child may have ended just before the watch began.
	c.mu.Lock()
	for _, signal := range c.awaited {
		wait.Wake(signal)
	}
	c.mu.Unlock()
	_ = tracker.Until(ctx, nil, func() bool { // It ends with the turn.
		for _, run := range tracker.Latest.Runs {
			c.parked.note(run)
			if run.State.Ended() || run.State == artifacts.Unreadable {
				c.signal(run.ID)
			}
		}
		for _, id := range tracker.Latest.Gone {
			c.signal(id)
		}
		return false
	})
}

func (c *liveChildren) signal(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	wait.Wake(c.awaited[id])
}

func (c *liveChildren) Await(ctx context.Context, id string) (artifacts.Run, error) {
	run, rested := runner.AwaitHosted(ctx, c.flows.site, id)
	if run.State.Ended() {
		c.parked.note(run)
		return run, nil
	}
	signal := make(chan struct{}, 1)
	c.mu.Lock()
	c.awaited[id] = signal
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.awaited, id)
	}()
	for ; ; rested = true {
		status, err := c.flows.site.Store.Load(id)
		c.parked.note(status.Run)
		if run := status.Run; err != nil || run.State.Ended() || run.State == artifacts.Unreadable {
			return run, err
		} else if rested || !run.State.Live() || run.Remote != nil || run.PID != 0 && run.PID != os.Getpid() {
			c.watchOthers()
		}
		select {
		case <-signal:
		case <-ctx.Done():
			return status.Run, ctx.Err()
		}
	}
}

func (c *liveChildren) Children() []artifacts.Run {
	return runs.Of(c.flows.site.Store.Children(c.parent.ID))
}

func (c *liveChildren) TakeUp(ctx context.Context, id string, retry bool) (bool, error) {
	status, err := c.flows.site.Store.Load(id)
	if err != nil {
		return false, nil //nolint:nilerr // It was deleted.
	}
	run := status.Run
	resumable := runs.Refusal(run, artifacts.Resume) == nil
	switch {
	case run.State == artifacts.Done, run.State == artifacts.Failed && !retry:
		return true, nil
	case run.State == artifacts.Stopped:
		// A child that cannot be parked was stopped in place of that.
		return !retry && !slices.Contains(run.Unsupported, string(artifacts.Park)), nil
	case !run.State.Live() && !resumable:
		_ = c.Stop(ctx, id) // It has no process, and is of no more use in any state.
		return false, nil
	case run.State == artifacts.Failed:
		if err := c.retry(ctx, run); err != nil {
			return false, err
		}
	}
	c.watchOthers() // Someone else may have resumed it, or may yet.
	return true, nil
}

func (c *liveChildren) Steer(ctx context.Context, id string, command artifacts.Command) artifacts.Receipt {
	receipt := artifacts.Receipt{ID: command.ID, Verb: command.Verb}
	status, err := c.flows.site.Store.Load(id)
	if at := slices.IndexFunc(status.Run.Steers, func(steer artifacts.SteerStatus) bool { return steer.ID == command.ID }); at >= 0 {
		receipt.State, receipt.Reason = status.Run.Steers[at].State, status.Run.Steers[at].Reason
		return receipt
	}
	if err == nil {
		var sent artifacts.Receipt
		sent, err = c.flows.runs.Tell(ctx, id, command)
		receipt.State = sent.State
	}
	if err != nil {
		receipt.State, receipt.Reason = artifacts.ReceiptFailed, err.Error()
	}
	return receipt
}

func (c *liveChildren) Stop(ctx context.Context, id string) error {
	return c.flows.site.Family().BringToRest(ctx, []artifacts.Run{{ID: id}}, artifacts.Stop)[0]
}
