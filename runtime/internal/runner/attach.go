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
