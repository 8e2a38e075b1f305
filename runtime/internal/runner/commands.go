package runner

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// Refusal says why a verb cannot act on a run as it stands, or returns nil.
func Refusal(run artifacts.Run, verb artifacts.Verb) error {
	switch state := run.State; {
	case state == artifacts.Unreadable:
		return fmt.Errorf("run %s cannot be used: %w", run.Label(), run.Error)
	case run.Attached && !suitsAttached(verb):
		return errAttached(run)
	case AwaitsGates(run, verb):
		return fmt.Errorf("run %s is being tested in the merge queue; wait for that, or first: muster land --cancel %s", run.Label(), run.ID)
	case verb == artifacts.Attach && run.Remote != nil:
		return fmt.Errorf("run %s is on another machine, and its CLI's own screen cannot be opened from here; steer it instead", run.Label())
	case verb == artifacts.Attach && run.Sandbox && config.DriverNamed(run.Driver).HandsOver:
		return fmt.Errorf("run %s is sandboxed, and its CLI's own screen would run outside with the settings that the agent has left; steer it instead", run.Label())
	case verb == artifacts.Attach && !config.DriverNamed(run.Driver).HandsOver:
		return errNoScreen(run)
	case slices.Contains(run.Unsupported, string(verb)) && run.Driver == artifacts.DriverWorkflow:
		return fmt.Errorf("run %s is a workflow, which has no conversation to %s; name one of its children, which muster list shows", run.Label(), verb)
	case verb == artifacts.Fork && slices.Contains(run.Unsupported, string(verb)) && !config.DriverNamed(run.Driver).Opaque:
		return fmt.Errorf("run %s is on the %s driver, which cannot fork; steer or resume it, or launch its task again", run.Label(), run.Driver)
	case slices.Contains(run.Unsupported, string(verb)):
		return fmt.Errorf("run %s is on the %s driver, which cannot %s; it can be stopped, and its task run again", run.Label(), run.Driver, verb)
	case verb == artifacts.Move && (config.DriverNamed(run.Driver).Opaque || run.Driver == artifacts.DriverWorkflow):
		return fmt.Errorf("run %s calls no model itself, so it cannot be moved to another", run.Label())
	case verb == artifacts.Fork:
		return nil
	case state == artifacts.Stopped && slices.Contains(run.Unsupported, string(artifacts.Fork)):
		return fmt.Errorf("run %s is stopped, which is final; launch it again", run.Label())
	case state == artifacts.Stopped:
		return artifacts.Advice{Verb: artifacts.Fork, Run: run.ID}.Errorf("run %s is stopped; to go on from its conversation", run.Label())
	case verb == artifacts.Steer && state.Ended():
		return artifacts.Advice{Verb: artifacts.Resume, Run: run.ID, NeedsText: true}.Errorf("run %s has ended as %s; to go on with this text", run.Label(), state)
	case verb == artifacts.Park && IsMoot(run, verb):
		return fmt.Errorf("run %s is parked already", run.Label())
	case (verb == artifacts.Park || verb == artifacts.Stop) && state.Ended():
		return fmt.Errorf("run %s has ended as %s, so there is nothing to %s", run.Label(), state, verb)
	case verb == artifacts.Resume && state.Live():
		return artifacts.Advice{Verb: artifacts.Steer, Run: run.ID, NeedsText: true}.Errorf("run %s is %s already; to tell it something", run.Label(), state)
	case verb == artifacts.Reply && len(run.Requests) == 0:
		return fmt.Errorf("run %s has no open request; to list the open ones: muster requests", run.Label())
	}
	return nil
}

// AwaitsGates reports whether a verb would wake a run that the merge queue holds for as long as its gates take.
func AwaitsGates(run artifacts.Run, verb artifacts.Verb) bool {
	wakes := verb == artifacts.Resume || verb == artifacts.Retarget || verb == artifacts.Attach
	return wakes && run.Landing.State == artifacts.LandingTesting && !run.State.Live()
}

// maxPending is how many messages may wait for one run.
const maxPending = 1000

// effect is what a command does to a run.
type effect struct {
	// events hold the command's receipt.
	events []artifacts.Event
	// rest, if set, is a state to bring the run to before the events are written.
	rest *artifacts.StateChange
	// cuts is set if the current reply or tool must be cut.
	cuts bool
	// wakes is set if the events queue a run that was at rest, so that it needs a runner.
	wakes bool
	// refusal is why the command failed.
	refusal error
}

