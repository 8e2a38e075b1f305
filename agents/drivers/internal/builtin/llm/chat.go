package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/shared"
)

// chatAPI is OpenAI's Chat Completions API, which most other providers speak too.
type chatAPI struct{}

type chatMessage = openai.ChatCompletionMessageParamUnion

// The fields of a message in which chat servers put the thinking.
const (
	reasoningField        = "reasoning"
	reasoningContentField = "reasoning_content"
)

func (chatAPI) send(ctx context.Context, client *http.Client, out outgoing) (*http.Response, error) {
	params := openai.ChatCompletionNewParams{Model: out.model.ID}
	tools, err := offeredTools(out, func(tool Tool, schema map[string]any) openai.ChatCompletionToolUnionParam {
		function := shared.FunctionDefinitionParam{Name: tool.Name, Description: openai.String(tool.Description), Parameters: schema}
		return openai.ChatCompletionFunctionTool(function)
	})
	if err != nil {
		return nil, err
	}
	params.Tools = tools
	switch {
	case out.limit > 0 && out.has(oldOutputLimit):
		params.MaxTokens = openai.Int(out.limit)
	case out.limit > 0:
		params.MaxCompletionTokens = openai.Int(out.limit)
	}
	if out.has(usageOption) {
		params.StreamOptions.IncludeUsage = openai.Bool(true)
	}
	if out.has(cacheKey) && out.cacheKey != "" {
		params.PromptCacheKey = openai.String(out.cacheKey)
	}
	params.SetExtraFields(chatFields(out))
	body, err := requestBody(out, params, "messages", chatSystem(out), func(turn int) []chatMessage { return chatTurn(out, turn) })
	if err != nil {
		return nil, err
	}
	return postOpenAI(ctx, client, out.model.BaseURL, "chat/completions", body)
}

// chatFields returns the fields that the SDK's request lacks, or that only some servers take.
func chatFields(out outgoing) map[string]any {
	fields := map[string]any{"stream": true}
	if out.has(eagerInput) && len(out.tools) > 0 {
		fields["tool_stream"] = true
	}
	switch {
	case out.level == "":
		return fields
	case out.has(levelSwitch) && out.level == "off":
		fields["thinking"] = map[string]string{"type": "disabled"}
		return fields
	case out.has(levelSwitch):
		fields["thinking"] = map[string]string{"type": "enabled"}
	case out.has(levelNested):
		fields["reasoning"] = map[string]string{"effort": out.effort()}
	}
	if out.has(levelEffort) {
		fields["reasoning_effort"] = out.effort()
	}
	return fields
}

func chatSystem(out outgoing) []chatMessage {
	switch {
	case out.system == "":
		return nil
	case out.marksCache():
		return []chatMessage{openai.SystemMessage([]openai.ChatCompletionContentPartTextParam{markedText(out.system)})}
	}
	return []chatMessage{openai.SystemMessage(out.system)}
}

func chatTurn(out outgoing, i int) []chatMessage {
	turn := out.turns[i]
	if turn.reply != nil {
		return []chatMessage{chatReply(out, turn.reply)}
	}
	var messages []chatMessage
	for j, result := range turn.results {
		if out.marksTurn(i) && j == len(turn.results)-1 && turn.messages == nil {
			messages = append(messages, openai.ToolMessage([]openai.ChatCompletionContentPartTextParam{markedText(result.text())}, result.Call))
		} else {
			messages = append(messages, openai.ToolMessage(result.text(), result.Call))
		}
	}
	for j, message := range turn.messages {
		messages = append(messages, chatUserMessage(message, out.marksTurn(i) && j == len(turn.messages)-1))
	}
	return messages
}

// markedText is a text with Anthropic's mark for the cache, which gateways pass on.
func markedText(text string) openai.ChatCompletionContentPartTextParam {
	part := openai.ChatCompletionContentPartTextParam{Text: text}
	part.SetExtraFields(map[string]any{"cache_control": json.RawMessage(`{"type":"ephemeral"}`)})
	return part
}

// chatUserMessage is a plain string where it can be, since some servers take nothing else.
func chatUserMessage(message Message, marked bool) chatMessage {
	if !marked && message.Images == nil {
		return openai.UserMessage(message.Text)
	}
	parts := []openai.ChatCompletionContentPartUnionParam{openai.TextContentPart(message.Text)}
	if marked {
		parts[0].OfText = new(markedText(message.Text))
	}
	for _, image := range message.Images {
		parts = append(parts, openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{URL: image.url()}))
	}
	return openai.UserMessage(parts)
}

func chatReply(out outgoing, parts []pastPart) chatMessage {
	var reply openai.ChatCompletionAssistantMessageParam
	var text strings.Builder
	for _, part := range parts {
		switch {
		case part.Call != nil:
			reply.ToolCalls = append(reply.ToolCalls, chatCall(part, out.has(signsCalls) && reply.ToolCalls == nil))
		case !part.Thinking:
			text.WriteString(part.Text)
		}
	}
	if strings.TrimSpace(text.String()) != "" {
		reply.Content.OfString = openai.String(text.String())
	}
	reply.SetExtraFields(chatThinking(out, parts))
	return chatMessage{OfAssistant: &reply}
}

func chatCall(part pastPart, needsSignature bool) openai.ChatCompletionMessageToolCallUnionParam {
	call := openai.ChatCompletionMessageFunctionToolCallParam{ID: part.Call.ID}
	call.Function.Name, call.Function.Arguments = part.Call.Name, part.arguments()
	extra := part.seal.Extra
	if extra == nil && needsSignature {
		extra = json.RawMessage(`{"google":{"thought_signature":"` + standInSignature + `"}}`)
	}
	if extra != nil {
		call.SetExtraFields(map[string]any{"extra_content": extra})
	}
	return openai.ChatCompletionMessageToolCallUnionParam{OfFunction: &call}
}

// chatThinking returns the fields that give a reply's thinking back as it came.
func chatThinking(out outgoing, parts []pastPart) map[string]any {
	if !out.has(takesReasoning) {
		return nil
	}
	usual := reasoningContentField
	if out.has(saysReasoning) {
		usual = reasoningField
	}
	texts := map[string]string{}
	if out.has(needsReasoning) {
		texts[reasoningContentField] = ""
	}
	var details []json.RawMessage
	for _, part := range parts {
		details = append(details, part.seal.Details...)
		// Thinking that came only as details goes back only so.
		if part.Thinking && part.Text != "" && (part.seal.Field != "" || part.seal.Details == nil) {
			texts[cmp.Or(part.seal.Field, usual)] += part.Text
		}
	}
	fields := map[string]any{}
	for name, text := range texts {
		fields[name] = text
	}
	if details != nil {
		fields["reasoning_details"] = details
	}
	return fields
}
