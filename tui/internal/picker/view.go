package picker

import (
	"github.com/agent-muster/muster/tui/internal/advice"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/menu"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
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
		about := wrap(m.kit.Muted, "Several are installed. Your choice is remembered for this project.", width)
		box, lines = m.kit.Pane("Which driver should run it?", true), m.list(m.drivers, about, width, room)
	case choosingConversation:
		box, lines = m.kit.Pane("Adopt a conversation", true), m.conversationLines(width, room)
	default:
		box, lines = m.kit.Pane(m.title(), true), m.lines(width, room, m.Busy())
		if below := len(m.options) - 1 - m.drawn[len(m.drawn)-1]; below > 0 && m.cut {
			box.Foot = m.kit.Muted.Of("↓ " + words.Count(below, "more option"))
		}
		if m.Busy() {
			box.Foot = m.kit.Working.Of("launching…")
		}
	}
	box.Tight = true
	return box.Around(lines, space.Width, min(len(lines), room)+theme.BoxHeight)
}

func wrap(style theme.Style, text string, width int) []string {
	return cells.Indent(style.Each(cells.Wrap(cells.Line(text), width-2)), " ", " ")
}

// problems lists the errors from reading the agents, and why the selected agent cannot run.
func (m *Model) problems(width int) []string {
	var lines []string
	if m.catalog.err != nil {
		lines = wrap(m.kit.Failed, m.catalog.err.Error(), width)
	}
	if item, _ := m.agents.Current(); item.Unavailable != "" && m.catalog.bare() && m.catalog.grid.isMember {
		lines = append(lines, wrap(m.kit.Attention, "Nothing is set up on this machine, so choose another under Machine.", width)...)
	} else if item.Unavailable != "" && m.catalog.bare() {
		lines = append(lines, m.setUp(width)...)
	} else if item.Unavailable != "" {
		lines = append(lines, wrap(m.kit.Attention, advice.InOptions(m.kit.Keys, item.Unavailable), width)...)
	}
	if warnings := m.catalog.warnings; len(warnings) > 0 {
		lines = append(lines, wrap(m.kit.Attention, "▲ "+warnings[0], width)...)
		if rest := len(warnings) - 1; rest > 0 {
			lines = append(lines, wrap(m.kit.Muted, "muster agents lists "+words.Count(rest, "more warning"), width)...)
		}
	}
	return lines
}

func (m *Model) list(choices *menu.Model, below []string, width, room int) []string {
	if len(below) > 0 {
		below = append([]string{rule(m.kit, width)}, below...)
		below = below[:min(len(below), room/2)]
	}
	return append(choices.Lines(width, min(max(choices.Len(), 4)+2, 16, room-len(below))), below...)
}

func rule(kit ui.Kit, width int) string { return kit.Border.Of(cells.Repeat("─", width)) }

// Hints lists the keys of the step.
func (m *Model) Hints() []keys.Hint {
	hint := func(action keys.Action, label string) keys.Hint { return keys.Hint{Action: action, Label: label} }
	closing, keep := hint(keys.Cancel, "close"), hint(keys.KeepOptions, "make these the defaults")
	switch {
	case m.Busy():
		return []keys.Hint{closing}
	case m.step == choosingAgent:
		return []keys.Hint{hint(keys.Submit, "choose"), hint(keys.Below, "move"), closing}
	case m.step == choosingDriver:
		return []keys.Hint{hint(keys.Submit, "launch"), hint(keys.Below, "move"), hint(keys.Cancel, "back")}
	case m.step == choosingConversation:
		return []keys.Hint{hint(keys.Submit, "choose"), hint(keys.Below, "move"), hint(keys.Cancel, "back")}
	case m.focus == onTask:
		return []keys.Hint{hint(keys.Submit, "launch"), hint(keys.NextField, "options"), hint(keys.Newline, "new line"), hint(keys.PriorField, "agent"), closing}
	case m.options[m.focus].choices != nil:
		return []keys.Hint{hint(keys.Submit, "launch"), hint(keys.Right, "change"), hint(keys.NextField, "next"), keep, closing}
	case !m.options[m.focus].field.Empty() && len(m.options[m.focus].offers()) > 0:
		return []keys.Hint{hint(keys.Submit, "launch"), hint(keys.NextField, "complete"), closing}
	default:
		return []keys.Hint{hint(keys.Submit, "launch"), hint(keys.NextField, "next"), keep, closing}
	}
}
