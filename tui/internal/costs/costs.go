// Package costs is the view of what the fleet has spent: a chart of the days, the rate, and where it went.
package costs

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// Days is how many days the view covers.
const Days = 30

// breakdown is what the table goes by.
type breakdown int

const (
	byProject breakdown = iota
	byAgent
	byModel
	byDay
	breakdowns
)

func (b breakdown) title() string { return [...]string{"Project", "Agent", "Model", "Day"}[b] }

// Model is the dialog.
type Model struct {
	kit ui.Kit
	// report returns the latest report, which is nil or shorter than Days until it has been read.
	report   func() (*runtime.CostReport, error)
	by       breakdown
	scroller ui.Scroller
}

// New returns the dialog.
func New(kit ui.Kit, report func() (*runtime.CostReport, error)) *Model {
	return &Model{kit: kit, report: report}
}

// Dock puts the view over the screen.
func (m *Model) Dock() ui.Dock { return ui.Centered }

// Key changes the breakdown, scrolls or closes.
func (m *Model) Key(key tea.KeyMsg, _ time.Time) (tea.Cmd, bool) {
	switch action := m.kit.Keys.Action(keys.Browsing, key); action {
	case keys.Back, keys.Quit, keys.Cost:
		return nil, true
	case keys.NextTab:
		m.by, m.scroller = (m.by+1)%breakdowns, ui.Scroller{}
	case keys.PreviousTab:
		m.by, m.scroller = (m.by+breakdowns-1)%breakdowns, ui.Scroller{}
	default:
		m.scroller.Act(action)
	}
	return nil, false
}

// Click does nothing. It lets the wheel scroll the view.
func (m *Model) Click(int, time.Time) (tea.Cmd, bool) { return nil, false }

// Hints lists the dialog's keys.
func (m *Model) Hints() []keys.Hint {
	return []keys.Hint{
		{Action: keys.NextTab, Label: "by " + strings.ToLower(((m.by + 1) % breakdowns).title())},
		{Action: keys.Down, Label: "scroll"},
		{Action: keys.Back, Label: "close"},
	}
}

// Layout draws the figures, then the chart if there is room for it, then the table.
func (m *Model) Layout(space ui.Space) []string {
	width, room := space.Width-theme.BoxWidth, space.Height-theme.BoxHeight
	box := m.kit.Pane("Cost", true)
	var lines []string
	switch report, err := m.report(); {
	case err != nil:
		lines = m.kit.Failed.Each(cells.Wrap(cells.Line(err.Error()), width))
	case report == nil || len(report.Days) < Days:
		lines = []string{m.kit.Muted.Of("Adding it up…")}
	default:
		box.Note = m.kit.Bold.Of(words.Spent(report.Total).String()) + m.kit.Muted.Of(fmt.Sprintf(" in %d days", Days))
		lines = m.figures(report, width)
		if height := min(room-len(lines)-8, 7); height >= 2 && report.Total.CostUSD > 0 {
			lines = slices.Concat(lines, []string{""}, m.chart(report.Days, width, height), []string{""})
		}
		table := m.table(report, width)
		if room-len(lines) < 3 {
			lines = m.scroller.Cut(append(lines, table...), room)
		} else {
			lines = append(append(lines, table[0]), m.scroller.Cut(table[1:], room-len(lines)-1)...)
			// The box keeps its height, whichever breakdown is shown.
			lines = append(lines, make([]string, max(0, min(room, 22)-len(lines)))...)
		}
		if m.scroller.Below() > 0 {
			box.Foot = m.kit.Muted.Of("↓ more")
		}
	}
	return box.Around(lines, space.Width, min(len(lines), room)+theme.BoxHeight)
}

func (m *Model) figures(report *runtime.CostReport, width int) []string {
	kit := m.kit
	lines := []string{kit.Bold.Of(words.Spent(report.Today).String()) + kit.Muted.Of(" today   ") +
		kit.Bold.Of(artifacts.Dollars(report.LastHourUSD)) + kit.Muted.Of(" in the last hour")}
	if report.DailyLimitUSD == nil || report.LeftUSD == nil {
		return append(lines, kit.Muted.Of("No daily limit; limits.daily_cost sets one"))
	}
	limit, left, style := *report.DailyLimitUSD, *report.LeftUSD, kit.Done
	if left <= limit/5 {
		style = kit.Attention
	}
	text := style.And(kit.Bold).Of(artifacts.Dollars(left)) + kit.Muted.Of(" left of "+artifacts.Dollars(limit))
	if hours := left / report.LastHourUSD; left > 0 && hours < 24 {
		text += kit.Muted.Of(", " + words.Duration(time.Duration(hours*float64(time.Hour))) + " at this rate")
	}
	lines = append(lines, words.Join("  ", text, m.bar(1-left/limit, width-cells.Width(text)-2, style, "─")))
	if n := report.Today.Unpriced; n > 0 {
		lines = append(lines, kit.Attention.Each(cells.Wrap("▲ Outside the limit, with no known price: "+words.Count(n, "call")+" today", width))...)
	}
	return lines
}

