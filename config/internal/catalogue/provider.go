package catalogue

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The bounds on asking a provider for its list, which a launch waits for.
const (
	listTimeout = 10 * time.Second
	maxPages    = 50
)

var errNoList = errors.New("its answer is not a list of models")

// Provider is a server that can be asked for its models.
type Provider struct {
	// API is as in the settings. Key may be empty.
	Name, API, BaseURL, Key string
	Proxy                   Proxy
}

// listAPI is how one API lists its models.
type listAPI struct {
	address string
	header  http.Header
	// firstPage is the query of the first page, and cursor the parameter that asks for a later one.
	firstPage url.Values
	cursor    string
	parse     func([]byte) (page, error)
}

type page struct {
	models []listedModel
	// next is the cursor of the next page, if there is one.
	next string
}

type listedModel struct {
	id    string
	entry Entry
}

func (p Provider) listAPI() listAPI {
	api := listAPI{address: p.BaseURL + "/models", header: http.Header{}, firstPage: url.Values{}, cursor: "after", parse: parseDataPage}
	keyHeader, key := "Authorization", "Bearer "+p.Key
	switch p.API {
	case "anthropic":
		api.address = strings.TrimSuffix(p.BaseURL, "/v1") + "/v1/models"
		api.header.Set("Anthropic-Version", "2023-06-01")
		api.firstPage.Set("limit", "1000")
		api.cursor = "after_id"
		keyHeader, key = "X-Api-Key", p.Key
	case "gemini":
		api.address = strings.TrimSuffix(p.BaseURL, "/v1beta") + "/v1beta/models"
		api.firstPage.Set("pageSize", "1000")
		api.cursor, api.parse = "pageToken", parseGeminiPage
		keyHeader, key = "X-Goog-Api-Key", p.Key
	}
	if p.Key != "" {
		api.header.Set(keyHeader, key)
	}
	return api
}

// List asks the provider for its models. It follows no redirect, so the key goes to BaseURL alone.
func (p Provider) List(ctx context.Context) (Table, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	client := newClient(p.Proxy, func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse })
	api := p.listAPI()
	query := api.firstPage
	var table Table
	for range maxPages {
		body, err := get(ctx, client, strings.TrimSuffix(api.address+"?"+query.Encode(), "?"), api.header)
		if err != nil {
			return Table{}, err
		}
		listed, err := api.parse(body)
		if err != nil {
			return Table{}, err
		}
		table.addListed(p.Name, listed.models)
		if len(table.names) > maxModels {
			break
		}
		if listed.next == "" {
			return table, nil
		}
		query.Set(api.cursor, listed.next)
	}
	return Table{}, fmt.Errorf("its list is over the limit of %d pages or %d models", maxPages, maxModels)
}

// addListed leaves out a model whose id or facts are out of bounds.
func (t *Table) addListed(provider string, models []listedModel) {
	for _, model := range models {
		if validID(model.id) && model.entry.valid() {
			t.add(provider+"/"+model.id, model.entry)
		}
	}
}

// dataModel is a model in a list of OpenAI's or Anthropic's API. OpenAI itself gives only the id, and
// each other server adds fields of its own.
type dataModel struct {
	ID string `json:"id"`
	// Anthropic's.
	MaxInputTokens int64 `json:"max_input_tokens"`
	MaxTokens      int64 `json:"max_tokens"`
	Capabilities   struct {
		ImageInput support            `json:"image_input"`
		Thinking   support            `json:"thinking"`
		Effort     map[string]support `json:"effort"`
	} `json:"capabilities"`
	// Groq's and vLLM's.
	ContextWindow       int64 `json:"context_window"`
	MaxCompletionTokens int64 `json:"max_completion_tokens"`
	MaxModelLen         int64 `json:"max_model_len"`
	// OpenRouter's.
	ContextLength int64 `json:"context_length"`
	TopProvider   struct {
		MaxCompletionTokens int64 `json:"max_completion_tokens"`
	} `json:"top_provider"`
	Architecture struct {
		InputModalities []string `json:"input_modalities"`
	} `json:"architecture"`
	Pricing tokenPrices `json:"pricing"`
}

