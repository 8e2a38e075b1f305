package codex

import "github.com/agent-muster/muster/artifacts"

// count records a model call that has finished. Codex tells of it only once that call's tools have returned.
func (p *protocol) count(params params) {
	usage := params.TokenUsage
	last := usage.Last
	// A resume repeats the last event, and so can news of the rate limits.
	repeated := p.turn == "" || params.TurnID != p.turn || usage.Total.TotalTokens == p.counted
	p.counted = usage.Total.TotalTokens
	// An event with no tokens only tells how full the window is.
	if repeated || last.InputTokens+last.OutputTokens == 0 {
		return
	}
	if !p.spoke {
		p.answer = ""
	}
	p.spoke, p.replied = false, false
	p.Transcript.EndReply()
	p.Meter.Finished()
	call := last.callUsage(p.model)
	call.WindowLimit, call.Aside = usage.ModelContextWindow, p.compacting
	p.record(call)
	// Codex does not announce a request. One follows a call that gave no answer.
	if p.answer == "" && !p.compacting {
		p.Meter.Sent()
	}
}

func (t tokens) callUsage(model string) artifacts.CallUsage {
	return artifacts.CallUsage{
		Model: model, Output: t.OutputTokens, CacheRead: t.CachedInputTokens, CacheWrite: t.CacheWriteInputTokens,
		Input: max(0, t.InputTokens-t.CachedInputTokens-t.CacheWriteInputTokens),
	}
}

func (p *protocol) CountCutCall() {
	if usage, ok := p.Meter.Cut(artifacts.CallUsage{Model: p.model}); ok {
		p.record(usage)
	}
}

// record prices a call from the catalogue, since Codex gives no cost.
func (p *protocol) record(usage artifacts.CallUsage) {
	usage.Estimate = p.subscription
	usage = p.Meter.Priced(p.provider, usage)
	if usage.CostUSD == nil {
		// A provider of the user's own is most often a gateway to OpenAI's models.
		usage = p.Meter.Priced(builtinProvider, usage)
		usage.Estimate = true
	}
	p.Meter.Record(usage)
}