// decide is the one rule for what a command does, whether or not the run has a runner.
func decide(status artifacts.Status, command artifacts.Command) effect {
	if slices.Contains(status.Commands, command.ID) {
		return effect{}
	}
	if command.Format > artifacts.Format {
		return refuse(command, errUnknownCommand)
	}
	if command.Refused != "" {
		return refuse(command, errors.New(command.Refused))
	}
	if IsMoot(status.Run, command.Verb) {
		return effect{events: receipt(command, artifacts.ReceiptDelivered, "it was "+string(status.Run.State)+" already")}
	}
	if due := status.Run.ResumeAt; command.IfDue && (due.IsZero() || time.Now().Before(due)) {
		return effect{events: receipt(command, artifacts.ReceiptDelivered, "it was not due")}
	}
	if why := status.Run.Error; command.IfDrained && (why == nil || why.Code != artifacts.CodeDrained) {
		return effect{events: receipt(command, artifacts.ReceiptDelivered, "it was not parked by the drain")}
	}
	if command.Verb == artifacts.Reply && !status.Run.Attached {
		return decideReply(status, command)
	}
	// A driver that cannot resume a run can still begin it.
	begins := command.Verb == artifacts.Resume && status.Run.State == artifacts.Lost && !status.Begun && !status.Run.Attached
	if err := Refusal(status.Run, command.Verb); err != nil && !begins {
		return refuse(command, err)
	}
	// At about four bytes a token, this is half the window. No summary could make room for much more.
	if window := status.Run.Usage.WindowLimit; window > 0 && int64(len(command.Text)) > 2*window {
		return refuse(command, fmt.Errorf("the text is too long for the model's window of %d tokens; put it in a file, and tell the agent to read that", window))
	}
	if command.Verb == artifacts.Steer && len(status.Pending) >= maxPending {
		return refuse(command, fmt.Errorf("run %s has %d messages queued, which is the limit; let it take them first, or fork it to start without them", status.Run.Label(), maxPending))
	}
	delivered := receipt(command, artifacts.ReceiptDelivered, "")
	switch command.Verb {
	case artifacts.Steer:
		return decideSteer(status.Run, command)
	case artifacts.Retarget:
		message := artifacts.Message{ID: command.ID, Origin: artifacts.FromRetarget, Mode: artifacts.ModeNow, Text: command.Text}
		return waking(status.Run, effect{events: []artifacts.Event{Queue(message)}, cuts: true})
	case artifacts.Resume:
		if command.Text != "" && slices.Contains(status.Run.Unsupported, string(artifacts.Steer)) {
			return refuse(command, fmt.Errorf("run %s takes no messages; resume it with no text", status.Run.Label()))
		}
		return waking(status.Run, effect{events: slices.Concat(liftWrapUp(status, command), resumeEvents(command), delivered)})
	case artifacts.Move:
		moved := effect{events: slices.Concat(resumeEvents(command), delivered)}
		if !status.Run.ResumeAt.IsZero() {
			return waking(status.Run, moved) // It only waited for the model that it has now left.
		}
		return moved
	case artifacts.Park:
		return effect{rest: &artifacts.StateChange{To: artifacts.Parked, Error: command.Why}, events: delivered}
	case artifacts.Stop:
		return effect{rest: &artifacts.StateChange{To: artifacts.Stopped}, events: delivered}
	default:
		return refuse(command, errUnknownCommand)
	}
}

var errUnknownCommand = errors.New("the run's owner is an older muster, which does not know this command; park the run, resume it, and try again")

// IsMoot reports whether a run is where the verb would bring it. That is a success, so that a script
// may stop a run that is just ending.
func IsMoot(run artifacts.Run, verb artifacts.Verb) bool {
	return verb == artifacts.Stop && run.State.Ended() || verb == artifacts.Park && run.State == artifacts.Parked && run.AtRest()
}

