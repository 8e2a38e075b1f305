package builtin

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents/drivers/internal/builtin/tools"
	"github.com/agent-muster/muster/artifacts"
)

const (
	// bytesPerToken is a rough rate for code and English. It only estimates what the provider has not counted yet.
	bytesPerToken = 4
	pictureTokens = 1600
	// maxCallID is the longest id of a call that every provider takes.
	maxCallID = 40
)

func tokens(bytes int) int64 { return int64(bytes / bytesPerToken) }

func messageTokens(message artifacts.Message) int64 {
	return tokens(len(message.Text)) + int64(len(message.Images))*pictureTokens
}

// history is the conversation that a run's events add up to.
type history struct {
	// summary stands for what was compacted away. The objective of that part is kept word for word.
	summary   string
	objective *step
	steps     []*step
	// calls has every id that the run has used. Those no longer in the conversation map to nil.
	calls map[string]*toolCall
	// counted is the window as the provider last counted it, or 0. added estimates what has come since.
	counted, added int64
	// uncounted is set between a reply and its usage. Any other usage is that of a summary.
	uncounted bool
	// cached is how much of the next request the provider's cache should hold.
	cached int64
	// justCompacted is set between a compaction and the next reply.
	justCompacted bool

	// firstDate is the date in the system prompt, which stays as it was sent. The model was last told of lastDate.
	firstDate, lastDate string
	// omitted is what cures have left out since the last reply.
	omitted omission
	// seen is what the model knows of files. A compaction does not change it.
	seen tools.Seen
}

// step is a message from the user, or a reply with the results of its calls.
type step struct {
	message *artifacts.Message
	reply   *artifacts.Assistant
	calls   []*toolCall
	tokens  int64
	// date is set on a reply before which the model was told of a new day.
	date string
	// What a provider has refused is left out from then on.
	withoutThinking, withoutPictures bool
}

// pictures returns the paths of the message's pictures, or of those that the reply's calls gave.
func (s *step) pictures() []string {
	if s.message != nil {
		return s.message.Images
	}
	var paths []string
	for _, call := range s.calls {
		if call.result != nil {
			paths = append(paths, call.result.Images...)
		}
	}
	return paths
}

type toolCall struct {
	artifacts.ToolCall
	step    *step
	started bool
	result  *artifacts.ToolResult
}

func newHistory() *history { return &history{calls: map[string]*toolCall{}} }

func (h *history) apply(event artifacts.Event) {
	h.seen.Apply(event)
	switch {
	case event.Receipt != nil && event.Receipt.State == artifacts.ReceiptDelivered && event.Receipt.Message != nil:
		h.addMessage(*event.Receipt.Message)
	case event.Assistant != nil:
		h.addReply(event.Assistant)
		h.uncounted = !event.Assistant.Cut
	case event.ToolStart != nil:
		if call := h.calls[event.ToolStart.ID]; call != nil {
			call.started = true
		}
	case event.ToolEnd != nil:
		h.addResult(*event.ToolEnd)
	case event.Usage != nil:
		h.count(*event.Usage)
	case event.Compaction != nil:
		h.compact(*event.Compaction)
	}
}

func (h *history) count(usage artifacts.CallUsage) {
	if sent := usage.Input + usage.CacheRead + usage.CacheWrite; h.uncounted && !usage.Cut && !usage.Aside && sent > 0 {
		h.counted, h.added, h.cached = sent+usage.Output, 0, 0
		if usage.CacheRead+usage.CacheWrite > 0 {
			h.cached = sent
		}
	}
	h.uncounted = false
}

func (h *history) grow(s *step, by int64) {
	s.tokens += by
	h.added += by
}

func (h *history) addMessage(message artifacts.Message) {
	s := &step{message: &message}
	h.steps = append(h.steps, s)
	h.grow(s, messageTokens(message))
}

