// Package pane frames the selected run: its state and usage, its tabs and the card of its request.
package pane

import (
	"cmp"
	"fmt"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/cards"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// roomy is the height from which the pane spends lines on more than its tabs.
const roomy = 14

// Model is the pane.
type Model struct {
	// Card shows the oldest request of the run or its descendants.
	Card *cards.Card

	kit    ui.Kit
	tabs   []ui.Tab
	active int
	// The lines of the last layout at which the tab bar, the tab and the card start.
	barLine, tabLine, cardLine int
	// tabEnds holds the column at which each tab's part of the bar ends.
	tabEnds []int
}

// selecting is a tab in which some lines may be selected.
type selecting interface{ Selection(line int) bool }

// badged is a tab with a figure beside its title.
type badged interface {
	Badge(run *artifacts.Run) string
}

// New returns a pane with these tabs, of which the first is shown.
func New(kit ui.Kit, card *cards.Card, tabs ...ui.Tab) *Model {
	return &Model{kit: kit, Card: card, tabs: tabs}
}

// Tab is the tab in view.
func (m *Model) Tab() ui.Tab { return m.tabs[m.active] }

// Show brings a tab into view.
func (m *Model) Show(tab ui.Tab) {
	for i := range m.tabs {
		if m.tabs[i] == tab {
			m.active = i
		}
	}
}

// Update hands a command's result to every tab.
func (m *Model) Update(msg tea.Msg) tea.Cmd {
	var cmds []tea.Cmd
	for _, tab := range m.tabs {
		cmds = append(cmds, tab.Update(msg))
	}
	return tea.Batch(cmds...)
}

// Act changes the tab or passes the action to it, and reports whether either took it.
func (m *Model) Act(action keys.Action) (tea.Cmd, bool) {
	switch action {
	case keys.NextTab:
		m.active = (m.active + 1) % len(m.tabs)
	case keys.PreviousTab:
		m.active = (m.active + len(m.tabs) - 1) % len(m.tabs)
	default:
		return m.Tab().Act(action)
	}
	return nil, true
}

// Click picks a tab or an option, or passes the click to the tab.
func (m *Model) Click(x, y int, now time.Time) tea.Cmd {
	y--
	switch {
	case y >= m.cardLine:
		return m.Card.Click(y-m.cardLine, now)
	case y >= m.tabLine:
		m.Tab().Click(y - m.tabLine)
	case y == m.barLine:
		for i, end := range m.tabEnds {
			if x <= end {
				m.active = i
				break
			}
		}
	}
	return nil
}

// Options say how the pane is drawn.
type Options struct {
	Focused bool
	// Card is false while a dialog is open, since the card's keys cannot act then.
	Card bool
}

// Layout draws the pane, and returns the command that fetches what its tab lacks.
func (m *Model) Layout(subject *ui.Subject, space ui.Space, options Options) ([]string, tea.Cmd) {
	if subject == nil {
		m.Card.Hide()
		return m.kit.Pane("", false).Around(nil, space.Width, space.Height), nil
	}
	run := &subject.Run
	width, height := space.Width-theme.BoxWidth, space.Height-theme.BoxHeight
	bar, rule := m.tabBar(run, width, space.Height >= roomy)
	head := []string{bar}
	m.barLine = 0
	if space.Height >= roomy {
		head, m.barLine = []string{m.vitals(subject, width, space.Now), bar, rule}, 1
	}
	var card []string
	if options.Card && len(subject.Requests) > 0 {
		room := height - len(head)
		card = m.Card.Layout(subject, ui.Space{Width: width, Height: max(room*2/3, min(room, 7)), Now: space.Now})
	} else {
		m.Card.Hide()
	}
	m.tabLine, m.cardLine = len(head), height-len(card)
	tabHeight := max(0, m.cardLine-m.tabLine)
	body, cmd := m.Tab().Layout(subject, ui.Space{Width: width, Height: tabHeight, Now: space.Now})

	lines := append(append(head, body...), make([]string, max(0, tabHeight-len(body)))...)
	lines = append(lines, card...)
	selection, _ := m.Tab().(selecting)
	for i, line := range lines {
		gutter := " "
		if selection != nil && i >= m.tabLine && i < m.cardLine && selection.Selection(i-m.tabLine) {
			gutter = m.kit.Accent.Of("▌")
		}
		lines[i] = gutter + cells.Clip(line, width)
	}
	box := m.kit.Pane(cells.Line(cmp.Or(run.Name, run.Key, words.ShortTitle(run))), options.Focused)
	box.Title += " " + m.kit.Muted.Of(words.Join(" ", cells.Line(subject.ShortID), words.Machine(run)))
	box.Tight, box.Note, box.Foot = true, m.standing(run, space.Now), m.Tab().Status()
	return box.Around(lines, space.Width, space.Height), cmd
}

func (m *Model) standing(run *artifacts.Run, now time.Time) string {
	glyph, style := m.kit.Run(run)
	word := cells.Line(string(run.State))
	switch {
	case run.Attached:
		word = "attached"
	case run.Attention == artifacts.AttentionStalled:
		word = "stalled"
	case run.Attention != "" && run.State.Live():
		word = "needs you"
	case run.Archived:
		word += ", archived"
	case run.Needs() == artifacts.NeedLanding:
		word += ", not landed"
	case run.State == artifacts.Done && run.Needs() != "":
		word += ", with a " + string(run.Needs())
	}
	return style.Of(words.Join(", ", glyph+" "+word, words.Age(run, now)))
}

func (m *Model) vitals(subject *ui.Subject, width int, now time.Time) string {
	run := &subject.Run
	var window string
	if run.Usage.Window > 0 {
		window = words.Tokens(run.Usage.Window) + " window"
	}
	if percent, known := words.Fullness(run.Usage); known {
		window = fmt.Sprintf("%s window (%d%%)", words.Tokens(run.Usage.Window), percent)
	}
	cost := subject.Cost.String()
	if subject.Cost.Estimate {
		cost += " est."
	}
	who := words.Dots(cells.Line(run.Agent), cells.Line(run.Driver), cells.Line(run.Model))
	if run.Driver == artifacts.DriverWorkflow && run.Progress != nil {
		who = words.Dots(artifacts.DriverWorkflow, cells.Line(run.Progress.Name))
	}
	figures := words.Dots(words.Worked(run, now), window, cost)
	if cells.Width(who)+cells.Width(figures)+2 > width && run.Model != "" {
		who = cells.Line(run.Model)
	}
	return cells.Spread(m.kit.Muted.Of(who), m.kit.Muted.Of(figures), width)
}

// tabBar drops the badges, and then narrows the gaps, where room is short. If there is no room for the
// underline, a pointer marks the open tab, so that colour is not the only sign.
func (m *Model) tabBar(run *artifacts.Run, width int, ruled bool) (bar, rule string) {
	gap, withBadges := 3, width >= 48
	if width < 39 {
		gap = 2
	}
	pointer := "▸"
	if ruled {
		pointer = ""
	}
	m.tabEnds = m.tabEnds[:0]
	for i, tab := range m.tabs {
		title := m.kit.Muted.Of(tab.Title())
		if i == m.active {
			title = m.kit.Accent.And(m.kit.Bold).Of(pointer + tab.Title())
		}
		if tab, ok := tab.(badged); ok && withBadges {
			title = words.Join(" ", title, tab.Badge(run))
		}
		if i == m.active {
			before, length := cells.Width(bar), cells.Width(title)
			rule = m.kit.Border.Of(cells.Repeat("─", before)) + m.kit.Accent.Of(cells.Repeat("━", length)) +
				m.kit.Border.Of(cells.Repeat("─", width-before-length))
		}
		bar += title + cells.Blank(gap)
		m.tabEnds = append(m.tabEnds, cells.Width(bar))
	}
	return cells.Clip(bar[:len(bar)-gap], width), rule
}
