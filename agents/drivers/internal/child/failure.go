package child

import (
	"cmp"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/failure"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
)

// ProviderError completes what a CLI says of a model call that failed. The CLI's own class holds only
// where the status and the words say no more than that the call failed or was refused.
func (s *Session) ProviderError(failed agents.ProviderError) error {
	verdict := failure.Classify(failure.Report{Status: failed.Status, Message: failed.Message, Wait: failed.RetryAfter}, time.Now())
	if failed.Failure == "" || verdict.Failure != agents.Transient && verdict.Failure != agents.Rejected {
		failed.Failure = verdict.Failure
	}
	failed.RetryAfter = verdict.RetryAfter
	failed.Message = plain.Text(clip(cmp.Or(strings.TrimSpace(failed.Message), "the model call failed")))
	if failed.Failure == agents.Unauthorized {
		failed.Message += "; " + s.cli.Login
	}
	return &failed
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
