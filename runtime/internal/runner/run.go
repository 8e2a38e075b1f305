package runner

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/bell"
	"github.com/agent-muster/muster/runtime/internal/hosts"
	"github.com/agent-muster/muster/runtime/internal/slots"
)

// inboxCheck is how often a runner looks for a command whose sender could not ring.
const inboxCheck = 3 * time.Second

// run is a live run in its runner. One goroutine takes its commands, in supervise, while another does
// its work. The work is done by parts that each have their own state, and that assemble puts together.
type run struct {
	site     Site
	id       string
	owner    *artifacts.Owner
	log      *liveLog
	claim    *slotClaim
	keeper   *lazyKeeper
	sandbox  runSandbox
	hosts    *hostBroker
	messages *messageQueue
	turn     currentTurn
	clock    workClock
	edits    editTally
	// halt ends the work, with the cause that decides the run's state.
	halt context.CancelCauseFunc

	// These are set by assemble, before the work starts.
	settings   *config.Settings
	loop       *turnLoop
	timekeeper *timekeeper
	overseer   *overseer

	// These belong to the work, and are set once it has resumed the children, and entered the workspace.
	childrenResumed, entered bool
}

func newRun(site Site, owner *artifacts.Owner, ticket *slots.Ticket) *run {
	status := owner.Status()
	r := &run{site: site, id: status.Run.ID, owner: owner}
	site.hosted.enter(r.id, owner)
	r.clock.worked = status.Run.Worked
	r.log = newLiveLog(site, owner, func(err error) { r.halt(err) })
	r.claim = newSlotClaim(site, ticket, r.log)
	r.messages = newMessageQueue(r.log)
	r.hosts = &hostBroker{site: site, log: r.log, messages: r.messages, told: map[hosts.RefusedError]bool{}}
	r.keeper = &lazyKeeper{lockFile: filepath.Join(owner.Dir(), keeperFile), gone: func(err error) { r.halt(err) }}
	if r.isTop() {
		r.keeper.afterDeath = site.HelperArgs(lossRecorderName, r.id)
	}
	return r
}

// isTop reports whether the runner was started for this run.
func (r *run) isTop() bool { return r.id == r.site.hosted.top }

// Status implements Parent.
func (r *run) Status() artifacts.Status { return r.log.status() }

// Aside implements Parent.
func (r *run) Aside(ctx context.Context, wait func()) error {
	idle := r.timekeeper.idle
	idle.Progress()
	r.claim.countWaitsForChildren(+1)
	defer r.claim.countWaitsForChildren(-1)
	defer idle.Progress() // The wait was not the agent's silence.
	r.claim.leave()
	wait()
	return r.claim.take(ctx)
}

// live hosts a run until it is at rest, and lets go of it.
func (r *run) live(ctx context.Context) error {
	err := r.serve(ctx)
	if err == nil {
		removeIfEmpty(filepath.Join(r.owner.Dir(), crashFile))
	}
	r.site.hosted.release(r.id)
	if r.isTop() {
		advanceBacklog(ctx, r.site)
	}
	// The keeper goes last, so that it is there to mend the index if the runner dies before now.
	r.keeper.close()
	// A command may have come after the last look, from a sender that has died since.
	if len(r.site.Store.Inbox(r.id)) > 0 {
		r.site.settleSoon(r.id)
	}
	if due := r.owner.Status().Run.ResumeAt; !due.IsZero() {
		r.site.sleepUntilDue(ctx, r.id, due)
	}
	return err
}

func removeIfEmpty(path string) {
	if info, err := os.Stat(path); err == nil && info.Size() == 0 {
		_ = os.Remove(path) // An empty file that stays does no harm.
	}
}

// ending is how a run comes to rest.
type ending struct {
	change artifacts.StateChange
	// letter is the command that asked for it, if one did.
	letter *artifacts.Letter
	// after holds the events that follow the change, such as that command's receipt.
	after []artifacts.Event
}

// serve hosts the run until it is at rest. It returns an error only if that could not be recorded.
func (r *run) serve(ctx context.Context) error {
	ctx, r.halt = context.WithCancelCause(ctx)
	defer r.halt(nil)

	var end ending
	wakeBell, err := r.prepare()
	if err != nil {
		end.change = failure(artifacts.CodeRunner, err)
	} else {
		defer wakeBell.Close()
		end = r.supervise(ctx, wakeBell.Rung)
		end.after = append(end.after, noticesOfServers(r.keeper, r.Status())...)
		r.loop.session.close()
	}

	// The state is written last, so that a run at rest has no process left.
	r.sandbox.close()
	r.keeper.endProcesses()
	removeLiveFiles(r.owner)
	err = r.site.Family().takeChildrenAlong(context.WithoutCancel(ctx), r.Status().Launch, end.change.To)
	end.after = append(end.after, warningOf(err)...)
	if end.change.To == artifacts.Parked {
		end.after = append(end.after, r.site.Family().recount(r.Status())...)
	}
	r.leaveWorkspace()
	end.change.Worked = r.clock.read()
	// The slot is kept to the last, so that the logs never show more runs at work than the limit.
	defer r.claim.leave()
	return r.recordEnding(end)
}

