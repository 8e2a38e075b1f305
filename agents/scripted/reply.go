package scripted

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/config"
)

// Reply is what the model answers. The zero Reply is an empty answer.
type Reply struct {
	Text     string
	Thinking string
	Calls    []Call
	// Status other than 0 or 200 refuses the request, with Text as the message and Code as the error's code.
	Status int
	Code   string
	Header http.Header
	// Hold keeps the stream silent after the text, until it is closed or the client hangs up.
	Hold <-chan struct{}
	// Cut drops the connection after the text.
	Cut bool
	// Length ends the reply at the length limit.
	Length bool
	// Pace streams the thinking and the text word by word, with this pause before each.
	Pace time.Duration
	// Usage is 1,000 tokens in and 50 out if it is nil.
	Usage *Usage
	// Model is the model that the reply claims to come from, if not the one that was asked for.
	Model string
}

// Usage counts the tokens of a call. Each API reports them by its own convention.
type Usage struct {
	// Input leaves out the cached tokens. Only Anthropic reports CacheWrite.
	Input, Output, CacheRead, CacheWrite int64
}

// signature is what a lenient server signs its thinking with. It is not valid UTF-8, like Gemini's own, and
// goes out in base64.
const signature = "scripted\xff\xfe\x00"

// Tool is a reply that calls one tool. It panics if args cannot be written as JSON.
func Tool(name string, args any) Reply {
	return Reply{Calls: []Call{{Name: name, Args: string(encode(args))}}}
}

// object is a piece of an API's JSON that is only ever written.
type object = map[string]any

func encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Errorf("scripted: %w", err))
	}
	return data
}

func begin(w http.ResponseWriter, reply Reply, contentType string) {
	w.Header().Set("Content-Type", contentType)
	for name, values := range reply.Header {
		w.Header()[http.CanonicalHeaderKey(name)] = values
	}
	w.WriteHeader(cmp.Or(reply.Status, http.StatusOK))
}

func refuse(w http.ResponseWriter, api config.API, reply Reply) {
	detail := object{"type": cmp.Or(reply.Code, "api_error"), "code": reply.Code, "message": reply.Text}
	if api == config.Gemini {
		detail = object{"code": reply.Status, "status": reply.Code, "message": reply.Text}
	}
	begin(w, reply, "application/json")
	_, _ = w.Write(encode(object{"type": "error", "error": detail})) // A client that left needs no answer.
}

// stream writes one reply as server-sent events.
type stream struct {
	Reply
	w            http.ResponseWriter
	asked        *inspection
	id           string
	hungUp       <-chan struct{}
	stopWatching func() bool
}

func openStream(w http.ResponseWriter, asked *inspection, reply Reply, stopWatching func() bool) *stream {
	request := asked.request
	s := &stream{Reply: reply, w: w, asked: asked, id: rand.Text()[:12], hungUp: request.hungUp, stopWatching: stopWatching}
	s.Model = cmp.Or(s.Model, request.Model)
	if asked.isStrict && s.reasons() {
		s.id = asked.reasoningMark() + s.id
	}
	if s.Usage == nil && asked.Window > 0 {
		s.Usage = &Usage{Input: int64(asked.tokens()), Output: 50}
	}
	s.Usage = cmp.Or(s.Usage, &Usage{Input: 1000, Output: 50})
	s.Calls = slices.Clone(s.Calls)
	for i := range s.Calls {
		s.Calls[i].ID = cmp.Or(s.Calls[i].ID, fmt.Sprintf("call_%s_%d", s.id, i))
		s.Calls[i].Args = cmp.Or(s.Calls[i].Args, "{}")
	}
	begin(w, reply, "text/event-stream")
	s.write("")
	return s
}

// reasons reports whether the reply has reasoning, shown or hidden.
func (s *stream) reasons() bool { return s.Thinking != "" || s.asked.thinks }

// write ignores errors: a client that hangs up is noticed at the next pause, or needs no more.
func (s *stream) write(text string) {
	_, _ = s.w.Write([]byte(text))
	_ = http.NewResponseController(s.w).Flush()
}

func (s *stream) data(fields object) { s.write("data: " + string(encode(fields)) + "\n\n") }

func (s *stream) event(kind string, fields object) {
	fields["type"] = kind
	s.write("event: " + kind + "\ndata: " + string(encode(fields)) + "\n\n")
}

// say hands text to send, whole or at the reply's pace.
func (s *stream) say(text string, send func(piece string)) {
	if text == "" {
		return
	}
	if s.Pace <= 0 {
		send(text)
		return
	}
	for word := range strings.SplitAfterSeq(text, " ") {
		select {
		case <-time.After(s.Pace):
			send(word)
		case <-s.hungUp:
			panic(http.ErrAbortHandler)
		}
	}
}

// afterText holds or cuts the stream. ErrAbortHandler is how net/http drops a connection.
func (s *stream) afterText() {
	if s.Hold != nil {
		select {
		case <-s.Hold:
		case <-s.hungUp:
			panic(http.ErrAbortHandler)
		}
	}
	s.stopWatching()
	if s.Cut {
		panic(http.ErrAbortHandler)
	}
}

// ending picks an API's word for why the reply ended.
func (s *stream) ending(stop, calls, length string) string {
	switch {
	case s.Length:
		return length
	case len(s.Calls) > 0:
		return calls
	}
	return stop
}
