package builtin

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/builtin/llm"
	"github.com/agent-muster/muster/artifacts"
)

// What the model is told where the log has no words. They are never recorded.
const (
	continueText = "Continue."
	notRunText   = "This call was not run, because the work was interrupted before it. Make it again if you still need it."
	cutText      = "This call was cut before it finished. It may have partly happened, so check before you make it again."
	summaryIntro = "The earlier part of this conversation was replaced by this summary of it, to make room. Go on from where it ends.\n\n"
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
	objective *artifacts.Message
	steps     []*step
	// calls has every id that the run has used. Those no longer in the conversation map to nil.
	calls map[string]*toolCall
	// counted is the window as the provider last counted it, or 0. added estimates what has come since.
	counted, added int64
	// uncounted is set between a reply and its usage. Any other usage is that of a summary.
	uncounted bool
}

// step is a message from the user, or a reply with the results of its calls.
type step struct {
	message *artifacts.Message
	reply   *artifacts.Assistant
	calls   []*toolCall
	tokens  int64
}

type toolCall struct {
	artifacts.ToolCall
	step    *step
	started bool
	result  *artifacts.ToolResult
}

func newHistory() *history { return &history{calls: map[string]*toolCall{}} }

func (h *history) apply(event artifacts.Event) {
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
	if sent := usage.Input + usage.CacheRead + usage.CacheWrite; h.uncounted && sent > 0 {
		h.counted, h.added = sent+usage.Output, 0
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
	calls := callsOf(*reply)
	for _, call := range calls {
		h.calls[call.ID] = nil
	}
	// Providers refuse a reply that says nothing.
	if reply.Cut || (len(calls) == 0 && strings.TrimSpace(reply.Text()) == "") {
		return
	}
	s := &step{reply: reply}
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
			h.objective = s.message
		}
		for _, call := range s.calls {
			h.calls[call.ID] = nil
		}
	}
	h.summary, h.steps = compaction.Summary, slices.Clone(h.steps[from:])
	h.counted, h.added = 0, tokens(len(h.summary))
	if h.objective != nil {
		h.added += messageTokens(*h.objective)
	}
	for _, s := range h.steps {
		h.added += s.tokens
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

// attacher makes a user's message of a text and the paths of its pictures.
type attacher func(text string, pictures []string) llm.Message

// messages is the conversation as every provider takes it: each call has a result, and the user speaks
// between any two replies and last.
func (h *history) messages(pending []artifacts.Message, attach attacher) []llm.Message {
	messages := make([]llm.Message, 0, 2*len(h.steps)+len(pending)+2)
	userSpeaks := func() {
		if len(messages) == 0 || messages[len(messages)-1].Reply != nil {
			messages = append(messages, llm.Message{Text: continueText})
		}
	}
	add := func(message artifacts.Message) {
		text := message.Prompt()
		if strings.TrimSpace(text) == "" {
			text = continueText
		}
		messages = append(messages, attach(text, message.Images))
	}
	if h.objective != nil {
		add(*h.objective)
	}
	if h.summary != "" {
		messages = append(messages, llm.Message{Text: summaryIntro + h.summary})
	}
	for _, s := range h.steps {
		if s.message != nil {
			add(*s.message)
			continue
		}
		userSpeaks()
		messages = append(messages, llm.Message{Reply: s.reply})
		var pictures []string
		for _, call := range s.calls {
			messages = append(messages, llm.Message{Result: call.outcome()})
			if call.result != nil {
				pictures = append(pictures, call.result.Images...)
			}
		}
		// Only some APIs take a picture inside a result.
		if len(pictures) > 0 {
			messages = append(messages, attach("The pictures from the tool calls above:", pictures))
		}
	}
	for _, message := range pending {
		add(message)
	}
	userSpeaks()
	return messages
}

// outcome is what the model is told of the call.
func (c *toolCall) outcome() *llm.Result {
	result := &llm.Result{Call: c.ID}
	switch {
	case c.result == nil && !c.started:
		result.Text = notRunText
	case c.result == nil, c.result.Cut && c.result.Output == "":
		result.Text = cutText
	case c.result.Cut && (c.Name == agents.ToolContactSupervisor || c.result.Explained):
		result.Text = c.result.Output // The runtime closed it, and has said how.
	case c.result.Cut:
		result.Text = c.result.Output + "\n\n" + cutText
	case strings.TrimSpace(c.result.Output) == "":
		result.Text, result.Failed = "(no output)", c.result.Failed
	default:
		result.Text, result.Failed = c.result.Output, c.result.Failed
	}
	return result
}
