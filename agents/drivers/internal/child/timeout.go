package child

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/internal/toolargs"
	"github.com/agent-muster/muster/artifacts"
)

var errTimedOut = errors.New("a tool call timed out")

// timeoutOf is how long a call may run. Zero is no bound.
func (s *Session) timeoutOf(call artifacts.ToolCall) time.Duration {
	if limit := s.Spec.Launch.Agent.ToolTimeout; limit > 0 {
		return limit
	}
	if call.Name == agents.ToolBash && toolargs.Parse([]byte(call.Args)).Number("timeout") <= 0 {
		return s.Spec.Settings.Limits.BashTimeout
	}
	return 0
}

// nextTimeout returns the call whose time is up first, and a channel that tells when. There is none
// while the supervisor is asked, since a CLI may hold back its other calls until the reply.
func (s *Session) nextTimeout() (*openCall, <-chan time.Time) {
	if s.turn.cutting || len(s.turn.pending) > 0 {
		return nil, nil
	}
	var first *openCall
	for _, call := range s.turn.calls {
		if !call.deadline.IsZero() && (first == nil || call.deadline.Before(first.deadline)) {
			first = call
		}
	}
	if first == nil {
		return nil, nil
	}
	return first, time.After(time.Until(first.deadline))
}

// postponeTimeouts gives back the time that a wait for the supervisor took.
func (t *turn) postponeTimeouts(waited time.Duration) {
	for _, call := range t.calls {
		if !call.deadline.IsZero() {
			call.deadline = call.deadline.Add(waited)
		}
	}
}

// timeOut cuts a call. No CLI can cut one call alone, so the turn is cut, and the next says why.
func (s *Session) timeOut(late *openCall) {
	reason := fmt.Sprintf("timed out after %s, which is the most that one call may take", s.timeoutOf(late.ToolCall))
	s.EndCall(artifacts.ToolResult{Call: late.ID, Output: "The call " + reason + ".", Failed: true, Note: "timed out"})
	for _, id := range slices.Sorted(maps.Keys(s.turn.calls)) {
		if s.turn.calls[id].started {
			s.EndCall(artifacts.ToolResult{Call: id, Cut: true, Note: "cut"})
		}
	}
	s.outbox.word = fmt.Sprintf("Your %s call (%.200s) %s, and was cut along with any others that were running. "+
		"The user did not reject it. Go on with the task.", late.Name, late.Subject, reason)
	s.Abandon(errTimedOut)
}
