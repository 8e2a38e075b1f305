package scripted

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
)

type geminiContent struct {
	Role  string
	Parts []struct {
		Text         string
		Thought      bool
		InlineData   *struct{}
		FunctionCall *struct {
			ID, Name string
			Args     json.RawMessage
		}
		FunctionResponse *struct {
			ID, Name string
			Response struct{ Result, Output, Error string }
			Parts    []struct{}
		}
	}
}

func parseGemini(r *Request, sent *http.Request) error {
	var body struct {
		SystemInstruction geminiContent
		Tools             []struct{ FunctionDeclarations []named }
		Contents          []geminiContent
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	_, r.Model, _ = strings.Cut(strings.TrimSuffix(sent.URL.Path, ":streamGenerateContent"), "/models/")
	for _, part := range body.SystemInstruction.Parts {
		r.addSystem(part.Text)
	}
	for _, group := range body.Tools {
		for _, tool := range group.FunctionDeclarations {
			r.Tools = append(r.Tools, tool.Name)
		}
	}
	for _, message := range body.Contents {
		for _, part := range message.Parts {
			switch call, result := part.FunctionCall, part.FunctionResponse; {
			case call != nil:
				reply := r.assistant()
				reply.Calls = append(reply.Calls, Call{ID: cmp.Or(call.ID, call.Name), Name: call.Name, Args: string(call.Args)})
			case result != nil:
				text := cmp.Or(result.Response.Result, result.Response.Output, result.Response.Error)
				r.Messages = append(r.Messages, Message{Role: RoleTool, Text: text, CallID: cmp.Or(result.ID, result.Name), Images: len(result.Parts)})
			case part.InlineData != nil:
				r.addUserImage()
			case part.Thought:
				r.assistant().Thinking += part.Text
			case message.Role == "model":
				r.assistant().Text += part.Text
			default:
				r.Messages = append(r.Messages, Message{Role: RoleUser, Text: part.Text})
			}
		}
	}
	return nil
}

func streamGemini(s *stream) {
	// Like the real API, every chunk repeats the totals so far.
	send := func(parts []object, finish string, output int64) {
		candidate := object{"index": 0, "content": object{"role": "model", "parts": parts}}
		if finish != "" {
			candidate["finishReason"] = finish
		}
		input := s.Usage.Input + s.Usage.CacheRead
		s.data(object{"responseId": s.id, "modelVersion": s.Model, "candidates": []object{candidate}, "usageMetadata": object{
			"promptTokenCount": input, "cachedContentTokenCount": s.Usage.CacheRead,
			"candidatesTokenCount": output, "totalTokenCount": input + output,
		}})
	}
	s.say(s.Thinking, func(piece string) { send([]object{{"text": piece, "thought": true}}, "", 0) })
	s.say(s.Text, func(piece string) { send([]object{{"text": piece}}, "", 1) })
	s.afterText()

	parts := []object{}
	for _, call := range s.Calls {
		args := json.RawMessage(call.Args)
		if !json.Valid(args) || !strings.HasPrefix(call.Args, "{") {
			args = json.RawMessage("{}")
		}
		parts = append(parts, object{"functionCall": object{"id": call.ID, "name": call.Name, "args": args}})
	}
	switch {
	case s.asked.isStrict && len(parts) > 0:
		parts[0]["thoughtSignature"] = s.asked.thoughtSignature(s.Calls[0].Name)
	case s.asked.isStrict:
		parts = append(parts, object{"text": "", "thoughtSignature": s.asked.thoughtSignature("")})
	case len(parts) > 0:
		parts[0]["thoughtSignature"] = []byte(signature)
	}
	send(parts, s.ending("STOP", "STOP", "MAX_TOKENS"), s.Usage.Output)
}
