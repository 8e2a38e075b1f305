package child

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/saved"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// Retelling makes events of turns that a CLI took without muster, from the entries of its file.
type Retelling struct {
	// Time dates the events that are added next.
	Time time.Time

	settings *config.Settings
	events   []artifacts.Event
	// open holds the calls that have no result yet.
	open []artifacts.ToolCall
}

// NewRetelling returns an empty one, which takes its prices from these settings.
func NewRetelling(settings *config.Settings) *Retelling { return &Retelling{settings: settings} }

// Read gives take each entry of a file, and says whether it comes after the bookmark. The transcript tells
// of the lines there that are no JSON.
func (r *Retelling) Read(since agents.Bookmark, take func(line []byte, isNew bool)) error {
	damaged := 0
	err := saved.Walk(since.File, func(number int, line []byte) bool {
		isNew := number >= since.Lines
		switch {
		case json.Valid(line):
			take(line, isNew)
		case isNew && len(bytes.TrimSpace(line)) > 0:
			damaged++
		}
		return true
	})
	if damaged > 0 {
		r.Warn(fmt.Sprintf("%s has damaged lines, so the transcript lacks %d of its entries", since.File, damaged))
	}
	return err
}

func (r *Retelling) add(event artifacts.Event) {
	event.Time = r.Time
	r.events = append(r.events, event)
}

// Warn adds a warning to the transcript.
func (r *Retelling) Warn(text string) {
	r.add(artifacts.Event{Notice: &artifacts.Notice{Kind: artifacts.NoticeWarning, Text: text}})
}

// Typed adds a message of the person's.
func (r *Retelling) Typed(text string) {
	r.cutCalls()
	message := artifacts.Message{ID: artifacts.NewCommandID(), Origin: artifacts.FromPerson, Text: clip(cmp.Or(text, "[a picture]"))}
	r.add(artifacts.Event{Receipt: &artifacts.Receipt{ID: message.ID, State: artifacts.ReceiptDelivered, Message: &message}})
}

// Replied adds a reply of the model, and starts its calls unless it was cut.
func (r *Retelling) Replied(reply artifacts.Assistant) {
	reply.Parts = slices.DeleteFunc(reply.Parts, func(part artifacts.Part) bool {
		return part.Text == "" && (part.Call == nil || reply.Cut)
	})
	if len(reply.Parts) == 0 {
		return
	}
	r.add(artifacts.Event{Assistant: &reply})
	for _, part := range reply.Parts {
		if part.Call != nil {
			r.Start(*part.Call)
		}
	}
}

// Start adds the start of a call.
func (r *Retelling) Start(call artifacts.ToolCall) {
	r.open = append(r.open, call)
	r.add(artifacts.Event{ToolStart: &call})
}

// Open returns a call that has started and has no result yet.
func (r *Retelling) Open(id string) (artifacts.ToolCall, bool) {
	if at := slices.IndexFunc(r.open, func(call artifacts.ToolCall) bool { return call.ID == id }); at >= 0 {
		return r.open[at], true
	}
	return artifacts.ToolCall{}, false
}

// End adds the result of an open call. Any other is one of muster's turns, which its log has closed.
func (r *Retelling) End(result artifacts.ToolResult) {
	call, isOpen := r.Open(result.Call)
	if !isOpen {
		return
	}
	r.open = slices.DeleteFunc(r.open, func(open artifacts.ToolCall) bool { return open.ID == call.ID })
	result.Name, result.Subject = call.Name, call.Subject
	if result.Diff != "" && result.Note == "" {
		result.Note = countChanges(result.Diff)
	}
	result.Output, result.Diff = clip(result.Output), clip(result.Diff)
	r.add(artifacts.Event{ToolEnd: &result})
}

func (r *Retelling) cutCalls() {
	for len(r.open) > 0 {
		r.End(artifacts.ToolResult{Call: r.open[0].ID, Cut: true, Note: "cut"})
	}
}

// Compacted tells that the CLI replaced the older part of the conversation with a summary.
func (r *Retelling) Compacted(summary string) {
	r.add(artifacts.Event{Compaction: &artifacts.Compaction{Summary: clip(summary)}})
}

// Todos adds the agent's whole to-do list.
func (r *Retelling) Todos(items []artifacts.Todo) {
	r.add(artifacts.Event{Todos: artifacts.NewTodos(items)})
}

// Priced is Meter.Priced.
func (r *Retelling) Priced(provider string, usage artifacts.CallUsage) artifacts.CallUsage {
	return (&Meter{settings: r.settings}).Priced(provider, usage)
}

// Used adds what a model call used, unless it reports nothing.
func (r *Retelling) Used(usage artifacts.CallUsage) {
	if usage.Tokens() > 0 || usage.CostUSD != nil {
		r.add(artifacts.Event{Usage: &usage})
	}
}

// Calls returns the usage that was added so far, for a CLI that names its cost only at the end.
func (r *Retelling) Calls() []*artifacts.CallUsage {
	var calls []*artifacts.CallUsage
	for _, event := range r.events {
		if event.Usage != nil {
			calls = append(calls, event.Usage)
		}
	}
	return calls
}

// Events closes what is open, and returns all that was added. If there is any, it ends with the handle.
func (r *Retelling) Events(handle string) []artifacts.Event {
	r.cutCalls()
	if len(r.events) > 0 {
		r.add(artifacts.Event{Handle: &artifacts.Handle{ID: handle}})
	}
	return r.events
}
