package llm

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
)

// ErrTooLarge marks a request that did not fit the model's window.
var ErrTooLarge = errors.New("the conversation does not fit the model's window")

// maxMessage bounds a provider's words in an error, in characters.
const maxMessage = 600

// tooLargeError is a *agents.ProviderError that also matches ErrTooLarge.
type tooLargeError struct{ *agents.ProviderError }

func (e tooLargeError) Unwrap() []error { return []error{e.ProviderError, ErrTooLarge} }

// fault is an error as a provider worded it, in a refusal or in mid-stream.
type fault struct {
	// code joins all the machine-readable names that it had.
	code    string
	message string
	// status is the HTTP status that it named, or 0.
	status   int
	wait     time.Duration
	resetsAt time.Time
}

// faultJSON covers the shapes of the four APIs and of the servers that copy them.
type faultJSON struct {
	Error           json.RawMessage
	Code            json.RawMessage
	Type, Status    string
	Message, Detail string
	ResetsAt        int64   `json:"resets_at"`
	ResetsIn        float64 `json:"resets_in_seconds"`
	Details         []struct{ RetryDelay, Reason string }
}

func parseFault(body []byte) *fault {
	var list []json.RawMessage
	if json.Unmarshal(body, &list) == nil && len(list) > 0 {
		body = list[0]
	}
	// Whatever does not fit the shape is skipped, and the body itself is the last resort.
	var sent faultJSON
	_ = json.Unmarshal(body, &sent)
	if inner := slices.Clone(sent.Error); inner != nil {
		_ = json.Unmarshal(inner, &sent)
		_ = json.Unmarshal(inner, &sent.Message)
	}
	f := &fault{
		code:    strings.Join([]string{string(sent.Code), sent.Type, sent.Status}, " "),
		message: cmp.Or(sent.Message, sent.Detail, string(body)),
		wait:    seconds(sent.ResetsIn),
	}
	if status, err := strconv.Atoi(string(sent.Code)); err == nil && status >= 400 && status < 600 {
		f.status = status
	}
	if sent.ResetsAt > 0 {
		f.resetsAt = time.Unix(sent.ResetsAt, 0)
	}
	for _, detail := range sent.Details {
		f.code += " " + detail.Reason
		if wait, err := time.ParseDuration(detail.RetryDelay); err == nil {
			f.wait = wait
		}
	}
	return f
}

// classify copies out what is safe to show. The library's error holds a dump of the request.
func (c *Client) classify(failure error, wire *exchange) error {
	err := &agents.ProviderError{Failure: agents.Transient}
	f := wire.fault
	if f == nil {
		err.Message = c.describe(c.brokenCall(failure, wire))
		if _, ok := errors.AsType[*tls.CertificateVerificationError](failure); ok || errors.Is(failure, errStray) {
			err.Failure = agents.Rejected
		}
		return err
	}
	if wire.status/100 == 3 || (wire.status/100 == 2 && isDocument(wire.header)) {
		err.Failure, err.Status = agents.Rejected, wire.status
		err.Message = c.describe(fmt.Sprintf("HTTP %d is not a model's reply; check the base_url of provider %s", wire.status, c.model.Provider))
		return err
	}

	err.Status = f.status
	if wire.status/100 != 2 {
		err.Status = wire.status
	}
	words := strings.ToLower(f.code + " " + f.message)
	err.Failure = failureOf(err.Status, words)
	err.RetryAfter = retryAfter(wire.header, f, err.Failure == agents.RateLimited, time.Now())
	message := cmp.Or(strings.TrimSpace(f.message), http.StatusText(err.Status), "the provider gave no reason")
	if err.Status != 0 {
		message = fmt.Sprintf("HTTP %d: %s", err.Status, message)
	}
	err.Message = c.describe(message)
	if err.Failure == agents.Unauthorized && c.model.KeyEnv != "" {
		err.Message += " (check the key in " + c.model.KeyEnv + ")"
	}
	if err.Status != http.StatusTooManyRequests && isTooLarge(err.Status, words) {
		err.Failure = agents.Rejected
		return tooLargeError{err}
	}
	return err
}

func (c *Client) brokenCall(failure error, wire *exchange) string {
	if cause, ok := errors.AsType[*url.Error](failure); ok && wire.status == 0 {
		return fmt.Sprintf("cannot reach %s: %v", c.transport.base.Host, cause.Err)
	}
	if failure != nil && wire.status == 0 {
		return failure.Error()
	}
	reason := wire.ending
	if failure != nil {
		reason = failure.Error()
	}
	return "the reply was cut before its end: " + cmp.Or(reason, "the stream closed")
}

// describe makes one bounded line of message, without the key, which some servers echo.
func (c *Client) describe(message string) string {
	// A shorter key is a local server's dummy, and may be part of any word.
	if len(c.transport.key) >= 8 {
		message = strings.ReplaceAll(message, c.transport.key, "[key]")
	}
	return fmt.Sprintf("%s: %.*s", c.model.Name(), maxMessage, strings.Join(strings.Fields(message), " "))
}

// failureOf classes an error by its status, which is 0 in mid-stream, and its lower-case code and message.
func failureOf(status int, words string) agents.Failure {
	has := func(phrases ...string) bool { return containsAny(words, phrases...) }
	switch {
	case status >= 500, status == http.StatusRequestTimeout, status == http.StatusConflict:
		return agents.Transient
	case status == http.StatusPaymentRequired,
		has("insufficient_quota", "billing_error", "billing_hard_limit", "credit balance", "insufficient credit", "insufficient balance"):
		return agents.OutOfCredit
	case status == http.StatusTooManyRequests, has("rate_limit", "usage_limit", "usage limit", "resource_exhausted"):
		return agents.RateLimited
	case status == http.StatusUnauthorized, status == http.StatusForbidden,
		has("authentication_error", "permission_error", "invalid_api_key", "api_key_invalid", "api key not valid"):
		return agents.Unauthorized
	case status == http.StatusNotFound, has("model_not_found", "not_found_error", "not a valid model", "model not exist"):
		return agents.ModelNotFound
	case status >= 400, has("invalid_request", "invalid_prompt", "invalid_argument"):
		return agents.Rejected
	}
	return agents.Transient
}

func isTooLarge(status int, words string) bool {
	return status == http.StatusRequestEntityTooLarge || containsAny(words,
		"context_length_exceeded", "request_too_large", "prompt is too long", "input is too long", "maximum context length",
		"maximum prompt length", "context window", "context limit", "context size", "input token count")
}

func containsAny(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
