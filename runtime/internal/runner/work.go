package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/agents/permission"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/routing"
)

// Why a turn is cut, only for another to follow.
var (
	errCutForMessage = errors.New("cut for a retarget, or a steer in the mode now")
	errCutForMove    = errors.New("cut for another model")
)

func (r *run) loadSettings() (err error) {
	launch := r.journal.status().Launch
	if r.settings, err = config.Load(r.site.Paths, launch.Cwd); err != nil {
		return err
	}
	if r.ancestors, err = r.site.ancestors(launch); err != nil {
		return err
	}
	r.latestLimits, r.limitsRead = r.settings.Limits, time.Now()
	r.router = routing.New(r.site.Paths.State, r.settings, r.site.Env)
	r.project = config.ProjectRoot(launch.Cwd)
	r.isWorkflow = launch.Driver == artifacts.DriverWorkflow
	r.makesCalls = r.isWorkflow || config.DriverNamed(launch.Driver).OwnLoop
	if r.isWorkflow {
		r.driver = r.site.hooks.Workflow(r.site)
		return nil
	}
	r.driver, err = drivers.New(launch.Driver)
	return err
}

// work takes turns with the agent until it has finished, and returns its answer.
func (r *run) work(ctx context.Context) (answer string, err error) {
	var watchdog sync.WaitGroup
	defer watchdog.Wait()
	watching, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	watchdog.Go(func() { r.watch(watching) })

	if !r.begun {
		r.begun = true
		err = r.resumeChildren(ctx)
	}
	var tried attempts
	for again := true; again && err == nil; {
		var failed *agents.ProviderError
		switch answer, err = r.turn(ctx); {
		case ctx.Err() != nil:
		case errors.Is(err, errCutForMessage) || errors.Is(err, errCutForMove):
			err = nil
			continue
		case errors.As(err, &failed):
			err = r.recoverFrom(ctx, &tried, failed)
		case err == nil && !r.releaseFollowUps():
			answer, again, err = r.judge(ctx, answer)
		}
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
	}
	return answer, err
}

// judge decides whether an agent that says it has finished is done, has failed, or must go on.
func (r *run) judge(ctx context.Context, answer string) (output string, again bool, err error) {
	if output, again, err = r.checkAnswer(ctx, answer); again || err != nil {
		return "", again, err
	}
	checking, cut := context.WithCancelCause(ctx)
	defer cut(nil)
	r.setTurn(checking, cut)
	defer r.setTurn(nil, nil) //nolint:staticcheck // There is no turn.
	if len(r.Pending()) > 0 {
		return "", true, nil // It came too soon to cut the gates.
	}
	if again, err = r.checkWork(checking); checking.Err() != nil || again || err != nil {
		if errors.Is(context.Cause(checking), errCutForMessage) {
			return "", true, nil
		}
		return "", again, err
	}
	return output, false, r.saveAnswer(output)
}

// turn lets the agent work until it would finish, fails or is cut.
func (r *run) turn(ctx context.Context) (string, error) {
	if err := r.awaitEarlierRequests(ctx); err != nil {
		return "", err
	}
	if err := r.takeSeat(ctx); err != nil {
		return "", err
	}
	if err := r.enter(ctx); err != nil {
		return "", err
	}
	if status := r.journal.status(); status.Finished && len(r.Pending()) == 0 {
		return status.LastText, nil
	}
	if err := r.openConversation(ctx); err != nil {
		return "", err
	}

	if !r.makesCalls {
		if err := r.beforeModelCall(); err != nil {
			return "", err
		}
	}

	turn, cut := context.WithCancelCause(ctx)
	defer cut(nil)
	err := r.journal.update(func(status artifacts.Status) []artifacts.Event {
		r.setTurn(turn, cut)
		switch {
		case !r.driver.Abilities().ResumesCalls:
			return slices.Concat(closeTurn(status, false), r.relayAnswers(status))
		case mustCut(status):
			return closeTurn(status, false)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	r.startTurn()
	answer, err := r.conversation.Turn(turn)
	r.endTurn()
	if err == nil {
		r.advances.Add(1)
	}
	r.setTurn(nil, nil) //nolint:staticcheck // There is no turn.
	if ctx.Err() != nil {
		return "", context.Cause(ctx) // What stays open depends on the state that the run comes to.
	}
	if err != nil && turn.Err() != nil {
		err = context.Cause(turn)
	}
	closing := r.journal.update(func(status artifacts.Status) []artifacts.Event {
		events := closeTurn(status, false)
		if err == nil && !r.makesCalls && answer != "" && answer == status.LastText {
			events = append(events, artifacts.Event{Finished: true})
		}
		return events
	})
	return answer, cmp.Or(closing, err)
}

// enter does what comes once in a runner's life, before the first turn.
func (r *run) enter(ctx context.Context) error {
	if r.entered {
		return nil
	}
	r.entered = true
	if err := r.pickModel(); err != nil {
		return err
	}
	return r.enterWorkspace(ctx)
}

func (r *run) setTurn(turn context.Context, cut context.CancelCauseFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.turnContext, r.cutTurn = turn, cut
}

// cut ends the turn in progress, if there is one.
func (r *run) cut(cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cutTurn != nil {
		r.cutTurn(cause)
	}
}

// mustCut reports whether a message waits that goes before any request.
func mustCut(status artifacts.Status) bool {
	return slices.ContainsFunc(status.Pending, func(message artifacts.Message) bool { return message.Mode == artifacts.ModeNow })
}

// releaseFollowUps is called when the agent would finish. It reports whether a message gives it more
// to do. Follow-ups wait until nothing else does.
func (r *run) releaseFollowUps() bool {
	if len(r.Pending()) > 0 {
		return true
	}
	pending := r.journal.status().Pending
	r.mu.Lock()
	defer r.mu.Unlock()
	r.released = nil
	for _, message := range pending {
		r.released = append(r.released, message.ID)
	}
	return len(pending) > 0
}

// openConversation opens the conversation, or opens it again if the run's model has changed.
func (r *run) openConversation(ctx context.Context) error {
	status := r.journal.status()
	if r.conversation != nil && r.openModel == candidateOf(status.Launch) {
		return nil
	}
	r.closeConversation()
	r.mu.Lock()
	r.openModel = candidateOf(status.Launch)
	r.mu.Unlock()

	spec := agents.Spec{
		Launch: status.Launch, Dir: filepath.Join(r.owner.Dir(), driverDir),
		Handle: status.Handle, Forking: status.Forking, Settings: r.settings, Env: r.site.Env,
	}
	spec.Launch.Cwd = Folder(status)
	r.policy = permission.New(r.settings, spec.Launch)
	if status.Launch.Agent.Nested {
		spec.Tools = r.site.hooks.Delegation(r.site, r)
	}
	if err := os.Mkdir(spec.Dir, 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return fmt.Errorf("make the driver's folder: %w", err)
	}
	conversation, err := r.driver.Open(ctx, spec, r)
	if err == nil {
		r.conversation = conversation
	}
	return err
}

func (r *run) closeConversation() {
	if r.conversation != nil {
		_ = r.conversation.Close() // The keeper ends whatever did not close.
		r.conversation = nil
	}
}
