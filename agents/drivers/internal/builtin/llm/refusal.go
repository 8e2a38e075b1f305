package llm

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/failure"
)

// maxMessage bounds a provider's words in an error, in characters.
const maxMessage = 600

// RefusalError is a call that failed, with what in the conversation may be to blame.
type RefusalError struct {
	*agents.ProviderError
	Cause failure.Cause
	// report has the provider's own words, which may hold the key. It is empty if the provider said nothing.
	report failure.Report
}

func (r *RefusalError) Unwrap() error { return r.ProviderError }

// Unexplained reports whether the provider refused the request itself, for no cause that we know.
func (r *RefusalError) Unexplained() bool {
	return r.Failure == agents.Rejected && r.Cause == "" && r.report.Status/100 == 4
}

// refusal says why a call gave no reply, or returns nil if it gave one. It copies out what is safe to
// show, since an SDK's error can hold the request.
func (c *Client) refusal(reply *draft, wire *exchange, broken error) error {
	switch {
	case wire.noReply:
		refusal := c.fail(agents.Rejected, fmt.Sprintf("HTTP %d is not a model's reply; check the base_url of provider %s", wire.status, c.model.Provider))
		refusal.Status = wire.status
		return refusal
	case wire.refused != nil:
		if wire.status >= http.StatusBadRequest {
			wire.refused.Status = wire.status
		}
		return c.classify(*wire.refused, wire.header)
	case reply.fault != nil:
		return c.classify(*reply.fault, wire.header)
	case errors.Is(broken, errOverrun):
		// It is no passing fault, and each retry would be paid for again.
		return c.fail(agents.Rejected, fmt.Sprintf("%v; set the model's max_output, or resume with another model", broken))
	case wire.status == 0:
		return c.unsent(broken)
	case broken != nil && (reply.ending == "" || errors.Is(broken, errBadEvent)):
		return c.fail(agents.Transient, "the reply was cut before its end: "+broken.Error())
	}
	return c.badEnding(reply)
}

func (c *Client) badEnding(reply *draft) error {
	switch endingOf(reply.ending) {
	case brokeDown:
		return c.fail(agents.Transient, "the reply was cut before its end: "+cmp.Or(reply.reason(), "the stream closed"))
	case windowFull:
		refusal := c.fail(agents.Rejected, "the window filled up in the middle of the reply")
		refusal.Cause = failure.TooLarge
		return refusal
	case unsigned:
		refusal := c.fail(agents.Rejected, "the reply was refused: "+reply.reason())
		refusal.Cause = failure.StaleThinking
		return refusal
	}
	return nil
}

// unsent explains a call that got no answer at all.
func (c *Client) unsent(err error) *RefusalError {
	cause, ofNetwork := errors.AsType[*url.Error](err)
	if !ofNetwork {
		return c.fail(agents.Rejected, fmt.Sprintf("cannot make the request: %v", err))
	}
	class := agents.Transient
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, errStray) {
		class = agents.Rejected
	}
	return c.fail(class, fmt.Sprintf("cannot reach %s: %v", c.transport.base.Host, cause.Err))
}

func (c *Client) classify(report failure.Report, header http.Header) *RefusalError {
	report.Header = header
	verdict := failure.Classify(report, time.Now())
	message := cmp.Or(strings.TrimSpace(report.Message), http.StatusText(report.Status), "the provider gave no reason")
	if report.Status != 0 {
		message = fmt.Sprintf("HTTP %d: %s", report.Status, message)
	}
	refusal := c.fail(verdict.Failure, message)
	refusal.Status, refusal.RetryAfter = report.Status, verdict.RetryAfter
	refusal.Cause, refusal.report = verdict.Cause, report
	if verdict.Failure == agents.Unauthorized && c.model.KeyEnv != "" {
		refusal.Message += " (check the key in " + c.model.KeyEnv + ")"
	}
	return refusal
}

func (c *Client) fail(class agents.Failure, message string) *RefusalError {
	return &RefusalError{ProviderError: &agents.ProviderError{Failure: class, Message: c.model.Name() + ": " + c.oneLine(message)}}
}

// oneLine makes one bounded line of a provider's words, without the key, which some servers echo.
func (c *Client) oneLine(words string) string {
	// A shorter key is a local server's dummy, and may be part of any word.
	if len(c.transport.key) >= 8 {
		words = strings.ReplaceAll(words, c.transport.key, "[key]")
	}
	return fmt.Sprintf("%.*s", maxMessage, strings.Join(strings.Fields(words), " "))
}