func (h *history) addReply(reply *artifacts.Assistant) {
	note := readRequestNote(reply.Opaque)
	h.omit(note.omission)
	h.omitted, h.justCompacted = omission{}, false
	calls := callsOf(*reply)
	for _, call := range calls {
		h.calls[call.ID] = nil
	}
	// Providers refuse a reply that says nothing.
	if reply.Cut || (len(calls) == 0 && strings.TrimSpace(reply.Text()) == "") {
		return
	}
	s := &step{reply: reply, date: h.dateToTell(note.Date)}
	h.firstDate, h.lastDate = cmp.Or(h.firstDate, note.Date), cmp.Or(note.Date, h.lastDate)
	h.steps = append(h.steps, s)
	for _, part := range reply.Parts {
		h.grow(s, tokens(len(part.Text)))
	}
	for _, call := range calls {
		h.calls[call.ID] = &toolCall{ToolCall: call, step: s}
		s.calls = append(s.calls, h.calls[call.ID])
		h.grow(s, tokens(len(call.Args)))
	}
}

func (h *history) addResult(result artifacts.ToolResult) {
	if call := h.calls[result.Call]; call != nil && call.result == nil {
		result.Diff = ""
		call.result = &result
		h.grow(call.step, tokens(len(result.Output))+int64(len(result.Images))*pictureTokens)
	}
}

func callsOf(reply artifacts.Assistant) []artifacts.ToolCall {
	var calls []artifacts.ToolCall
	for _, part := range reply.Parts {
		if part.Call != nil {
			calls = append(calls, *part.Call)
		}
	}
	return calls
}

// keptFrom is the index of the first step that stays if so many replies do. With none, the messages after
// the last reply still stay, since nothing has answered them.
func (h *history) keptFrom(kept int) int {
	seen := 0
	for i, s := range slices.Backward(h.steps) {
		if s.reply == nil {
			continue
		}
		if kept == 0 {
			return i + 1
		}
		if seen++; seen == kept {
			return i
		}
	}
	return 0
}

func (h *history) compact(compaction artifacts.Compaction) {
	from := h.keptFrom(compaction.Kept)
	for _, s := range h.steps[:from] {
		if s.message != nil && (s.message.Origin == artifacts.FromTask || s.message.Origin == artifacts.FromRetarget) {
			h.objective = s
		}
		for _, call := range s.calls {
			h.calls[call.ID] = nil
		}
	}
	h.summary, h.steps = compaction.Summary, slices.Clone(h.steps[from:])
	h.counted, h.added, h.cached = 0, tokens(len(h.summary)), 0
	// The request starts anew, so the system prompt can have the latest date.
	h.firstDate, h.justCompacted = h.lastDate, true
	if h.objective != nil {
		h.added += h.objective.tokens
	}
	for _, s := range h.steps {
		h.added += s.tokens
		s.date = ""
	}
}

func (h *history) replies() int {
	n := 0
	for _, s := range h.steps {
		if s.reply != nil {
			n++
		}
	}
	return n
}

// window estimates the next request in tokens. fixed is the size of the system prompt and the tools.
func (h *history) window(fixed int64) int64 { return cmp.Or(h.counted, fixed) + h.added }

func (h *history) started(id string) bool { return h.calls[id] != nil && h.calls[id].started }

// openCalls returns those of the calls that have no result and can go on, in the order they were made.
func (h *history) openCalls(ids []string) []artifacts.ToolCall {
	var open []artifacts.ToolCall
	for _, s := range h.steps {
		for _, call := range s.calls {
			if call.result == nil && slices.Contains(ids, call.ID) {
				open = append(open, call.ToolCall)
			}
		}
	}
	return open
}

// claimID returns an id that is new to the run and that every provider takes: the model's own, if it is such.
func (h *history) claimID(id string) string {
	const allowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"
	if _, used := h.calls[id]; used || id == "" || len(id) > maxCallID || strings.Trim(id, allowed) != "" {
		id = "call_" + rand.Text()
	}
	h.calls[id] = nil
	return id
}
