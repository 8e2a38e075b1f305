package acp

import (
	"maps"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/artifacts"
)

// tally turns what an agent says of its usage into the usage of each model call.
type tally struct {
	*child.Session
	counts      counting
	thinksApart bool

	model  string
	window int64
	// sizes holds the size of the context at each model call that is not yet counted.
	sizes []int64
	// before is the total of the process that is in the log.
	before artifacts.CallUsage
	// total is the agent's own cost of the conversation, if it gives one, and counted the part that is in the log.
	total   *float64
	counted float64
}

// measured takes a usage_update.
func (t *tally) measured(u update) {
	t.window = u.Size
	if u.Used > 0 && t.counts != eachCall {
		t.sizes = append(t.sizes, u.Used)
	}
	if u.Cost != nil && u.Cost.Currency == "USD" {
		t.total = &u.Cost.Amount
	}
}

func (t *tally) read(given tokens) artifacts.CallUsage {
	usage := artifacts.CallUsage{
		Input: given.InputTokens, Output: given.OutputTokens, CacheRead: given.CachedReadTokens, CacheWrite: given.CachedWriteTokens,
	}
	// The total shows whether the cached tokens are among those of the input.
	if given.InputTokens+given.OutputTokens+given.ThoughtTokens >= given.TotalTokens {
		usage.Input = max(0, usage.Input-usage.CacheRead-usage.CacheWrite)
	}
	if t.thinksApart {
		usage.Output += given.ThoughtTokens
	}
	return usage
}

// countCall records a model call that has finished.
func (t *tally) countCall(given tokens) {
	t.Meter.Finished()
	t.record(t.read(given))
}

// countTurn records the calls of a prompt that has ended.
func (t *tally) countTurn(outcome result) {
	if models := outcome.Meta.Quota.Models; len(models) > 0 {
		t.model = models[len(models)-1].Model
	}
	var usage artifacts.CallUsage
	switch {
	case t.counts == eachCall:
	case outcome.Usage == nil && t.counts == wholeTurn && t.total == nil:
		t.estimate()
	case outcome.Usage == nil:
	case t.counts == wholeProcess:
		total := t.read(*outcome.Usage)
		usage, t.before = subtract(total, t.before), total
	default:
		usage = t.read(*outcome.Usage)
	}
	if t.total != nil {
		// A total that has fallen has begun again, in a new process.
		if *t.total < t.counted {
			t.counted = 0
		}
		usage.CostUSD, t.counted, t.total = new(*t.total-t.counted), *t.total, nil
	}
	for _, call := range divide(usage, t.sizes) {
		t.record(call)
	}
	t.sizes = nil
}

// estimate records the calls whose counts will never come, by the size of each one's context.
func (t *tally) estimate() {
	for _, size := range t.sizes {
		t.record(artifacts.CallUsage{Input: size, Estimate: true})
	}
	t.sizes = nil
}

// countCut records what a turn has left uncounted. lost is set if its prompt will have no result.
func (t *tally) countCut(lost bool) {
	if lost {
		t.estimate()
	}
	if usage, ok := t.Meter.Cut(artifacts.CallUsage{Model: t.model}); ok {
		usage.CostUSD = nil // That is the last record's price for a token, and it may hold a whole turn's cost.
		t.record(usage)
	}
}

func subtract(a, b artifacts.CallUsage) artifacts.CallUsage {
	return artifacts.CallUsage{
		Input: max(0, a.Input-b.Input), Output: max(0, a.Output-b.Output),
		CacheRead: max(0, a.CacheRead-b.CacheRead), CacheWrite: max(0, a.CacheWrite-b.CacheWrite),
	}
}

// divide shares a turn's usage among its calls by their sizes, so that the last shows how full the window is.
// The sum stays exact.
func divide(whole artifacts.CallUsage, sizes []int64) []artifacts.CallUsage {
	if len(sizes) < 2 || whole.CostUSD != nil {
		return []artifacts.CallUsage{whole}
	}
	var left float64
	for _, size := range sizes {
		left += float64(size)
	}
	var calls []artifacts.CallUsage
	for _, size := range sizes[:len(sizes)-1] {
		share := func(count int64) int64 { return min(count, int64(float64(count)*float64(size)/left)) }
		call := artifacts.CallUsage{
			Input: share(whole.Input), Output: share(whole.Output), CacheRead: share(whole.CacheRead), CacheWrite: share(whole.CacheWrite),
		}
		calls, whole, left = append(calls, call), subtract(whole, call), left-float64(size)
	}
	return append(calls, whole)
}

func (t *tally) record(usage artifacts.CallUsage) {
	usage.Model, usage.WindowLimit = t.model, t.window
	if usage.CostUSD == nil {
		usage.CostUSD = t.price(usage)
		// The catalogue's price is not what a plan is charged.
		usage.Estimate = true
	} else if usage.Tokens() == 0 && *usage.CostUSD > 0 {
		usage.Aside = true // Only such a record may have a cost and no tokens.
	}
	t.Meter.Record(usage)
}

// price looks for the model under its own provider, then the user's, then those who make models.
func (t *tally) price(usage artifacts.CallUsage) *float64 {
	providers := append(slices.Sorted(maps.Keys(t.Spec.Settings.Providers)), "gemini", "anthropic", "openai")
	if provider, id, ok := strings.Cut(usage.Model, "/"); ok {
		providers, usage.Model = append([]string{provider}, providers...), id
	}
	for _, provider := range providers {
		if cost := t.Meter.Priced(provider, usage).CostUSD; cost != nil {
			return cost
		}
	}
	return nil
}
