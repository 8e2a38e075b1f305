package rounds

import (
	"time"

	tea "github.com/charmbracelet/bubbletea"
)

// pollDue is when to poll pull requests. The runtime says when, and asks GitHub about none before its time.
func (m *Model) pollDue(now time.Time) time.Time {
	if m.pullsChanged {
		return now
	}
	return m.nextPoll
}

func (m *Model) poll() job {
	m.pullsChanged = false
	ctx, fleet, ids := m.ctx, m.fleet, m.roster.Polled()
	return func() jobResult {
		next, err := fleet.PollPullRequests(ctx, ids)
		return func() tea.Cmd {
			// A push from elsewhere brings the next look forward, and need not change the row.
			m.nextPoll = next
			if next.After(m.polling.ended.Add(longestSleep)) {
				m.nextPoll = m.polling.ended.Add(longestSleep)
			}
			if err == nil {
				return nil // Most polls ask nothing, so this is no sign that a failure is over.
			}
			return m.warn(&m.polling, err)
		}
	}
}
