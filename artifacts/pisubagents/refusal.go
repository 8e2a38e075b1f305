package pisubagents

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
)

// unsupported lists the verbs, and the modes of steer, that no control file can do to the run.
func (v *view) unsupported() []string {
	const steer, park, stop = string(artifacts.Steer), string(artifacts.Park), string(artifacts.Stop)
	verbs := []string{string(artifacts.Resume), string(artifacts.Retarget), string(artifacts.Fork), string(artifacts.Move), string(artifacts.ModeNow)}
	switch v.kind {
	case workflow:
		verbs = append(verbs, steer, park, stop)
	case hostedChild:
		if !v.folder.status.step(v.index).Async {
			verbs = append(verbs, park, stop)
		}
	case chain:
		verbs = append(verbs, steer)
	case chainStep:
		verbs = append(verbs, park)
	case single:
	}
	if v.folder.status.isEarly() {
		verbs = append(verbs, stop, string(artifacts.ModeFollowUp))
	}
	return verbs
}

// Refusal says why a verb cannot act on a run of pi-subagents as it stands, and what to type in pi
// instead, or returns nil. It does no I/O.
func Refusal(run artifacts.Run, verb artifacts.Verb) error {
	refuse := func(format string, args ...any) error {
		return fmt.Errorf("run %s %s", run.ID, fmt.Sprintf(format, args...))
	}
	switch state := run.State; {
	case state == artifacts.Unreadable:
		return fmt.Errorf("run %s cannot be used: %w", run.ID, run.Error)
	case verb == artifacts.Reply && len(run.Requests) == 0:
		return refuse("has no open request; to list the open ones: muster requests")
	case verb == artifacts.Fork:
		return refuse("belongs to pi-subagents, so muster cannot fork it; run pi --fork FILE, with the sessionFile that its status.json names")
	case verb == artifacts.Attach:
		return refuse("belongs to pi-subagents, so muster cannot attach to it; once it has ended, run pi --session FILE, with the sessionFile that its status.json names")
	case verb == artifacts.Move:
		return refuse("belongs to pi-subagents, so muster cannot change its model; ask pi for a new run on the other model")
	case verb == artifacts.Resume && state.Live():
		return steerAdvice(run.ID).Errorf("run %s is %s already; to tell it something", run.ID, state)
	case verb == artifacts.Retarget && state.Live():
		return steerAdvice(run.ID).Errorf("run %s belongs to pi-subagents, so muster cannot retarget it; to tell it the new objective", run.ID)
	case verb == artifacts.Resume, verb == artifacts.Retarget:
		return refuse("belongs to pi-subagents, so muster cannot %s it; %s", verb, howToResume(run))
	case verb == artifacts.Steer && !state.Live():
		return refuse("%s, so nothing reads a steer; %s", describeRest(state), howToResume(run))
	case verb == artifacts.Stop && state == artifacts.Parked:
		return refuse("is parked, with no process to take a stop; %s", howToStop(run))
	case verb == artifacts.Park && state == artifacts.Parked:
		return refuse("is parked already")
	case !state.Live():
		return refuse("%s, so there is nothing to %s", describeRest(state), verb)
	case !slices.Contains(run.Unsupported, string(verb)):
		return nil
	case verb == artifacts.Steer:
		return refuse("is a workflow; steer one of its children, which muster list shows")
	case verb == artifacts.Stop && slices.Contains(run.Unsupported, string(artifacts.ModeFollowUp)):
		return refuse("is of a pi-subagents too old to stop it; to end its work: muster park %s", hostOf(run))
	case verb == artifacts.Park && run.Key == "" && hostOf(run) != run.ID:
		return refuse("shares its runner with the other steps; to park them all: muster park %s", hostOf(run))
	default:
		return refuse("runs inside pi, so muster cannot %s it; %s", verb, howToStop(run))
	}
}

func steerAdvice(id string) artifacts.Advice {
	return artifacts.Advice{Verb: artifacts.Steer, Run: id, NeedsText: true}
}

// modeRefusal says why a run cannot be steered in this mode, or returns nil.
func modeRefusal(run artifacts.Run, mode artifacts.Mode) error {
	switch {
	case mode == artifacts.ModeNow:
		return fmt.Errorf("run %s belongs to pi-subagents, which cannot cut a reply or a tool for a steer; send a plain one, or park the run and then, %s", run.ID, askToResume(run))
	case mode != artifacts.ModeSteer && mode != artifacts.ModeFollowUp:
		return fmt.Errorf("the mode %q is not steer or follow-up", mode)
	case slices.Contains(run.Unsupported, string(mode)):
		return fmt.Errorf("run %s is of a pi-subagents too old for the mode %s; send a plain steer", run.ID, mode)
	}
	return nil
}

func describeRest(state artifacts.State) string {
	if state == artifacts.Failed {
		return "has failed"
	}
	return "is " + string(state)
}

// hostOf returns the id that pi knows a run by. A step of a chain has only its chain's.
func hostOf(run artifacts.Run) string {
	host, _, _ := strings.Cut(run.ID, ":")
	return host
}

func howToResume(run artifacts.Run) string {
	if run.State == artifacts.Stopped {
		return "pi cannot resume a stopped run either, so ask pi for a new one"
	}
	return "to go on, " + askToResume(run)
}

// askToResume words a prompt, since pi has a tool for this and no command.
func askToResume(run artifacts.Run) string {
	return fmt.Sprintf("in the pi session that launched it, type: Resume subagent run %s with the message: TEXT", hostOf(run))
}

func howToStop(run artifacts.Run) string {
	target := hostOf(run)
	if run.Key != "" && run.State.Live() {
		target = run.Parent + " " + run.Key
	}
	return "in the pi session that launched it, type: /subagents-stop " + target
}
