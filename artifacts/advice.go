package artifacts

import (
	"errors"
	"fmt"
)

// Advice is the next step that a message ends with, as data. A front end acts on these fields and
// never on the wording. The zero value advises nothing.
type Advice struct {
	// Verb is Resume, Steer or Fork.
	Verb Verb `json:"verb"`
	// Run is the run to act on. It is empty for all the runs that the verb can act on.
	Run string `json:"run,omitempty"`
	// NeedsText is set if the person is to write a message for the agent.
	NeedsText bool `json:"needs_text,omitempty"`
	// Limit is the limit of Run's budget to raise: "cost", "tokens", "turns" or "tool-calls".
	Limit string `json:"limit,omitempty"`
	// Used says how much of that limit is used, as in "$0.82 of $1.00".
	Used string `json:"used,omitempty"`
}

// Command is the advice as a command line, such as "muster resume k3f9 --max-cost N".
func (a Advice) Command() string {
	switch command := "muster " + string(a.Verb) + " "; {
	case a.Verb == "":
		return ""
	case a.Run == "":
		return command + "--all"
	case a.Limit != "":
		return command + a.Run + " --max-" + a.Limit + " N"
	case a.NeedsText:
		return command + a.Run + " TEXT"
	default:
		return command + a.Run
	}
}

// Errorf returns an error that carries the advice. Its message ends with a colon and the command.
func (a Advice) Errorf(format string, args ...any) error {
	return &advisedError{fmt.Sprintf(format, args...) + ": " + a.Command(), a}
}

// RunError returns a run's error that carries the advice. It reads "CAUSE; PURPOSE: COMMAND".
func (a Advice) RunError(code ErrorCode, cause, purpose string) *Error {
	return &Error{Code: code, Message: cause + "; " + purpose + ": " + a.Command(), Cause: cause, Advice: a}
}

// advisedError is a refusal with advice. Unlike an *Error, it gives no run a code.
type advisedError struct {
	message string
	advice  Advice
}

func (e *advisedError) Error() string { return e.message }

// AdviceOf returns the advice that err carries, or that an error which it wraps does.
func AdviceOf(err error) Advice {
	if advised, ok := errors.AsType[*advisedError](err); ok {
		return advised.advice
	}
	if coded, ok := errors.AsType[*Error](err); ok && coded != nil {
		return coded.Advice
	}
	return Advice{}
}

// Err returns the reason of a failed receipt as an error with its advice, and nil for any other receipt.
func (r Receipt) Err() error {
	if r.State != ReceiptFailed {
		return nil
	}
	return &advisedError{r.Reason, r.Advice}
}
