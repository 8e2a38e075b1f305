package pi

import (
	"cmp"

	"github.com/agent-muster/muster/artifacts"
)

// count records the model call that gave a reply, whether or not it finished.
func (p *protocol) count(reply message) {
	switch reply.StopReason {
	case "aborted":
	case "error":
		if reply.Usage.callUsage("").Tokens() > 0 {
			p.Meter.Accepted(0)
		}
		p.Meter.Failed()
	default:
		p.Meter.Finished()
	}
	usage, _ := p.Meter.Cut(reply.Usage.callUsage(reply.Provider + "/" + reply.Model))
	p.record(usage, reply.Provider, reply.Model)
}

func (p *protocol) CountCutCall() {
	if usage, ok := p.Meter.Cut(artifacts.CallUsage{Model: p.model.name()}); ok {
		p.record(usage, p.model.Provider, p.model.ID)
	}
}

// countAside records calls that are no part of the conversation: a summary, or one that keeps the cache warm.
func (p *protocol) countAside(counts tokens, provider, id string) {
	usage := counts.callUsage(provider + "/" + id)
	usage.Aside = true
	if usage.Tokens() > 0 {
		p.record(usage, provider, id)
	}
}

// record prices what pi has not: a call that was cut, or one of a model that pi takes for free.
func (p *protocol) record(usage artifacts.CallUsage, provider, id string) {
	usage.WindowLimit, usage.Estimate = p.model.ContextWindow, p.subscription
	if usage.Cut || usage.CostUSD == nil {
		listed := usage
		listed.Model = id
		listed = p.Meter.Priced(provider, listed)
		usage.CostUSD = cmp.Or(p.model.cost(usage), listed.CostUSD)
		usage.WindowLimit = listed.WindowLimit
	}
	p.Meter.Record(usage)
}

func (t tokens) callUsage(model string) artifacts.CallUsage {
	usage := artifacts.CallUsage{Model: model, Input: t.Input, Output: t.Output, CacheRead: t.CacheRead, CacheWrite: t.CacheWrite}
	if t.Cost.Total > 0 {
		usage.CostUSD = &t.Cost.Total
	}
	return usage
}

// cost prices a call at pi's own rates for the model. It is nil if pi has none.
func (m model) cost(usage artifacts.CallUsage) *float64 {
	const million = 1e6
	total := float64(usage.Input)*m.Cost.Input + float64(usage.Output)*m.Cost.Output +
		float64(usage.CacheRead)*m.Cost.CacheRead + float64(usage.CacheWrite)*m.Cost.CacheWrite
	if total <= 0 || usage.Model != m.name() {
		return nil
	}
	return new(total / million)
}

// countSubagent records a reply of a subagent, which our extension has passed on.
func (p *protocol) countSubagent(signal signal) {
	reply := signal.Reply
	usage := reply.Usage.callUsage(reply.Provider + "/" + reply.Model)
	usage.Parent, usage.Aside, usage.Cut = signal.Parent, true, reply.StopReason == "aborted"
	p.delegated[signal.Parent] = true
	if usage.Tokens() > 0 {
		p.record(usage, reply.Provider, reply.Model)
	}
}
