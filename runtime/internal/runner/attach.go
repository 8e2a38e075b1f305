package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/runenv"
)

// InUse reports whether an agent or a person may be changing a run's folder.
func InUse(run artifacts.Run) bool { return run.State.Live() || run.Attached }

// suitsAttached reports whether a verb leaves an attached run parked, as it must stay. Two writers of one
// conversation lose each other's turns in silence.
func suitsAttached(verb artifacts.Verb) bool {
	return slices.Contains([]artifacts.Verb{artifacts.Steer, artifacts.Park, artifacts.Move, artifacts.Fork}, verb)
}

type attachedError struct{ label, driver string }

func errAttached(run artifacts.Run) error { return attachedError{run.Label(), run.Driver} }

func (e attachedError) Error() string {
	return fmt.Sprintf("run %s is attached: a person has it open in %s; quit that first", e.label, e.driver)
}

func (attachedError) Is(target error) bool { return target == ErrLive }

// IsAttached reports whether err is the refusal of a run that a person has.
func IsAttached(err error) bool { return errors.As(err, new(attachedError)) }

func errNoScreen(run artifacts.Run) error {
	switch {
	case run.Driver == artifacts.DriverWorkflow:
		return fmt.Errorf("run %s is a workflow, which has no conversation to attach to; name one of its children, which muster list shows", run.Label())
	case slices.Contains(run.Unsupported, string(artifacts.Steer)):
		return fmt.Errorf("run %s is on the %s driver, which cannot attach; its log shows what it prints", run.Label(), run.Driver)
	}
	advice := artifacts.Advice{Verb: artifacts.Resume, Run: run.ID, NeedsText: true}
	if run.State.Live() {
		advice.Verb = artifacts.Steer
	}
	return advice.Errorf("run %s is on the %s driver, which cannot attach; to talk to it", run.Label(), run.Driver)
}

// visit is what Store.AttachFile holds, for whoever takes the run back.
type visit struct {
	Format int `json:"format"`
	// Since is where the conversation ended before the person came, and Offset where the run's log did.
	Since  agents.Bookmark `json:"since"`
	Offset int64           `json:"offset"`
	// Before is the state that the run was in.
	Before artifacts.StateChange `json:"before"`
}

// restingRun is a run with no runner, for its owner to enter or leave its workspace as a runner would.
// done ends all that this has started.
func restingRun(ctx context.Context, site Site, owner *artifacts.Owner) (r *run, done func()) {
	status := owner.Status()
	ctx, cancel := context.WithCancelCause(ctx)
	site.hosted = newHostedRuns(ctx, "")
	r = &run{site: site, id: status.Run.ID, owner: owner, halt: cancel}
	r.log = newLiveLog(site, owner, cancel)
	r.keeper = &lazyKeeper{lockFile: filepath.Join(owner.Dir(), keeperFile), gone: cancel}
	var err error
	if r.settings, err = config.Load(site.Paths, status.Launch.Cwd); err != nil {
		r.settings = config.Defaults() // A file that is half edited must not cost the person's turns.
	}
	return r, func() {
		cancel(nil)
		site.hosted.goroutines.Wait()
		r.keeper.close()
	}
}

// personsSpec is specOf for a CLI that a person watches, and whose editor and pager must work.
func (r *run) personsSpec() agents.Spec {
	status := r.Status()
	status.Launch.Agent.Nested = false
	spec := r.specOf(status)
	env := runenv.Recall(r.site.Env, status.Launch)
	spec.Env, _ = movedTo(env, spec.Launch.Cwd, r.site.copiedCheckout(status)) // The launch has named what stays.
	return spec
}

// CopyConversation gives a run at rest its own copy of the conversation that it was forked or adopted from.
func CopyConversation(ctx context.Context, site Site, owner *artifacts.Owner) error {
	r, done := restingRun(ctx, site, owner)
	defer done()
	return copyConversation(ctx, r)
}

