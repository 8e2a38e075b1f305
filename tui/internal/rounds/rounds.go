// Package rounds does the dashboard's periodic work: reading the cost, finding overlaps, polling pull requests,
// firing schedules and starting tasks. It has one timer, which is set only while one of them waits.
package rounds

import (
	"context"
	"errors"
	"fmt"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/roster"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// Fleet is what the rounds ask of the runtime.
type Fleet interface {
	Cost(spec runtime.CostSpec) (runtime.CostReport, error)
	Refresh(ctx context.Context, ref string) error
	Overlaps(ctx context.Context, runs []artifacts.Run) (map[string][]runtime.Overlap, error)
	PollPullRequests(ctx context.Context, ids []string) (time.Time, error)
	Schedules() ([]runtime.Schedule, error)
	FireSchedules(ctx context.Context) ([]runtime.Firing, error)
	Overview() ([]runtime.Task, []runtime.Mission, error)
	Advance(ctx context.Context) ([]runtime.Task, error)
}

const (
	// The least time from one round to the next of its kind.
	costPause, overlapPause, retryPause = time.Second, 2 * time.Second, time.Minute
	// checkoutPause is how often unapplied work is compared with its checkout, whose edits nobody reports.
	checkoutPause = 30 * time.Second
	// longestSleep bounds the timer, which stands still while the machine sleeps.
	longestSleep = time.Minute
	// restFactor spaces out slow rounds: the next begins no sooner than this many times the last one's length.
	restFactor = 20
)

// SchedulesChangedMsg has the schedules read again.
type SchedulesChangedMsg struct{}

type alarmMsg struct{ set time.Time }

// A job does a round's I/O in the background, and touches no model. The jobResult that it returns stores what
// it read, and is called from Update.
type (
	job       func() jobResult
	jobResult func() tea.Cmd
)

type doneMsg struct {
	round *round
	take  jobResult
}

// round is one kind of work, of which one is under way at a time.
type round struct {
	busy         bool
	began, ended time.Time
}

// earliestStart is when the round may begin again.
func (r *round) earliestStart(pause time.Duration) time.Time {
	return r.began.Add(max(pause, min(restFactor*r.ended.Sub(r.began), time.Minute)))
}

// Model is the rounds, and what they found.
type Model struct {
	// Report is the latest cost report, or nil. ReportErr is why the latest could not be made.
	Report    *runtime.CostReport
	ReportErr error

	ctx    context.Context
	fleet  Fleet
	roster *roster.Model
	dir    string
	after  func(time.Duration, func(time.Time) tea.Msg) tea.Cmd

	cost, overlaps, listing, firing round
	// polling is the round of pull requests.
	polling      round
	pullsChanged bool
	nextPoll     time.Time
	plans        planning
	// seen is the roster's change counts at the last step.
	seen roster.ChangeCounts
	// spending is the time until which the ledger may still grow, since it is written after a run's log.
	spending                   time.Time
	days                       int
	workChanged, scheduleKnown bool
	next                       time.Time
	alarm                      time.Time
	// lastFailure holds the latest failure of each round, so that one which lasts is told once.
	lastFailure map[*round]string
}

// New returns the rounds for a dashboard in the folder dir. They keep the roster told of what they find.
func New(ctx context.Context, fleet Fleet, list *roster.Model, dir string, after func(time.Duration, func(time.Time) tea.Msg) tea.Cmd) *Model {
	return &Model{ctx: ctx, fleet: fleet, roster: list, dir: dir, after: after, lastFailure: map[*round]string{}}
}

// Update takes in the end of a round.
func (m *Model) Update(msg tea.Msg, now time.Time) tea.Cmd {
	switch msg := msg.(type) {
	case SchedulesChangedMsg:
		m.scheduleKnown = false
	case PlansChangedMsg:
		m.plans.known = false
	case alarmMsg:
		if msg.set.Equal(m.alarm) {
			m.alarm = time.Time{}
		}
	case doneMsg:
		msg.round.busy, msg.round.ended = false, now
		return msg.take()
	}
	return nil
}

// Step begins the rounds that are due, and sets the timer for the next. The cost report is to cover so many days.
func (m *Model) Step(now time.Time, days int) tea.Cmd {
	now = now.Round(0) // Schedules go by the wall clock.
	for _, r := range []*round{&m.cost, &m.overlaps, &m.firing, &m.plans.reading, &m.plans.advancing} {
		// A clock that is set back must not hold a round up until it has caught up again.
		if r.began.After(now) {
			r.began, r.ended = now, now
			m.spending = now.Add(costPause)
		}
	}
	changeCounts := m.roster.ChangeCounts()
	if changeCounts.Usage != m.seen.Usage {
		m.spending = now.Add(costPause)
	}
	if p, moved := &m.plans, changeCounts.Standing != m.seen.Standing; p.exist && (moved || changeCounts.MissionUsage != m.seen.MissionUsage) {
		p.known, p.stirred = false, p.stirred || moved
	}
	m.days = min(m.days, days)
	m.pullsChanged = m.pullsChanged || changeCounts.Pulls != m.seen.Pulls
	m.workChanged, m.seen = m.workChanged || changeCounts.Work != m.seen.Work, changeCounts

	var cmds []tea.Cmd
	var soonest time.Time
	plan := func(r *round, due time.Time, begin func() job) {
		switch {
		case r.busy || due.IsZero():
		case !due.After(now):
			work := begin()
			r.busy, r.began = true, now
			cmds = append(cmds, func() tea.Msg { return doneMsg{r, work()} })
		case soonest.IsZero() || due.Before(soonest):
			soonest = due
		}
	}
	plan(&m.cost, m.costDue(now, days), func() job { return m.readCost(days) })
	plan(&m.overlaps, m.overlapsDue(now), m.findOverlaps)
	plan(&m.firing, nextAttempt(&m.firing, m.next), m.fire)
	plan(&m.polling, m.pollDue(now), m.poll)
	plan(&m.plans.reading, m.plans.readingDue(now), m.readPlans)
	plan(&m.plans.advancing, m.plans.advancingDue(now), m.advance)
	if !m.scheduleKnown {
		plan(&m.listing, now, m.list)
	}
	if !soonest.IsZero() && (m.alarm.IsZero() || soonest.Before(m.alarm)) {
		sleep := min(soonest.Sub(now), longestSleep)
		set := now.Add(sleep)
		m.alarm, cmds = set, append(cmds, m.after(sleep, func(time.Time) tea.Msg { return alarmMsg{set} }))
	}
	return tea.Batch(cmds...)
}

// nextAttempt is when to begin a round for something that is due: on time, or after a pause if it has tried already.
func nextAttempt(r *round, due time.Time) time.Time {
	if due.IsZero() || r.began.Before(due) {
		return due
	}
	return r.began.Add(retryPause)
}

func (m *Model) costDue(now time.Time, days int) time.Time {
	year, month, day := m.cost.began.Date()
	switch {
	case days > m.days:
		return now
	case m.cost.began.Before(m.spending):
		return m.cost.earliestStart(costPause)
	case days > 1:
		// The last hour's spending falls as time passes, with no event.
		return m.cost.earliestStart(retryPause)
	case m.Report != nil && m.Report.Today.Calls > 0:
		return time.Date(year, month, day+1, 0, 0, 0, 0, now.Location())
	default:
		return time.Time{}
	}
}

func (m *Model) overlapsDue(now time.Time) time.Time {
	switch {
	case m.workChanged && m.overlaps.began.IsZero():
		return now
	case m.workChanged:
		return m.overlaps.earliestStart(overlapPause)
	case m.roster.Totals().Worktrees > 0:
		return m.overlaps.earliestStart(checkoutPause)
	default:
		return time.Time{}
	}
}

// Recheck has the overlaps found again soon, since a person may have edited the checkout.
func (m *Model) Recheck() { m.workChanged = m.workChanged || m.roster.Totals().Worktrees > 0 }

// RefreshSelected has the selected run's work checked against its files, which a person may just have edited.
func (m *Model) RefreshSelected() tea.Cmd {
	subject := m.roster.Subject()
	if subject == nil || subject.Run.Work == nil {
		return nil
	}
	ctx, fleet, id := m.ctx, m.fleet, subject.Run.ID
	return func() tea.Msg {
		if err := fleet.Refresh(ctx, id); err != nil {
			return ui.NoticeMsg{Tone: ui.Warning, Text: err.Error()}
		}
		return nil
	}
}

func (m *Model) warn(r *round, err error) tea.Cmd {
	if err == nil || errors.Is(err, context.Canceled) {
		delete(m.lastFailure, r)
		return nil
	} else if m.lastFailure[r] == err.Error() {
		return nil
	}
	m.lastFailure[r] = err.Error()
	return ui.Say(ui.Warning, err.Error())
}

func (m *Model) readCost(days int) job {
	m.days = days
	fleet, spec := m.fleet, runtime.CostSpec{Days: days, Dir: m.dir}
	return func() jobResult {
		report, err := fleet.Cost(spec)
		return func() tea.Cmd {
			m.Report, m.ReportErr = nil, err
			if err == nil {
				m.Report = &report
				m.roster.SetDailyLimit(report.DailyLimitUSD != nil)
			}
			return nil
		}
	}
}

func (m *Model) findOverlaps() job {
	m.workChanged = false
	ctx, fleet, runs := m.ctx, m.fleet, m.roster.Writers()
	return func() jobResult {
		found, err := fleet.Overlaps(ctx, runs)
		if err != nil {
			err = fmt.Errorf("cannot look for overlaps: %w", err)
		}
		return func() tea.Cmd {
			m.roster.SetOverlaps(found)
			return m.warn(&m.overlaps, err)
		}
	}
}

func (m *Model) list() job {
	m.scheduleKnown = true
	fleet := m.fleet
	return func() jobResult {
		schedules, err := fleet.Schedules()
		return func() tea.Cmd {
			var next roster.Upcoming
			if len(schedules) > 0 && schedules[0].Next != nil {
				next = roster.Upcoming{Label: schedules[0].Label(), At: *schedules[0].Next}
			}
			m.next = next.At
			m.roster.SetUpcoming(next)
			return m.warn(&m.listing, err)
		}
	}
}

func (m *Model) fire() job {
	ctx, fleet := m.ctx, m.fleet
	return func() jobResult {
		_, err := fleet.FireSchedules(ctx) // The runs that it launched appear by themselves.
		return func() tea.Cmd {
			m.scheduleKnown = false
			return m.warn(&m.firing, err)
		}
	}
}

// Launching reports whether a schedule is being fired or a task started, which quitting waits for.
func (m *Model) Launching() bool { return m.firing.busy || m.plans.advancing.busy }
