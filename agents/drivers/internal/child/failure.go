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

// ProviderError classes what a CLI says of a model call that failed. named is the CLI's own class, if it
// gave one. That holds only where the report says no more than that the call failed or was refused.
func (s *Session) ProviderError(report failure.Report, named agents.Failure) *agents.ProviderError {
	verdict := failure.Classify(report, time.Now())
	failed := &agents.ProviderError{
		Failure: verdict.Failure, Status: report.Status, RetryAfter: verdict.RetryAfter,
		Message: plain.Text(clip(cmp.Or(strings.TrimSpace(report.Message), "the model call failed"))),
	}
	if verdict.Cause == "" && (verdict.Failure == agents.Transient || verdict.Failure == agents.Rejected) {
		failed.Failure = cmp.Or(named, verdict.Failure)
	}
	if failed.Failure == agents.Unauthorized {
		failed.Message = strings.TrimSuffix(failed.Message, ".") + "; " + s.cli.Login
	}
	s.turn.cause = verdict.Cause
	// No list of phrases is complete, so the size of the request counts too.
	if failed.Failure == agents.Rejected && verdict.Cause == "" && s.Meter.isNearlyFull() {
		s.turn.cause = failure.TooLarge
	}
	return failed
}

// LengthError is the end of a turn whose last reply was cut at the length limit.
func LengthError() error {
	return &artifacts.Error{
		Code:    artifacts.CodeNoAnswer,
		Message: "the model's last reply was cut at the length limit; resume the run to have it go on",
	}
}

// EndingError is the end of a turn whose last reply stopped for a reason that is not known to be good.
// ending is the provider's name for that reason, and explanation what else it said.
func EndingError(ending, explanation string) error {
	reason := plain.Text(clip(cmp.Or(explanation, ending)))
	if failure.IsRefusal(ending) {
		return &artifacts.Error{
			Code:    artifacts.CodeNoAnswer,
			Message: "the provider stopped the model's reply (" + reason + "); resume the run with other words, or on another model",
		}
	}
	return &agents.ProviderError{Failure: agents.Transient, Message: "the model's reply ended early (" + reason + ")"}
}

// ResetTime reads a time in seconds since 1970, where 0 stands for none.
func ResetTime(seconds int64) time.Time {
	if seconds == 0 {
		return time.Time{}
	}
	return time.Unix(seconds, 0)
}