func copyConversation(ctx context.Context, r *run) error {
	spec := r.personsSpec()
	if !spec.Forking {
		return nil
	}
	handle, err := drivers.HandoverOf(spec.Launch.Driver).Copy(ctx, spec)
	if err != nil {
		return err
	}
	return r.log.record(artifacts.Event{Handle: &artifacts.Handle{ID: handle}})
}

// Attach gives a run at rest to a person, and returns the program to start on their terminal. The run is
// theirs until the minder is dismissed, or this process dies.
func Attach(ctx context.Context, site Site, id string) (agents.Program, *Minder, error) {
	holder, err := site.Hold(ctx, id)
	if err != nil {
		return agents.Program{}, nil, err
	}
	defer holder.Release()
	if err := Refusal(holder.Status().Run, artifacts.Attach); err != nil {
		return agents.Program{}, nil, err
	}
	r, done := restingRun(ctx, site, holder.Owner)
	defer done()
	program, minder, err := attach(r.site.hosted.ctx, r)
	if err != nil {
		r.leaveWorkspace()
	}
	return program, minder, err
}

func attach(ctx context.Context, r *run) (program agents.Program, minder *Minder, err error) {
	if err := enterForPerson(ctx, r); err != nil {
		return program, nil, err
	}
	if err := copyConversation(ctx, r); err != nil {
		return program, nil, err
	}
	spec := r.personsSpec()
	program, since, err := drivers.HandoverOf(spec.Launch.Driver).Screen(spec)
	if err != nil {
		return program, nil, err
	}
	status := r.Status()
	before := artifacts.StateChange{To: status.Run.State, Output: status.Run.Output, Error: status.Run.Error}
	lock, err := lockVisit(ctx, r.site.Store.AttachFile(r.id), visit{Format: artifacts.Format, Since: since, Offset: status.Offset, Before: before})
	if err != nil {
		return program, nil, artifacts.WriteError("note the attach", err)
	}
	if minder, err = startMinder(r.site, r.id, lock); err != nil {
		return program, nil, err
	}
	if err := r.log.record(artifacts.Event{State: &artifacts.StateChange{To: artifacts.Parked, Attached: true}}); err != nil {
		minder.Dismiss()
		return program, nil, err
	}
	return program, minder, nil
}

// enterForPerson makes a worktree ready. Unlike a new turn, a look does not outdate what the gates have found.
func enterForPerson(ctx context.Context, r *run) error {
	status := r.Status()
	was := status.Run.SeenWork()
	if was.State == "" && status.Launch.Workspace.Host == "" {
		return nil
	}
	r.entered = true
	if err := r.enterWorkspace(ctx); err != nil || was.State != artifacts.WorkOpen {
		return err
	}
	return r.changeWork(func(work *artifacts.Work) {
		work.Gate, work.StaleGate, work.Unchanged = was.Gate, was.StaleGate, was.Unchanged
	})
}

func lockVisit(ctx context.Context, path string, v visit) (*os.File, error) {
	data, err := json.Marshal(v)
	if err == nil {
		err = os.WriteFile(path, append(data, '\n'), 0o600)
	}
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second) // Only readers' probes can hold it.
	defer cancel()
	lock, err := filelock.Await(ctx, path, filelock.Exclusive)
	if err != nil {
		return nil, err
	}
	if err := lock.Sync(); err != nil {
		filelock.Release(lock)
		return nil, err
	}
	return lock, nil
}

// TakeBackAbandoned takes back the runs whose minder died with their screen, as in a power cut.
func TakeBackAbandoned(ctx context.Context, site Site) {
	ids, _ := site.Store.LiveIDs() // The command that follows meets the same fault.
	for _, id := range ids {
		path := site.Store.AttachFile(id)
		if _, err := os.Stat(path); err == nil && !filelock.Held(path) {
			_ = site.Settle(ctx, id, "") // It falls to the run's next owner otherwise.
		}
	}
}

