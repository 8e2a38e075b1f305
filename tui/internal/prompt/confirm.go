package prompt

import (
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// Confirm asks before an order that cannot be undone, and names its targets.
type Confirm struct {
	Kit   ui.Kit
	Order ui.Order
	// Consequence says what cannot be undone.
	Consequence string
	Dispatch    ui.Dispatch
	// Harmless draws it as an offer, and not as a warning.
	Harmless bool
}

// Dock puts the question where it cannot be missed.
func (c *Confirm) Dock() ui.Dock { return ui.Centered }

// Key goes ahead on the one key for that, and closes on any other.
func (c *Confirm) Key(key tea.KeyMsg, _ time.Time) (tea.Cmd, bool) {
	if c.Kit.Keys.Action(keys.Confirming, key) == keys.Yes {
		return c.Dispatch(c.Order), true
	}
	return nil, true
}

// Layout draws the question.
func (c *Confirm) Layout(space ui.Space) []string {
	kit, verb, outer := c.Kit, string(c.Order.Verb), min(space.Width, 58)
	width := outer - theme.BoxWidth
	var lines []string
	if targets := c.Order.Targets; len(targets) > 1 {
		var labels []string
		for _, target := range targets[:min(len(targets), 12)] {
			labels = append(labels, cells.Clip(cells.Line(target.Label), 24))
		}
		if rest := len(targets) - len(labels); rest > 0 {
			labels = append(labels, "and "+words.Count(rest, "other"))
		}
		lines = kit.Bold.Each(cells.Wrap(strings.Join(labels, ", "), width))
	}
	lines = append(lines, cells.Wrap(c.Consequence, width)...)
	style := kit.Failed
	if c.Harmless {
		style = kit.Accent
	}
	box := theme.Box{
		Title: style.And(kit.Bold).Of(words.Title(verb) + " " + names(c.Order.Targets) + "?"),
		Foot:  kit.Hint(keys.Yes, verb) + "  " + kit.Hint(keys.Cancel, "cancel"),
		Edge:  style,
	}
	return box.Around(lines, outer, min(len(lines)+theme.BoxHeight, space.Height))
}

// Hints lists the dialog's keys.
func (c *Confirm) Hints() []keys.Hint {
	return []keys.Hint{{Action: keys.Yes, Label: string(c.Order.Verb)}, {Action: keys.Cancel, Label: "cancel"}}
}
