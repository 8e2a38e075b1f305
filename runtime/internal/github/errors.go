package github

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// SignInError says that gh has no login for a host, or one that GitHub no longer takes.
type SignInError struct {
	Host    string
	Expired bool
}

func (e *SignInError) Error() string {
	cause := "gh is not signed in to " + e.Host
	if e.Expired {
		cause = e.Host + " no longer takes the login of gh"
	}
	return cause + "; to sign in: gh auth login --hostname " + e.Host
}

// LimitError says that a rate limit is reached. Nothing may be asked before Until.
type LimitError struct {
	Host  string
	Until time.Time
}

func (e *LimitError) Error() string {
	return fmt.Sprintf("the rate limit of %s is reached; try again after %s", e.Host, e.Until.Local().Format(time.TimeOnly))
}

// RefusalError is any other answer that is no success.
type RefusalError struct {
	Host    string
	Status  int
	Message string
}

func (e *RefusalError) Error() string {
	return fmt.Sprintf("%s answered %d: %.500s", e.Host, e.Status, e.Message)
}

func hasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*RefusalError](err)
	return ok && refusal.Status == status
}

// errNoAnswer is wrapped by the error of a call that did not reach GitHub, or broke off.
var errNoAnswer = errors.New("gh got no answer")

// MayPass reports whether asking again later may help, with nobody having acted.
func MayPass(err error) bool {
	_, limited := errors.AsType[*LimitError](err)
	refusal, refused := errors.AsType[*RefusalError](err)
	return limited || errors.Is(err, errNoAnswer) || refused && refusal.Status >= http.StatusInternalServerError
}

// refusal classes an answer that is no success.
func (c Client) refusal(answer response, now time.Time) error {
	message := cmp.Or(messageOf(answer.body), http.StatusText(answer.status))
	if answer.status == http.StatusUnauthorized {
		return &SignInError{Host: c.Host, Expired: true}
	}
	if until, limited := limitOf(answer, message, now); limited {
		return &LimitError{Host: c.Host, Until: until}
	}
	return &RefusalError{Host: c.Host, Status: answer.status, Message: message}
}

// limitOf follows GitHub's rule: wait as Retry-After says, or else until the reset if nothing remains, or else a minute.
func limitOf(answer response, message string, now time.Time) (until time.Time, limited bool) {
	if answer.status != http.StatusForbidden && answer.status != http.StatusTooManyRequests {
		return until, false
	}
	if seconds, err := strconv.ParseUint(answer.header.Get("Retry-After"), 10, 16); err == nil {
		return now.Add(time.Duration(seconds) * time.Second), true
	}
	if answer.header.Get("X-RateLimit-Remaining") != "0" {
		return now.Add(time.Minute), answer.status == http.StatusTooManyRequests || strings.Contains(message, "rate limit")
	}
	// The reset is by GitHub's clock, from which this machine's may differ.
	theirs, err := http.ParseTime(answer.header.Get("Date"))
	if err != nil {
		theirs = now
	}
	reset, _ := strconv.ParseInt(answer.header.Get("X-RateLimit-Reset"), 10, 64) // Zero is in the past.
	wait := time.Unix(reset, 0).Sub(theirs)
	if wait <= 0 {
		wait = time.Minute
	}
	return now.Add(min(wait, time.Hour)), true
}

// messageOf joins the message of an error's body with its details, each of which is a text or an object.
func messageOf(body []byte) string {
	var refusal struct {
		Message string            `json:"message"`
		Errors  []json.RawMessage `json:"errors"`
	}
	_ = json.Unmarshal(body, &refusal) // A proxy's page has no message.
	messages := []string{refusal.Message}
	for _, raw := range refusal.Errors {
		var detail struct{ Message, Field, Code string }
		if json.Unmarshal(raw, &detail) != nil && json.Unmarshal(raw, &detail.Message) != nil {
			continue
		}
		messages = append(messages, cmp.Or(detail.Message, detail.Field+" is "+detail.Code))
	}
	return strings.Join(messages, ": ")
}
