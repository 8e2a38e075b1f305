package runner

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/permission"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/keeper"
	"github.com/agent-muster/muster/runtime/internal/slots"
)

// inboxCheck is how often a runner looks for a command whose sender could not ring.
const inboxCheck = 3 * time.Second

// run is a live run in its runner. One goroutine takes its commands, in serve, while another does its work.
type run struct {
	site    Site
	id      string
	owner   *artifacts.Owner
	journal *journal
	seat    *seat
	steered chan struct{}
	// halt ends the work, with the cause that decides the run's state.
	halt context.CancelCauseFunc

	// These are set before the work starts.
	settings *config.Settings
	driver   agents.Driver
	policy   permission.Policy
	keeper   *keeper.Keeper

	// conversation belongs to the work.
	conversation agents.Conversation

	mu sync.Mutex
	// turnContext is that of the turn in progress, and cutTurn ends it. Both are nil between turns.
	turnContext context.Context
	cutTurn     context.CancelCauseFunc
	// lastProgress is when the turn last gave a sign of life.
	lastProgress time.Time
	// released holds the ids of the follow-ups that are due.
	released []string
	// passes holds calls that were approved while the CLI that asked was gone. Each may run once.
	passes []artifacts.ToolCall
}

func newRun(site Site, owner *artifacts.Owner, ticket *slots.Ticket) *run {
	r := &run{site: site, id: owner.Status().Run.ID, owner: owner, steered: make(chan struct{}, 1)}
	r.journal = newJournal(owner, func(err error) { r.halt(err) })
	r.seat = newSeat(site.Queue, ticket, r.journal)
	return r
}

// ending is how a run comes to rest.
type ending struct {
	change artifacts.StateChange
	// letter is the command that asked for it, if one did, and receipt is that command's.
	letter  *artifacts.Letter
	receipt []artifacts.Event
}

// serve hosts the run until it is at rest. It returns an error only if that could not be recorded.
func (r *run) serve(ctx context.Context) error {
	ctx, r.halt = context.WithCancelCause(ctx)
	defer r.halt(nil)

	var end ending
	if bell, err := r.prepare(); err != nil {
		end.change = failure(artifacts.CodeRunner, err)
	} else {
		defer bell.Close()
		end = r.supervise(ctx, bell.Rung)
	}

	// The state is written last, so that a run at rest has no process left.
	r.closeConversation()
	if r.keeper != nil {
		r.keeper.Clear()
		defer r.keeper.Close()
	}
	r.seat.leave()
	r.owner.Tidy()
	return r.record(end)
}

func (r *run) prepare() (*artifacts.Bell, error) {
	if err := r.owner.Reserve(); err != nil {
		return nil, err
	}
	var err error
	if r.keeper, err = keeper.Start(filepath.Join(r.owner.Dir(), keeperFile), r.site.helperArgs(mournerName, r.id)); err != nil {
		return nil, err
	}
	if err := r.loadSettings(); err != nil {
		return nil, err
	}
	return r.owner.Listen()
}

// supervise takes commands until one of them, or the work, ends the run. The work has stopped when it returns.
func (r *run) supervise(ctx context.Context, rung <-chan struct{}) ending {
	// What was sent before the runner started comes before the first model call.
	if end := r.takeCommands(); end != nil {
		return *end
	}
	finished := make(chan artifacts.StateChange, 1)
	work := func() { finished <- outcome(r.work(ctx)) }
	go work()
	check := time.NewTicker(inboxCheck)
	defer check.Stop()
	for keeperGone := r.keeper.Gone(); ; {
		select {
		case change := <-finished:
			// A steer that was accepted as the agent finished still gets its turn.
			if change.To != artifacts.Done || len(r.journal.status().Pending) == 0 {
				return ending{change: change}
			}
			r.releaseFollowUps()
			go work()
		case <-keeperGone:
			keeperGone = nil
			r.halt(&halt{failure(artifacts.CodeRunner, keeper.ErrGone)})
		case <-check.C:
			if !r.site.Store.Has(r.id) {
				r.halt(errors.New("its directory was deleted"))
			}
		case <-rung:
		}
		if end := r.takeCommands(); end != nil {
			r.halt(&halt{end.change})
			<-finished
			return *end
		}
	}
}

// takeCommands carries out the inbox in order, up to a command that brings the run to rest.
func (r *run) takeCommands() *ending {
	for _, letter := range r.site.Store.Inbox(r.id) {
		var does effect
		err := r.journal.update(func(status artifacts.Status) []artifacts.Event {
			if does = decide(status, letter.Command); does.rest != nil {
				return nil
			}
			// Here the next turn cannot begin before the message is in the log, and this one cannot see it.
			if does.cuts {
				r.cut(errCutForMessage)
			}
			return does.events
		})
		switch {
		case does.rest != nil:
			return &ending{change: *does.rest, letter: &letter, receipt: does.events}
		case err != nil:
			return nil // The work is halting, and the command waits for the next owner.
		}
		letter.Remove()
		select {
		case r.steered <- struct{}{}:
		default:
		}
	}
	return nil
}

func (r *run) record(end ending) error {
	write := func(change artifacts.StateChange) error {
		return r.journal.update(func(status artifacts.Status) []artifacts.Event {
			return slices.Concat(comeToRest(status, change), end.receipt)
		})
	}
	err := write(end.change)
	if err != nil {
		// The state alone is short, and may fit where the answer or the partial reply did not.
		change := failure(artifacts.CodeDisk, err)
		return errors.Join(err, r.journal.record(artifacts.Event{State: &change}))
	}
	if end.letter != nil {
		end.letter.Remove()
	}
	return nil
}
