package claude

import (
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/artifacts"
)

// meter records usage. Claude Code gives tokens for each model call but a cost only for the turn, so
// calls are priced from the catalogue, and the turn's last call takes up what that fell short by.
type meter struct {
	session *child.Session
	// subscription is set if Claude Code is signed in with no key.
	subscription bool
	call         *artifacts.CallUsage
	// recorded is the cost that the calls of this turn have been given.
	recorded float64
}

func (m *meter) begin(reply message) {
	m.flush()
	m.call = &artifacts.CallUsage{Model: reply.Model}
	m.count(reply.Usage)
}

// count takes the counts so far, of which an event may give only some.
func (m *meter) count(tokens tokens) {
	if call := m.call; call != nil {
		call.Input, call.Output = max(call.Input, tokens.Input), max(call.Output, tokens.Output)
		call.CacheRead, call.CacheWrite = max(call.CacheRead, tokens.CacheRead), max(call.CacheWrite, tokens.CacheWrite)
	}
}

func (m *meter) flush() { m.record(nil) }

func (m *meter) endTurn(models map[string]modelUsage) {
	m.record(models)
	m.recorded = 0
}

// record records the open call. models has the cost of the whole turn, if that has ended.
func (m *meter) record(models map[string]modelUsage) {
	if m.call == nil {
		return
	}
	usage := m.session.Priced("anthropic", *m.call)
	m.call, usage.Estimate = nil, m.subscription
	if window := models[usage.Model].ContextWindow; window > 0 {
		usage.WindowLimit = window
	}
	total, known := 0.0, len(models) > 0
	for _, model := range models {
		total, known = total+model.CostUSD, known && model.CostBasis != "unknown"
	}
	if known && total > 0 {
		usage.CostUSD = new(max(0, total-m.recorded))
	}
	if usage.CostUSD != nil {
		m.recorded += *usage.CostUSD
	}
	m.session.Used(usage)
}