func decideSteer(run artifacts.Run, command artifacts.Command) effect {
	switch command.Mode {
	case artifacts.ModeSteer, artifacts.ModeFollowUp, artifacts.ModeNow:
	default:
		return refuse(command, errUnknownCommand)
	}
	if slices.Contains(run.Unsupported, string(command.Mode)) {
		return refuse(command, fmt.Errorf("run %s is on the %s driver, which cannot steer with the mode %s", run.Label(), run.Driver, command.Mode))
	}
	message := artifacts.Message{ID: command.ID, Origin: artifacts.FromSteer, Mode: command.Mode, Text: command.Text, Images: imagesOf(command)}
	return effect{events: []artifacts.Event{Queue(message)}, cuts: command.Mode == artifacts.ModeNow}
}

func imagesOf(command artifacts.Command) []string {
	if command.Attached == nil {
		return nil
	}
	return command.Attached.Images
}

// liftWrapUp tells an agent that it need not wrap up after all, when its run goes on past a limit.
// Otherwise it would answer at once, and end as done with its work left.
func liftWrapUp(status artifacts.Status, command artifacts.Command) []artifacts.Event {
	// A child that was parked with its tree does not know why.
	pastLimit := command.Budget != nil || parkedAtLimit(status.Run) || status.Run.Parent != ""
	if len(status.Told) == 0 || !pastLimit {
		return nil
	}
	return []artifacts.Event{sayWithID(artifacts.LiftPrefix+command.ID, "You have room to go on now. Set aside the word to wrap up, and finish the task.")}
}

func parkedAtLimit(run artifacts.Run) bool {
	return run.State == artifacts.Parked && run.Error != nil && run.Error.Code == artifacts.CodeBudget
}

func resumeEvents(command artifacts.Command) []artifacts.Event {
	var events []artifacts.Event
	if command.Model != nil {
		events = append(events, artifacts.Event{Model: command.Model})
	}
	if command.Budget != nil {
		events = append(events, artifacts.Event{Budget: command.Budget})
	}
	if command.Text != "" {
		message := artifacts.Message{ID: command.ID + "-text", Origin: artifacts.FromSteer, Mode: artifacts.ModeSteer, Text: command.Text, Images: imagesOf(command)}
		events = append(events, Queue(message))
	}
	return events
}

func decideReply(status artifacts.Status, command artifacts.Command) effect {
	at := slices.IndexFunc(status.Run.Requests, func(request artifacts.Request) bool { return request.ID == command.Request })
	if at < 0 {
		return refuse(command, fmt.Errorf("request %s was answered already, or withdrawn, so your reply was not used", command.Request))
	}
	text := command.Text
	if status.Run.Requests[at].Kind == artifacts.Approval {
		word, reason := splitApproval(text)
		if word != artifacts.Allow && word != artifacts.Always && word != artifacts.Deny {
			return refuse(command, fmt.Errorf("request %s is an approval; reply with allow, always or deny, which a reason may follow", command.Request))
		}
		text = word
		if word == artifacts.Deny && reason != "" {
			text += " " + reason
		}
	}
	answer := artifacts.Event{Answer: &artifacts.Answer{Request: command.Request, Text: text}}
	return waking(status.Run, effect{events: append([]artifacts.Event{answer}, receipt(command, artifacts.ReceiptDelivered, "")...)})
}

// splitApproval reads "deny: too risky" and "Deny, too risky" alike.
func splitApproval(text string) (word, reason string) {
	const separators = " \t\r\n:,."
	text = strings.TrimSpace(text)
	end := strings.IndexAny(text+" ", separators)
	return strings.ToLower(text[:end]), strings.TrimLeft(text[end:], separators)
}

// waking adds the start of a run at rest to an effect.
func waking(run artifacts.Run, e effect) effect {
	if !run.State.Live() {
		e.wakes = true
		e.events = slices.Insert(e.events, 0, artifacts.Event{State: &artifacts.StateChange{To: artifacts.Queued}})
	}
	return e
}

func refuse(command artifacts.Command, why error) effect {
	events := receipt(command, artifacts.ReceiptFailed, why.Error())
	events[0].Receipt.Advice = artifacts.AdviceOf(why)
	if command.Verb == artifacts.Steer {
		events[0].Receipt.Message = &artifacts.Message{ID: command.ID, Origin: artifacts.FromSteer, Mode: command.Mode, Text: command.Text}
	}
	return effect{events: events, refusal: why}
}

func receipt(command artifacts.Command, state artifacts.ReceiptState, reason string) []artifacts.Event {
	return []artifacts.Event{{Receipt: &artifacts.Receipt{ID: command.ID, Verb: command.Verb, State: state, Reason: reason}}}
}
