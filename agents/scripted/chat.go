package scripted

import (
	"cmp"
	"encoding/json"
	"net/http"
)

func parseChat(r *Request, _ *http.Request) error {
	var body struct {
		Model    string
		Tools    []struct{ Function named }
		Messages []struct {
			Role             string
			Content          content
			Reasoning        string
			ReasoningContent string  `json:"reasoning_content"`
			ReasoningDetails content `json:"reasoning_details"`
			CallID           string  `json:"tool_call_id"`
			Calls            []struct {
				ID       string
				Function struct{ Name, Arguments string }
			} `json:"tool_calls"`
		}
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Model = body.Model
	for _, tool := range body.Tools {
		r.Tools = append(r.Tools, tool.Function.Name)
	}
	for _, sent := range body.Messages {
		if sent.Role == "system" || sent.Role == "developer" {
			r.addSystem(sent.Content.text())
			continue
		}
		message := sent.Content.message(sent.Role, sent.CallID)
		message.Thinking = cmp.Or(sent.ReasoningContent, sent.Reasoning, sent.ReasoningDetails.text())
		for _, call := range sent.Calls {
			message.Calls = append(message.Calls, Call{ID: call.ID, Name: call.Function.Name, Args: call.Function.Arguments})
		}
		r.Messages = append(r.Messages, message)
	}
	return nil
}

func thinkingDelta(field, piece string) object {
	if field != reasoningDetails {
		return object{cmp.Or(field, reasoningContent): piece}
	}
	detail := object{"type": "reasoning.text", "text": piece, "format": "google-gemini-v1", "index": 0}
	return object{reasoningText: piece, reasoningDetails: []object{detail}}
}

func streamChat(s *stream) {
	chunk := func(delta object, finish any) object {
		return object{
			"id": s.id, "object": "chat.completion.chunk", "model": s.Model,
			"choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}},
		}
	}
	s.data(chunk(object{"role": RoleAssistant}, nil))
	s.say(s.Thinking, func(piece string) { s.data(chunk(thinkingDelta(s.asked.Reasoning, piece), nil)) })
	s.say(s.Text, func(piece string) { s.data(chunk(object{"content": piece}, nil)) })
	s.afterText()
	if s.asked.Reasoning == reasoningDetails && len(s.Calls) > 0 {
		id := s.Calls[0].ID
		encrypted := object{"type": "reasoning.encrypted", "id": id, "data": seal(id), "format": "google-gemini-v1", "index": 0}
		s.data(chunk(object{reasoningDetails: []object{encrypted}}, nil))
	}
	for i, call := range s.Calls {
		function := object{"name": call.Name, "arguments": call.Args}
		s.data(chunk(object{"tool_calls": []object{{"index": i, "id": call.ID, "type": "function", "function": function}}}, nil))
	}
	input := s.Usage.Input + s.Usage.CacheRead
	last := chunk(object{}, s.ending("stop", "tool_calls", "length"))
	last["usage"] = object{
		"prompt_tokens": input, "completion_tokens": s.Usage.Output, "total_tokens": input + s.Usage.Output,
		"prompt_tokens_details": object{"cached_tokens": s.Usage.CacheRead},
	}
	s.data(last)
	s.write("data: [DONE]\n\n")
}
