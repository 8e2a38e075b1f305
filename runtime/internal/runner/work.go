package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/agents/permission"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// errCutForMessage is why a turn is cut for a retarget, or for a steer in the mode now.
var errCutForMessage = errors.New("cut for a message")

func (r *run) loadSettings() (err error) {
	launch := r.journal.status().Launch
	if r.settings, err = config.Load(r.site.Paths, launch.Cwd); err != nil {
		return err
	}
	r.policy = permission.New(r.settings, launch)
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

	var retries retrier
	for {
		answer, err := r.turn(ctx)
		var failed *agents.ProviderError
		switch {
		case ctx.Err() != nil:
			return "", context.Cause(ctx)
		case errors.Is(err, errCutForMessage):
			err = nil
		case errors.As(err, &failed):
			err = r.retry(ctx, &retries, failed)
		case err == nil && !r.releaseFollowUps():
			return earned(answer)
		}
		if err != nil {
			return "", err
		}
	}
}

func earned(answer string) (string, error) {
	if strings.TrimSpace(answer) == "" {
		return "", &artifacts.Error{Code: artifacts.CodeNoAnswer, Message: "the agent finished with an empty answer; resume the run to ask for one"}
	}
	return answer, nil
}

// turn lets the agent work until it would finish, fails or is cut.
func (r *run) turn(ctx context.Context) (string, error) {
	if err := r.awaitEarlierRequests(ctx); err != nil {
		return "", err
	}
	if err := r.seat.take(ctx, r.settings.Limits.Concurrency); err != nil {
		return "", err
	}
	if err := r.openConversation(ctx); err != nil {
		return "", err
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
	answer, err := r.conversation.Turn(turn)
	r.setTurn(nil, nil) //nolint:staticcheck // There is no turn.
	if ctx.Err() != nil {
		return "", context.Cause(ctx) // What stays open depends on the state that the run comes to.
	}
	if err != nil && turn.Err() != nil {
		err = context.Cause(turn)
	}
	if closing := r.journal.update(func(status artifacts.Status) []artifacts.Event { return closeTurn(status, false) }); closing != nil {
		return "", closing
	}
	return answer, err
}

func (r *run) setTurn(turn context.Context, cut context.CancelCauseFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.turnContext, r.cutTurn, r.lastProgress = turn, cut, time.Now()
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

func (r *run) openConversation(ctx context.Context) error {
	if r.conversation != nil {
		return nil
	}
	status := r.journal.status()
	spec := agents.Spec{
		Launch: status.Launch, Dir: filepath.Join(r.owner.Dir(), driverDir),
		Handle: status.Handle, Forking: status.Forking, Settings: r.settings, Env: r.site.Env,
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
