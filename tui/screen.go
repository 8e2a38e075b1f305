package tui

import (
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/bars"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/notify"
	"github.com/agent-muster/muster/tui/internal/pane"
	"github.com/agent-muster/muster/tui/internal/ui"
)

const (
	// twoPanes is the width from which the fleet and the run stand side by side.
	twoPanes = 100
	// Below this size the screen only asks for more room.
	leastWidth, leastHeight = 30, 8
	widestDialog            = 84
	// leastPane is the height under which a pane gives all its room to a dialog.
	leastPane = 4
)

type tickMsg struct{}

type area struct{ x, y, width, height int }

func (a area) holds(x, y int) bool {
	return x >= a.x && x < a.x+a.width && y >= a.y && y < a.y+a.height
}

// screen is the last frame, and where its parts lie.
type screen struct {
	frame, title      string
	list, run, dialog area
	// caret is where typing goes, or nil.
	caret *cells.Point
	// place, unless nil, is told the caret of each frame that Bubble Tea takes.
	place func(*cells.Point)
	// ticking says that a tick is on its way, and moving that something in view changes with time.
	ticking, moving bool
}

// layout draws the frame, and returns the commands that what is now in view calls for.
func (m *model) layout() tea.Cmd {
	s := &m.screen
	s.caret = nil
	s.list, s.run, s.dialog, s.moving = area{}, area{}, area{}, m.notices.Passing(m.now)
	if m.width < leastWidth || m.height < leastHeight {
		m.pane.Card.Hide()
		lines := cells.Wrap("muster needs a larger window", m.width)
		s.frame = strings.Join(cells.Block(lines, m.width, m.height), "\n")
		return nil
	}
	subject := m.roster.Subject()
	header := bars.Header(m.kit, m.roster.Totals(), m.rounds.Report, m.Banner, m.width, m.height)
	header = append(header, bars.Digest(m.kit, m.presence.Digest, m.roster.Totals(), m.space(m.width, m.height))...)
	notices := m.notices.Lines(m.kit, m.space(m.width, m.notices.Room(m.height)))
	body, cmd := m.body(subject, area{0, len(header), m.width, m.height - len(header) - max(1, len(notices)+m.keyBarHeight())})
	lines := slices.Concat(header, body, notices)
	if len(lines) < m.height {
		lines = append(lines, bars.Keys(m.kit, m.hints(subject), m.width))
	}
	if m.dialog != nil {
		s.caret = cells.FindCaret(lines)
	}
	if s.caret != nil {
		m.assist.Cover(typing{m}.field(), lines, *s.caret)
	}
	s.frame = m.kit.Finish(strings.Join(lines, "\n"))

	cmds := []tea.Cmd{cmd, m.presence.Showing(m.runInView(subject), m.opened, m.now)}
	if subject != nil {
		cmds = append(cmds, m.intake.complete(&subject.Run))
	}
	if title := notify.Title(m.roster.Totals()); title != s.title {
		s.title, cmds = title, append(cmds, tea.SetWindowTitle(title))
	}
	if s.moving && !s.ticking {
		s.ticking, cmds = true, append(cmds, m.after(time.Second, func(time.Time) tea.Msg { return tickMsg{} }))
	}
	return tea.Batch(cmds...)
}

// runInView is the run whose pane can be read, or nil.
func (m *model) runInView(subject *ui.Subject) *artifacts.Run {
	if subject == nil || m.screen.run.height == 0 || m.dialog != nil && m.dialog.Dock() == ui.Centered {
		return nil
	}
	return &subject.Run
}

// keyBarHeight lets a passing notice take the key bar's line, so that the panes do not jump for it.
func (m *model) keyBarHeight() int {
	if m.dialog == nil && m.notices.Passing(m.now) {
		return 0
	}
	return 1
}

func (m *model) space(width, height int) ui.Space {
	return ui.Space{Width: width, Height: height, Now: m.now}
}

func (m *model) body(subject *ui.Subject, all area) (lines []string, cmd tea.Cmd) {
	s := &m.screen
	plan := m.roster.Plan()
	m.opened = m.opened && (subject != nil || plan != nil)
	underRun := m.dialog != nil && m.dialog.Dock() == ui.UnderRun
	drawList := func(a area) []string {
		lines, ticking := m.roster.Layout(m.space(a.width, a.height), !m.opened && m.dialog == nil)
		s.list, s.moving = a, s.moving || ticking
		return lines
	}
	drawRun := func(a area) (lines []string) {
		if plan != nil {
			s.run = a
			m.pane.Card.Hide()
			return m.plans.Layout(plan, m.space(a.width, a.height), m.opened && m.dialog == nil)
		}
		options := pane.Options{Focused: m.opened && m.dialog == nil, Card: m.dialog == nil}
		lines, cmd = m.pane.Layout(subject, m.space(a.width, a.height), options)
		s.run, s.moving = a, s.moving || subject != nil && (subject.Run.State.Live() || len(subject.Requests) > 0)
		return lines
	}
	switch {
	case m.roster.Empty():
		lines = m.column(all, m.dialog != nil, func(a area) []string { return m.roster.Welcome(m.space(a.width, a.height)) })
	case m.width >= twoPanes && (!m.wide || !m.opened):
		left := area{0, all.y, min(max(m.width*5/12, 44), 72), all.height}
		right := area{left.width, all.y, m.width - left.width, all.height}
		lines = cells.Beside(m.column(left, !underRun, drawList), m.column(right, underRun, drawRun))
	case m.opened || underRun:
		lines = m.column(all, true, drawRun)
	default:
		lines = m.column(all, true, drawList)
	}
	if s.run.height == 0 {
		m.pane.Card.Hide()
	}
	if m.dialog != nil && m.dialog.Dock() == ui.Centered {
		widest := widestDialog
		if wide, ok := m.dialog.(ui.Wide); ok {
			widest = max(widest, wide.Widest())
		}
		over := m.dialog.Layout(m.space(min(all.width-all.width/60*8, widest), all.height-all.height/20*2))
		width := cells.Width(over[0])
		s.dialog = area{(all.width - width) / 2, all.y + min(all.height/5, (all.height-len(over))/2), width, len(over)}
		cells.Overlay(lines, over, s.dialog.x, s.dialog.y-all.y, m.kit.Border.Of)
	}
	return lines, cmd
}

// column draws a pane, with the dialog below it if this is the column that it docks in.
func (m *model) column(a area, docks bool, draw func(area) []string) []string {
	if !docks || m.dialog == nil || m.dialog.Dock() == ui.Centered {
		return draw(a)
	}
	docked := m.dialog.Layout(m.space(a.width, a.height))
	a.height -= len(docked)
	m.screen.dialog = area{a.x, a.y + a.height, a.width, len(docked)}
	m.screen.moving = m.screen.moving || m.dialog == m.inbox
	if a.height < leastPane {
		return append(cells.Block(nil, a.width, a.height), docked...)
	}
	return append(draw(a), docked...)
}
