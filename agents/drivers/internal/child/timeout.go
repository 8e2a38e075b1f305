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

// timeouts holds the agent's bound on every call, and the bound on a command that names none of its own.
type timeouts struct{ tool, bash time.Duration }

// of is how long a call may run. Zero is no bound.
func (t timeouts) of(call artifacts.ToolCall) time.Duration {
	if t.tool > 0 {
		return t.tool
	}
	if call.Name == agents.ToolBash && toolargs.Parse([]byte(call.Args)).Number("timeout") <= 0 {
		return t.bash
	}
	return 0
}

// nextTimeout returns the call whose time is up first, and a channel that tells when.
func (t *Transcript) nextTimeout() (*openCall, <-chan time.Time) {
	var first *openCall
	for _, call := range t.calls {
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
func (t *Transcript) postponeTimeouts(waited time.Duration) {
	for _, call := range t.calls {
		if !call.deadline.IsZero() {
			call.deadline = call.deadline.Add(waited)
		}
	}
}

// timeOut ends a late call and all others that run, and returns what the model is to be told.
func (t *Transcript) timeOut(late *openCall) string {
	reason := fmt.Sprintf("timed out after %s, which is the most that one call may take", t.timeouts.of(late.ToolCall))
	t.EndCall(artifacts.ToolResult{Call: late.ID, Output: "The call " + reason + ".", Failed: true, Note: "timed out"})
	for _, id := range slices.Sorted(maps.Keys(t.calls)) {
		if t.calls[id].started {
			t.EndCall(artifacts.ToolResult{Call: id, Cut: true, Note: "cut"})
		}
	}
	return fmt.Sprintf("Your %s call (%.200s) %s, and was cut along with any others that were running. "+
		"The user did not reject it. Go on with the task.", late.Name, late.Subject, reason)
}
