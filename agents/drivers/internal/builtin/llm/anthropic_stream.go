package llm

import (
	"cmp"
	"encoding/json"
)

type anthropicEvent struct {
	Type    string
	Index   int
	Message struct {
		Model string
		Usage anthropicUsage
	}
	Block struct {
		Type, ID, Name                  string
		Text, Thinking, Signature, Data string
		Input                           json.RawMessage
	} `json:"content_block"`
	Delta struct {
		Text, Thinking, Signature string
		PartialJSON               string                       `json:"partial_json"`
		StopReason                string                       `json:"stop_reason"`
		StopDetails               struct{ Explanation string } `json:"stop_details"`
	}
	Usage anthropicUsage
	Error json.RawMessage
}

type anthropicUsage struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
}

// over returns the counts so far. An event repeats only those that have changed.
func (u anthropicUsage) over(earlier Usage) Usage {
	return Usage{
		Input: cmp.Or(u.Input, earlier.Input), Output: cmp.Or(u.Output, earlier.Output),
		CacheRead: cmp.Or(u.CacheRead, earlier.CacheRead), CacheWrite: cmp.Or(u.CacheWrite, earlier.CacheWrite),
	}
}

type anthropicReader struct {
	*draft
	blocks map[int]*piece
}

func (anthropicAPI) newReader(reply *draft) func([]byte) error {
	return anthropicReader{reply, map[int]*piece{}}.read
}

func (r anthropicReader) read(data []byte) error {
	event, err := decode[anthropicEvent](data)
	switch {
	case err != nil:
		return err
	case isSet(event.Error):
		r.fail(data)
	case event.Type == "message_start":
		r.model, r.usage = event.Message.Model, event.Message.Usage.over(r.usage)
	case event.Type == "content_block_start":
		r.startBlock(event)
	case event.Type == "content_block_delta" && r.blocks[event.Index] != nil:
		block, delta := r.blocks[event.Index], event.Delta
		r.write(block, delta.Text+delta.Thinking+delta.PartialJSON)
		block.seal.Anthropic += delta.Signature
		r.size += len(delta.Signature)
	case event.Type == "message_delta":
		r.ending, r.usage = cmp.Or(event.Delta.StopReason, r.ending), event.Usage.over(r.usage)
		r.refuse(event.Delta.StopDetails.Explanation)
	case event.Type == "message_stop":
		r.closed = true
	}
	return nil
}

func (r anthropicReader) startBlock(event anthropicEvent) {
	var block *piece
	switch start := event.Block; start.Type {
	case "text":
		block = r.add(speech)
		r.write(block, start.Text)
	case "thinking", "redacted_thinking":
		block = r.add(thinking)
		block.seal = seal{Anthropic: start.Signature, Redacted: start.Data}
		r.write(block, start.Thinking)
	case "tool_use":
		block = r.add(toolCall)
		block.callID, block.name = start.ID, start.Name
		// Anthropic starts with an empty object and streams the arguments. Some other servers give them here.
		arguments, _ := decode[map[string]json.RawMessage](start.Input) // With none, the map is empty.
		if len(arguments) > 0 {
			r.write(block, string(start.Input))
		}
	}
	r.blocks[event.Index] = block
}
