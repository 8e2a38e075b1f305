package scripted

import (
	"encoding/json"
	"net/http"
	"strings"
)

// responsesTool is a tool, or a namespace of them.
type responsesTool struct {
	Name  string
	Tools []responsesTool
}

// toolNames lists the tools of an additional_tools item, in which Codex offers them to its newer models.
func toolNames(tools []responsesTool) []string {
	var names []string
	for _, tool := range tools {
		if tool.Tools == nil {
			names = append(names, tool.Name)
		}
		names = append(names, toolNames(tool.Tools)...)
	}
	return names
}

func parseResponses(r *Request, _ *http.Request) error {
	var body struct {
		Model        string
		Instructions string
		Tools        []named
		Input        []struct {
			Type, Role, Name, Arguments string
			CallID                      string `json:"call_id"`
			Content, Output, Summary    content
			Tools                       []responsesTool
		}
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Model, r.System = body.Model, body.Instructions
	for _, tool := range body.Tools {
		r.Tools = append(r.Tools, tool.Name)
	}
	for _, item := range body.Input {
		switch {
		case item.Type == "additional_tools":
			r.Tools = append(r.Tools, toolNames(item.Tools)...)
		case item.Type == "function_call":
			reply := r.assistant()
			reply.Calls = append(reply.Calls, Call{ID: item.CallID, Name: item.Name, Args: item.Arguments})
		case item.Type == "function_call_output":
			r.Messages = append(r.Messages, item.Output.message(RoleTool, item.CallID))
		case item.Type == "reasoning":
			r.assistant().Thinking += item.Summary.text()
		case item.Role == "system" || item.Role == "developer":
			r.addSystem(item.Content.text())
		case item.Role == RoleAssistant:
			r.assistant().Text += item.Content.text()
		case item.Role == RoleUser:
			r.Messages = append(r.Messages, item.Content.message(RoleUser, ""))
		}
	}
	return nil
}

func streamResponses(s *stream) {
	output := []object{}
	added := func(item object) {
		s.event("response.output_item.added", object{"output_index": len(output), "item": item})
	}
	done := func(item object) {
		s.event("response.output_item.done", object{"output_index": len(output), "item": item})
		output = append(output, item)
	}
	s.event("response.created", object{"response": object{"id": "resp_" + s.id, "model": s.Model}})

	if s.reasons() {
		item := object{"type": "reasoning", "id": "rs_" + s.id, "summary": []object{}}
		added(item)
		if s.Thinking != "" {
			streamSummary(s, item)
		}
		if s.asked.encrypts {
			item["encrypted_content"] = seal(item["id"])
		}
		done(item)
	}

	message := object{"type": "message", "id": "msg_" + s.id, "role": RoleAssistant, "content": []object{}}
	if s.asked.isStrict {
		message["phase"] = s.ending("final_answer", "commentary", "final_answer")
	}
	speaks := s.Text != "" || len(s.Calls) == 0
	if speaks {
		added(message)
	}
	s.say(s.Text, func(piece string) {
		s.event("response.output_text.delta", object{"item_id": message["id"], "output_index": len(output), "content_index": 0, "delta": piece})
	})
	s.afterText()
	if speaks {
		message["content"] = []object{{"type": "output_text", "text": s.Text, "annotations": []object{}}}
		done(message)
	}

	for _, call := range s.Calls {
		item := object{"type": "function_call", "id": "fc_" + call.ID, "call_id": call.ID, "name": call.Name, "arguments": call.Args}
		if namespace, name, found := strings.Cut(call.Name, "."); found {
			item["namespace"], item["name"] = namespace, name
		}
		added(item)
		done(item)
	}

	input, status := s.Usage.Input+s.Usage.CacheRead, s.ending("completed", "completed", "incomplete")
	response := object{"id": "resp_" + s.id, "model": s.Model, "status": status, "output": output, "usage": object{
		"input_tokens": input, "output_tokens": s.Usage.Output, "total_tokens": input + s.Usage.Output,
		"input_tokens_details": object{"cached_tokens": s.Usage.CacheRead}, "output_tokens_details": object{"reasoning_tokens": 0},
	}}
	if s.Length {
		response["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	s.event("response."+status, object{"response": response})
}

func streamSummary(s *stream, item object) {
	s.event("response.reasoning_summary_part.added", object{
		"item_id": item["id"], "output_index": 0, "summary_index": 0, "part": object{"type": "summary_text", "text": ""},
	})
	s.say(s.Thinking, func(piece string) {
		s.event("response.reasoning_summary_text.delta", object{"item_id": item["id"], "output_index": 0, "summary_index": 0, "delta": piece})
	})
	item["summary"] = []object{{"type": "summary_text", "text": s.Thinking}}
}
