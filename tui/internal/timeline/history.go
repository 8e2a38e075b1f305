package timeline

import (
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/cells"
)

// phase is what a run spends time on.
type phase int

const (
	model phase = iota
	tools
	waiting
	queued
	parked
	phases
	// Time after the run has ended is not drawn.
	ended = phases
)

func (p phase) label() string { return [...]string{"model", "tools", "waiting", "queued", "parked"}[p] }

// span starts a phase, which lasts until the next span.
type span struct {
	phase phase
	from  time.Time
}

// mark is a moment worth a line of its own.
type mark struct {
	at          time.Time
	glyph, text string
}

// maxMarks bounds the list under the chart. The latest are kept.
const maxMarks = 200

// history is a log, boiled down to what the chart needs.
type history struct {
	spans           []span
	marks           []mark
	state           artifacts.State
	calls, requests map[string]bool
}

func (h *history) take(event artifacts.Event) {
	if event.Inherited {
		return
	}
	if h.calls == nil {
		h.state, h.calls, h.requests = artifacts.Queued, map[string]bool{}, map[string]bool{}
	}
	switch {
	case event.State != nil:
		if h.state = event.State.To; !h.state.Live() {
			clear(h.calls)
			h.mark(event, "■", string(h.state))
		}
	case event.ToolStart != nil:
		h.calls[event.ToolStart.ID] = true
	case event.ToolEnd != nil:
		delete(h.calls, event.ToolEnd.Call)
	case event.Request != nil:
		h.requests[event.Request.ID] = true
		h.mark(event, "◆", event.Request.Message)
	case event.Answer != nil:
		delete(h.requests, event.Answer.Request)
	case event.Placed != nil:
		h.mark(event, "→", "placed on "+event.Placed.Machine)
	case event.Model != nil:
		h.mark(event, "↻", "model is now "+event.Model.Model)
	case event.Receipt != nil:
		if r := event.Receipt; r.Message != nil && r.ID != artifacts.TaskID && r.State == artifacts.ReceiptDelivered {
			h.mark(event, "›", r.Message.Text)
		}
	}
	if now := h.phase(); len(h.spans) == 0 || h.spans[len(h.spans)-1].phase != now {
		h.spans = append(h.spans, span{now, event.Time})
	}
}

func (h *history) mark(event artifacts.Event, glyph, text string) {
	h.marks = append(h.marks[max(0, len(h.marks)-maxMarks+1):], mark{event.Time, glyph, cells.Line(text)})
}

func (h *history) phase() phase {
	switch {
	case h.state.Ended():
		return ended
	case !h.state.Live():
		return parked
	case len(h.requests) > 0:
		return waiting
	case h.state == artifacts.Queued:
		return queued
	case len(h.calls) > 0:
		return tools
	default:
		return model
	}
}
