package child

import (
	"cmp"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// bytesPerToken is about what English and code come to.
const bytesPerToken = 4

// Meter records what model calls use. A CLI gives few counts or none for a call that did not finish, so
// the meter follows each call, and estimates the rest.
type Meter struct {
	host     agents.Host
	turn     *turn
	settings *config.Settings
	// preamble is about the tokens of the CLI's own prompt and tools, with the agent's prompt.
	preamble int64

	// latest is the last call of the conversation that finished. It is nil until that has been looked for.
	latest *artifacts.CallUsage
	// unsent counts the bytes that have joined the conversation since the last request, and uncounted
	// those that were sent and are not in latest.
	unsent, uncounted int

	// open is set from a request until its call has ended, and accepted once its reply has begun.
	open, accepted bool
	streamed       int
}

// Sent tells that a request is going to the model. In a turn that is being cut, it may never leave.
func (m *Meter) Sent() {
	if !m.turn.interrupted() {
		m.begin()
	}
}

// Accepted tells that the provider has begun its reply, and that this many more bytes of it have come.
func (m *Meter) Accepted(bytes int) {
	m.begin()
	m.accepted = true
	m.streamed += bytes
}

func (m *Meter) begin() {
	if !m.open {
		m.open = true
		m.uncounted, m.unsent = m.uncounted+m.unsent, 0
	}
}

// IsAccepted reports whether the reply to the open call has begun.
func (m *Meter) IsAccepted() bool { return m.accepted }

// Finished tells that the open call has ended well, so the CLI has its true counts.
func (m *Meter) Finished() {
	m.uncounted = 0
	m.close()
}

// Failed tells that the open call has ended in an error. It was free unless its reply had begun.
func (m *Meter) Failed() {
	if !m.accepted {
		m.close()
	}
}

func (m *Meter) close() { m.open, m.accepted, m.streamed = false, false, 0 }

// Cut ends a call that is still open, and fills in the counts that the CLI has not given. The result
// has no price yet. ok is false if no call was open, so none is counted twice.
func (m *Meter) Cut(known artifacts.CallUsage) (usage artifacts.CallUsage, ok bool) {
	if !m.open {
		return known, false
	}
	usage = known
	usage.Cut = true
	usage.Output = max(known.Output, tokensIn(m.streamed))
	if promptTokens(known) == 0 {
		usage.Input, usage.CacheRead = m.estimatePrompt()
	}
	// Until a better price is found, the last call's price for a token serves.
	latest := m.latestCall()
	if latest.CostUSD != nil && latest.Model == usage.Model && latest.Tokens() > 0 {
		usage.CostUSD = new(*latest.CostUSD * float64(usage.Tokens()) / float64(latest.Tokens()))
	}
	m.close()
	return usage, true
}

// estimatePrompt sizes the latest request: the last call's prompt and reply, and what has joined since.
func (m *Meter) estimatePrompt() (input, cached int64) {
	latest := m.latestCall()
	added := latest.Output + tokensIn(m.uncounted)
	switch {
	case promptTokens(latest) == 0:
		return m.preamble + added, 0
	case latest.CacheRead+latest.CacheWrite > 0:
		return added, promptTokens(latest)
	}
	return promptTokens(latest) + added, 0
}

// isNearlyFull reports whether the latest request took nine tenths of the model's window, or more.
func (m *Meter) isNearlyFull() bool {
	input, cached := m.estimatePrompt()
	window := m.latestCall().WindowLimit
	return window > 0 && (input+cached)*10 >= window*9
}

// latestCall reads the run's log only if an earlier runner made that call.
func (m *Meter) latestCall() artifacts.CallUsage {
	if m.latest == nil {
		m.forget()
		for event, err := range m.host.History() {
			m.turn.check(err)
			if event.Compaction != nil {
				m.forget()
			}
			if event.Usage != nil {
				m.remember(*event.Usage)
			}
		}
	}
	return *m.latest
}

func (m *Meter) forget() { m.latest = &artifacts.CallUsage{} }

func (m *Meter) remember(usage artifacts.CallUsage) {
	if !usage.Cut && !usage.Aside {
		m.latest = &usage
	}
}

// Record logs what a call used. A call that reports no tokens has an unknown cost, not none.
func (m *Meter) Record(usage artifacts.CallUsage) {
	if usage.Tokens() == 0 && !usage.Aside {
		return
	}
	usage.Estimate = usage.Cut || usage.Estimate && usage.CostUSD != nil
	m.remember(usage)
	m.turn.check(m.host.Record(artifacts.Event{Usage: &usage}))
}

// Priced gives usage its cost and its window from the catalogue, if that has the model.
func (m *Meter) Priced(provider string, usage artifacts.CallUsage) artifacts.CallUsage {
	model, err := m.settings.Model(provider + "/" + usage.Model)
	if err != nil {
		return usage
	}
	usage.WindowLimit = cmp.Or(usage.WindowLimit, model.Context)
	if model.Price != nil {
		usage.CostUSD = new(model.Price.Cost(usage.Input, usage.Output, usage.CacheRead, usage.CacheWrite))
	}
	return usage
}

func promptTokens(usage artifacts.CallUsage) int64 { return usage.Tokens() - usage.Output }

func tokensIn(bytes int) int64 { return int64(bytes+bytesPerToken-1) / bytesPerToken }
