package llm

import (
	"cmp"
	"encoding/json"
	"strings"
)

type chatChunk struct {
	Model   string
	Error   json.RawMessage
	Usage   openAIUsage
	Groq    struct{ Usage openAIUsage } `json:"x_groq"`
	Choices []struct {
		Delta        chatDelta
		FinishReason string `json:"finish_reason"`
		// NativeReason is the ending as the provider behind OpenRouter gave it.
		NativeReason string `json:"native_finish_reason"`
		Error        json.RawMessage
		// Moonshot puts the counts here.
		Usage openAIUsage
	}
}

type chatDelta struct {
	// Content is a string, or on Mistral a list of parts.
	Content          json.RawMessage
	Refusal          string
	Reasoning        string
	ReasoningContent string            `json:"reasoning_content"`
	Details          []reasoningDetail `json:"reasoning_details"`
	Calls            []chatCallDelta   `json:"tool_calls"`
}

type chatCallDelta struct {
	Index    int
	ID       string
	Extra    json.RawMessage `json:"extra_content"`
	Function struct {
		Name string
		// Arguments is a piece of JSON text, in a string. Some servers send the object itself.
		Arguments json.RawMessage
	}
}

type chatReader struct {
	*draft
	// A message has one thinking, however the deltas mix it with the text.
	thought *piece
	details reasoningDetails
	// calls has the latest call of each index, and callsByID all that have an id.
	calls     map[int]*piece
	callsByID map[string]*piece
}

func (chatAPI) newReader(reply *draft) func([]byte) error {
	return (&chatReader{draft: reply, calls: map[int]*piece{}, callsByID: map[string]*piece{}}).read
}

func (r *chatReader) read(data []byte) error {
	chunk, err := decode[chatChunk](data)
	if err != nil {
		return err
	}
	if isSet(chunk.Error) {
		r.fail(data)
	}
	r.model = cmp.Or(chunk.Model, r.model)
	chunk.Groq.Usage.countIn(r.draft)
	for _, choice := range chunk.Choices {
		if isSet(choice.Error) {
			r.fail(choice.Error)
		}
		r.readThinking(choice.Delta)
		r.readContent(choice.Delta.Content)
		r.refuse(choice.Delta.Refusal)
		for _, call := range choice.Delta.Calls {
			r.readCall(call)
		}
		choice.Usage.countIn(r.draft)
		r.ending = cmp.Or(choice.FinishReason, r.ending)
		if choice.NativeReason != "" && endingOf(choice.NativeReason) == brokeDown {
			r.ending = choice.NativeReason
		}
	}
	chunk.Usage.countIn(r.draft)
	if len(r.pieces) > 0 {
		r.endThinking()
	}
	// Details can follow the chunk that has the ending.
	if r.ending != "" && r.details.changed {
		r.thinking().seal.Details = r.details.encode()
	}
	return nil
}

func (r *chatReader) thinking() *piece {
	if r.thought == nil {
		r.thought = r.add(thinking)
	}
	return r.thought
}

// readThinking takes the text once, though a server may send it in several fields.
func (r *chatReader) readThinking(delta chatDelta) {
	field, text := reasoningContentField, delta.ReasoningContent
	if text == "" {
		field, text = reasoningField, delta.Reasoning
	}
	if text != "" {
		r.thinking().seal.Field = field
		r.write(r.thought, text)
	}
	for _, detail := range delta.Details {
		detailText, size := r.details.add(detail)
		r.size += size
		if r.thinking().seal.Field == "" {
			r.write(r.thought, detailText)
		}
	}
}

func (r *chatReader) readContent(content json.RawMessage) {
	if !isSet(content) {
		return
	}
	var parts []struct {
		Text     string
		Thinking []struct{ Text string }
	}
	if content[0] != '[' || json.Unmarshal(content, &parts) != nil {
		r.say(textOf(content))
		return
	}
	for _, part := range parts {
		for _, thought := range part.Thinking {
			r.write(r.thinking(), thought.Text)
		}
		r.say(part.Text)
	}
}

func (r *chatReader) say(text string) {
	if text != "" {
		r.write(r.last(speech), text)
	}
}

// readCall goes by the index, but some servers give all calls the same one, with ids that tell them apart.
func (r *chatReader) readCall(delta chatCallDelta) {
	call := r.calls[delta.Index]
	if call != nil && delta.ID != "" && call.callID != "" && delta.ID != call.callID {
		// A new id with no name starts no call: a few servers make one up for each delta.
		if known := r.callsByID[delta.ID]; known != nil || delta.Function.Name != "" {
			call = known
		}
	}
	if call == nil || delta.ID == "" && delta.startsAfter(call) {
		call = r.add(toolCall)
	}
	call.callID, call.name = cmp.Or(call.callID, delta.ID), cmp.Or(call.name, delta.Function.Name)
	r.calls[delta.Index], r.callsByID[call.callID] = call, call
	if isSet(delta.Extra) {
		call.seal.Extra = delta.Extra
	}
	r.write(call, textOf(delta.Function.Arguments))
}

// startsAfter reports whether a delta names a tool and opens its arguments, when those of call are whole.
// Nothing else tells two calls apart on a server that gives them neither indexes nor ids.
func (d chatCallDelta) startsAfter(call *piece) bool {
	if d.Function.Name == "" || !strings.HasPrefix(textOf(d.Function.Arguments), "{") {
		return false
	}
	earlier := call.text.String()
	return strings.HasSuffix(earlier, "}") && json.Valid([]byte(earlier))
}

// textOf is a JSON string's content, or any other value as it was written.
func textOf(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return text
	}
	return string(value)
}
