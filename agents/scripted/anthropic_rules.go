package scripted

import (
	"encoding/base64"
	"maps"
	"strings"
)

// Anthropic's published limits.
const (
	maxCacheMarks     = 4
	minThinkingBudget = 1024
	maxPictures       = 100
	maxPictureBytes   = 5 << 20 // of base64
	maxPictureSide    = 8000
	// A request with more than manyPictures has a lower limit on each.
	manyPictures, maxSideAmongMany = 20, 2000
)

// Claude's families, by how they think.
const (
	budgetOnly   = "claude-3 claude-haiku-4 claude-sonnet-4-5 claude-sonnet-4-2 claude-opus-4-1 claude-opus-4-2 claude-opus-4-5"
	adaptiveOnly = "claude-opus-4-7 claude-opus-4-8 claude-opus-5 claude-sonnet-5 claude-haiku-5 claude-fable"
	alwaysThinks = "claude-opus-5-5 claude-sonnet-5-5 claude-fable"
	unbound      = "claude-3 claude-haiku-4 claude-sonnet-4 claude-opus-4"
)

var anthropicBlockFields = map[string]string{
	"text":              "type text citations cache_control",
	"image":             "type source cache_control",
	"document":          "type source title context citations cache_control",
	"tool_use":          "type id name input caller cache_control",
	"tool_result":       "type tool_use_id content is_error cache_control",
	"thinking":          "type thinking signature",
	"redacted_thinking": "type data",
}

// anthropicRules inspects a request to the Messages API.
type anthropicRules struct {
	*inspection
	callIDs    map[string]bool
	pictures   []node
	cacheMarks int
}

func checkAnthropic(in *inspection) {
	a := &anthropicRules{inspection: in, callIDs: map[string]bool{}}
	if in.request.Header.Get("Anthropic-Version") == "" {
		a.fail("anthropic-version: header is required")
	}
	a.only(in.body, `model messages max_tokens stream system tools tool_choice thinking output_config temperature top_k top_p
		stop_sequences metadata service_tier cache_control container inference_geo context_management`)
	a.require(in.body.get("model"), in.body.get("max_tokens"), in.body.get("messages"))
	a.thinkingSettings()
	a.tools()
	for _, block := range in.body.get("system").items() {
		a.block(block)
	}
	a.messages()
	a.pictureLimits()
	if a.cacheMarks > maxCacheMarks {
		a.fail("A maximum of %d blocks with cache_control may be provided. Found %d.", maxCacheMarks, a.cacheMarks)
	}
	in.pairCalls(
		"messages: `tool_use` ids were found without `tool_result` blocks immediately after: %s. Each `tool_use` block must have a corresponding `tool_result` block in the next message.",
		"messages: unexpected `tool_use_id` found in `tool_result` blocks: %s. Each `tool_result` block must have a corresponding `tool_use` block in the previous message.")
	a.signatures()
	if in.overflows() {
		a.fail("prompt is too long: %d tokens > %d maximum", in.tokens(), in.Window)
	}
}

// only refuses the fields of n that are not known. Every part that can bear a cache mark passes through it.
func (a *anthropicRules) only(n node, known string) {
	if key := n.unknown(known); key != "" {
		a.fail("%s: Extra inputs are not permitted", n.get(key).dotted())
	}
	if n.get("cache_control").present() {
		a.cacheMarks++
	}
}

func (a *anthropicRules) require(fields ...node) {
	for _, field := range fields {
		if !field.present() {
			a.fail("%s: Field required", field.dotted())
		}
	}
}

func (a *anthropicRules) thinkingSettings() {
	thinking, effort := a.body.get("thinking"), a.body.get("output_config").get("effort")
	kind, budget := thinking.get("type").text(), thinking.get("budget_tokens").number()
	known := "type display"
	if strings.Contains(strings.Join(a.request.Header.Values("Anthropic-Beta"), ","), "thinking-binding-controls") {
		known += " block_binding"
	}
	switch kind {
	case "enabled":
		known += " budget_tokens"
	case "disabled":
		known = "type"
	}
	a.only(thinking, known)
	a.only(a.body.get("output_config"), "effort format")
	a.thinks = kind == "enabled" || kind == "adaptive" || a.isFamily(alwaysThinks)

	temperature := a.body.get("temperature")
	switch {
	case thinking.present() && !among(kind, "enabled adaptive disabled"):
		a.fail("thinking: Input tag '%s' found using 'type' does not match any of the expected tags: 'adaptive', 'disabled', 'enabled'", kind)
	case kind == "adaptive" && a.isFamily(budgetOnly):
		a.fail("adaptive thinking is not supported on this model")
	case kind == "enabled" && a.isFamily(adaptiveOnly), kind == "disabled" && a.isFamily(alwaysThinks):
		a.fail(`"thinking.type.%s" is not supported for this model. Use "thinking.type.adaptive" and "output_config.effort" to control thinking behavior.`, kind)
	case kind == "enabled" && budget < minThinkingBudget:
		a.fail("thinking.enabled.budget_tokens: Input should be greater than or equal to %d", minThinkingBudget)
	case kind == "enabled" && budget >= a.body.get("max_tokens").number():
		a.fail("`max_tokens` must be greater than `thinking.budget_tokens`.")
	case effort.present() && !among(effort.text(), "low medium high xhigh max"):
		a.fail("output_config.effort: Input should be 'low', 'medium', 'high', 'xhigh' or 'max'")
	case a.thinks && temperature.present() && temperature.value != 1.0:
		a.fail("`temperature` may only be set to 1 when thinking is enabled.")
	}
}