// takeBack records the turns, the changes and the cost of a person who has left a run's screen.
func takeBack(site Site, owner *artifacts.Owner) error {
	r, done := restingRun(context.Background(), site, owner)
	defer done()
	path := site.Store.AttachFile(r.id)
	var v visit
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &v)
	}
	if err == nil && !hasTurnsSince(r, v.Offset) {
		var turns []artifacts.Event
		turns, err = drivers.HandoverOf(r.Status().Launch.Driver).Retell(r.personsSpec(), v.Since)
		if err := recordTurns(r, turns); err != nil {
			return err
		}
	}
	var events []artifacts.Event
	if err != nil {
		events = append(events, notice(artifacts.NoticeWarning, "the transcript may lack what was done while the run was attached: %v", err))
	}
	r.entered = true
	r.leaveWorkspace()
	change := stateAfter(v.Before, err != nil || hasTurnsSince(r, v.Offset))
	// Nothing is announced, since the person was there.
	if err := owner.Append(append(events, artifacts.Event{State: &change})...); err != nil {
		return err
	}
	_ = os.Remove(path) // The next attach overwrites one that stays.
	return nil
}

// hasTurnsSince reports whether the log has a person's turns after offset. They end with a handle.
func hasTurnsSince(r *run, offset int64) bool {
	for page := (artifacts.Page{End: offset, More: true}); page.More; {
		page, _ = r.site.Store.EventsAfter(r.id, page.End) // Its owner has just read it.
		if slices.ContainsFunc(page.Events, func(event artifacts.Event) bool { return event.Handle != nil }) {
			return true
		}
	}
	return false
}

// recordTurns appends a person's turns in one write, so that they are in the log once however this process ends.
func recordTurns(r *run, turns []artifacts.Event) error {
	if len(turns) == 0 {
		return nil
	}
	status := r.Status()
	var closing []artifacts.Event
	// The conversation has gone past an open question. An answer that the agent has yet to hear still waits.
	if len(status.Answered) == 0 {
		closing = closeTurn(status, false)
	}
	if status.Run.Usage.Estimate && lastCallWasEstimated(r) {
		for _, event := range turns {
			if usage := event.Usage; usage != nil && usage.CostUSD != nil {
				usage.Estimate = true
			}
		}
	}
	if err := r.owner.Append(slices.Concat(closing, turns, sharedWorkAfter(r, turns))...); err != nil {
		return err
	}
	project := config.ProjectRoot(status.Launch.Cwd)
	for _, event := range turns {
		if event.Usage != nil {
			if err := recordSpend(r.site, status.Launch, project, *event.Usage); err != nil {
				return err
			}
		}
	}
	return nil
}

// lastCallWasEstimated stands in for what a CLI's file does not say: whether a subscription pays.
func lastCallWasEstimated(r *run) (estimated bool) {
	for event, err := range r.log.history() {
		if err == nil && event.Usage != nil && !event.Usage.Cut {
			estimated = event.Usage.Estimate
		}
	}
	return estimated
}

// sharedWorkAfter counts the edits among new turns, for a run that has no worktree to measure.
func sharedWorkAfter(r *run, turns []artifacts.Event) []artifacts.Event {
	status := r.Status()
	if status.Run.Worktree != nil {
		return nil
	}
	work, edited := status.Run.SeenWork(), map[string]bool{}
	for _, event := range turns {
		if event.ToolEnd == nil {
			continue
		}
		if file := EditedFile(*event.ToolEnd, status.Launch.Cwd); file != "" {
			countEdit(&work, file, event.ToolEnd.Diff, edited[file] || r.edits.timesOf(file, r.site.Store, status) > 0)
			edited[file] = true
		}
	}
	if len(edited) == 0 {
		return nil
	}
	work.Unchanged, work.Gate = false, nil
	return []artifacts.Event{WorkEvent(work)}
}

// stateAfter is parked, unless the person only looked at a run that had ended. A budget stays used up.
func stateAfter(before artifacts.StateChange, tookTurns bool) artifacts.StateChange {
	atLimit := before.To == artifacts.Parked && before.Error != nil && before.Error.Code == artifacts.CodeBudget
	if atLimit || before.To.Ended() && !tookTurns {
		return before
	}
	return artifacts.StateChange{To: artifacts.Parked}
}
