package codex

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/failure"
	"github.com/agent-muster/muster/artifacts"
)

// retrying takes an error that Codex is about to retry. Retries are the runtime's, and on a built-in
// provider only an interrupt ends Codex's own.
func (p *protocol) retrying(err turnError) {
	if p.turn != "" && !p.mayFallBack(err) {
		p.Abandon(p.callError(err))
	}
}

// mayFallBack reports whether an error may be that of a WebSocket that cannot be opened, as behind a
// proxy. Codex turns to HTTPS only once it has used up its own retries, and those cost nothing.
func (p *protocol) mayFallBack(err turnError) bool {
	overHTTPS := p.fellBack || strings.Contains(err.AdditionalDetails, "url: http") || strings.Contains(err.AdditionalDetails, "url (http")
	return p.provider == builtinProvider && !overHTTPS && !p.Meter.IsAccepted()
}

func (p *protocol) warned(message string) {
	if strings.HasPrefix(message, "Falling back from WebSockets") {
		p.fellBack = true
		p.Transcript.Notice(artifacts.NoticeInfo, "codex: "+message)
	}
}

// callError explains a model call that failed, and tells the meter whether it was paid for.
func (p *protocol) callError(err turnError) error {
	message := err.Message
	if strings.HasPrefix(message, "Reconnecting") {
		message = cmp.Or(err.AdditionalDetails, message)
	}
	_, ending, incomplete := strings.Cut(message, "Incomplete response returned, reason: ")
	if incomplete {
		p.Meter.Accepted(0)
		if ending == "max_output_tokens" {
			return child.LengthError()
		}
		return child.EndingError(ending, "")
	}

	report := failure.Report{Message: message}
	// Codex passes on the body of a 400 as it came, with no status.
	if strings.HasPrefix(message, "{") && json.Valid([]byte(message)) {
		report = failure.Parse([]byte(message))
		report.Status = cmp.Or(report.Status, http.StatusBadRequest)
	}
	for _, details := range child.Decode[map[string]struct{ HTTPStatusCode int }](err.CodexErrorInfo) {
		report.Status = cmp.Or(details.HTTPStatusCode, report.Status)
	}
	name := child.Decode[string](err.CodexErrorInfo)
	report.Code += " " + name
	if name == "usageLimitExceeded" {
		report.ResetsAt = child.ResetTime(p.resetsAt)
	}
	failed := p.ProviderError(report, failureOf(name))
	// A reply can be lost before Codex has shown any of it.
	lost := strings.HasPrefix(message, "stream disconnected") && !strings.Contains(message, "error sending request")
	if lost && failed.Failure == agents.Transient {
		p.Meter.Accepted(0)
	}
	p.Meter.Failed()
	return failed
}

func failureOf(name string) agents.Failure {
	switch name {
	case "usageLimitExceeded", "rateLimitExceeded":
		return agents.RateLimited
	case "unauthorized":
		return agents.Unauthorized
	case "modelNotFound":
		return agents.ModelNotFound
	case "apiKeySpendLimitExceeded", "projectSpendLimitExceeded", "organizationSpendLimitExceeded":
		return agents.OutOfCredit
	case "badRequest", "contextWindowExceeded", "sessionBudgetExceeded", "tooManyDenials", "sandboxError",
		"cyberPolicy", "bioPolicy", "misalignmentPolicyViolation", "inferenceHookDenied":
		return agents.Rejected
	}
	return ""
}

func (p *protocol) Remedy(cause failure.Cause) child.Remedy {
	return p.CompactOrStartOver(cause, p.compact)
}

func (p *protocol) compact() { p.must("thread/compact/start", turnParams{ThreadID: p.thread}, nil) }
