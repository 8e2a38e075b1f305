package runtime

import (
	"context"
	"os"
	"slices"
	"sync"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/workflow"
	"github.com/agent-muster/muster/runtime/internal/workflow/schema"
	"github.com/agent-muster/muster/runtime/internal/workflow/script"
)

// serveBounded does the work of a script's process or of a schema's judge, and reports whether args name one.
func serveBounded(args []string) (bool, error) {
	if served, err := script.Serve(args); served {
		return true, err
	}
	return schema.Serve(args)
}

// flowDriver runs a workflow as one turn of a conversation, so that a runner treats it like any run.
type flowDriver struct {
	fleet *Fleet
	spec  agents.Spec
	host  agents.Host
}

func (flowDriver) Abilities() agents.Abilities {
	return agents.Abilities{Unsupported: []string{string(artifacts.Steer), string(artifacts.Retarget), string(artifacts.Fork)}, ResumesCalls: true}
}

func (flowDriver) Check(context.Context, agents.Spec) error { return nil }

func (d flowDriver) Open(_ context.Context, spec agents.Spec, host agents.Host) (agents.Conversation, error) {
	d.spec, d.host = spec, host
	return d, nil
}

func (flowDriver) Close() error { return nil }

func (d flowDriver) Turn(ctx context.Context) (string, error) {
	if err := d.host.Delivered(artifacts.TaskID); err != nil {
		return "", err
	}
	ctx, cancel := context.WithCancel(ctx)
	children := &litter{brood: d.fleet.newBrood(d.spec.Launch, d.spec.Settings), host: d.host, awaited: map[string]chan struct{}{}}
	defer children.listeners.Wait()
	defer cancel()
	children.listen(ctx)
	return workflow.Run(ctx, *d.spec.Launch.Workflow, d.spec.Dir, d.host, children)
}

// litter is the children of a workflow that is at work.
type litter struct {
	*brood
	host      agents.Host
	listeners sync.WaitGroup
	// watchAbroad begins to watch the children that this runner does not host. Most workflows never need to.
	watchAbroad func()

	mu sync.Mutex
	// awaited has, for each child that is waited for, a signal that it may have ended.
	awaited map[string]chan struct{}
}

func (l *litter) listen(ctx context.Context) {
	rested := l.fleet.site.Rested(ctx)
	l.listeners.Go(func() {
		for {
			select {
			case id := <-rested:
				l.signal(id)
			case <-ctx.Done():
				return
			}
		}
	})
	l.watchAbroad = sync.OnceFunc(func() { l.listeners.Go(func() { l.watch(ctx) }) })
}

func (l *litter) watch(ctx context.Context) {
	updates := l.fleet.watch(ctx, artifacts.WatchOptions{Match: func(run artifacts.Run) bool { return run.Parent == l.parent.Run.ID }})
	<-updates
	// A child may have ended just before the watch began.
	l.mu.Lock()
	for _, signal := range l.awaited {
		nudge(signal)
	}
	l.mu.Unlock()
	for update := range updates {
		for _, run := range update.Runs {
			if run.State.Ended() || run.State == artifacts.Unreadable {
				l.signal(run.ID)
			}
		}
		for _, id := range update.Gone {
			l.signal(id)
		}
	}
}

func (l *litter) signal(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	nudge(l.awaited[id])
}

func nudge(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

func (l *litter) Await(ctx context.Context, id string) (artifacts.Run, error) {
	signal := make(chan struct{}, 1)
	l.mu.Lock()
	l.awaited[id] = signal
	l.mu.Unlock()
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.awaited, id)
	}()
	for rested := false; ; rested = true {
		status, err := l.fleet.site.Store.Load(id)
		if run := status.Run; err != nil || run.State.Ended() || run.State == artifacts.Unreadable {
			return run, err
		} else if rested || !run.State.Live() || run.PID != 0 && run.PID != os.Getpid() {
			l.watchAbroad()
		}
		select {
		case <-signal:
		case <-ctx.Done():
			return status.Run, ctx.Err()
		}
	}
}

func (l *litter) Children() []artifacts.Run {
	var runs []artifacts.Run
	for _, child := range l.fleet.site.Store.Children(l.parent.Run.ID) {
		runs = append(runs, child.Run)
	}
	return runs
}

func (l *litter) TakeUp(ctx context.Context, id string, retry bool) (bool, error) {
	status, err := l.fleet.site.Store.Load(id)
	if err != nil {
		return false, nil //nolint:nilerr // It was deleted.
	}
	run := status.Run
	resumable := Refusal(run, artifacts.Resume) == nil
	switch {
	case run.State == artifacts.Done, run.State == artifacts.Failed && !retry:
		return true, nil
	case run.State == artifacts.Stopped:
		// A child that cannot be parked was stopped in place of that.
		return !retry && !slices.Contains(run.Unsupported, string(artifacts.Park)), nil
	case !run.State.Live() && !resumable:
		_ = l.Stop(ctx, id) // It has no process, and is of no more use in any state.
		return false, nil
	case run.State == artifacts.Failed:
		if err := l.retry(ctx, run); err != nil {
			return false, err
		}
	}
	l.watchAbroad() // Someone else may have resumed it, or may yet.
	return true, nil
}

func (l *litter) Steer(ctx context.Context, id string, command artifacts.Command) artifacts.Receipt {
	receipt := artifacts.Receipt{ID: command.ID, Verb: command.Verb}
	status, err := l.fleet.site.Store.Load(id)
	if at := slices.IndexFunc(status.Run.Steers, func(steer artifacts.SteerStatus) bool { return steer.ID == command.ID }); at >= 0 {
		receipt.State, receipt.Reason = status.Run.Steers[at].State, status.Run.Steers[at].Reason
		return receipt
	}
	if err == nil {
		var sent artifacts.Receipt
		sent, err = l.fleet.tell(ctx, id, command)
		receipt.State = sent.State
	}
	if err != nil {
		receipt.State, receipt.Reason = artifacts.ReceiptFailed, err.Error()
	}
	return receipt
}

func (l *litter) Stop(ctx context.Context, id string) error {
	return l.fleet.site.BringToRest(ctx, []artifacts.Run{{ID: id}}, artifacts.Stop)[0]
}
