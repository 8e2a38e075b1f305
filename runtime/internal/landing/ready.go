package landing

import (
	"fmt"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// Why a run waits although nothing is in the way of its work.
var (
	waitForAgent      = artifacts.Landing{State: artifacts.LandingWaiting, Reason: "its agent is still at work"}
	waitForScreen     = artifacts.Landing{State: artifacts.LandingWaiting, Reason: "a person has it attached"}
	waitForMission    = artifacts.Landing{State: artifacts.LandingWaiting, Reason: "its mission is paused"}
	waitForFoundation = artifacts.Landing{State: artifacts.LandingWaiting, Reason: "the work that it builds on goes first"}
	waitForResume     = artifacts.Landing{
		State: artifacts.LandingWaiting, Blocked: true, Reason: "it was left parked; resume it, or land it again to take its work as it is",
	}
)

// block is what was in a run's way, and how things stood just before that was found.
type block struct {
	cause             *worktree.BlockedError
	serial, signature string
}

// isReady reports whether an entry can go on now. The error says why it never will.
func (l *lander) isReady(e *entry, isOpen map[string]bool) (bool, error) {
	host, err := l.runs.Load(e.Run)
	if err != nil {
		return false, err
	}
	agent, err := l.runs.Load(e.Agent)
	if err != nil {
		return false, err
	}
	run := agent.Run
	hasGoneOn := !run.Changed.Equal(e.Rested)
	if hasGoneOn && e.Errand != nil { // A kill came just after the resume.
		if err := l.update(e, func(e *entry) { e.Errand = nil }); err != nil {
			return false, err
		}
	}
	switch {
	case run.Attached || host.Run.Attached:
		return false, l.hold(e, waitForScreen)
	case !run.AtRest() || l.work.IsBusy(host):
		return false, l.hold(e, waitForAgent)
	case !host.Run.SeenWork().State.InWorktree() && !hasWorkToRestore(host.Run):
		return true, nil // The attempt finds where the work has gone.
	case hasGoneOn && run.State == artifacts.Parked && run.Error == nil:
		return false, l.hold(e, waitForResume)
	case hasGoneOn && run.Error != nil && run.Error.Code == artifacts.CodeMissionPaused:
		return false, l.hold(e, waitForMission)
	case hasGoneOn && run.Error != nil:
		return false, fmt.Errorf("its agent did not finish: %w", run.Error)
	case hasGoneOn && run.State != artifacts.Done:
		return false, fmt.Errorf("its agent did not finish: the run is %s", run.State)
	}
	if waits, err := l.waitsForFoundation(e, host, isOpen); waits && e.Errand == nil || err != nil {
		return false, err
	}
	was, blocked := l.blocks[e.Run]
	return !blocked || !e.Blocked || was.serial != e.Serial || was.signature != l.signature(e, host.Run, was.cause), nil
}

// hold records what an entry waits for. One that was sent back stays so while its agent is at work.
func (l *lander) hold(e *entry, wait artifacts.Landing) error {
	if e.Landing == wait || e.State == artifacts.LandingSentBack && wait == waitForAgent {
		return nil
	}
	return l.update(e, func(e *entry) {
		e.become(wait.State, wait.Reason)
		e.Blocked = wait.Blocked
	})
}

func (l *lander) signature(e *entry, run artifacts.Run, cause *worktree.BlockedError) string {
	return run.Changed.String() + l.targetOf(e, run).Signature(cause)
}
