// Package wire is what the members of a grid and its hub say to each other. A member asks, and the hub
// answers. News reaches a member as the answer to a question that the hub holds open.
package wire

import (
	"errors"
	"fmt"
	"regexp"
	"time"
)

// Protocol is the number in every subject. A hub is to speak its own and the one before.
const Protocol = 1

// Limits on what is sent. A message of NATS holds 1 MiB.
const (
	// MaxPiece is how much of a file goes in one message.
	MaxPiece = 256 << 10
	// MaxRow bounds a run in brief, and MaxInline a command that goes without a blob.
	MaxRow    = 128 << 10
	MaxInline = 16 << 10
	// MaxFile bounds a log or a blob.
	MaxFile = 4 << 30
	// MaxFollowed is how many logs one question may wait for.
	MaxFollowed = 2000
)

// HoldOpen is the longest that the hub waits for news, before it answers that there is none.
const HoldOpen = 8 * time.Second

// Subject is where a member asks. The hub knows who it is by that, since it may publish nowhere else.
func Subject(member, verb string) string {
	return fmt.Sprintf("muster.%d.from.%s.%s", Protocol, member, verb)
}

// Inbox begins the only subjects that a member may subscribe to, and that the hub answers it on.
func Inbox(member string) string { return fmt.Sprintf("muster.%d.to.%s", Protocol, member) }

// The forms of names. None of them can hold a dot, a wildcard or a slash.
var (
	namePattern   = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,39}$`)
	runPattern    = regexp.MustCompile(`^[a-z][0-9][a-z0-9]{10}$`)
	repoPattern   = regexp.MustCompile(`^repo[0-9a-f]{16}$`)
	sumPattern    = regexp.MustCompile(`^[0-9a-f]{64}$`)
	commitPattern = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	ledgerPattern = regexp.MustCompile(`^([a-z0-9][a-z0-9_-]{0,39})_([0-9]{4}-[0-9]{2}-[0-9]{2})$`)
)

// CheckName says why a word cannot be the name of a member, or a label.
func CheckName(what, name string) error {
	if !namePattern.MatchString(name) || name == "any" || name == "here" {
		return fmt.Errorf("%.60q cannot be a %s; use up to 40 small letters, digits, - and _, and neither any nor here", name, what)
	}
	return nil
}

// IsRun reports whether a text has the form of a run's id.
func IsRun(id string) bool { return runPattern.MatchString(id) }

// IsRepo reports whether a text has the form of a repository's key.
func IsRepo(key string) bool { return repoPattern.MatchString(key) }

// IsBlob reports whether a text is a blob's name, which is its SHA-256.
func IsBlob(name string) bool { return sumPattern.MatchString(name) }

// LedgerName names a member's record of spending for a date.
func LedgerName(member, date string) string { return member + "_" + date }

// SplitLedger undoes LedgerName.
func SplitLedger(name string) (member, date string, ok bool) {
	parts := ledgerPattern.FindStringSubmatch(name)
	if parts == nil {
		return "", "", false
	}
	return parts[1], parts[2], true
}

// Code is the class of a refusal.
type Code string

// The classes of refusal.
const (
	Refused Code = "refused"
	// Fenced says that the run is not the asker's any more.
	Fenced  Code = "fenced"
	Unknown Code = "unknown"
	Exists  Code = "exists"
	Busy    Code = "busy"
	Full    Code = "full"
	// Removed says that the asker is no member.
	Removed Code = "removed"
	// Down says that the hub was not reached, or could not use its store. The question may be put again.
	Down Code = "down"
)

// Error is a refusal, or the want of an answer.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an Error.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// CodeOf returns the class of an error, or "" if it is no Error.
func CodeOf(err error) Code {
	if fault, ok := errors.AsType[*Error](err); ok {
		return fault.Code
	}
	return ""
}

// Reply is the hub's message.
type Reply[A any] struct {
	Fault  *Error `json:"fault,omitempty"`
	Answer A      `json:"answer"`
}
