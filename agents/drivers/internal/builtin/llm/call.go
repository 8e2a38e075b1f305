package llm

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/anthropic"
	"charm.land/fantasy/providers/google"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

const (
	// anthropicOutput is the reply's limit on a model whose own is unknown. That API demands one.
	anthropicOutput = 16_384
	// leastOutput keeps a wrong estimate of the window from leaving no room to reply.
	leastOutput = 4096
	// foreignSignature is what Gemini takes in place of a signature, on calls that another model made.
	foreignSignature = "skip_thought_signature_validator"
)

func (c *Client) call(request Request) (fantasy.Call, error) {
	call := fantasy.Call{Prompt: c.prompt(request)}
	limit := c.outputLimit(request.Tokens)
	if limit > 0 {
		call.MaxOutputTokens = &limit
	}
	call.ProviderOptions = c.options(limit, request.CacheKey)
	for _, tool := range request.Tools {
		schema, err := c.librarySchema(tool.Schema)
		if err != nil {
			return call, fmt.Errorf("read the schema of tool %s: %w", tool.Name, err)
		}
		call.Tools = append(call.Tools, fantasy.FunctionTool{Name: tool.Name, Description: tool.Description, InputSchema: schema})
	}
	return call, nil
}

// outputLimit is 0 where the server's own limit serves.
func (c *Client) outputLimit(sent int64) int64 {
	limit := c.model.MaxOutput
	if limit == 0 && c.model.API == config.Anthropic {
		limit = anthropicOutput
	}
	if c.model.Context > 0 {
		limit = min(limit, max(c.model.Context-sent-c.model.Context/20, leastOutput))
	}
	return limit
}

// librarySchema makes "required" a []string, since the library drops it in any other form. It keeps the
// order of the properties, which is the order that models write them in, wherever the library lets it.
func (c *Client) librarySchema(data json.RawMessage) (map[string]any, error) {
	schema := map[string]any{"type": "object", "properties": map[string]any{}}
	var typed struct {
		Required   []string
		Properties json.RawMessage
	}
	if err := errors.Join(json.Unmarshal(data, &schema), json.Unmarshal(data, &typed)); err != nil {
		return nil, err
	}
	if typed.Required != nil {
		schema["required"] = typed.Required
	}
	if typed.Properties != nil && c.model.API != config.Gemini {
		schema["properties"] = typed.Properties
	}
	return schema, nil
}

func (c *Client) prompt(request Request) fantasy.Prompt {
	prompt := make(fantasy.Prompt, 0, len(request.Messages)+1)
	if request.System != "" {
		prompt = append(prompt, fantasy.NewSystemMessage(request.System))
	}
	for _, message := range request.Messages {
		switch last := len(prompt) - 1; {
		case message.Reply != nil:
			prompt = append(prompt, fantasy.Message{Role: fantasy.MessageRoleAssistant, Content: c.replyParts(*message.Reply)})
		case message.Result == nil:
			prompt = append(prompt, userMessage(message))
		case last >= 0 && prompt[last].Role == fantasy.MessageRoleTool:
			// Gemini wants all the results of a reply in one message.
			prompt[last].Content = append(prompt[last].Content, resultPart(*message.Result))
		default:
			prompt = append(prompt, fantasy.Message{Role: fantasy.MessageRoleTool, Content: []fantasy.MessagePart{resultPart(*message.Result)}})
		}
	}
	if c.model.API == config.Anthropic && request.CacheKey != "" {
		markForCache(prompt)
	}
	return prompt
}

// markForCache marks the system prompt, which other runs share, the end of the previous request, which
// is read from the cache, and the end of this one, which is written to it.
func markForCache(prompt fantasy.Prompt) {
	mark := fantasy.ProviderOptions{anthropic.Name: &anthropic.ProviderCacheControlOptions{CacheControl: anthropic.CacheControl{Type: "ephemeral"}}}
	for i, message := range slices.Backward(prompt) {
		if message.Role == fantasy.MessageRoleAssistant && i > 0 {
			prompt[i-1].ProviderOptions = mark
			break
		}
	}
	if len(prompt) > 0 {
		prompt[0].ProviderOptions, prompt[len(prompt)-1].ProviderOptions = mark, mark
	}
}

func userMessage(message Message) fantasy.Message {
	files := make([]fantasy.FilePart, len(message.Images))
	for i, image := range message.Images {
		files[i] = fantasy.FilePart{MediaType: image.MediaType, Data: image.Data}
	}
	return fantasy.NewUserMessage(message.Text, files...)
}

func resultPart(result Result) fantasy.MessagePart {
	part := fantasy.ToolResultPart{ToolCallID: result.Call, Output: fantasy.ToolResultOutputContentText{Text: result.Text}}
	if result.Failed {
		// Only Anthropic has a flag for it.
		part.Output = fantasy.ToolResultOutputContentError{Error: errors.New("Error: " + result.Text)}
	}
	return part
}

// replyParts gives a model back its own thinking, and nobody else's.
func (c *Client) replyParts(reply artifacts.Assistant) []fantasy.MessagePart {
	own := reply.Model == c.model.Name()
	vouch := !own && c.model.API == config.Gemini
	var parts []fantasy.MessagePart
	for _, part := range reply.Parts {
		switch {
		case part.Call != nil:
			if vouch {
				parts = append(parts, fantasy.ReasoningPart{ProviderOptions: signature{Gemini: []byte(foreignSignature)}.options()})
				vouch = false
			}
			parts = append(parts, fantasy.ToolCallPart{ToolCallID: part.Call.ID, ToolName: part.Call.Name, Input: objectOrEmpty(part.Call.Args)})
		case part.Thinking && own:
			var s signature
			_ = json.Unmarshal(part.Opaque, &s) // Thinking with no signature is left out by the APIs that want one.
			parts = append(parts, fantasy.ReasoningPart{Text: part.Text, ProviderOptions: s.options()})
		case !part.Thinking && strings.TrimSpace(part.Text) != "":
			parts = append(parts, fantasy.TextPart{Text: part.Text})
		}
	}
	return parts
}

// objectOrEmpty keeps one malformed call from making a provider refuse the conversation for good.
func objectOrEmpty(args string) string {
	if strings.HasPrefix(strings.TrimSpace(args), "{") && json.Valid([]byte(args)) {
		return args
	}
	return "{}"
}

func (s signature) options() fantasy.ProviderOptions {
	switch {
	case len(s.Gemini) > 0:
		return fantasy.ProviderOptions{google.Name: &google.ReasoningMetadata{Signature: string(s.Gemini)}}
	case s.Anthropic != "" || s.Redacted != "":
		return fantasy.ProviderOptions{anthropic.Name: &anthropic.ReasoningOptionMetadata{Signature: s.Anthropic, RedactedData: s.Redacted}}
	}
	return nil
}