type support struct {
	Supported *bool `json:"supported"`
}

func (s support) or(unknown bool) bool {
	if s.Supported == nil {
		return unknown
	}
	return *s.Supported
}

// tokenPrices are dollars for one token, as text.
type tokenPrices struct {
	Prompt     string `json:"prompt"`
	Completion string `json:"completion"`
	CacheRead  string `json:"input_cache_read"`
	CacheWrite string `json:"input_cache_write"`
}

// decodeLoosely leaves a field unset where a server has given its name to a value of another type.
func decodeLoosely(body []byte, into any) error {
	err := json.Unmarshal(body, into)
	if _, otherType := errors.AsType[*json.UnmarshalTypeError](err); otherType {
		return nil
	}
	return err
}

func parseDataPage(body []byte) (page, error) {
	var list struct {
		Data    []dataModel `json:"data"`
		HasMore bool        `json:"has_more"`
		LastID  string      `json:"last_id"`
	}
	if decodeLoosely(body, &list) != nil || list.Data == nil {
		return page{}, errNoList
	}
	var result page
	for _, model := range list.Data {
		result.models = append(result.models, listedModel{model.ID, model.entry()})
	}
	if list.HasMore {
		result.next = list.LastID
	}
	return result, nil
}

func (m dataModel) entry() Entry {
	window := cmp.Or(m.MaxInputTokens, m.ContextLength, m.ContextWindow, m.MaxModelLen)
	levels := slices.DeleteFunc(effortLevels(), func(level string) bool { return !m.Capabilities.Effort[level].or(false) })
	return Entry{
		Context:   window,
		MaxOutput: replyLimit(window, cmp.Or(m.MaxTokens, m.MaxCompletionTokens, m.TopProvider.MaxCompletionTokens)),
		Thinks:    m.Capabilities.Thinking.or(true),
		Sees:      m.Capabilities.ImageInput.or(slices.Contains(m.Architecture.InputModalities, "image")),
		Levels:    strings.Join(levels, " "),
		Prices:    m.prices(),
	}
}

// prices returns nil for a router, whose price is listed as -1.
func (m dataModel) prices() []Rates {
	const dearest = 1e6
	var rates []float64
	for _, text := range []string{m.Pricing.Prompt, m.Pricing.Completion, cmp.Or(m.Pricing.CacheRead, "0"), cmp.Or(m.Pricing.CacheWrite, "0")} {
		perToken, err := strconv.ParseFloat(text, 64)
		perMillion := perToken * 1e6
		plausible := perMillion >= 0 && perMillion < dearest
		if err != nil || !plausible {
			return nil
		}
		rates = append(rates, perMillion)
	}
	usual := Rates{Input: rates[0], Output: rates[1], CacheRead: rates[2], CacheWrite: rates[3]}
	if !isPrice(m.ID, usual) {
		return nil
	}
	return []Rates{usual}
}

func parseGeminiPage(body []byte) (page, error) {
	var list struct {
		Models []struct {
			Name             string   `json:"name"`
			InputTokenLimit  int64    `json:"inputTokenLimit"`
			OutputTokenLimit int64    `json:"outputTokenLimit"`
			Methods          []string `json:"supportedGenerationMethods"`
			Thinking         bool     `json:"thinking"`
		} `json:"models"`
		NextPageToken string `json:"nextPageToken"`
	}
	if decodeLoosely(body, &list) != nil {
		return page{}, errNoList
	}
	result := page{next: list.NextPageToken}
	for _, model := range list.Models {
		if model.Methods != nil && !slices.Contains(model.Methods, "generateContent") {
			continue
		}
		// The list does not say which models take images, and Gemini's do.
		entry := Entry{Context: model.InputTokenLimit, MaxOutput: model.OutputTokenLimit, Thinks: model.Thinking, Sees: true}
		result.models = append(result.models, listedModel{strings.TrimPrefix(model.Name, "models/"), entry})
	}
	return result, nil
}
