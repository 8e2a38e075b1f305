package scripted

import (
	"slices"
	"strings"
)

// The fields in which chat servers send thinking.
const (
	reasoningContent = "reasoning_content"
	reasoningText    = "reasoning"
	reasoningDetails = "reasoning_details"
)

// chatExtensions has the fields that each kind of server takes beyond OpenAI's own.
var chatExtensions = map[string]struct{ request, assistant, part string }{
	reasoningContent: {request: "thinking enable_thinking", assistant: reasoningContent},
	reasoningText:    {request: "reasoning_format include_reasoning", assistant: reasoningText},
	reasoningDetails: {request: "reasoning usage provider cache_control session_id", assistant: "reasoning reasoning_details", part: "cache_control"},
}

// chatRules inspects a request to the Chat Completions API.
type chatRules struct{ openAIRules }

func checkChat(in *inspection) {
	c, body := chatRules{openAIRules{in}}, in.body
	c.only(body, `model messages stream stream_options tools tool_choice parallel_tool_calls max_tokens max_completion_tokens
		reasoning_effort verbosity temperature top_p n seed stop frequency_penalty presence_penalty logit_bias logprobs top_logprobs
		response_format store metadata user safety_identifier service_tier prompt_cache_key prompt_cache_retention prompt_cache_options `+
		chatExtensions[in.Reasoning].request)
	c.require(body.get("model"), body.get("messages"))
	c.notEmpty(body.get("messages"), body.get("tools"))
	c.effort(body.get("reasoning_effort"))
	if body.get("max_tokens").present() && in.isFamily("gpt-5 gpt-6 o3 o4") {
		c.failAt("max_tokens", "unsupported_parameter", "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
	}
	for _, tool := range body.get("tools").items() {
		c.only(tool, "type function "+chatExtensions[in.Reasoning].part)
		c.only(tool.get("function"), "name description parameters strict")
		c.function(tool.get("function"))
	}
	messages := body.get("messages").items()
	turnStart := 0
	for i, message := range messages {
		c.message(message)
		if message.get("role").text() == RoleUser {
			turnStart = i
		}
	}
	in.pairCalls(
		"An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. The following tool_call_ids did not have response messages: %s",
		"Invalid parameter: messages with role 'tool' must be a response to a preceding message with 'tool_calls': %s")
	for i, message := range messages {
		c.reasoning(message, i, i > turnStart)
	}
	if in.overflows() {
		c.failAt("messages", "context_length_exceeded",
			"This model's maximum context length is %d tokens. However, your messages resulted in %d tokens. Please reduce the length of the messages.", in.Window, in.tokens())
	}
	in.thinks = in.Reasoning == reasoningDetails
}

func (c chatRules) message(message node) {
	role, content, calls := message.get("role").text(), message.get("content"), message.get("tool_calls")
	c.oneOf(message.get("role"), "system developer user assistant tool")
	known := "role content name "
	switch role {
	case RoleAssistant:
		known += "tool_calls refusal " + chatExtensions[c.Reasoning].assistant
	case RoleTool:
		known += "tool_call_id"
	}
	if key := message.unknown(known); key != "" {
		c.failAt(message.path, "", "'%s' : for 'role:%s' the following must be satisfied[('%[1]s' : property '%[3]s' is unsupported)]", message.dotted(), role, key)
	}
	c.notEmpty(content, calls)
	if !calls.present() {
		c.require(content)
	}
	if role == RoleAssistant && !calls.present() && content.value == "" {
		c.failAt(message.path, "", "Invalid assistant message: content or tool_calls must be set")
	}
	for _, part := range content.items() {
		c.only(part, "type text image_url prompt_cache_breakpoint "+chatExtensions[c.Reasoning].part)
		c.oneOf(part.get("type"), "text image_url")
		if part.get("type").text() != "image_url" {
			continue
		}
		if role != RoleUser {
			c.failAt(message.path, "invalid_value",
				"Invalid '%s'. Image URLs are only allowed for messages with role 'user', but this message with role '%s' contains an image URL.", message.path, role)
		}
		c.picture(part.get("image_url").get("url"))
	}
	for _, call := range calls.items() {
		c.only(call, "id type function")
		c.require(call.get("id"), call.get("type"), call.get("function").get("name"), call.get("function").get("arguments"))
		c.atMost(call.get("id"), 40)
	}
}

// reasoning demands that this model's calls in the current turn come back with their reasoning.
// DeepSeek and Kimi demand the field with every call, whoever made it.
func (c chatRules) reasoning(message node, index int, inCurrentTurn bool) {
	calls, sent := message.get("tool_calls").items(), message.get(c.Reasoning)
	if len(calls) == 0 {
		return
	}
	callID := calls[0].get("id").text()
	owed := inCurrentTurn && strings.HasPrefix(callID, "call_"+c.reasoningMark())
	if c.Reasoning == reasoningDetails {
		intact := slices.ContainsFunc(sent.items(), func(detail node) bool { return detail.get("data").text() == seal(callID) })
		if owed && !intact {
			c.fail("Function call is missing a thought_signature in functionCall parts: the reasoning_details of %s must be preserved.", message.path)
		}
		return
	}
	alwaysOwed := c.Reasoning == reasoningContent && c.isFamily("deepseek kimi")
	if owed && sent.text() == "" || alwaysOwed && !sent.present() {
		c.fail("Missing `%s` field in the assistant message at message index %d.", c.Reasoning, index)
	}
}
