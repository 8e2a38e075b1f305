package queue

import (
	"cmp"
	"fmt"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/proof"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

const (
	// tallest is the most lines that the view takes.
	tallest = 30
	// widestLabel is the most cells that a run's name takes.
	widestLabel = 22
)

// Layout draws the form, or else the runs with the selected one's reason and output below them.
func (m *Model) Layout(space ui.Space) []string {
	kit := m.Kit
	if m.form != nil {
		return m.form.layout(kit, space)
	}
	width, room := space.Width-theme.BoxWidth, min(space.Height-theme.BoxHeight, tallest)
	box := kit.Pane("Merge queue", true)
	if m.at() < 0 {
		text := "Reading it…"
		if m.fault != nil {
			text = cells.Line(m.fault.Error())
		} else if m.read && len(m.items) == 0 {
			text = "It is empty. " + kit.Keys.Key(keys.Land) + " lands a run that is to review."
		}
		lines := kit.Muted.Each(cells.Wrap(text, width))
		return box.Around(lines, space.Width, min(len(lines), room)+theme.BoxHeight)
	}
	box.Note = kit.Muted.Of(m.count())
	rows := min(len(m.items), max(1, room/3))
	m.top, m.rows = cells.Window(m.top, m.at(), rows, len(m.items)), rows
	shown, labelWidth := m.items[m.top:m.top+rows], 0
	for _, item := range shown {
		labelWidth = max(labelWidth, min(cells.Width(cells.Line(labelOf(item))), widestLabel))
	}
	var lines []string
	for _, item := range shown {
		lines = append(lines, kit.Choice(m.row(item, labelWidth, width-1), width, item.Run == m.selected))
	}
	lines = append(lines, kit.Border.Of(cells.Repeat("─", width)))
	reason := m.reason(m.items[m.at()], width)
	lines = append(lines, reason[:min(len(reason), max(1, room/3))]...)
	if m.output.Run() == m.selected && room > len(lines) {
		lines = append(lines, m.output.Layout(kit, width, room-len(lines))...)
	}
	if m.output.IsScrolled() {
		box.Foot = kit.Muted.Of("↓ more")
	}
	return box.Around(lines, space.Width, room+theme.BoxHeight)
}

func (m *Model) count() string {
	landed := 0
	for _, item := range m.items {
		if item.State == artifacts.LandingLanded {
			landed++
		}
	}
	return fmt.Sprintf("%d of %d landed", landed, len(m.items))
}

func labelOf(item runtime.LandItem) string { return cmp.Or(item.Name, item.Run) }

func (m *Model) row(item runtime.LandItem, labelWidth, width int) string {
	kit := m.Kit
	state := proof.Landing(kit, artifacts.Landing{State: item.State, Blocked: item.Blocked})
	left := cells.Fit(state, 13) + kit.Bold.Of(cells.Fit(cells.Line(labelOf(item)), labelWidth)) + "  " + cells.Line(item.Title)
	right := kit.Muted.Of(words.Join(" ", cells.Clip(cells.Line(item.Branch), 20), fmt.Sprintf("%.7s", cells.Line(item.Commit))))
	return cells.Spread(left, right, width)
}

// reason says why the selected run is in its state, or what an order has met.
func (m *Model) reason(item runtime.LandItem, width int) []string {
	kit, text := m.Kit, cells.Line(item.Reason)
	switch {
	case m.fault != nil:
		return kit.Failed.Each(cells.Wrap(cells.Line(m.fault.Error()), width))
	case item.State == artifacts.LandingFailed:
		return kit.Failed.Each(cells.Wrap(text, width))
	case item.Blocked:
		return kit.Attention.Each(cells.Wrap(text, width))
	case item.State == artifacts.LandingSentBack:
		return kit.Muted.Each(cells.Wrap(fmt.Sprintf("Round %d with its agent: %s", item.Rounds, text), width))
	case item.State == artifacts.LandingWaiting:
		return kit.Muted.Each(cells.Wrap(cmp.Or(text, "It waits for its turn"), width))
	case item.State == artifacts.LandingLanded && text != "":
		return kit.Muted.Each(cells.Wrap(text, width))
	default:
		return nil
	}
}
