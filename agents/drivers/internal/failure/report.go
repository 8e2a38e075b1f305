// Package failure is the one classifier of providers' errors, for every driver. It says what the
// runtime should do next, how long to wait, and what in the conversation may be to blame.
package failure

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Report is an error as a provider or an agent CLI gave it. Any field may be missing.
type Report struct {
	// Status is the HTTP status, or 0 for an error in mid-stream that names none.
	Status int
	// Code joins the machine-readable names that came with the error.
	Code    string
	Message string
	Header  http.Header
	// Wait and ResetsAt are what the error's body says of when to try again.
	Wait     time.Duration
	ResetsAt time.Time
}

// errorBody covers the shapes of the four APIs, and of the servers that copy them.
type errorBody struct {
	Error           json.RawMessage
	Code, Status    json.RawMessage
	StatusCode      json.RawMessage `json:"status_code"`
	Type, Param     string
	Message, Detail json.RawMessage
	ResetsAt        int64   `json:"resets_at"`
	ResetsIn        float64 `json:"resets_in_seconds"`
	Details         []struct{ RetryDelay, Reason string }
	// Metadata is where OpenRouter puts the words of the provider behind it.
	Metadata struct{ Raw json.RawMessage }
}

// Parse reads the body of a refusal, or an error event of a stream. What it cannot make out becomes the message.
func Parse(data []byte) Report {
	var list []json.RawMessage
	if json.Unmarshal(data, &list) == nil && len(list) > 0 {
		data = list[0]
	}
	// A field of another type than we expect is skipped, and the rest is read.
	var body errorBody
	_ = json.Unmarshal(data, &body)
	inner := string(body.Error)
	_ = json.Unmarshal([]byte(inner), &body)
	if strings.HasPrefix(inner, `"`) && body.Message == nil {
		body.Message = json.RawMessage(inner)
	}

	report := Report{
		Status:  cmp.Or(statusIn(body.Code), statusIn(body.StatusCode), statusIn(body.Status)),
		Code:    strings.Join([]string{text(body.Code), body.Type, text(body.Status), body.Param}, " "),
		Message: cmp.Or(text(body.Message), text(body.Detail), string(data)),
		Wait:    seconds(body.ResetsIn),
	}
	if reason := text(body.Metadata.Raw); reason != "" {
		report.Message += ": " + reason
	}
	if body.ResetsAt > 0 {
		report.ResetsAt = time.Unix(body.ResetsAt, 0)
	}
	for _, detail := range body.Details {
		report.Code += " " + detail.Reason
		if wait, err := time.ParseDuration(detail.RetryDelay); err == nil {
			report.Wait = wait
		}
	}
	return report
}

// Says reports whether the code or the message has any of the phrases, which are in lower case.
func (r Report) Says(phrases ...string) bool {
	words := strings.ToLower(r.Code + " " + r.Message)
	for _, phrase := range phrases {
		if strings.Contains(words, phrase) {
			return true
		}
	}
	return false
}

// text is a JSON string's content, or any other value as it was written.
func text(value json.RawMessage) string {
	var content string
	if json.Unmarshal(value, &content) == nil {
		return content
	}
	return string(value)
}

// statusIn returns the HTTP status of an error that value holds, or 0.
func statusIn(value json.RawMessage) int {
	status, err := strconv.Atoi(text(value))
	if err != nil || status < 400 || status > 599 {
		return 0
	}
	return status
}
