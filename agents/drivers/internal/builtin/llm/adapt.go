package llm

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/failure"
)

// adaptation changes a trait that a refusal shows to be wrong, since no table knows every server.
type adaptation struct {
	// phrases are in lower case. One of them must be in the refusal.
	phrases    []string
	lose, gain trait
	// change tells the user what is different now.
	change string
}

// adaptations is read from the top. No trait is both lost and gained, so each happens at most once.
var adaptations = []adaptation{
	{phrases: []string{"summar", "display", "include_thoughts", "includethoughts"}, lose: summaries, change: "the model's thinking is not shown"},
	{phrases: []string{"encrypted content", "encrypted_content", "'include'"}, lose: encryptedReasoning, change: "the model's reasoning is not kept between calls"},
	{phrases: []string{"eager_input_streaming", "tool_stream"}, lose: eagerInput, change: "a call's arguments are not streamed"},
	{phrases: []string{"cache_control"}, lose: cacheMarks, change: "the prompt is not marked for caching"},
	{phrases: []string{"prompt_cache_key"}, lose: cacheKey, change: "the prompt has no cache key"},
	{phrases: []string{"stream_options"}, lose: usageOption, change: "the counts of tokens are not asked for"},
	{phrases: []string{"use 'max_completion_tokens'"}, lose: oldOutputLimit, change: "the reply's limit is sent as max_completion_tokens"},
	{phrases: []string{"at the top level"}, gain: plainSchemas, change: "the alternatives at the top of a tool's schema are sent as its description"},
	{phrases: []string{"must be passed back", "reasoning_content is missing", "missing `reasoning_content`"}, gain: needsReasoning, change: "every reply goes back with reasoning_content"},
	{
		phrases: []string{"'reasoning' is unsupported", "'reasoning_content' is unsupported", ".reasoning: extra", ".reasoning_content: extra", "reasoning_content' is not"},
		lose:    takesReasoning, change: "the model's thinking does not go back to it",
	},
}

// adapt changes how the client speaks, if that may end the refusal, and says how. It returns "" if it cannot.
func (c *Client) adapt(refusal *RefusalError, request Request) string {
	report := refusal.report
	ofRequest := refusal.Failure == agents.Rejected || refusal.Failure == agents.Unsuitable
	if !ofRequest || refusal.Cause != "" || report.Status == http.StatusForbidden {
		return ""
	}
	for _, a := range adaptations {
		changed := c.dialect.traits&^a.lose | a.gain
		if changed != c.dialect.traits && report.Says(a.phrases...) {
			c.dialect.traits = changed
			return a.change
		}
	}
	if change := c.adaptOutputLimit(report, c.outputLimit(request.Tokens)); change != "" {
		return change
	}
	// With no level, all that the request says of thinking is that it wants to see it.
	if c.level == "" && c.model.Thinks && report.Says("thinking", "reasoning") && c.dialect.has(summaries|encryptedReasoning) {
		c.dialect.traits &^= summaries | encryptedReasoning
		return "the model's thinking is not asked for"
	}
	return c.adaptLevel(refusal)
}

// adaptOutputLimit lowers the reply's limit, once, if the provider has refused it and named its own.
// That is the largest number in its words that is below what was sent.
func (c *Client) adaptOutputLimit(report failure.Report, sent int64) string {
	// A smaller number is a status, or the start of a range.
	const least = 512
	if c.mostOutput != 0 || !report.Says("max_tokens", "max_completion_tokens", "max_output_tokens", "maxoutputtokens") {
		return ""
	}
	for word := range strings.FieldsSeq(report.Message) {
		number, err := strconv.ParseInt(strings.Trim(word, "`'\"()[].,;:"), 10, 64)
		if report.Says("(exclusive)") {
			number--
		}
		if err == nil && number >= least && number < sent-1 {
			c.mostOutput = max(c.mostOutput, number)
		}
	}
	if c.mostOutput == 0 {
		return ""
	}
	return fmt.Sprintf("a reply is limited to %d tokens", c.mostOutput)
}

// adaptLevel moves a level that the provider has refused by name towards those that every model takes.
func (c *Client) adaptLevel(refusal *RefusalError) string {
	steps := []struct {
		from, to string
		names    []string
	}{
		{"off", "minimal", []string{"'none'", `"none"`, "`none`", "disabled", "budget 0"}},
		{"minimal", "low", []string{"minimal"}},
		{"xhigh", "high", []string{"xhigh"}},
		{"max", "xhigh", []string{"'max'", `"max"`, "`max`"}},
	}
	for _, step := range steps {
		if step.from == c.level && refusal.report.Says(step.names...) {
			c.level = c.dialect.nearestLevel(step.to)
			return fmt.Sprintf("the thinking level is %s, not %s", c.level, step.from)
		}
	}
	return ""
}