// prepare makes the run ready to work, and returns the bell that senders of commands ring.
func (r *run) prepare() (*bell.Bell, error) {
	if r.isTop() {
		if err := r.owner.Reserve(); err != nil {
			return nil, err
		}
		// This keeper is needed at once, to have the run recorded as lost if the runner dies.
		kept, err := r.keeper.get()
		if err == nil && r.site.lease != "" {
			err = kept.HoldTo(r.site.lease)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := r.assemble(); err != nil {
		return nil, err
	}
	return bell.Listen(filepath.Join(r.owner.Dir(), wakeFile))
}

// work has the agent work under the run's time limits until it has finished, and returns its answer.
func (r *run) work(ctx context.Context) (answer string, err error) {
	var timing sync.WaitGroup
	defer timing.Wait()
	timed, stopTiming := context.WithCancel(ctx)
	defer stopTiming()
	timing.Go(func() { r.timekeeper.watch(timed) })
	timing.Go(func() { r.overseer.follow(timed) })

	if !r.childrenResumed {
		r.childrenResumed = true
		// The children of a run that has come from another machine need its folder, with the set-up done.
		if status := r.Status(); status.Launch.Grid != nil && status.Launch.HasChildren() {
			if err := r.enter(ctx); err != nil {
				return "", err
			}
		}
		if err := r.resumeChildren(ctx); err != nil {
			return "", err
		}
	}
	return r.loop.run(ctx)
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
	ticker := time.NewTicker(inboxCheck)
	defer ticker.Stop()
	last := upkeep{at: time.Now()}
	for {
		select {
		case change := <-finished:
			// A steer that was accepted as the agent finished still gets its turn.
			if change.To != artifacts.Done || len(r.Status().Pending) == 0 {
				return ending{change: change}
			}
			r.messages.releaseFollowUps()
			go work()
		case <-ticker.C:
			r.doUpkeep(&last)
		case <-rung:
		}
		if end := r.takeCommands(); end != nil {
			r.halt(&restError{end.change})
			<-finished
			return *end
		}
	}
}

// upkeep is what doUpkeep remembers from one time to the next.
type upkeep struct {
	at time.Time
	// seq was the run's latest event, and freedAt the one after which memory was last given back.
	seq, freedAt int64
}

// doUpkeep notices what no event tells of: a log that is gone, a jump of the clock, and memory that lies idle.
func (r *run) doUpkeep(last *upkeep) {
	// Without its log, nobody could see the run or stop it.
	if !r.owner.Intact() {
		r.halt(errors.New("its log was deleted or replaced"))
	}
	if !r.isTop() {
		return
	}
	now := time.Now()
	byWallClock := now.Round(0).Sub(last.at.Round(0)) // Round strips the monotonic reading.
	if notices := jumpNotice(byWallClock, now.Sub(last.at)); notices != nil {
		_ = r.log.record(notices...) // A write that fails halts the run.
	}
	// A run that has gone quiet, as for a long reply or a person, gives back the memory of its last burst.
	seq := r.Status().Run.Seq
	if seq == last.seq && seq != last.freedAt {
		last.freedAt = seq
		debug.FreeOSMemory()
	}
	last.at, last.seq = now, seq
}

// takeCommands carries out the inbox in order, up to a command that brings the run to rest.
func (r *run) takeCommands() *ending {
	for _, letter := range r.site.Store.Inbox(r.id) {
		var decided effect
		err := r.log.update(func(status artifacts.Status) []artifacts.Event {
			decided = decide(status, letter.Command)
			if decided.rest != nil {
				return nil
			}
			// The cut is made under the log's lock, so that the next turn finds the message and this one does not.
			if decided.cuts {
				r.turn.cut(errCutForMessage)
			}
			return decided.events
		})
		switch {
		case decided.rest != nil:
			return &ending{change: *decided.rest, letter: &letter, after: decided.events}
		case err != nil:
			return nil // The work is halting, and the command waits for the next owner.
		}
		letter.Remove()
		r.messages.signal()
	}
	return nil
}

func (r *run) recordEnding(end ending) error {
	err := r.log.update(func(status artifacts.Status) []artifacts.Event {
		return slices.Concat(comeToRest(status, end.change), end.after)
	})
	if err != nil {
		// The state alone is short, and may fit where the answer or the partial reply did not.
		change := failure(artifacts.CodeDisk, err)
		return errors.Join(err, r.log.record(artifacts.Event{State: &change}))
	}
	if end.letter != nil {
		end.letter.Remove()
	}
	return nil
}
