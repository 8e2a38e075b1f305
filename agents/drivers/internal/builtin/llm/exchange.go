package llm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync"
)

// The limits on one reply. A model that repeats itself, on a server with no limit of its own, never ends.
const (
	// maxText bounds its text, thinking and arguments together. It is about a million tokens.
	maxText   = 4 << 20
	maxLine   = 16 << 20
	maxStream = 256 << 20
)

var (
	errLongText   = errors.New("more than 4 MiB of text")
	errLongLine   = errors.New("a line of more than 16 MiB")
	errLongStream = errors.New("a stream of more than 256 MiB")
)

// exchange is what one call showed on the wire. The library loses or miscounts these facts: it hides a
// cut behind a tool call, drops or adds up usage, and has no headers and no name of the model that replied.
type exchange struct {
	onSent func() error
	cancel context.CancelFunc
	sent   sync.Once
	// sentErr is read only after seal.
	sentErr error

	status int
	header http.Header
	fault  *fault
	// ending is the provider's own word for why the reply ended. It is empty if the stream was cut.
	ending string
	model  string
	// overrun names the limit that the reply went past, if any.
	overrun error
	// usage is set on the APIs whose counts the library gets wrong.
	usage *Usage
}

type exchangeKey struct{}

func (x *exchange) attach(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(context.WithValue(ctx, exchangeKey{}, x), &httptrace.ClientTrace{
		WroteRequest: func(info httptrace.WroteRequestInfo) {
			if info.Err == nil {
				x.markSent()
			}
		},
	})
}

func exchangeOf(ctx context.Context) *exchange {
	x, _ := ctx.Value(exchangeKey{}).(*exchange)
	return x
}

// markSent returns only once the observer has been told, whichever goroutine tells it.
func (x *exchange) markSent() {
	x.sent.Do(func() {
		if x.sentErr = x.onSent(); x.sentErr != nil {
			x.cancel()
		}
	})
}

// seal makes sure that the observer is not told later, and returns what it said.
func (x *exchange) seal() error {
	x.sent.Do(func() {})
	return x.sentErr
}

// chunk has the fields of interest from the stream events of all four APIs.
type chunk struct {
	Type  string
	Model string
	Error json.RawMessage

	// OpenAI chat.
	Choices []struct {
		FinishReason string `json:"finish_reason"`
	}
	Usage struct {
		Prompt     int64 `json:"prompt_tokens"`
		Completion int64 `json:"completion_tokens"`
		Details    struct {
			Cached int64 `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	}

	// OpenAI responses.
	Response struct {
		Model      string
		Error      json.RawMessage
		Incomplete struct{ Reason string } `json:"incomplete_details"`
	}

	// Anthropic.
	Message struct{ Model string }
	Delta   struct {
		StopReason string `json:"stop_reason"`
	}

	// Gemini.
	ModelVersion   string
	Candidates     []struct{ FinishReason string }
	PromptFeedback struct{ BlockReason string }
	UsageMetadata  struct{ PromptTokenCount, CachedContentTokenCount, CandidatesTokenCount, ThoughtsTokenCount int64 }
}

func (x *exchange) observe(line []byte) {
	data := bytes.TrimSpace(bytes.TrimPrefix(line, []byte("data:")))
	if !bytes.HasPrefix(data, []byte("{")) {
		return
	}
	var c chunk
	_ = json.Unmarshal(data, &c) // A field that another API gives another type is skipped, and the rest is read.
	x.model = cmp.Or(c.Model, c.Response.Model, c.Message.Model, c.ModelVersion, x.model)
	x.ending = cmp.Or(c.Delta.StopReason, c.Response.Incomplete.Reason, x.ending)
	for _, choice := range c.Choices {
		x.ending = cmp.Or(choice.FinishReason, x.ending)
	}
	for _, candidate := range c.Candidates {
		x.ending = cmp.Or(candidate.FinishReason, x.ending)
	}

	switch {
	case c.Type == "response.completed":
		x.ending = cmp.Or(x.ending, "completed")
	case c.Type == "response.incomplete":
		x.ending = cmp.Or(x.ending, "incomplete")
	case c.Type == "response.failed":
		x.fault = parseFault(c.Response.Error)
	case c.Type == "error", len(c.Error) > 0 && string(c.Error) != "null":
		x.fault = parseFault(data)
	case c.PromptFeedback.BlockReason != "":
		x.fault = &fault{code: "invalid_prompt", message: "the prompt was blocked: " + c.PromptFeedback.BlockReason}
	}

	if u := c.Usage; u.Prompt+u.Completion > 0 {
		x.usage = &Usage{Input: max(u.Prompt-u.Details.Cached, 0), Output: u.Completion, CacheRead: u.Details.Cached}
	}
	if u := c.UsageMetadata; u.PromptTokenCount > 0 {
		x.usage = &Usage{
			Input:     max(u.PromptTokenCount-u.CachedContentTokenCount, 0),
			Output:    u.CandidatesTokenCount + u.ThoughtsTokenCount,
			CacheRead: u.CachedContentTokenCount,
		}
	}
}

// tap shows each line of a stream to the exchange as the SDK reads it, and holds the stream to the limits.
type tap struct {
	io.ReadCloser
	wire *exchange
	line []byte
	size int
}

func (t *tap) Read(p []byte) (int, error) {
	if t.wire.overrun != nil {
		return 0, t.wire.overrun
	}
	n, err := t.ReadCloser.Read(p)
	if t.size += n; t.size > maxStream {
		t.wire.overrun = errLongStream
		return 0, errLongStream
	}
	for piece := range bytes.Lines(p[:n]) {
		if t.line = append(t.line, piece...); len(t.line) > maxLine {
			t.wire.overrun = errLongLine
			return 0, errLongLine
		}
		if piece[len(piece)-1] == '\n' {
			t.wire.observe(t.line)
			t.line = t.line[:0]
		}
	}
	if err != nil {
		t.wire.observe(t.line)
		t.line = nil
	}
	return n, err
}