func (a *anthropicRules) tools() {
	names := map[string]bool{}
	for _, tool := range a.body.get("tools").items() {
		a.only(tool, "type name description input_schema cache_control eager_input_streaming defer_loading strict allowed_callers input_examples")
		name, schema := tool.get("name").text(), tool.get("input_schema")
		switch {
		case !isName(name, 128):
			a.fail("%s.custom.name: String should match pattern '^[a-zA-Z0-9_-]{1,128}$'", tool.dotted())
		case names[name]:
			a.fail("tools: Tool names must be unique.")
		case schema.get("type").text() != "object":
			a.fail("%s.custom.input_schema.type: Input should be 'object'", tool.dotted())
		case schema.get("oneOf").present() || schema.get("allOf").present() || schema.get("anyOf").present():
			a.fail("%s.custom.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level", tool.dotted())
		case danglingRef(schema) != "":
			a.fail("%s.custom.input_schema: JSON schema is invalid. It must match JSON Schema draft 2020-12: unresolvable reference %s", tool.dotted(), danglingRef(schema))
		}
		names[name] = true
	}
}

func (a *anthropicRules) messages() {
	messages := a.body.get("messages").items()
	if len(messages) == 0 {
		a.fail("messages: at least one message is required")
	}
	for i, message := range messages {
		a.only(message, "role content")
		role, blocks := message.get("role").text(), blocksOf(message.get("content"))
		switch {
		case !among(role, "user assistant system"):
			a.fail(`messages: Unexpected role %q. Allowed roles are "user" or "assistant"`, role)
		case i == 0 && role != RoleUser:
			a.fail(`messages: first message must use the "user" role`)
		case i == len(messages)-1 && role == RoleAssistant:
			a.fail("This model does not support assistant message prefill. The conversation must end with a user message.")
		case len(blocks) == 0:
			a.fail("%s: all messages must have non-empty content except for the optional final assistant message", message.dotted())
		case blocks[len(blocks)-1].get("type").text() == "thinking":
			a.fail("%s: The final block in an assistant message cannot be `thinking`.", message.dotted())
		}
		for _, block := range blocks {
			kind := block.get("type").text()
			if role == RoleAssistant && among(kind, "tool_result image") || role != RoleAssistant && among(kind, "tool_use thinking") {
				a.fail("%s: `%s` blocks are not permitted in `%s` messages", block.dotted(), kind, role)
			}
			a.block(block)
		}
	}
}

// blocksOf returns content as blocks. A string is short for one block of text.
func blocksOf(content node) []node {
	if content.text() != "" {
		return []node{{content.path + "[0]", object{"type": "text", "text": content.text()}}}
	}
	return content.items()
}

func (a *anthropicRules) block(block node) {
	kind := block.get("type").text()
	known, ok := anthropicBlockFields[kind]
	if !ok {
		a.fail("%s: Input tag '%s' found using 'type' does not match any of the expected tags", block.dotted(), kind)
	}
	a.only(block, known)
	switch kind {
	case "text":
		if text := block.get("text").text(); text == "" {
			a.fail("messages: text content blocks must be non-empty")
		} else if strings.TrimSpace(text) == "" {
			a.fail("messages: text content blocks must contain non-whitespace text")
		}
	case "image":
		a.pictures = append(a.pictures, block.get("source"))
	case "thinking":
		a.require(block.get("thinking"), block.get("signature"))
	case "tool_use":
		a.call(block)
	case "tool_result":
		if block.get("is_error").value == true && len(blocksOf(block.get("content"))) == 0 {
			a.fail("%s.tool_result: content cannot be empty if `is_error` is true", block.dotted())
		}
		for _, inner := range block.get("content").items() {
			a.block(inner)
		}
	}
}

