// Package advice turns the next step that the runtime advises into the dashboard's key for it.
package advice

import (
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/limits"
)

func actionOf(next artifacts.Advice) keys.Action {
	switch {
	case next.NeedsText:
		return keys.Steer
	case next.Verb == artifacts.Resume:
		return keys.Resume
	case next.Verb == artifacts.Fork:
		return keys.Fork
	default:
		return keys.None
	}
}

// Reword returns the message of an error about the run with this id, with a key in the place of the
// command that it advises. Advice that no key follows stays as it is.
func Reword(bindings *keys.Map, id string, err error) string {
	next := artifacts.AdviceOf(err)
	action := actionOf(next)
	lead, endsWithCommand := strings.CutSuffix(err.Error(), next.Command())
	switch key := bindings.Key(action); {
	case action == keys.None || key == "" || !endsWithCommand:
		return InKeys(bindings, id, err.Error())
	case next.Run == id || next.Run == "":
		return lead + "press " + key
	default:
		return lead + "select " + next.Run + " and press " + key
	}
}

// Raises reports whether an error advises a higher limit for the run with this id, and which.
func Raises(id string, err error) (limits.Limit, bool) {
	next := artifacts.AdviceOf(err)
	for _, limit := range limits.All() {
		if next.Run == id && next.Limit == limit.Name() {
			return limit, true
		}
	}
	return 0, false
}

// AtLimit reports whether a run has parked at a limit of its own budget, and at which. Raising that
// budget does nothing for one that is held by its parent's, by the daily limit or by its working time.
func AtLimit(run *artifacts.Run) (limits.Limit, bool) {
	if run.State != artifacts.Parked || run.Error == nil || run.Error.Code != artifacts.CodeBudget {
		return 0, false
	}
	return Raises(run.ID, run.Error)
}
