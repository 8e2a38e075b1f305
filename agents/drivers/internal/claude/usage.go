package claude

import (
	"regexp"
	"strconv"

	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/artifacts"
)

// roundingError is less than any call costs, in dollars.
const roundingError = 1e-9

// meter records usage. Claude Code gives tokens for each model call, but a cost only for the turn or
// when asked. So a call is priced from the catalogue, or by asking where that lacks the model, and the
// end of the turn takes up what that fell short by.
type meter struct {
	session *child.Session
	// ask requests the conversation's cost so far, which leads to takeTotals. It may be nil.
	ask func()
	// subscription is set if Claude Code is signed in with no key.
	subscription bool
	call         *artifacts.CallUsage
	// model is that of the latest call.
	model string
	// held are the calls that have ended and wait for their cost.
	held []artifacts.CallUsage
	// asking is set while an answer is due, and inherits while that is the cost from before this process.
	asking, inherits bool
	// before is the conversation's cost before this turn, and recorded what this turn's calls were given.
	before, recorded float64
	// delegated is set if a subagent has worked in this turn. output counts the turn's tokens that were recorded.
	delegated bool
	output    int64
}

// startAsking first finds out what a conversation that is taken up has cost already.
func (m *meter) startAsking(ask func(), takenUp bool) {
	m.ask, m.inherits = ask, takenUp
	if takenUp {
		m.askOnce()
	}
}

func (m *meter) askOnce() {
	if !m.asking {
		m.asking = true
		m.ask()
	}
}

func (m *meter) begin(reply message) {
	if m.call != nil {
		m.flush()
	}
	m.session.Meter.Accepted(0)
	m.call, m.model = &artifacts.CallUsage{Model: reply.Model}, reply.Model
	m.count(reply.Usage)
}

// count takes the counts so far, of which an event may give only some.
func (m *meter) count(tokens tokens) {
	if call := m.call; call != nil {
		call.Input, call.Output = max(call.Input, tokens.Input), max(call.Output, tokens.Output)
		call.CacheRead, call.CacheWrite = max(call.CacheRead, tokens.CacheRead), max(call.CacheWrite, tokens.CacheWrite)
	}
}

// flush ends the open call in the middle of a turn.
func (m *meter) flush() {
	m.hold()
	if m.ask != nil && len(m.held) > 0 && m.held[0].CostUSD == nil {
		m.askOnce()
	} else {
		m.settle(nil, 0)
	}
}

// countSubagent takes a call of a subagent. Claude Code gives only the size of its prompt. The cost of its reply
// comes by asking, and the tokens of that with the end of the turn.
func (m *meter) countSubagent(parent string, reply message) {
	m.delegated = true
	m.held = append(m.held, m.priced(artifacts.CallUsage{
		Model: reply.Model, Parent: parent, Aside: true,
		Input: reply.Usage.Input, Output: reply.Usage.Output, CacheRead: reply.Usage.CacheRead, CacheWrite: reply.Usage.CacheWrite,
	}))
	if m.ask == nil {
		m.settle(nil, 0)
	}
	m.catchUp()
}

// catchUp asks what the subagents have cost so far.
func (m *meter) catchUp() {
	m.delegated = true
	if m.ask != nil {
		m.askOnce()
	}
}

// holdShortfall keeps what the turn has cost beyond its calls, unless one of those is still to be recorded.
func (m *meter) holdShortfall(spent float64) {
	if len(m.held) == 0 && m.call == nil && spent-m.recorded > roundingError {
		m.held = append(m.held, artifacts.CallUsage{Model: m.model, Aside: true})
	}
}

// hold ends the open call, and keeps it until its cost is known.
func (m *meter) hold() {
	usage := artifacts.CallUsage{Model: m.model}
	if m.call != nil {
		usage = *m.call
	}
	usage, cut := m.session.Meter.Cut(usage)
	if cut || m.call != nil {
		m.held = append(m.held, m.priced(usage))
	}
	m.call = nil
}