func (a *anthropicRules) call(block node) {
	id := block.get("id").text()
	switch {
	case !isName(id, len(id)):
		a.fail("%s.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'", block.dotted())
	case a.callIDs[id]:
		a.fail("%s: `tool_use` ids must be unique", block.dotted())
	case block.get("input").fields() == nil:
		a.fail("%s.tool_use.input: Input should be a valid dictionary", block.dotted())
	}
	a.callIDs[id] = true
}

func (a *anthropicRules) pictureLimits() {
	if len(a.pictures) > maxPictures {
		a.fail("too many images and documents: %d + 0 > %d", len(a.pictures), maxPictures)
	}
	for _, source := range a.pictures {
		data, claimed := source.get("data").text(), source.get("media_type").text()
		found, ok := decodePicture(data)
		switch {
		case len(data) > maxPictureBytes:
			a.fail("%s.base64: image exceeds 5 MB maximum: %d bytes > %d bytes", source.dotted(), len(data), maxPictureBytes)
		case !ok:
			a.fail("Could not process image")
		case found.mediaType != claimed:
			a.fail("%s.base64.data: Image does not match the provided media type %s", source.dotted(), claimed)
		case found.longestSide > maxPictureSide:
			a.fail("%s.base64.data: At least one of the image dimensions exceed max allowed size: %d pixels", source.dotted(), maxPictureSide)
		case found.longestSide > maxSideAmongMany && len(a.pictures) > manyPictures:
			a.fail("%s.base64.data: At least one of the image dimensions exceed max allowed size for many-image requests: %d pixels", source.dotted(), maxSideAmongMany)
		}
	}
}

// binding is what a thinking block's signature ties it to. Each field is a seal.
type binding struct {
	model string
	// prefix covers the system prompt, the tools and the earlier messages, without thinking or cache marks.
	prefix string
	// previous covers the thinking block before this one, if there was one.
	previous string
}

func (b binding) sign(thinking string) string {
	fields := []string{b.model, b.prefix, b.previous, seal(b.model, b.prefix, b.previous, thinking)}
	return base64.StdEncoding.EncodeToString([]byte(strings.Join(fields, " ")))
}

// bindingOf opens a thinking block's signature. It fails if the signature or the thinking was altered.
func bindingOf(block node) (b binding, ok bool) {
	signature := block.get("signature").text()
	opened, err := base64.StdEncoding.DecodeString(signature)
	fields := strings.Split(string(opened), " ")
	if err != nil || len(fields) != 4 {
		return binding{}, false
	}
	b = binding{fields[0], fields[1], fields[2]}
	return b, b.sign(block.get("thinking").text()) == signature
}

// signatures applies the rules of "Preserved thinking", and leaves in a.binding the place of the reply.
func (a *anthropicRules) signatures() {
	a.binding = binding{model: seal(a.request.Model)}
	for _, part := range append(blocksOf(a.body.get("system")), a.body.get("tools").items()...) {
		a.binding.prefix = seal(a.binding.prefix, unmarked(part))
	}
	for _, message := range a.body.get("messages").items() {
		for _, block := range blocksOf(message.get("content")) {
			if among(block.get("type").text(), "thinking redacted_thinking") {
				a.signature(block)
			} else {
				a.binding.prefix = seal(a.binding.prefix, message.get("role").value, unmarked(block))
			}
		}
	}
}

func (a *anthropicRules) signature(block node) {
	signed, ok := bindingOf(block)
	// The oldest blocks may be left out, but not one between others.
	follows := a.binding.previous == "" || a.binding.previous == signed.previous
	onMismatch := a.body.get("thinking").get("block_binding").get("prefix_mismatch_behavior").text()
	switch {
	case !ok:
		a.fail("%s: Invalid `signature` in `thinking` block", block.dotted())
	case signed.model != a.binding.model:
		// Another model's thinking is dropped without an error.
	case signed.prefix == a.binding.prefix && follows, a.isFamily(unbound):
		a.binding.previous = seal(block.get("signature").value)
	case onMismatch != "drop_block":
		a.fail("%s: Invalid `signature` in `thinking` block. The block is bound to a different conversation. "+
			"Remove the block, or set `thinking.block_binding.prefix_mismatch_behavior` to \"drop_block\".", block.dotted())
	}
}

// unmarked is a block or a tool without its cache marks, which may move from one request to the next.
func unmarked(part node) object {
	fields := maps.Clone(part.fields())
	delete(fields, "cache_control")
	if part.get("content").present() {
		var inner []object
		for _, block := range blocksOf(part.get("content")) {
			inner = append(inner, unmarked(block))
		}
		fields["content"] = inner
	}
	return fields
}
