package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/permission"
	"github.com/agent-muster/muster/artifacts"
)

// turnLoop takes turns with the agent until an answer passes the checks. Only the run's work calls it.
type turnLoop struct {
	log     *liveLog
	claim   *slotClaim
	turn    *currentTurn
	pool    *modelPool
	host    *host
	session *driverSession
	// enter makes the run ready for a turn, once it has a slot.
	enter  func(context.Context) error
	checks []check
}

// run returns the run's output.
func (l *turnLoop) run(ctx context.Context) (string, error) {
	for {
		answer, err := l.takeTurn(ctx)
		if ctx.Err() == nil {
			answer, err = l.afterTurn(ctx, answer, err)
		}
		switch {
		case ctx.Err() != nil:
			return "", context.Cause(ctx)
		case !errors.Is(err, errSentBack):
			return answer, err
		}
	}
}

// afterTurn decides what follows a turn that gave this answer or error. errSentBack means another turn.
func (l *turnLoop) afterTurn(ctx context.Context, answer string, err error) (string, error) {
	failed, isProviderError := errors.AsType[*agents.ProviderError](err)
	switch {
	case errors.Is(err, errCutForMessage) || errors.Is(err, errCutForMove):
		return "", errSentBack
	case isProviderError:
		return "", sentBackUnless(l.pool.recoverFrom(ctx, failed, l.turn.hasMoved))
	case err != nil:
		return "", err
	}
	l.pool.noteProgress()
	if l.host.releaseFollowUps() {
		return "", errSentBack
	}
	return l.judge(ctx, answer)
}

// judge puts an answer through the checks, which a message may cut as it would a turn.
func (l *turnLoop) judge(ctx context.Context, answer string) (string, error) {
	checking, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	l.turn.begin(checking, cancel)
	defer l.turn.end()
	err := runChecks(checking, l.checks, &answer)
	switch {
	case errors.Is(context.Cause(checking), errCutForMessage):
		return "", errSentBack
	case err != nil:
		return "", err
	}
	return answer, saveAnswer(l.log, answer)
}

// takeTurn lets the agent work until it would finish, fails or is cut.
func (l *turnLoop) takeTurn(ctx context.Context) (string, error) {
	if err := l.host.awaitEarlierRequests(ctx); err != nil {
		return "", err
	}
	if err := l.claim.take(ctx); err != nil {
		return "", err
	}
	if err := l.enter(ctx); err != nil {
		return "", err
	}
	if status := l.log.status(); status.Finished && len(l.host.Pending()) == 0 {
		return status.LastText, nil // The last runner ended before it had judged this answer.
	}
	if err := l.session.open(ctx, l.log.status()); err != nil {
		return "", err
	}
	if !l.host.asksBeforeCalls {
		if err := l.host.beforeModelCall(); err != nil {
			return "", err
		}
	}
	return l.converse(ctx)
}

// converse has the driver take its turn, and closes in the log what is left open before and after it.
func (l *turnLoop) converse(ctx context.Context) (string, error) {
	turn, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	err := l.log.update(func(status artifacts.Status) []artifacts.Event {
		l.turn.begin(turn, cancel)
		switch {
		case !l.session.driver.Abilities().ResumesCalls:
			return slices.Concat(closeTurn(status, false), l.host.relayAnswers(status))
		case hasUrgentMessage(status):
			return closeTurn(status, false)
		}
		return nil
	})
	if err != nil {
		return "", err
	}

	l.host.startTurn(cancel)
	answer, err := l.session.conversation.Turn(turn)
	l.host.endTurn()
	l.turn.end()

	if ctx.Err() != nil {
		return "", context.Cause(ctx) // What stays open depends on the state that the run comes to.
	}
	if err != nil && turn.Err() != nil {
		err = context.Cause(turn)
	}
	closeErr := l.log.update(func(status artifacts.Status) []artifacts.Event {
		events := closeTurn(status, false)
		if err == nil && !l.host.asksBeforeCalls && answer != "" && answer == status.LastText {
			events = append(events, artifacts.Event{Finished: true})
		}
		return events
	})
	return answer, cmp.Or(closeErr, err)
}

// driverSession holds a run's open conversation.
type driverSession struct {
	driver   agents.Driver
	host     *host
	specOf   func(artifacts.Status) agents.Spec
	policyOf func(agents.Spec) permission.Policy
	// conversation is nil while none is open.
	conversation agents.Conversation
}

// open opens the conversation, or opens it again if the run's model has changed.
func (s *driverSession) open(ctx context.Context, status artifacts.Status) error {
	if s.conversation != nil && !s.host.turn.hasMoved(status) {
		return nil
	}
	s.close()
	s.host.turn.setModel(candidateOf(status.Launch))
	spec := s.specOf(status)
	s.host.policy = s.policyOf(spec)
	if err := os.Mkdir(spec.Dir, 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return fmt.Errorf("make the driver's folder: %w", err)
	}
	conversation, err := s.driver.Open(ctx, spec, s.host)
	if err != nil {
		return err
	}
	s.conversation = conversation
	return nil
}

func (s *driverSession) close() {
	if s.conversation != nil {
		_ = s.conversation.Close() // The keeper ends whatever did not close.
		s.conversation = nil
	}
}
