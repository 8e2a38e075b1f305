package llm

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/agent-muster/muster/config"
)

const (
	// anthropicOutput is the reply's limit on a model whose own is unknown. That API demands one.
	anthropicOutput = 16_384
	// leastOutput keeps a wrong estimate of the window from leaving no room to reply.
	leastOutput = 4096
)

// outgoing is a request with every choice made that does not depend on the API's shapes.
type outgoing struct {
	dialect
	model config.Model
	level string
	// limit bounds the reply, in tokens. It is 0 where the server's own limit serves.
	limit    int64
	cacheKey string
	system   string
	tools    []Tool
	conversation
}

func (c *Client) prepare(request Request) outgoing {
	return outgoing{
		dialect: c.dialect, model: c.model, level: c.level, limit: c.outputLimit(request.Tokens),
		cacheKey: request.CacheKey, system: request.System, tools: request.Tools, conversation: c.replay(request),
	}
}

func (c *Client) outputLimit(sent int64) int64 {
	limit := cmp.Or(c.mostOutput, c.model.MaxOutput)
	if limit == 0 && c.model.API == config.Anthropic {
		limit = anthropicOutput
	}
	if c.model.Context > 0 {
		limit = min(limit, max(c.model.Context-sent-c.model.Context/20, leastOutput))
	}
	return limit
}

// thinks reports whether the model may think in this call.
func (o outgoing) thinks() bool { return o.model.Thinks && o.level != "off" }

// effort is the level in OpenAI's words.
func (o outgoing) effort() string {
	if o.level == "off" {
		return "none"
	}
	return o.level
}

// budget is the level in tokens, for the models that take no word for it.
func (o outgoing) budget() int64 {
	switch o.level {
	case "off":
		return 0
	case "minimal":
		return 1024
	case "low":
		return 4096
	case "medium":
		return 10_240
	case "high":
		return 20_480
	}
	return 32_768
}

// marksCache reports whether the request has marks for the cache. The system prompt, which other runs
// share, then has one.
func (o outgoing) marksCache() bool { return o.has(cacheMarks) && o.cacheKey != "" }

// marksTurn reports whether a turn ends with a mark: the end of the previous request, which is read from
// the cache, or the end of this one, which is written to it.
func (o outgoing) marksTurn(i int) bool {
	last := len(o.turns) - 1
	return o.marksCache() && o.turns[i].reply == nil && (i == last || i == last-2)
}

// schemaOf returns a tool's schema with each keyword as it was written, which keeps the order of the
// properties. It is a map of any because the SDKs take that.
func (o outgoing) schemaOf(tool Tool) (map[string]any, error) {
	var keywords map[string]json.RawMessage
	if err := json.Unmarshal(tool.Schema, &keywords); err != nil {
		return nil, fmt.Errorf("read the schema of tool %s: %w", tool.Name, err)
	}
	schema := map[string]any{"type": "object", "properties": struct{}{}}
	for keyword, value := range keywords {
		schema[keyword] = value
	}
	if !o.has(plainSchemas) {
		return schema, nil
	}
	var moved []string
	for _, keyword := range []string{"anyOf", "oneOf", "allOf", "enum", "not"} {
		if value, ok := keywords[keyword]; ok {
			moved = append(moved, fmt.Sprintf("%q: %s", keyword, value))
			delete(schema, keyword)
		}
	}
	if moved != nil {
		schema["description"] = "The arguments must also fit this JSON Schema: {" + strings.Join(moved, ", ") + "}"
	}
	return schema, nil
}

// arguments keeps one malformed call from making a provider refuse the conversation for good.
func (p pastPart) arguments() string {
	if args := p.Call.Args; strings.HasPrefix(strings.TrimSpace(args), "{") && json.Valid([]byte(args)) {
		return args
	}
	return "{}"
}

// text is the result for an API that has no flag for a failure.
func (r pastResult) text() string {
	if r.Failed {
		return "Error: " + r.Text
	}
	return r.Text
}

func (i Image) base64() string { return base64.StdEncoding.EncodeToString(i.Data) }

func (i Image) url() string { return "data:" + i.MediaType + ";base64," + i.base64() }
