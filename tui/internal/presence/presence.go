// Package presence follows whether a person is at the dashboard. It marks the runs that they have seen,
// records when they last looked, and has a digest ready for when they come back.
package presence

import (
	"context"
	"errors"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// Fleet is what presence asks of the runtime.
type Fleet interface {
	Digest(ctx context.Context, spec runtime.DigestSpec) (runtime.Digest, error)
	LastLook() time.Time
	NoteLook(at time.Time) error
	SetSeen(runs []artifacts.Run, seen bool) error
}

const (
	// absence is how long a person must have been away to be given a digest.
	absence = 30 * time.Minute
	// digestStays is how long the digest stays on screen once they are back.
	digestStays = time.Minute
	// noteEvery is how often their look is recorded.
	noteEvery = time.Minute
	// glance is how long a run must be on screen to count as seen, unless they opened it.
	glance = time.Second
)

// markedMsg says that the latest mark is on disk, or why it is not.
type markedMsg struct {
	number int
	err    error
}

type digestMsg struct {
	digest runtime.Digest
	err    error
}

// Model is what is known of the person.
type Model struct {
	// Digest is what happened during their latest absence, while that is to be shown.
	Digest *runtime.Digest

	ctx   context.Context
	fleet Fleet
	// here is when they last gave a sign of life, and noted when that was last recorded.
	here, noted time.Time
	// back is their first key since the digest came.
	back time.Time
	// fetching says that a digest is on its way.
	fetching bool

	// shown is the run on screen, and shownSince when it came there or last changed state.
	shown      artifacts.Run
	shownSince time.Time
	// settled says that shown is not to be marked any more. seeing holds it while its mark may be on its way.
	settled bool
	seeing  []artifacts.Run
	// marks counts the marks that were asked for.
	marks int
}

// New returns the model for a person who opens the dashboard now.
func New(ctx context.Context, fleet Fleet, now time.Time) *Model {
	// The monotonic clock stands still while the machine sleeps, which is the commonest absence.
	now = now.Round(0)
	return &Model{ctx: ctx, fleet: fleet, here: now, noted: now}
}

// Open records the look, and fetches the digest if there was an absence. Someone who has never looked was
// away since they launched the oldest of the latest runs.
func (m *Model) Open(latest []artifacts.Run) tea.Cmd {
	ctx, fleet, now, launched := m.ctx, m.fleet, m.here, m.here
	if len(latest) > 0 {
		launched = slices.MinFunc(latest, artifacts.CompareAge).Created
	}
	return func() tea.Msg {
		var msg digestMsg
		left := fleet.LastLook()
		if left.IsZero() {
			left = launched
		}
		if now.Sub(left) >= absence {
			msg.digest, msg.err = fleet.Digest(ctx, runtime.DigestSpec{Since: left})
		}
		_ = fleet.NoteLook(now) // Without it the next digest only starts earlier.
		return msg
	}
}

// Refresh fetches the digest if the person is away, so that it is on screen when they come back.
func (m *Model) Refresh(now time.Time) tea.Cmd {
	if m.fetching || now.Round(0).Sub(m.here) < absence {
		return nil
	}
	ctx, fleet, since := m.ctx, m.fleet, m.here
	if m.Digest != nil && m.back.IsZero() {
		since = m.Digest.Since // They have not been back since the last one.
	}
	m.fetching = true
	return func() tea.Msg {
		digest, err := fleet.Digest(ctx, runtime.DigestSpec{Since: since})
		return digestMsg{digest, err}
	}
}

// Update takes the results of the model's commands.
func (m *Model) Update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case digestMsg:
		return m.takeDigest(msg)
	case markedMsg:
		if msg.number == m.marks {
			m.seeing = nil
		}
		if msg.err != nil {
			return ui.Say(ui.Warning, msg.err.Error())
		}
	}
	return nil
}

// takeDigest shows a digest, unless nothing happened.
func (m *Model) takeDigest(came digestMsg) tea.Cmd {
	m.fetching = false
	switch digest := came.digest; {
	case came.err != nil && !errors.Is(came.err, context.Canceled):
		return ui.Say(ui.Warning, "cannot say what happened while you were away: "+came.err.Error())
	case len(digest.Ended)+len(digest.Landed) > 0 || digest.CostUSD > 0:
		m.Digest, m.back = &digest, time.Time{}
	}
	return nil
}

// Acted notes a key or a click, before it does anything. The run that was on screen for a while has been seen.
func (m *Model) Acted(now time.Time) tea.Cmd {
	now = now.Round(0)
	cmds := []tea.Cmd{m.Refresh(now)}
	m.here = now
	switch {
	case m.back.IsZero():
		m.back = now
	case now.Sub(m.back) >= digestStays:
		m.Digest = nil
	}
	if now.Sub(m.noted).Abs() >= noteEvery {
		fleet := m.fleet
		m.noted = now
		cmds = append(cmds, func() tea.Msg {
			_ = fleet.NoteLook(now) // Without it the next digest only starts earlier.
			return nil
		})
	}
	if now.Sub(m.shownSince) >= glance {
		cmds = append(cmds, m.see())
	}
	return tea.Batch(cmds...)
}

// Showing notes which run is on screen, or nil. One that the person has just opened has been seen.
func (m *Model) Showing(run *artifacts.Run, opened bool, now time.Time) tea.Cmd {
	if run == nil {
		m.shown = artifacts.Run{}
		return nil
	}
	if run.ID != m.shown.ID || !run.Changed.Equal(m.shown.Changed) {
		m.shownSince, m.settled = now, false
	}
	m.shown, m.settled = *run, m.settled || run.Seen
	if opened && now.Sub(m.here) < glance {
		return m.see()
	}
	return nil
}

func (m *Model) see() tea.Cmd {
	if m.settled || !m.shown.Unread() {
		return nil
	}
	return m.mark([]artifacts.Run{m.shown}, true)
}

// Toggle marks the runs as seen if any is unread, and otherwise as unread.
func (m *Model) Toggle(runs []artifacts.Run) tea.Cmd {
	return m.mark(runs, slices.ContainsFunc(runs, artifacts.Run.Unread))
}

func (m *Model) mark(runs []artifacts.Run, seen bool) tea.Cmd {
	m.settled, m.seeing = true, nil
	m.marks++
	fleet, number := m.fleet, m.marks
	if seen {
		m.seeing = runs
	}
	return func() tea.Msg { return markedMsg{number, fleet.SetSeen(runs, seen)} }
}

// Close records at once what the last key may have left on its way.
func (m *Model) Close() error {
	var err error
	if len(m.seeing) > 0 {
		err = m.fleet.SetSeen(m.seeing, true)
	}
	// Another dashboard or a digest may have been looked at since.
	if m.here.After(m.fleet.LastLook()) {
		err = errors.Join(err, m.fleet.NoteLook(m.here))
	}
	return err
}