// priced prices a call from the catalogue. Claude Code may never name the cost of one that was cut, so
// if its model is newer than the catalogue, the nearest earlier release stands in.
func (m *meter) priced(usage artifacts.CallUsage) artifacts.CallUsage {
	usage = m.session.Meter.Priced("anthropic", usage)
	if usage.Cut && usage.CostUSD == nil {
		usage.CostUSD = costAtEarlierRelease(usage, m.session.Meter.Priced)
	}
	return usage
}

// costAtEarlierRelease prices a call as one of the nearest earlier release of its model that has a price, or returns nil.
func costAtEarlierRelease(usage artifacts.CallUsage, priced func(provider string, usage artifacts.CallUsage) artifacts.CallUsage) *float64 {
	for _, model := range earlierReleases(usage.Model) {
		usage.Model = model
		if cost := priced("anthropic", usage).CostUSD; cost != nil {
			return cost
		}
	}
	return nil
}

// earlierReleases counts down from a name such as claude-opus-5-2, to claude-opus-5-1 and claude-opus-5.
func earlierReleases(model string) []string {
	match := regexp.MustCompile(`^(.+-\d+)-(\d\d?)$`).FindStringSubmatch(model)
	if match == nil {
		return nil
	}
	major := match[1]
	minor, _ := strconv.Atoi(match[2]) // the pattern took only digits
	var models []string
	for earlier := minor - 1; earlier > 0; earlier-- {
		models = append(models, major+"-"+strconv.Itoa(earlier))
	}
	return append(models, major)
}

// endCalls records what a turn with no result has left, at the catalogue's prices.
func (m *meter) endCalls() {
	m.hold()
	m.settle(nil, 0)
}

// takeTotals takes the conversation's usage so far. It is empty if Claude Code would not say.
func (m *meter) takeTotals(models map[string]modelUsage) {
	m.asking = false
	total, known := costOf(models)
	if m.inherits {
		m.inherits, m.before = false, total
		if len(m.held) > 0 {
			m.askOnce()
		}
		return
	}
	if m.delegated && known {
		m.holdShortfall(total - m.before)
	}
	m.settle(models, total-m.before)
}

// endTurn takes the usage of the whole turn, which may have been cut between two calls.
func (m *meter) endTurn(models map[string]modelUsage) {
	total, known := costOf(models)
	m.hold()
	if known {
		m.holdShortfall(total)
	}
	m.settle(models, total)
	if m.delegated {
		m.countUnseenOutput(models)
	}
	m.before, m.recorded, m.output, m.delegated = m.before+total, 0, 0, false
}

// countUnseenOutput records the tokens of the subagents' replies, whose cost is counted already.
func (m *meter) countUnseenOutput(models map[string]modelUsage) {
	usage := artifacts.CallUsage{Model: m.model, Aside: true, Output: -m.output}
	for _, model := range models {
		usage.Output += model.OutputTokens
	}
	if m.recorded > 0 {
		usage.CostUSD = new(0.0)
	}
	if usage.Output > 0 {
		m.session.Meter.Record(usage)
	}
}

// settle records the calls that are held. If the models have prices, the turn has cost spent so far.
func (m *meter) settle(models map[string]modelUsage, spent float64) {
	_, known := costOf(models)
	for _, usage := range m.held {
		usage.Estimate = m.subscription
		if window := models[usage.Model].ContextWindow; window > 0 {
			usage.WindowLimit = window
		}
		// Claude Code counts little of a call that was cut, or nothing.
		share := max(0, spent-m.recorded)
		if known && (!usage.Cut || usage.CostUSD == nil || share > *usage.CostUSD) {
			usage.CostUSD = &share
		}
		if usage.CostUSD != nil {
			m.recorded += *usage.CostUSD
		}
		m.output += usage.Output
		m.session.Meter.Record(usage)
	}
	m.held = nil
}

// costOf adds up a cost. It is not known if Claude Code has guessed a price.
func costOf(models map[string]modelUsage) (total float64, known bool) {
	known = true
	for _, model := range models {
		total, known = total+model.CostUSD, known && model.CostBasis != "unknown"
	}
	return total, known && total > 0
}
