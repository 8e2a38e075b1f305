package rounds

import (
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/runtime"
)

// plansPause is the least time from one reading of the tasks and missions to the next.
const plansPause = 100 * time.Millisecond

// PlansChangedMsg has the tasks and the missions read again.
type PlansChangedMsg struct{}

// MissionDoneMsg tells that a mission has become done while the dashboard was open.
type MissionDoneMsg struct{ Summary string }

// planning is the two rounds of the backlog: one reads it, and one starts what no runner has, as after a restart.
type planning struct {
	reading, advancing round
	// known is unset while the roster's plans may be out of date, and stirred is set while a task may have become ready.
	known, stirred bool
	// exist says that there is a task or a mission, and underWay that some task may move on by itself.
	exist, underWay bool
	states          map[string]runtime.MissionState
}

func (p *planning) readingDue(now time.Time) time.Time {
	switch {
	case p.known:
		return time.Time{}
	case p.reading.began.IsZero():
		return now
	default:
		return p.reading.began.Add(max(plansPause, 4*p.reading.ended.Sub(p.reading.began)))
	}
}

func (p *planning) advancingDue(now time.Time) time.Time {
	switch {
	case p.exist && p.advancing.began.IsZero():
		return now
	case p.underWay && p.stirred:
		return p.advancing.earliestStart(overlapPause)
	case p.underWay:
		return p.advancing.earliestStart(retryPause) // Nobody reports an edit that ends a conflict.
	default:
		return time.Time{}
	}
}

// ReadPlans reads the tasks and the missions at once, for a first frame in which no row is out of place.
func (m *Model) ReadPlans() tea.Cmd { return m.readPlans()()() }

func (m *Model) readPlans() job {
	m.plans.known = true
	fleet := m.fleet
	return func() jobResult {
		tasks, missions, err := fleet.Overview()
		return func() tea.Cmd {
			p := &m.plans
			cmds := []tea.Cmd{m.warn(&p.reading, err)}
			if existed := p.exist; existed || len(tasks)+len(missions) > 0 {
				m.roster.SetPlans(tasks, missions)
			}
			p.exist, p.underWay = len(tasks)+len(missions) > 0, slices.ContainsFunc(tasks, isUnderWay)
			states := map[string]runtime.MissionState{}
			for _, mission := range missions {
				states[mission.Name] = mission.State
				if p.states[mission.Name] == runtime.MissionOpen && mission.State == runtime.MissionDone {
					p.underWay, p.stirred = true, true // It may have yet to be announced.
					cmds = append(cmds, func() tea.Msg { return MissionDoneMsg{mission.Summary()} })
				}
			}
			p.states = states
			return tea.Batch(cmds...)
		}
	}
}

func isUnderWay(task runtime.Task) bool {
	return task.State == runtime.TaskWaiting || task.State == runtime.TaskBlocked || task.State == runtime.TaskStarted && task.Land && !task.Finished
}

func (m *Model) advance() job {
	m.plans.stirred = false
	ctx, fleet := m.ctx, m.fleet
	return func() jobResult {
		_, err := fleet.Advance(ctx) // The runs that it started appear by themselves.
		return func() tea.Cmd {
			m.plans.known = false
			return m.warn(&m.plans.advancing, err)
		}
	}
}
