package failure

import (
	"net/http"
	"slices"
	"time"

	"github.com/agent-muster/muster/agents"
)

// Cause is what in the conversation a provider refused. A driver that owns the conversation can cure it.
type Cause string

// The causes. An error with none has the empty one.
const (
	// TooLarge is a request that does not fit the model's window, or the provider's limit on size.
	TooLarge Cause = "too_large"
	// StaleThinking is earlier thinking whose signature does not hold.
	StaleThinking Cause = "stale_thinking"
	// Picture is a picture that the provider cannot take.
	Picture Cause = "picture"
)

// Verdict is what an error means.
type Verdict struct {
	Failure agents.Failure
	Cause   Cause
	// RetryAfter is how long the provider asked us to wait, or 0.
	RetryAfter time.Duration
}

// rule gives a class to an error that has one of its statuses or says one of its phrases.
type rule struct {
	failure  agents.Failure
	cause    Cause
	statuses []int
	phrases  []string
}

// rules is read from the top, and the first that fits decides. Words come before a status wherever
// providers send them under several.
var rules = []rule{
	{failure: agents.OutOfCredit, statuses: []int{http.StatusPaymentRequired}, phrases: []string{
		"insufficient_quota", "billing_error", "billing_hard_limit", "billing_not_active", "credit balance", "insufficient credit",
		"insufficient balance", "insufficient_balance", "insufficient funds", "all available credits", "out of credits",
		"key limit exceeded", "exceeded_current_quota", "budget has been exceeded", "out of extra usage", "quota exceeded. check your plan",
	}},
	// One request is over the limit for a whole minute, so no wait would help.
	{failure: agents.Unsuitable, cause: TooLarge, phrases: []string{"tokens must be reduced in order to run"}},
	{failure: agents.RateLimited, statuses: []int{http.StatusTooManyRequests}},
	// Groq names the window when it refuses only the reply's limit.
	{failure: agents.Rejected, phrases: []string{"the maximum value for `max_"}},
	{failure: agents.Rejected, cause: StaleThinking, phrases: []string{
		"bound to a different conversation", "invalid `signature`", "invalid signature in thinking", "thinking.signature",
		"invalid `data` in `redacted_thinking`", "blocks in the latest assistant message cannot be modified",
		"thought signature", "thought_signature", "thoughtsignature",
		"invalid_encrypted_content", "encrypted content for item", "could not decrypt",
		"required 'reasoning' item", "without its required following item", "items are not persisted",
	}},
	{failure: agents.Rejected, cause: TooLarge, statuses: []int{http.StatusRequestEntityTooLarge}, phrases: []string{
		"context_length", "context length", "context_window", "context window", "contextwindowexceeded", "context limit", "context size",
		"request_too_large", "prompt is too long", "prompt too long", "input is too long", "prompt exceeds max length",
		"maximum prompt length", "input token count", "prompt token count", "reduce the length of the messages", "model token limit",
		"maximum allowed input length", "range of input length", "input tokens exceed", "maximum model length", "max_model_len",
		"decoded body exceeds", "payload size exceeds", "too many images", "too much media",
	}},
	{failure: agents.Rejected, cause: Picture, phrases: []string{
		"image dimensions", "image exceeds", "could not process image", "unable to process input image", "invalid image", "invalid_image",
		"image_parse_error", "unsupported image", "image is not valid", "image data", "image too large", "image is too", "image size",
		"image input", "image.source", "image_url is only supported", "unknown variant `image_url`", "not support image", "not a multimodal model",
	}},
	// The model's own slip, which it mends when it is asked again.
	{failure: agents.Transient, phrases: []string{"tool_use_failed", "output_parse_failed", "error parsing tool call"}},
	{failure: agents.Transient, statuses: []int{http.StatusRequestTimeout, http.StatusConflict, outOfCapacity, cancelled, serverFault}},
	{failure: agents.RateLimited, phrases: []string{
		"rate_limit", "rate limit", "rate-limit", "usage_limit", "usage limit", "resource_exhausted", "too many requests", "hit your limit",
	}},
	{failure: agents.Unsuitable, statuses: []int{http.StatusGone, http.StatusUnavailableForLegalReasons}, phrases: []string{
		"model_decommissioned", "has been decommissioned", "model has been deprecated", "unsupported_country", "location is not supported",
		"not available in your region", "not available in your country", "unsupported countries", "unsupported region",
		"does not support thinking", "thinking is not supported", "does not support tools", "function calling is not enabled",
		"organization must be verified", "model_not_supported", "model is not supported when using",
		"has been retired", "end of life", "non-serverless model", "`tool calling` is not supported",
		"tool choice requires --enable-auto-tool-choice", "doesn't support tool use", "does not support function calling",
	}},
	{failure: agents.Unauthorized, statuses: []int{http.StatusUnauthorized, http.StatusForbidden}, phrases: []string{
		"authentication_error", "permission_error", "invalid_api_key", "api_key_invalid", "api key not valid", "incorrect api key", "api key expired",
	}},
	{failure: agents.ModelNotFound, statuses: []int{http.StatusNotFound}, phrases: []string{
		"model_not_found", "not_found_error", "not a valid model", "model not exist", "model not found", "unknown model", "invalid model",
	}},
	{failure: agents.Rejected, statuses: []int{clientFault}, phrases: []string{"invalid_request", "invalid_prompt", "invalid_argument"}},
	// What the CLIs say with no status, before any request.
	{failure: agents.Unauthorized, phrases: []string{"api key", "not logged in", "/login", "missing environment variable"}},
}

// Statuses that HTTP does not define: Groq's for its flex tier, and Google's for a call that it gave up.
const (
	outOfCapacity = 498
	cancelled     = 499
)

// In a rule, these stand for every status of their hundred.
const (
	clientFault = 4
	serverFault = 5
)

// Classify says what an error means. One that no rule knows is taken for a passing fault, such as of the network.
func Classify(report Report, now time.Time) Verdict {
	verdict := Verdict{Failure: agents.Transient}
	for _, rule := range rules {
		if rule.fits(report) {
			verdict.Failure, verdict.Cause = rule.failure, rule.cause
			break
		}
	}
	verdict.RetryAfter = retryAfter(report, verdict.Failure == agents.RateLimited, now)
	return verdict
}

func (r rule) fits(report Report) bool {
	return slices.Contains(r.statuses, report.Status) || slices.Contains(r.statuses, report.Status/100) || report.Says(r.phrases...)
}
