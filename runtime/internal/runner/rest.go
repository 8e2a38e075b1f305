package runner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
)

// What the model is told of a call that has no result of its own.
const (
	cutOutput       = "This call was cut before it finished. It may have done part of its work; check before you repeat it."
	withdrawnOutput = "This question was withdrawn before anyone answered it."
)

// comeToRest returns the events that close what a run has open, and bring it to rest.
func comeToRest(status artifacts.Status, change artifacts.StateChange) []artifacts.Event {
	// A run that can be resumed keeps its requests and its steers.
	events := closeTurn(status, !change.To.Ended())
	if change.To == artifacts.Stopped {
		change.Output = cmp.Or(status.Partial, status.LastText)
	}
	for _, message := range status.Pending {
		// An objective outlasts a failure: without it, a resume would work on the wrong task or on none.
		objective := message.Origin == artifacts.FromTask || message.Origin == artifacts.FromRetarget
		if change.To.Ended() && (!objective || change.To == artifacts.Stopped) {
			events = append(events, messageReceipt(message, artifacts.ReceiptFailed, fmt.Sprintf("the run ended as %s before the model was sent it", change.To)))
		}
	}
	return append(events, artifacts.Event{State: &change})
}

// closeTurn returns the events that close the reply and the calls that a cut turn left open. With
// keepRequests, a call that waits on a request stays open with it.
func closeTurn(status artifacts.Status, keepRequests bool) []artifacts.Event {
	var events []artifacts.Event
	if status.Streaming {
		events = append(events, artifacts.Event{Assistant: &artifacts.Assistant{Cut: true, Parts: []artifacts.Part{{Text: status.Partial}}}})
	}
	for _, call := range status.OpenCalls {
		result := artifacts.ToolResult{
			Call: call.ID, Name: call.Name, Subject: call.Subject, Parent: call.Parent, Output: cutOutput, Cut: true, Explained: true, Note: "cut",
		}
		answered, isAnswered := answerTo(status, call.ID)
		asking := isAsking(status, call.ID)
		switch {
		case keepRequests && (asking || isAnswered):
			continue
		case isAnswered && answered.Request.Kind != artifacts.Approval:
			result.Output, result.Cut, result.Note = answered.Text, false, ""
		case asking && call.Name == agents.ToolContactSupervisor:
			result.Output = withdrawnOutput
		}
		events = append(events, artifacts.Event{ToolEnd: &result})
	}
	if keepRequests {
		return events
	}
	for _, request := range status.Run.Requests {
		events = append(events, withdrawal(request.ID))
	}
	for _, answered := range status.Answered {
		// A reply that no result above used up must not be found again by a later turn.
		if !isOpen(status, answered.Request.Call.ID) {
			events = append(events, withdrawal(answered.Request.ID))
		}
	}
	return events
}

// CloseForFork returns the events that a fork adds to its source's, so that it starts with nothing open.
func CloseForFork(source artifacts.Status) []artifacts.Event { return closeTurn(source, false) }

func withdrawal(request string) artifacts.Event {
	return artifacts.Event{Answer: &artifacts.Answer{Request: request, Withdrawn: true}}
}

func answerTo(status artifacts.Status, call string) (artifacts.Answered, bool) {
	at := slices.IndexFunc(status.Answered, func(answered artifacts.Answered) bool { return answered.Request.WaitsOn(call) })
	if at < 0 {
		return artifacts.Answered{}, false
	}
	return status.Answered[at], true
}

func isOpen(status artifacts.Status, call string) bool {
	return slices.ContainsFunc(status.OpenCalls, func(open artifacts.ToolCall) bool { return open.ID == call })
}

func isAsking(status artifacts.Status, call string) bool {
	return slices.ContainsFunc(status.Run.Requests, func(request artifacts.Request) bool { return request.WaitsOn(call) })
}

// withCode returns err, with the code that a run gets if it fails of it. The message stays as it is.
func withCode(code artifacts.ErrorCode, err error) error {
	return fmt.Errorf("%w%w", &artifacts.Error{Code: code}, err)
}

// failure is the change of state for a run that an error ended. code is for an error that has none of its own.
func failure(code artifacts.ErrorCode, err error) artifacts.StateChange {
	problem := &artifacts.Error{Code: code, Message: err.Error(), Advice: artifacts.AdviceOf(err)}
	var coded *artifacts.Error
	var provider *agents.ProviderError
	switch {
	case artifacts.IsDiskFull(err):
		problem = &artifacts.Error{Code: artifacts.CodeDisk, Message: fmt.Sprintf("the disk is full (%v); free some space, then resume the run", err)}
	case errors.As(err, &coded):
		problem.Code = coded.Code
	case errors.As(err, &provider):
		problem.Code = artifacts.CodeProvider
	}
	return artifacts.StateChange{To: artifacts.Failed, Error: problem}
}

// restError is an error that says in which state the work comes to rest.
type restError struct {
	change artifacts.StateChange
}

func (h *restError) Error() string { return "the run is " + string(h.change.To) }

func parked(why *artifacts.Error) error {
	return &restError{artifacts.StateChange{To: artifacts.Parked, Error: why}}
}

// outcome is the change of state for work that ended with this answer or error.
func outcome(answer string, err error) artifacts.StateChange {
	var halted *restError
	switch {
	case err == nil:
		return artifacts.StateChange{To: artifacts.Done, Output: answer}
	case errors.As(err, &halted):
		return halted.change
	default:
		return failure(artifacts.CodeDriver, err)
	}
}
