package llm

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"
)

// responsesAPI is OpenAI's Responses API. Nothing is stored there, so every request holds the whole conversation.
type responsesAPI struct{}

// commentary is the phase of a message that is said on the way, and is no part of the answer.
const commentary = "commentary"

func (responsesAPI) send(ctx context.Context, client *http.Client, out outgoing) (*http.Response, error) {
	params := responses.ResponseNewParams{Model: out.model.ID, Store: openai.Bool(false)}
	params.SetExtraFields(map[string]any{"stream": true})
	tools, err := offeredTools(out, func(tool Tool, schema map[string]any) responses.ToolUnionParam {
		// Strict, which is this API's default, would make every optional argument a required one.
		function := responses.FunctionToolParam{Name: tool.Name, Description: openai.String(tool.Description), Parameters: schema, Strict: openai.Bool(false)}
		return responses.ToolUnionParam{OfFunction: &function}
	})
	if err != nil {
		return nil, err
	}
	params.Tools = tools
	if out.limit > 0 {
		params.MaxOutputTokens = openai.Int(out.limit)
	}
	if out.has(cacheKey) && out.cacheKey != "" {
		params.PromptCacheKey = openai.String(out.cacheKey)
	}
	params.Reasoning.Effort = shared.ReasoningEffort(out.effort())
	if out.thinks() && out.has(summaries) {
		params.Reasoning.Summary = shared.ReasoningSummaryAuto
	}
	if out.thinks() && out.has(encryptedReasoning) {
		params.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
	}
	var system responses.ResponseInputParam
	if out.system != "" {
		system = append(system, responses.ResponseInputItemParamOfMessage(out.system, responses.EasyInputMessageRoleSystem))
	}
	body, err := requestBody(out, params, "input", system, func(turn int) []responses.ResponseInputItemUnionParam {
		return responsesTurn(out.turns[turn])
	})
	if err != nil {
		return nil, err
	}
	return postOpenAI(ctx, client, out.model.BaseURL, "responses", body)
}

func responsesTurn(turn turn) responses.ResponseInputParam {
	items := responsesReply(turn.reply)
	for _, result := range turn.results {
		items = append(items, responses.ResponseInputItemParamOfFunctionCallOutput(result.Call, result.text()))
	}
	for _, message := range turn.messages {
		content := responses.ResponseInputMessageContentListParam{responses.ResponseInputContentParamOfInputText(message.Text)}
		for _, image := range message.Images {
			picture := responses.ResponseInputImageParam{Detail: responses.ResponseInputImageDetailAuto, ImageURL: openai.String(image.url())}
			content = append(content, responses.ResponseInputContentUnionParam{OfInputImage: &picture})
		}
		items = append(items, responses.ResponseInputItemParamOfMessage(content, responses.EasyInputMessageRoleUser))
	}
	return items
}

// responsesReply gives the items back as they came. The API pairs a reasoning item with the next one by
// their ids, and refuses either without the other.
func responsesReply(parts []pastPart) responses.ResponseInputParam {
	paired := !slices.ContainsFunc(parts, func(part pastPart) bool { return part.Thinking && !holdsReasoning(part.seal.Item) })
	var items responses.ResponseInputParam
	for i, part := range parts {
		if !paired {
			part.seal = part.seal.withoutThinking()
		}
		switch {
		case part.Call != nil:
			call := responses.ResponseInputItemParamOfFunctionCall(part.arguments(), part.Call.ID, part.Call.Name)
			if part.seal.ItemID != "" {
				call.OfFunctionCall.ID = openai.String(part.seal.ItemID)
			}
			items = append(items, call)
		case part.seal.Item != nil && slices.ContainsFunc(parts[i:], func(later pastPart) bool { return !later.Thinking }):
			items = append(items, param.Override[responses.ResponseInputItemUnionParam](part.seal.Item))
		case part.speaks(), part.seal.ItemID != "":
			items = append(items, responsesMessage(part))
		}
	}
	return items
}

// holdsReasoning reports whether an item is more than an id, for which the server would look in vain.
func holdsReasoning(item json.RawMessage) bool {
	reasoning, _ := decode[responsesItem](item) // An item that is missing holds nothing.
	return reasoning.Encrypted != "" || len(reasoning.Content) > 0
}

func responsesMessage(part pastPart) responses.ResponseInputItemUnionParam {
	if part.seal.ItemID == "" {
		item := responses.ResponseInputItemParamOfMessage(part.Text, responses.EasyInputMessageRoleAssistant)
		item.OfMessage.Phase = responses.EasyInputMessagePhase(part.seal.Phase)
		return item
	}
	text := responses.ResponseOutputTextParam{Text: part.Text, Annotations: []responses.ResponseOutputTextAnnotationUnionParam{}}
	content := []responses.ResponseOutputMessageContentUnionParam{{OfOutputText: &text}}
	item := responses.ResponseInputItemParamOfOutputMessage(content, part.seal.ItemID, responses.ResponseOutputMessageStatusCompleted)
	item.OfOutputMessage.Phase = responses.ResponseOutputMessagePhase(part.seal.Phase)
	return item
}
