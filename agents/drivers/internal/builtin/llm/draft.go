package llm

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/agent-muster/muster/agents/drivers/internal/failure"
	"github.com/agent-muster/muster/artifacts"
)

var errBadEvent = errors.New("an event is not valid JSON")

type pieceKind int

const (
	speech pieceKind = iota
	thinking
	toolCall
)

// piece is a part of a reply that is still streaming.
type piece struct {
	kind pieceKind
	// text is a call's arguments.
	text         strings.Builder
	callID, name string
	seal         seal
}

// draft is a reply as it streams. An API's reader fills it in.
type draft struct {
	observer Observer
	// observerErr is the observer's first error, which ends the call.
	observerErr  error
	doneThinking func()

	pieces []*piece
	// size is that of the pieces, in bytes.
	size  int
	model string
	usage Usage
	cost  *float64
	// ending is the provider's own word for why the reply ended. It is empty if the stream was cut.
	ending string
	// refusal is the provider's or the model's explanation of why there is no answer.
	refusal strings.Builder
	// fault is an error that came in the stream.
	fault *failure.Report
	// closed is set after the event that ends a stream.
	closed bool
}

// pieceCost is what a piece counts towards the limit on a reply's size, so that empty ones are bounded too.
const pieceCost = 64

func (d *draft) add(kind pieceKind) *piece {
	p := &piece{kind: kind}
	d.pieces = append(d.pieces, p)
	d.size += pieceCost
	d.observer.Progress()
	return p
}

// last returns the latest piece if it is of this kind, and otherwise adds one.
func (d *draft) last(kind pieceKind) *piece {
	if n := len(d.pieces); n > 0 && d.pieces[n-1].kind == kind {
		return d.pieces[n-1]
	}
	return d.add(kind)
}

// write adds to a piece's text, and shows it to the observer.
func (d *draft) write(p *piece, text string) {
	if text == "" {
		return
	}
	p.text.WriteString(text)
	d.size += len(text)
	if p.kind == toolCall {
		d.observer.Progress()
		return
	}
	d.show(artifacts.Delta{Text: text, Thinking: p.kind == thinking})
}

func (d *draft) show(delta artifacts.Delta) {
	if d.observerErr == nil {
		d.observerErr = d.observer.Delta(delta)
	}
}

// refuse adds to the explanation of why there is no answer.
func (d *draft) refuse(text string) {
	d.refusal.WriteString(text)
	d.size += len(text)
}

// reason is the ending, with its explanation if there is one.
func (d *draft) reason() string {
	if d.refusal.Len() == 0 {
		return d.ending
	}
	return d.ending + ": " + d.refusal.String()
}

// fail notes an error that came in the stream.
func (d *draft) fail(body []byte) { d.fault = new(failure.Parse(body)) }

// beginThinking tells the observer that a silence from here on is work.
func (d *draft) beginThinking() {
	if d.doneThinking == nil {
		d.doneThinking = d.observer.Thinking()
	}
}

func (d *draft) endThinking() {
	if d.doneThinking != nil {
		d.doneThinking()
		d.doneThinking = nil
	}
}

// decode reads an event. A field to which some server gives another type is skipped, and the rest is read.
func decode[T any](data []byte) (T, error) {
	var event T
	err := json.Unmarshal(data, &event)
	if _, malformed := errors.AsType[*json.SyntaxError](err); malformed {
		return event, fmt.Errorf("%w: %w", errBadEvent, err)
	}
	return event, nil
}

// isSet reports whether an event has a field, with a value other than null.
func isSet(field json.RawMessage) bool { return len(field) > 0 && string(field) != "null" }
