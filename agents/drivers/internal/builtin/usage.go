package builtin

import (
	"github.com/agent-muster/muster/agents/drivers/internal/builtin/llm"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// usageOf is what a call that ended has used.
func usageOf(model config.Model, request llm.Request, reply llm.Reply) *artifacts.CallUsage {
	// A call with no counts was not free, and must not slip past the budgets.
	guessed := reply.Usage == llm.Usage{}
	if guessed {
		reply.Usage = llm.Usage{Input: request.Tokens, Output: replyTokens(reply)}
	}
	usage := priced(model, reply)
	usage.Estimate = guessed
	return usage
}

// cutUsage estimates what a call that did not end has used. cached is how much of its request the cache should have held.
func cutUsage(model config.Model, request llm.Request, reply llm.Reply, cached int64) *artifacts.CallUsage {
	if reply.Usage.Prompt() == 0 {
		reply.Usage.CacheRead = min(cached, request.Tokens)
		reply.Usage.Input = request.Tokens - reply.Usage.CacheRead
	}
	reply.Usage.Output = max(reply.Usage.Output, replyTokens(reply))
	usage := priced(model, reply)
	usage.Cut, usage.Estimate = true, true
	return usage
}

func replyTokens(reply llm.Reply) int64 {
	size := 0
	for _, part := range reply.Parts {
		size += len(part.Text)
		if part.Call != nil {
			size += len(part.Call.Args)
		}
	}
	return tokens(size)
}

// priced prefers the provider's own charge to the model's price.
func priced(model config.Model, reply llm.Reply) *artifacts.CallUsage {
	used := reply.Usage
	usage := &artifacts.CallUsage{
		Model: model.Name(), WindowLimit: model.Context, NearLimit: reply.NearLimit, CostUSD: reply.Cost,
		Input: used.Input, Output: used.Output, CacheRead: used.CacheRead, CacheWrite: used.CacheWrite,
	}
	if usage.CostUSD == nil && model.Price != nil {
		usage.CostUSD = new(model.Price.Cost(used.Input, used.Output, used.CacheRead, used.CacheWrite))
	}
	return usage
}
