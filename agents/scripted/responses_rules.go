package scripted

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
)

// responsesItems has the fields of each type of item, and how its id begins.
var responsesItems = map[string]struct{ fields, idPrefix string }{
	"message":              {"type id status role content phase", "msg"},
	"reasoning":            {"type id status summary content encrypted_content", "rs"},
	"function_call":        {"type id status call_id name arguments namespace caller", "fc"},
	"function_call_output": {"type id status call_id name output namespace caller", "fc"},
}

// responsesRules inspects a request to the Responses API.
type responsesRules struct{ openAIRules }

func checkResponses(in *inspection) {
	r, body := responsesRules{openAIRules{in}}, in.body
	r.only(body, `model input instructions stream stream_options tools tool_choice parallel_tool_calls max_output_tokens max_tool_calls
		reasoning include text temperature top_p top_logprobs truncation store background metadata user safety_identifier service_tier
		prompt_cache_key prompt_cache_retention prompt_cache_options context_management`)
	r.require(body.get("model"), body.get("input"))
	r.notEmpty(body.get("input"))
	r.only(body.get("reasoning"), "effort summary context mode")
	effort := body.get("reasoning").get("effort")
	r.effort(effort)
	if limit := body.get("max_output_tokens"); limit.present() && limit.number() < 16 {
		r.failAt(limit.path, "integer_below_min_value", "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16, but got %d instead.", limit.number())
	}
	in.thinks = effort.text() != "none" && !in.isFamily("gpt-4")
	for _, included := range body.get("include").items() {
		in.encrypts = in.encrypts || included.text() == "reasoning.encrypted_content"
	}
	if in.encrypts && in.isFamily("gpt-4") {
		r.failAt("include", "", "Encrypted content is not supported with this model.")
	}
	for _, tool := range body.get("tools").items() {
		r.only(tool, "type name description parameters strict defer_loading allowed_callers output_schema")
		r.function(tool)
	}
	for _, item := range body.get("input").items() {
		r.item(item)
	}
	r.reasoningPairs()
	in.pairCalls("No tool output found for function call %s.", "No tool call found for function call output with call_id %s.")
	if in.overflows() {
		r.failAt("input", "context_length_exceeded", "Your input exceeds the context window of this model. Please adjust your input and try again.")
	}
}

func itemType(item node) string { return cmp.Or(item.get("type").text(), "message") }

func (r responsesRules) item(item node) {
	kind, id := itemType(item), item.get("id")
	shape, ok := responsesItems[kind]
	if !ok {
		r.oneOf(item.get("type"), "message reasoning function_call function_call_output")
	}
	r.only(item, shape.fields)
	r.atMost(id, 64)
	r.atMost(item.get("call_id"), 64)
	if id.present() && !strings.HasPrefix(id.text(), shape.idPrefix) {
		r.failAt(id.path, "invalid_value", "Invalid '%s': '%s'. Expected an ID that begins with '%s'.", id.path, id.text(), shape.idPrefix)
	}
	switch kind {
	case "message":
		r.oneOf(item.get("role"), "system developer user assistant")
		r.require(item.get("content"))
		if item.get("phase").present() {
			r.oneOf(item.get("phase"), "commentary final_answer")
		}
		if item.get("role").text() == RoleAssistant {
			r.parts(item.get("content"), "output_text refusal")
		} else {
			r.parts(item.get("content"), "input_text input_image")
		}
	case "reasoning":
		r.reasoning(item)
	case "function_call":
		r.require(item.get("call_id"), item.get("name"), item.get("arguments"))
	case "function_call_output":
		r.require(item.get("call_id"), item.get("output"))
		r.parts(item.get("output"), "input_text input_image")
	}
}

func (r responsesRules) parts(content node, types string) {
	for _, part := range content.items() {
		r.oneOf(part.get("type"), types)
		r.only(part, "type text annotations logprobs refusal image_url detail prompt_cache_breakpoint")
		if part.get("type").text() == "input_image" {
			r.picture(part.get("image_url"))
		}
	}
}

func (r responsesRules) reasoning(item node) {
	r.require(item.get("summary"))
	id, encrypted := item.get("id").text(), item.get("encrypted_content")
	switch {
	case encrypted.present() && encrypted.text() != seal(id):
		r.failAt("", "invalid_encrypted_content", "The encrypted content for item %s could not be verified.", id)
	case !encrypted.present() && r.body.get("store").value == false:
		r.fault = cmp.Or(r.fault, &fault{status: http.StatusNotFound, param: "input", message: fmt.Sprintf(
			"Item with id '%s' not found. Items are not persisted when `store` is set to false. Try again with `store` set to true, or remove this item from your input.", id)})
	}
}

// reasoningPairs demands that reasoning is followed by what it led to, and that an item which keeps its
// id keeps its reasoning too.
func (r responsesRules) reasoningPairs() {
	items := r.body.get("input").items()
	replyID := "" // of the latest reasoning
	for i, item := range items {
		id := item.get("id").text()
		_, suffix, _ := strings.Cut(strings.Replace(id, "call_", "", 1), "_")
		itemReplyID, _, _ := strings.Cut(suffix, "_")
		switch {
		case itemType(item) == "reasoning":
			replyID = itemReplyID
			if i+1 == len(items) || !isModelOutput(items[i+1]) {
				r.failAt("input", "", "Item '%s' of type 'reasoning' was provided without its required following item.", id)
			}
		case strings.HasPrefix(itemReplyID, r.reasoningMark()) && itemReplyID != replyID:
			r.failAt("input", "", "Item '%s' of type '%s' was provided without its required 'reasoning' item: 'rs_%s'.", id, itemType(item), itemReplyID)
		}
	}
}

func isModelOutput(item node) bool {
	return among(itemType(item), "reasoning function_call") || item.get("role").text() == RoleAssistant
}
