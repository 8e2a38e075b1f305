package runs

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// localSource is the runs in this machine's state folder.
type localSource struct{ site runner.Site }

func (localSource) Name() string { return artifacts.SourceMuster }

func (l localSource) Load(id string) (artifacts.Status, error) { return l.site.Store.Load(id) }

func (l localSource) List(keep func(artifacts.Run) bool) ([]artifacts.Run, error) {
	runs, err := l.site.Store.Runs()
	if err != nil {
		return nil, err
	}
	kept := []artifacts.Run{}
	for _, run := range runs {
		if !keep(run) {
			continue
		}
		if run.Brief {
			status, err := l.Load(run.ID)
			if err != nil || !keep(status.Run) {
				continue // It was deleted or changed a moment ago.
			}
			run = status.Run
		}
		kept = append(kept, run)
	}
	return kept, nil
}

func (l localSource) Descendants(id string) []artifacts.Status { return l.site.Store.Descendants(id) }

func (l localSource) Watch(ctx context.Context, options artifacts.WatchOptions) <-chan Update {
	return l.site.Store.Watch(ctx, options)
}

func (l localSource) EventsAfter(id string, offset int64) (artifacts.Page, error) {
	if !l.site.Store.Has(id) {
		return artifacts.Page{}, fmt.Errorf("%w: %s", artifacts.ErrNoRun, id)
	}
	return l.site.Store.EventsAfter(id, offset)
}

func (l localSource) EventsBefore(id string, offset int64) (artifacts.Page, error) {
	if !l.site.Store.Has(id) {
		return artifacts.Page{}, fmt.Errorf("%w: %s", artifacts.ErrNoRun, id)
	}
	return l.site.Store.EventsBefore(id, offset)
}

func (l localSource) scan(ctx context.Context, id string, clue []byte, yield func(artifacts.Event, int64) bool) error {
	return scanLog(ctx, filepath.Join(l.site.Store.Dir(id), "events.jsonl"), clue, yield)
}

func (localSource) Refusal(run artifacts.Run, verb artifacts.Verb) error {
	if verb == artifacts.Resume && run.State.Live() {
		return nil // Its owner may only be recording the runner's death, so the owner decides.
	}
	return runner.Refusal(run, verb)
}

func (l localSource) Send(ctx context.Context, status artifacts.Status, command artifacts.Command) (artifacts.Receipt, error) {
	if runner.AwaitsGates(status.Run, command.Verb) { // The run's log does not tell, so its owner cannot refuse.
		return artifacts.Receipt{}, runner.Refusal(status.Run, command.Verb)
	}
	receipt, err := l.deliver(ctx, status, command)
	if err != nil {
		return receipt, err
	}
	return receipt, l.tellAbove(ctx, status, command)
}

// tellAbove does for the runs above a child what follows from its command. status is from before that.
func (l localSource) tellAbove(ctx context.Context, status artifacts.Status, command artifacts.Command) error {
	wakes := command.Verb == artifacts.Resume || command.Verb == artifacts.Reply || command.Verb == artifacts.Retarget
	switch {
	case command.Verb == artifacts.Stop:
		l.site.Family().RecountAbove(ctx, status.Run)
	case wakes && Suspended(status.Run):
		return l.resumeAbove(ctx, status)
	}
	return nil
}

// deliver writes nothing for a park or a stop that has nothing to do.
func (l localSource) deliver(ctx context.Context, status artifacts.Status, command artifacts.Command) (artifacts.Receipt, error) {
	// A command whose sender died may still be in the inbox. That comes first, and may wake the run.
	if !runner.IsMoot(status.Run, command.Verb) || len(l.site.Store.Inbox(status.Run.ID)) > 0 {
		return l.site.Send(ctx, status, command)
	}
	if command.Verb == artifacts.Stop {
		return alreadyDone(command), l.site.Family().StopChildren(ctx, status.Launch)
	}
	return alreadyDone(command), nil
}

// resumeAbove resumes the tree of a child that was woken, since nothing else would use the child's result.
func (l localSource) resumeAbove(ctx context.Context, child artifacts.Status) error {
	for _, id := range child.Launch.Ancestors {
		above, err := l.Load(id)
		if err != nil || !Suspended(above.Run) {
			continue
		}
		_, err = l.site.Send(ctx, above, artifacts.Command{Verb: artifacts.Resume})
		if err != nil && l.isSuspended(id) {
			return fmt.Errorf("run %s goes on, but %s above it does not: %w", child.Run.ID, id, err)
		}
		break // It resumes those below it.
	}
	return nil
}

func (l localSource) isSuspended(id string) bool {
	status, err := l.Load(id)
	return err == nil && Suspended(status.Run)
}
