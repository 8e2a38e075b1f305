package llm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
)

// geminiAPI is Google's Gemini API. Its SDK would bring gRPC and a cloud login for this one call, so the shapes are here.
type geminiAPI struct{}

const (
	// standInSignature is what Gemini takes in place of a signature, on a call that has none.
	standInSignature = "skip_thought_signature_validator"
	// mostGeminiBudget is the largest budget for thinking that every Gemini 2 takes.
	mostGeminiBudget = 24_576
)

// geminiRequest lacks its contents, which requestBody adds.
type geminiRequest struct {
	System *geminiContent `json:"systemInstruction,omitempty"`
	Tools  []geminiTools  `json:"tools,omitempty"`
	Config struct {
		Limit    int64          `json:"maxOutputTokens,omitempty"`
		Thinking geminiThinking `json:"thinkingConfig,omitzero"`
	} `json:"generationConfig"`
}

type geminiThinking struct {
	Shown  bool   `json:"includeThoughts,omitempty"`
	Budget *int64 `json:"thinkingBudget,omitempty"`
	Level  string `json:"thinkingLevel,omitempty"`
}

type geminiTools struct {
	Functions []geminiFunction `json:"functionDeclarations"`
}

type geminiFunction struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// The older field, parameters, takes only a subset of JSON Schema.
	Schema json.RawMessage `json:"parametersJsonSchema"`
}

type geminiContent struct {
	Role  string       `json:"role,omitempty"`
	Parts []geminiPart `json:"parts"`
}

type geminiPart struct {
	// Text is a pointer because a signature can come on an empty one.
	Text      *string       `json:"text,omitempty"`
	Thought   bool          `json:"thought,omitempty"`
	Signature string        `json:"thoughtSignature,omitempty"`
	Picture   *geminiBlob   `json:"inlineData,omitempty"`
	Call      *geminiCall   `json:"functionCall,omitempty"`
	Result    *geminiResult `json:"functionResponse,omitempty"`
}

type geminiBlob struct {
	MediaType string `json:"mimeType"`
	Data      []byte `json:"data"`
}

type geminiCall struct {
	ID   string          `json:"id,omitempty"`
	Name string          `json:"name"`
	Args json.RawMessage `json:"args,omitempty"`
}

type geminiResult struct {
	ID       string `json:"id,omitempty"`
	Name     string `json:"name"`
	Response struct {
		Result string `json:"result"`
	} `json:"response"`
}

func (geminiAPI) send(ctx context.Context, client *http.Client, out outgoing) (*http.Response, error) {
	body, err := geminiBody(out)
	if err != nil {
		return nil, err
	}
	model := url.PathEscape(strings.TrimPrefix(out.model.ID, "models/"))
	address := withoutVersion(out.model.BaseURL, "/v1beta") + "/v1beta/models/" + model + ":streamGenerateContent?alt=sse"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	return client.Do(request)
}

func geminiBody(out outgoing) ([]byte, error) {
	var request geminiRequest
	request.Config.Limit, request.Config.Thinking = out.limit, geminiLevel(out)
	if out.system != "" {
		request.System = &geminiContent{Parts: []geminiPart{{Text: &out.system}}}
	}
	var functions []geminiFunction
	for _, tool := range out.tools {
		functions = append(functions, geminiFunction(tool))
	}
	if functions != nil {
		request.Tools = []geminiTools{{functions}}
	}
	return requestBody(out, request, "contents", nil, func(i int) []geminiContent {
		turn := out.turns[i]
		if turn.reply == nil {
			return geminiUserTurn(turn)
		}
		return []geminiContent{geminiReply(out, turn.reply)}
	})
}

func geminiLevel(out outgoing) geminiThinking {
	thinking := geminiThinking{Shown: out.thinks() && out.has(summaries)}
	switch {
	case out.level == "":
	case out.has(levelInTokens):
		thinking.Budget = new(min(out.budget(), mostGeminiBudget))
	default:
		thinking.Level = strings.ToUpper(out.level)
	}
	return thinking
}

// geminiUserTurn has all the results of a reply in one message, with nothing else.
func geminiUserTurn(turn turn) []geminiContent {
	var contents []geminiContent
	var results []geminiPart
	for _, result := range turn.results {
		response := &geminiResult{ID: result.Call, Name: result.name}
		response.Response.Result = result.text()
		results = append(results, geminiPart{Result: response})
	}
	if results != nil {
		contents = append(contents, geminiContent{Role: "user", Parts: results})
	}
	for _, message := range turn.messages {
		parts := []geminiPart{{Text: &message.Text}}
		for _, image := range message.Images {
			parts = append(parts, geminiPart{Picture: new(geminiBlob(image))})
		}
		contents = append(contents, geminiContent{Role: "user", Parts: parts})
	}
	return contents
}

// geminiReply leaves each signature on the part that had it. A summary of thinking with none is only for people.
func geminiReply(out outgoing, parts []pastPart) geminiContent {
	reply := geminiContent{Role: "model"}
	firstCall, carried := true, ""
	for _, part := range parts {
		sent := geminiPart{Signature: cmp.Or(part.seal.Signature, carried)}
		switch {
		case part.seal.NextSignature != nil:
			carried = part.seal.nextSignature()
			continue
		case part.Call != nil:
			sent.Call = &geminiCall{ID: part.Call.ID, Name: part.Call.Name, Args: json.RawMessage(part.arguments())}
			if firstCall && out.has(signsCalls) {
				sent.Signature = cmp.Or(sent.Signature, standInSignature)
			}
			firstCall = false
		case part.speaks(), part.seal.Signature != "":
			sent.Text, sent.Thought = &part.Text, part.Thinking
		default:
			continue
		}
		reply.Parts, carried = append(reply.Parts, sent), ""
	}
	return reply
}