func (m *Model) bar(share float64, width int, style theme.Style, rest string) string {
	full := min(int(math.Ceil(share*float64(width))), width)
	return style.Of(cells.Repeat("━", full)) + m.kit.Border.Of(cells.Repeat(rest, width-full))
}

// chart draws a column for each of the latest days that fit, in eighths of a line, above an axis.
func (m *Model) chart(days []runtime.CostRow, width, height int) []string {
	const axis = 9
	step := max(2, (width-axis)/len(days))
	days = days[max(0, len(days)-(width-axis)/step):]
	var most float64
	for _, day := range days {
		most = max(most, day.CostUSD)
	}
	levels := []rune(" ▁▂▃▄▅▆▇█")
	lines := make([]string, height)
	for y := range lines {
		var label string
		if y == 0 {
			label = artifacts.Dollars(most)
		}
		lines[y] = m.kit.Muted.Of(right(label, axis-2)) + m.kit.Border.Of(" │")
		for at, day := range days {
			style, eighths := m.kit.Accent, 0
			if at == len(days)-1 {
				style = m.kit.Working
			}
			if day.CostUSD > 0 {
				eighths = int(math.Ceil(day.CostUSD/most*float64(8*height))) - 8*(height-1-y)
			}
			lines[y] += style.Of(cells.Repeat(string(levels[max(0, min(eighths, 8))]), step-1)) + " "
		}
	}
	span := step * len(days)
	return slices.Concat(lines, []string{
		cells.Blank(axis-1) + m.kit.Border.Of("└"+cells.Repeat("─", span)),
		cells.Blank(axis) + m.kit.Muted.Of(cells.Spread(dayName(days[0].Name), "today", span)),
	})
}

func dayName(date string) string {
	if day, err := time.Parse(time.DateOnly, date); err == nil {
		return day.Format("Mon 2 Jan")
	}
	return date
}

func right(text string, width int) string { return cells.Blank(width-cells.Width(text)) + text }

func (m *Model) table(report *runtime.CostReport, width int) []string {
	kit := m.kit
	rows := slices.Clone([...][]runtime.CostRow{report.Projects, report.Agents, report.Models, report.Days}[m.by])
	rows = slices.DeleteFunc(rows, func(row runtime.CostRow) bool { return row.Calls == 0 && row.CostUSD == 0 })
	if m.by == byDay {
		slices.Reverse(rows)
	}
	var tabs []string
	for b := range breakdowns {
		if b == m.by {
			tabs = append(tabs, kit.Accent.And(kit.Bold).Of("▸"+b.title()))
		} else {
			tabs = append(tabs, kit.Muted.Of(" "+b.title()))
		}
	}
	wide, heads := width >= 64, ""
	if wide {
		heads = kit.Muted.Of(right("calls", 7) + right("tokens", 8) + right("cost", 10))
	}
	lines := []string{cells.Spread(strings.Join(tabs, "  "), heads, width)}
	var most float64
	for _, row := range rows {
		most = max(most, row.CostUSD)
	}
	for _, row := range rows {
		name, cost := row.Name, words.Spent(row).String()
		switch m.by {
		case byProject:
			name = filepath.Base(name)
		case byDay:
			name = dayName(name)
		}
		if row.Unpriced > 0 && row.CostUSD == 0 {
			cost = "no price"
		}
		name, figures := " "+cells.Line(name), right(cost, 10)
		if wide {
			name = cells.Fit(name, 30) + " " + m.bar(row.CostUSD/max(most, 1e-9), width-58, kit.Accent, "")
			figures = kit.Muted.Of(right(fmt.Sprint(row.Calls), 7)+right(words.Tokens(row.Tokens), 8)) + figures
		}
		lines = append(lines, cells.Spread(name, figures, width))
	}
	if len(rows) == 0 {
		lines = append(lines, kit.Muted.Of(" Nothing has been spent"))
	}
	return lines
}
