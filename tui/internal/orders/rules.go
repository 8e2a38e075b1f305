// Package orders decides which runs a verb can act on, and carries it out through the runtime.
package orders

import (
	"errors"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/advice"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// ErrNoSelection refuses an action that needs a run.
var ErrNoSelection = errors.New("no run is selected")

// VerbOf returns the verb that an action stands for, or "".
func VerbOf(action keys.Action) artifacts.Verb {
	switch action {
	case keys.Steer:
		return artifacts.Steer
	case keys.Park:
		return artifacts.Park
	case keys.Resume:
		return artifacts.Resume
	case keys.Retarget:
		return artifacts.Retarget
	case keys.Fork:
		return artifacts.Fork
	case keys.Stop:
		return artifacts.Stop
	case keys.Move:
		return artifacts.Move
	case keys.SendComments:
		return Review
	case keys.Apply:
		return Apply
	case keys.Resolve:
		return Resolve
	case keys.Discard:
		return Discard
	case keys.Keep:
		return Keep
	case keys.TakeBack:
		return Undo
	case keys.PullRequest:
		return Push
	case keys.FixPull:
		return Fix
	case keys.Archive:
		return Archive
	case keys.Rename:
		return Rename
	default:
		return ""
	}
}

// ForMany reports whether a verb acts on the marked runs, when there are any.
func ForMany(verb artifacts.Verb) bool {
	return slices.Contains([]artifacts.Verb{artifacts.Steer, artifacts.Park, artifacts.Resume, artifacts.Stop, Archive, Apply, Land, Discard}, verb)
}

func refusalOf(run *artifacts.Run, verb artifacts.Verb) error {
	switch verb {
	case Apply, Land, Resolve, Discard, Undo:
		return workRefusal(run, verb)
	case Push, Fix:
		return pullRefusal(run, verb)
	case Keep:
		return tryRefusal(run)
	case Archive:
		return runtime.ArchiveRefusal(*run)
	case Unarchive, Rename:
		return nil
	case Review, artifacts.Steer:
		if verb = artifacts.Steer; !run.State.Live() && !slices.Contains(run.Unsupported, string(verb)) {
			verb = artifacts.Resume
		}
	}
	return runtime.Refusal(*run, verb)
}

// Prepare returns the order for those of the runs that the verb can act on. If there is none, it says why.
// Archive brings the runs back if they all are archived.
func Prepare(verb artifacts.Verb, runs []artifacts.Run) (ui.Order, error) {
	if verb == Archive && !slices.ContainsFunc(runs, func(run artifacts.Run) bool { return !run.Archived }) {
		verb = Unarchive
	}
	if verb == Apply || verb == Land { // Later work is likelier to build on earlier work than the other way.
		runs = slices.SortedStableFunc(slices.Values(runs), func(a, b artifacts.Run) int { return a.Created.Compare(b.Created) })
	}
	order, refusal := ui.Order{Verb: verb}, ErrNoSelection
	for _, run := range slices.Backward(runs) {
		if err := refusalOf(&run, verb); err != nil {
			refusal = err
			order.Skipped = append(order.Skipped, ui.Item{Tone: ui.Warning, Label: words.Label(&run), Text: err.Error()})
			continue
		}
		_, atLimit := advice.AtLimit(&run)
		order.Targets = append(order.Targets, ui.Target{ID: run.ID, Label: words.Label(&run), AtRest: !run.State.Live(), AtLimit: atLimit})
	}
	slices.Reverse(order.Targets)
	slices.Reverse(order.Skipped)
	if len(order.Targets) == 0 {
		return order, refusal
	}
	return order, nil
}

// Modes returns the modes of a steer that every live one of the runs takes.
func Modes(runs []artifacts.Run) []artifacts.Mode {
	var modes []artifacts.Mode
	if slices.ContainsFunc(runs, func(run artifacts.Run) bool { return run.State.Live() }) {
		modes = []artifacts.Mode{artifacts.ModeSteer, artifacts.ModeFollowUp, artifacts.ModeNow}
	}
	return slices.DeleteFunc(modes, func(mode artifacts.Mode) bool {
		return mode != artifacts.ModeSteer && slices.ContainsFunc(runs, func(run artifacts.Run) bool {
			return run.State.Live() && slices.Contains(run.Unsupported, string(mode))
		})
	})
}
