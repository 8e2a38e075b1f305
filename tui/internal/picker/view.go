package picker

import (
	"slices"
	"strings"

	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/menu"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

const (
	labelWidth = 16
	// The task's field grows with its text between these heights.
	shortestTask, tallestTask = 3, 12
)

// Layout draws the step that the picker is at.
func (m *Model) Layout(space ui.Space) []string {
	width, room := space.Width-2, space.Height-theme.BoxHeight
	var box theme.Box
	var lines []string
	switch m.step {
	case choosingAgent:
		box, lines = m.kit.Pane("Launch an agent or a workflow", true), m.list(m.agents, m.problems(width), width, room)
		if !m.task.Empty() {
			box.Note = m.kit.Muted.Of("your task is kept")
		}
	case choosingDriver:
		about := m.wrap(m.kit.Muted, "Several are installed. Your choice is remembered for this project.", width)
		box, lines = m.kit.Pane("Which driver should run it?", true), m.list(m.drivers, about, width, room)
	default:
		box, lines = m.kit.Pane(words.Join(" ", "Launch", cells.Line(m.title())), true), m.form(width, room)
		if below := len(m.options) - 1 - m.drawn[len(m.drawn)-1]; below > 0 {
			box.Foot = m.kit.Muted.Of("↓ " + words.Count(below, "more option"))
		}
		if m.Busy() {
			box.Foot = m.kit.Working.Of("launching…")
		}
	}
	box.Tight = true
	return box.Around(lines, space.Width, min(len(lines), room)+theme.BoxHeight)
}

func (m *Model) title() string {
	if kind, name := m.flow(); kind != "" {
		return words.Join(" ", kind, name)
	}
	return m.agent
}

func (m *Model) wrap(style theme.Style, text string, width int) []string {
	return cells.Indent(style.Each(cells.Wrap(cells.Line(text), width-2)), " ", " ")
}

// problems lists the errors from reading the agents, and why the selected agent cannot run.
func (m *Model) problems(width int) []string {
	var lines []string
	if m.catalog.err != nil {
		lines = m.wrap(m.kit.Failed, m.catalog.err.Error(), width)
	}
	if item, _ := m.agents.Current(); item.Unavailable != "" {
		lines = append(lines, m.wrap(m.kit.Attention, item.Unavailable, width)...)
	}
	if warnings := m.catalog.warnings; len(warnings) > 0 {
		lines = append(lines, m.wrap(m.kit.Attention, "▲ "+warnings[0], width)...)
		if rest := len(warnings) - 1; rest > 0 {
			lines = append(lines, m.wrap(m.kit.Muted, "muster agents lists "+words.Count(rest, "more warning"), width)...)
		}
	}
	return lines
}

func (m *Model) list(choices *menu.Model, below []string, width, room int) []string {
	if len(below) > 0 {
		below = append([]string{m.rule(width)}, below...)
		below = below[:min(len(below), room/2)]
	}
	return append(choices.Lines(width, min(max(choices.Len(), 4)+2, 16, room-len(below))), below...)
}

func (m *Model) rule(width int) string { return m.kit.Border.Of(cells.Repeat("─", width)) }

// form gives its room first to a refusal and the line in focus, then to the options, then to the task.
func (m *Model) form(width, room int) []string {
	var below []string
	if m.refusal != nil {
		below = m.wrap(m.kit.Failed, "✗ "+m.refusal.Error(), width)
		below = below[:min(len(below), max(room-3, 1))]
	} else if m.focus != onTask {
		if offers := m.options[m.focus].offers(); len(offers) > 0 {
			below = []string{cells.Clip(" "+m.kit.Muted.Of(cells.Line(strings.Join(offers[:min(len(offers), 8)], " · "))), width-1)}
		}
	}
	if len(below) > 0 && room > 8 {
		below = append([]string{m.rule(width)}, below...)
	}
	room -= len(below) + 1
	shown := max(1, min(len(m.options), room-min(shortestTask, room/2)))
	taskRoom := max(1, min(room-shown, tallestTask))
	lines := cells.Indent(m.task.Lines(width-2, taskRoom, m.focus == onTask && !m.Busy()), " ", " ")
	lines = append(cells.Block(lines, width, max(len(lines), min(shortestTask, taskRoom))), m.rule(width))
	m.drawn = slices.Repeat([]int{onTask}, len(lines))
	first := cells.Window(0, max(m.focus, 0), shown, len(m.options))
	for at := first; at < first+shown; at++ {
		lines, m.drawn = append(lines, m.optionLine(m.options[at], width, at == m.focus)), append(m.drawn, at)
	}
	return append(lines, below...)
}

func (m *Model) optionLine(o *option, width int, focused bool) string {
	o.field.Placeholder = cells.Line(o.unset())
	value := o.field.Lines(width-labelWidth-2, 1, focused && o.choices == nil)[0]
	label := m.kit.Muted
	if focused {
		label = m.kit.Accent
		if o.choices != nil {
			value = m.kit.Accent.Of("‹ ") + strings.TrimRight(value, " ") + m.kit.Accent.Of(" ›")
		}
	}
	return m.kit.Choice(label.Of(cells.Fit(o.label, labelWidth))+value, width, focused)
}

// Hints lists the keys of the step.
func (m *Model) Hints() []keys.Hint {
	hint := func(action keys.Action, label string) keys.Hint { return keys.Hint{Action: action, Label: label} }
	closing := hint(keys.Cancel, "close")
	switch {
	case m.Busy():
		return []keys.Hint{closing}
	case m.step == choosingAgent:
		return []keys.Hint{hint(keys.Submit, "choose"), hint(keys.Below, "move"), closing}
	case m.step == choosingDriver:
		return []keys.Hint{hint(keys.Submit, "launch"), hint(keys.Below, "move"), hint(keys.Cancel, "back")}
	case m.focus == onTask:
		return []keys.Hint{hint(keys.Submit, "launch"), hint(keys.NextField, "options"), hint(keys.Newline, "new line"), hint(keys.PriorField, "agent"), closing}
	case m.options[m.focus].choices != nil:
		return []keys.Hint{hint(keys.Submit, "launch"), hint(keys.Right, "change"), hint(keys.NextField, "next"), closing}
	case !m.options[m.focus].field.Empty() && len(m.options[m.focus].offers()) > 0:
		return []keys.Hint{hint(keys.Submit, "launch"), hint(keys.NextField, "complete"), closing}
	default:
		return []keys.Hint{hint(keys.Submit, "launch"), hint(keys.NextField, "next"), closing}
	}
}
