package llm

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

// postOpenAI sends a request of either of OpenAI's APIs.
func postOpenAI(ctx context.Context, client *http.Client, base, path string, body []byte) (*http.Response, error) {
	// A client from NewClient would look for the user's own key and organisation.
	sdk := openai.Client{Options: []option.RequestOption{
		option.WithBaseURL(base), option.WithHTTPClient(client), option.WithMaxRetries(0),
	}}
	var response *http.Response
	err := sdk.Post(ctx, path, body, &response)
	return response, err
}

// openAIUsage has the counts of both APIs, under the names that their many servers give them.
type openAIUsage struct {
	Prompt        int64         `json:"prompt_tokens"`
	Input         int64         `json:"input_tokens"`
	Completion    int64         `json:"completion_tokens"`
	Output        int64         `json:"output_tokens"`
	Total         int64         `json:"total_tokens"`
	PromptDetails promptDetails `json:"prompt_tokens_details"`
	InputDetails  promptDetails `json:"input_tokens_details"`
	// DeepSeek and Moonshot each have a name of their own for what was read from the cache.
	CacheHits int64 `json:"prompt_cache_hit_tokens"`
	Cached    int64 `json:"cached_tokens"`

	Cost json.RawMessage
	// With the user's own key behind OpenRouter, Cost is only its fee.
	OwnKey      bool `json:"is_byok"`
	CostDetails struct {
		Upstream float64 `json:"upstream_inference_cost"`
	} `json:"cost_details"`
}

type promptDetails struct {
	CacheRead  int64 `json:"cached_tokens"`
	CacheWrite int64 `json:"cache_write_tokens"`
}

// countIn replaces the reply's counts, unless these are empty.
func (u openAIUsage) countIn(reply *draft) {
	prompt, output := max(u.Prompt, u.Input, 0), max(u.Completion, u.Output, 0)
	if prompt+output == 0 {
		return
	}
	read := max(u.PromptDetails.CacheRead, u.InputDetails.CacheRead, u.CacheHits, u.Cached, 0)
	written := max(u.PromptDetails.CacheWrite, u.InputDetails.CacheWrite, 0)
	// xAI leaves the reasoning out of the output, but not out of the total.
	reply.usage = Usage{Input: max(prompt-read-written, 0), Output: max(output, u.Total-prompt), CacheRead: read, CacheWrite: written}

	var cost float64
	if !isSet(u.Cost) || json.Unmarshal(u.Cost, &cost) != nil || cost < 0 {
		return
	}
	if u.OwnKey {
		cost += max(u.CostDetails.Upstream, 0)
	}
	reply.cost = &cost
}
