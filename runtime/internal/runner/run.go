package runner

import (
	"context"
	"errors"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/permission"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/bell"
	"github.com/agent-muster/muster/runtime/internal/keeper"
	"github.com/agent-muster/muster/runtime/internal/routing"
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
	clock   workClock
	steered chan struct{}
	*idleTimer
	// advances counts the tool calls that have ended and the turns that have finished.
	advances atomic.Int64
	// halt ends the work, with the cause that decides the run's state.
	halt context.CancelCauseFunc

	// These are set before the work starts.
	settings   *config.Settings
	driver     agents.Driver
	policy     permission.Policy
	router     routing.Router
	ancestors  []artifacts.Launch
	project    string
	isWorkflow bool
	// makesCalls is set if the driver asks before each model call, which a CLI does not.
	makesCalls bool

	// These belong to the work.
	conversation   agents.Conversation
	begun, entered bool

	// keeper starts the run's keeper on first need. Most children of a workflow never have one.
	keeper       func() (*keeper.Keeper, error)
	outsideDaily sync.Once

	mu sync.Mutex
	// turnContext is that of the turn in progress, and cutTurn ends it. Both are nil between turns.
	turnContext context.Context
	cutTurn     context.CancelCauseFunc
	// kept is the keeper, once it was started.
	kept *keeper.Keeper
	// openModel is the model of the conversation. Only the work changes it.
	openModel artifacts.Candidate
	// aside counts the calls that wait for children.
	aside int
	// afterReply is set while a CLI's latest step was a reply.
	afterReply bool
	// unpriced is set once a call has had no price, under a limit on cost.
	unpriced *artifacts.Error
	// latestLimits are those of the settings at the time limitsRead.
	latestLimits config.Limits
	limitsRead   time.Time
	// hadRoom holds the keys of the limits that the run has seen while they were not near.
	hadRoom []string
	// released holds the ids of the follow-ups that are due.
	released []string
	// passes holds calls that were approved while the CLI that asked was gone. Each may run once.
	passes []artifacts.ToolCall
}

func newRun(site Site, owner *artifacts.Owner, ticket *slots.Ticket) *run {
	r := &run{site: site, id: owner.Status().Run.ID, owner: owner, steered: make(chan struct{}, 1), idleTimer: newIdleTimer()}
	r.clock.worked = owner.Status().Run.Worked
	r.journal = newJournal(site, owner, func(err error) { r.halt(err) })
	r.seat = newSeat(site, ticket, r.journal)
	r.keeper = sync.OnceValues(r.startKeeper)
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
	if wake, err := r.prepare(); err != nil {
		end.change = failure(artifacts.CodeRunner, err)
	} else {
		defer wake.Close()
		end = r.supervise(ctx, wake.Rung)
	}

	// The state is written last, so that a run at rest has no process left.
	r.closeConversation()
	if kept := r.startedKeeper(); kept != nil {
		kept.Clear()
	}
	tidy(r.owner)
	end.receipt = append(end.receipt, r.site.takeChildrenAlong(context.WithoutCancel(ctx), r.Status().Launch, end.change.To)...)
	if end.change.To == artifacts.Parked {
		end.receipt = append(end.receipt, r.site.recount(r.Status())...)
	}
	r.leaveWorkspace()
	end.change.Worked = r.clock.read()
	// The slot is kept to the last, so that the logs never show more runs at work than the limit.
	defer r.seat.leave()
	return r.record(end)
}

func (r *run) prepare() (*bell.Bell, error) {
	if r.id == r.site.nest.top {
		if err := r.owner.Reserve(); err != nil {
			return nil, err
		}
		// This keeper is needed at once, to have the run recorded as lost if the runner dies.
		if _, err := r.keeper(); err != nil {
			return nil, err
		}
	}
	if err := r.loadSettings(); err != nil {
		return nil, err
	}
	return bell.Listen(filepath.Join(r.owner.Dir(), wakeFile))
}

func (r *run) startKeeper() (*keeper.Keeper, error) {
	var mourner []string
	if r.id == r.site.nest.top {
		mourner = r.site.helperArgs(mournerName, r.id)
	}
	kept, err := keeper.Start(filepath.Join(r.owner.Dir(), keeperFile), mourner)
	if err != nil {
		return nil, err
	}
	go func() {
		<-kept.Gone() // At the latest when live closes it, and then the halt does nothing.
		r.halt(&halt{failure(artifacts.CodeRunner, keeper.ErrGone)})
	}()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.kept = kept
	return kept, nil
}

func (r *run) startedKeeper() *keeper.Keeper {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.kept
}

// Status is the run's, as of now.
func (r *run) Status() artifacts.Status { return r.journal.status() }

func (r *run) signalSteered() { wake(r.steered) }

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
	last := look{at: time.Now()}
	for {
		select {
		case change := <-finished:
			// A steer that was accepted as the agent finished still gets its turn.
			if change.To != artifacts.Done || len(r.journal.status().Pending) == 0 {
				return ending{change: change}
			}
			r.releaseFollowUps()
			go work()
		case <-check.C:
			r.lookAround(&last)
		case <-rung:
		}
		if end := r.takeCommands(); end != nil {
			r.halt(&halt{end.change})
			<-finished
			return *end
		}
	}
}

// look is what a runner saw when it last looked around.
type look struct {
	at time.Time
	// seq was the run's latest event, and freed the one after which memory was last given back.
	seq, freed int64
}

// lookAround notices what no event tells a runner of.
func (r *run) lookAround(last *look) {
	// Without its log, nobody could see the run or stop it.
	if !r.owner.Intact() {
		r.halt(errors.New("its log was deleted or replaced"))
	}
	if r.id != r.site.nest.top {
		return
	}
	now := time.Now()
	// Round strips the monotonic reading. The journal halts a run whose log cannot be written.
	if told := jumpNotice(now.Round(0).Sub(last.at.Round(0)), now.Sub(last.at)); told != nil {
		_ = r.journal.record(told...)
	}
	// A run that has gone quiet, as for a long reply or a person, gives back the memory of its last burst.
	seq := r.Status().Run.Seq
	if seq == last.seq && seq != last.freed {
		last.freed = seq
		debug.FreeOSMemory()
	}
	last.at, last.seq = now, seq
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
		r.signalSteered()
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
