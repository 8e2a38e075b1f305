package llm

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/option"
	"github.com/anthropics/anthropic-sdk-go/packages/param"
)

// anthropicAPI is Anthropic's Messages API.
type anthropicAPI struct{}

// leastBudget is the smallest budget for thinking that the API takes.
const leastBudget = 1024

func (anthropicAPI) send(ctx context.Context, client *http.Client, out outgoing) (*http.Response, error) {
	params, err := anthropicParams(out)
	if err != nil {
		return nil, err
	}
	params.SetExtraFields(map[string]any{"stream": true})
	body, err := requestBody(out, params, "messages", nil, func(turn int) []anthropic.MessageParam {
		return []anthropic.MessageParam{anthropicMessage(out, turn)}
	})
	if err != nil {
		return nil, err
	}
	// A client from NewClient would look for the user's own key and profile.
	sdk := anthropic.Client{Options: []option.RequestOption{
		option.WithBaseURL(withoutVersion(out.model.BaseURL, "/v1")), option.WithHTTPClient(client), option.WithMaxRetries(0),
	}}
	var response *http.Response
	err = sdk.Post(ctx, "v1/messages", body, &response)
	return response, err
}

// withoutVersion is for the APIs whose paths have the version, which people often write in the address too.
func withoutVersion(base, version string) string {
	return strings.TrimSuffix(strings.TrimRight(base, "/"), version)
}

func anthropicParams(out outgoing) (anthropic.MessageNewParams, error) {
	params := anthropic.MessageNewParams{Model: out.model.ID, MaxTokens: out.limit}
	params.Thinking, params.OutputConfig.Effort = anthropicThinking(out)
	if out.system != "" {
		params.System = []anthropic.TextBlockParam{{Text: out.system}}
		if out.marksCache() {
			params.System[0].CacheControl = anthropic.NewCacheControlEphemeralParam()
		}
	}
	tools, err := offeredTools(out, func(tool Tool, schema map[string]any) anthropic.ToolUnionParam {
		offered := anthropic.ToolParam{
			Name: tool.Name, Description: anthropic.String(tool.Description), InputSchema: param.Override[anthropic.ToolInputSchemaParam](schema),
		}
		if out.has(eagerInput) {
			offered.EagerInputStreaming = anthropic.Bool(true)
		}
		return anthropic.ToolUnionParam{OfTool: &offered}
	})
	params.Tools = tools
	return params, err
}

func anthropicMessage(out outgoing, i int) anthropic.MessageParam {
	turn := out.turns[i]
	if turn.reply != nil {
		return anthropic.NewAssistantMessage(anthropicReply(turn.reply)...)
	}
	blocks := anthropicUserTurn(turn)
	if out.marksTurn(i) {
		*blocks[len(blocks)-1].GetCacheControl() = anthropic.NewCacheControlEphemeralParam()
	}
	return anthropic.NewUserMessage(blocks...)
}

func anthropicThinking(out outgoing) (thinking anthropic.ThinkingConfigParamUnion, effort anthropic.OutputConfigEffort) {
	shown := out.model.Thinks && out.has(summaries)
	switch {
	case out.level == "off":
		thinking.OfDisabled = new(anthropic.NewThinkingConfigDisabledParam())
	case out.level != "" && out.has(levelInTokens):
		// The budget is part of the reply's limit, and must leave room for the answer.
		thinking.OfEnabled = &anthropic.ThinkingConfigEnabledParam{BudgetTokens: max(min(out.budget(), out.limit*3/4), leastBudget)}
	case out.level != "" || shown && out.has(thinksUnasked):
		thinking.OfAdaptive = &anthropic.ThinkingConfigAdaptiveParam{}
		if shown {
			thinking.OfAdaptive.Display = anthropic.ThinkingConfigAdaptiveDisplaySummarized
		}
		effort = anthropic.OutputConfigEffort(out.level)
	}
	return thinking, effort
}

func anthropicUserTurn(turn turn) []anthropic.ContentBlockParamUnion {
	var blocks []anthropic.ContentBlockParamUnion
	for _, result := range turn.results {
		blocks = append(blocks, anthropic.NewToolResultBlock(result.Call, result.text(), result.Failed))
	}
	for _, message := range turn.messages {
		blocks = append(blocks, anthropic.NewTextBlock(message.Text))
		for _, image := range message.Images {
			blocks = append(blocks, anthropic.NewImageBlockBase64(image.MediaType, image.base64()))
		}
	}
	return blocks
}

func anthropicReply(parts []pastPart) []anthropic.ContentBlockParamUnion {
	var blocks []anthropic.ContentBlockParamUnion
	for _, part := range parts {
		switch {
		case part.Call != nil:
			blocks = append(blocks, anthropic.NewToolUseBlock(part.Call.ID, json.RawMessage(part.arguments()), part.Call.Name))
		case part.seal.Redacted != "":
			blocks = append(blocks, anthropic.NewRedactedThinkingBlock(part.seal.Redacted))
		case part.Thinking:
			blocks = append(blocks, anthropic.NewThinkingBlock(part.seal.Anthropic, part.Text))
		case part.speaks():
			blocks = append(blocks, anthropic.NewTextBlock(part.Text))
		}
	}
	return blocks
}
