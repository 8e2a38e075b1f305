package llm

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/anthropic"
	"charm.land/fantasy/providers/google"

	"github.com/agent-muster/muster/artifacts"
)

// Reply is a call that the provider brought to an end.
type Reply struct {
	Parts []artifacts.Part
	// Unfinished says how the reply was cut short, such as at the length limit. Its calls must not run.
	Unfinished string
	// Usage is zero if the provider did not tell.
	Usage Usage
	// Model is the id that the provider gave for the model that replied, or empty.
	Model string
	// NearLimit is set if the provider said that little is left of a rate limit.
	NearLimit bool
}

// Usage counts a call's tokens. Input leaves out the cached ones, and Output includes thinking.
type Usage struct {
	Input, Output, CacheRead, CacheWrite int64
}

// signature is the Opaque of a thinking part.
type signature struct {
	Anthropic string `json:"anthropic,omitempty"`
	Redacted  string `json:"redacted,omitempty"`
	// Gemini's is raw bytes, which a JSON string would corrupt.
	Gemini []byte `json:"gemini,omitempty"`
}

// draft is a part that is still streaming.
type draft struct {
	text     strings.Builder
	thinking bool
	opaque   json.RawMessage
	call     *artifacts.ToolCall
}

// reader puts a reply together. It goes by order, since the library's ids of blocks are not unique.
type reader struct {
	observer Observer
	drafts   []*draft
	thought  *draft
	// args is a call's arguments as they streamed. Anthropic's SDK replaces those that are not valid JSON.
	args     []byte
	usage    fantasy.Usage
	finished bool
	// The sizes so far. Most APIs give a call's arguments both as they stream and whole.
	textSize, streamedSize, callsSize int
}

// measure counts a part, and returns the size of the reply with it.
func (r *reader) measure(part fantasy.StreamPart) int {
	switch part.Type {
	case fantasy.StreamPartTypeToolInputDelta:
		r.streamedSize += max(len(part.Delta), len(part.ToolCallInput))
	case fantasy.StreamPartTypeToolCall:
		r.callsSize += len(part.ToolCallName) + len(part.ToolCallInput)
	default:
		r.textSize += len(part.Delta)
	}
	return r.textSize + max(r.streamedSize, r.callsSize)
}

func (r *reader) take(part fantasy.StreamPart) error {
	switch part.Type {
	case fantasy.StreamPartTypeWarnings:
		return nil // They come from the library, and are no sign of life.
	case fantasy.StreamPartTypeTextDelta:
		if part.Delta != "" {
			r.speech().text.WriteString(part.Delta)
			return r.observer.Delta(artifacts.Delta{Text: part.Delta})
		}
	case fantasy.StreamPartTypeReasoningStart, fantasy.StreamPartTypeReasoningDelta, fantasy.StreamPartTypeReasoningEnd:
		if r.thought == nil || part.Type == fantasy.StreamPartTypeReasoningStart {
			r.thought = r.add(&draft{thinking: true})
		}
		if opaque := signatureOf(part.ProviderMetadata); opaque != nil {
			r.thought.opaque = opaque
		}
		if part.Delta != "" {
			r.thought.text.WriteString(part.Delta)
			return r.observer.Delta(artifacts.Delta{Text: part.Delta, Thinking: true})
		}
	case fantasy.StreamPartTypeToolInputDelta:
		r.args = append(r.args, part.ToolCallInput...)
	case fantasy.StreamPartTypeToolCall:
		args := cmp.Or(string(r.args), part.ToolCallInput)
		if args == "" || args == "null" {
			args = "{}"
		}
		r.add(&draft{call: &artifacts.ToolCall{ID: part.ID, Name: part.ToolCallName, Args: args}})
		r.args = nil
	case fantasy.StreamPartTypeFinish:
		r.usage, r.finished = part.Usage, true
	}
	r.observer.Progress()
	return nil
}

func (r *reader) add(d *draft) *draft {
	r.drafts = append(r.drafts, d)
	return d
}

func (r *reader) speech() *draft {
	if n := len(r.drafts); n > 0 && !r.drafts[n-1].thinking && r.drafts[n-1].call == nil {
		return r.drafts[n-1]
	}
	return r.add(&draft{})
}

func signatureOf(metadata fantasy.ProviderMetadata) json.RawMessage {
	var s signature
	if m, ok := metadata[anthropic.Name].(*anthropic.ReasoningOptionMetadata); ok {
		s.Anthropic, s.Redacted = m.Signature, m.RedactedData
	}
	if m, ok := metadata[google.Name].(*google.ReasoningMetadata); ok {
		s.Gemini = []byte(m.Signature)
	}
	if s.Anthropic == "" && s.Redacted == "" && len(s.Gemini) == 0 {
		return nil
	}
	opaque, _ := json.Marshal(s) // Strings and bytes always encode.
	return opaque
}

func (c *Client) finish(r *reader, wire *exchange) Reply {
	reply := Reply{Model: wire.model, Unfinished: unfinished(wire.ending), NearLimit: nearLimit(wire.header), Usage: Usage{
		Input: r.usage.InputTokens, Output: r.usage.OutputTokens,
		CacheRead: r.usage.CacheReadTokens, CacheWrite: r.usage.CacheCreationTokens,
	}}
	if wire.usage != nil {
		reply.Usage = *wire.usage
	}
	for _, d := range r.drafts {
		if d.text.Len() > 0 || d.opaque != nil || d.call != nil {
			reply.Parts = append(reply.Parts, artifacts.Part{Text: d.text.String(), Thinking: d.thinking, Opaque: d.opaque, Call: d.call})
		}
	}
	return reply
}

// unfinished explains an ending that cut the reply short. Servers have many words for a normal end.
func unfinished(ending string) string {
	is := func(words ...string) bool { return slices.Contains(words, strings.ToLower(ending)) }
	switch {
	case is("length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded"):
		return "was cut at the length limit"
	case is("content_filter", "refusal", "safety", "recitation", "blocklist", "prohibited_content", "spii", "language", "incomplete", "other"):
		return "was stopped by the provider (" + ending + ")"
	}
	return ""
}

// brokeDown reports an ending that stands for a fault on the provider's side, which a retry may pass.
func brokeDown(ending string) bool {
	return slices.Contains([]string{"", "error", "network_error", "insufficient_system_resource", "malformed_function_call"}, strings.ToLower(ending))
}
