package child

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
)

// maxWait bounds the wait that a CLI reports. A monthly quota is the longest that makes sense.
const maxWait = 32 * 24 * time.Hour

// ProviderError completes what a CLI says of a model call that failed. Where the CLI gives no class,
// the status and the words decide.
func (s *Session) ProviderError(failure agents.ProviderError) error {
	failure.Failure = cmp.Or(failure.Failure, classify(failure.Status, failure.Message))
	failure.Message = plain.Text(clip(cmp.Or(strings.TrimSpace(failure.Message), "the model call failed")))
	failure.RetryAfter = min(failure.RetryAfter, maxWait)
	if failure.Failure == agents.Unauthorized {
		failure.Message += "; " + s.cli.Login
	}
	return &failure
}

func classify(status int, message string) agents.Failure {
	message = strings.ToLower(message)
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
	}
	switch {
	case status == http.StatusPaymentRequired || says("insufficient_quota", "credit balance", "insufficient credit"):
		return agents.OutOfCredit
	case status == http.StatusTooManyRequests:
		return agents.RateLimited
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return agents.Unauthorized
	case status == http.StatusNotFound:
		return agents.ModelNotFound
	case status == http.StatusRequestTimeout || status == http.StatusConflict || status >= http.StatusInternalServerError:
		return agents.Transient
	case says("usage limit", "rate limit"):
		return agents.RateLimited
	case status >= http.StatusBadRequest:
		return agents.Rejected
	case says("api key", "not logged in", "/login", "missing environment variable"):
		return agents.Unauthorized
	}
	return agents.Transient
}

// LengthError is the end of a turn whose last reply was cut at the length limit.
func LengthError() error {
	return &artifacts.Error{
		Code:    artifacts.CodeNoAnswer,
		Message: "the model's last reply was cut at the length limit; resume the run to have it go on",
	}
}

// UntilReset is how long it is until a limit resets, given in seconds since 1970. It is 0 if that is past.
func UntilReset(seconds int64) time.Duration {
	return max(0, time.Until(time.Unix(seconds, 0)))
}
