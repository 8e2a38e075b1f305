package scripted

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
)

func parseAnthropic(r *Request, _ *http.Request) error {
	var body struct {
		Model    string
		System   content
		Tools    []named
		Messages []struct {
			Role    string
			Content content
		}
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Model, r.System = body.Model, body.System.text()
	for _, tool := range body.Tools {
		r.Tools = append(r.Tools, tool.Name)
	}
	for _, message := range body.Messages {
		for _, block := range message.Content {
			switch {
			case message.Role == "system":
				r.addSystem(block.Text)
			case message.Role == RoleAssistant:
				reply := r.assistant()
				reply.Text += block.Text
				reply.Thinking += block.Thinking
				if block.Type == "tool_use" {
					reply.Calls = append(reply.Calls, Call{ID: block.ID, Name: block.Name, Args: string(block.Input)})
				}
			case block.Type == "tool_result":
				r.Messages = append(r.Messages, block.Content.message(RoleTool, block.ToolUseID))
			case block.Type == "image":
				r.addUserImage()
			default:
				r.Messages = append(r.Messages, Message{Role: RoleUser, Text: block.Text})
			}
		}
	}
	return nil
}

func streamAnthropic(s *stream) {
	index := 0
	start := func(block object) { s.event("content_block_start", object{"index": index, "content_block": block}) }
	delta := func(delta object) { s.event("content_block_delta", object{"index": index, "delta": delta}) }
	stop := func() {
		s.event("content_block_stop", object{"index": index})
		index++
	}
	s.event("message_start", object{"message": object{
		"id": "msg_" + s.id, "type": "message", "role": RoleAssistant, "model": s.Model, "content": []object{}, "stop_reason": nil,
		"usage": object{
			"input_tokens": s.Usage.Input, "output_tokens": 1,
			"cache_read_input_tokens": s.Usage.CacheRead, "cache_creation_input_tokens": s.Usage.CacheWrite,
		},
	}})

	if s.reasons() {
		start(object{"type": "thinking", "thinking": "", "signature": ""})
		s.say(s.Thinking, func(piece string) { delta(object{"type": "thinking_delta", "thinking": piece}) })
		signed := base64.StdEncoding.EncodeToString([]byte(signature))
		if s.asked.isStrict {
			signed = s.asked.binding.sign(s.Thinking)
		}
		delta(object{"type": "signature_delta", "signature": signed})
		stop()
	}

	speaks := s.Text != "" || len(s.Calls) == 0
	if speaks {
		start(object{"type": "text", "text": ""})
	}
	s.say(s.Text, func(piece string) { delta(object{"type": "text_delta", "text": piece}) })
	s.afterText()
	if speaks {
		stop()
	}

	for _, call := range s.Calls {
		start(object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}})
		delta(object{"type": "input_json_delta", "partial_json": call.Args})
		stop()
	}
	s.event("message_delta", object{
		"delta": object{"stop_reason": s.ending("end_turn", "tool_use", "max_tokens")},
		"usage": object{"output_tokens": s.Usage.Output},
	})
	s.event("message_stop", object{})
}
