package picker

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/tui/internal/advice"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/menu"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

const (
	labelWidth = 16
	// shortestTask is the height of the task's field on a screen with room to spare. It grows with its text.
	shortestTask = 12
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
		box, lines = m.kit.Pane(m.formTitle(), true), m.form(width, room)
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

func (m *Model) title() string {
	if kind, name := m.flow(); kind != "" {
		return words.Join(" ", kind, name)
	}
	return m.agent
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

// setUp names each way to give muster something to run agents with.
func (m *Model) setUp(width int) []string {
	var programs []string
	for _, driver := range config.KnownDrivers() {
		if driver.Preference > 0 {
			programs = append(programs, driver.Program)
		}
	}
	lines := wrap(m.kit.Attention, "Nothing is set up yet: quit, and run `muster setup`.", width)
	lines = append(lines, wrap(m.kit.Plain, "• Or install an agent CLI: "+strings.Join(programs, ", "), width)...)
	for _, driver := range m.catalog.drivers {
		if driver.Name == config.BuiltinDriver {
			hint := strings.TrimPrefix(driver.Hint, config.ErrNoModel.Error()+": ")
			lines = append(lines, wrap(m.kit.Plain, "• Or, for the built-in driver: "+advice.InOptions(m.kit.Keys, hint), width)...)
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

// form gives a refusal its room first. Of the rest, the task has more than the options.
func (m *Model) form(width, room int) []string {
	below := m.remark(width, room)
	room -= len(below) + 1
	options, owners := m.optionLines(width)
	shown := max(1, min(len(options), (room-1)/2))
	first := cells.Window(0, max(m.focus, 0), shown, len(options))
	m.cut = first+shown < len(options)

	taskRoom := max(1, room-shown)
	lines := cells.Indent(m.task.Lines(width-2, taskRoom, m.focus == onTask && !m.Busy()), " ", " ")
	lines = append(cells.Block(lines, width, max(len(lines), min(max(shortestTask, shown+1), taskRoom))), rule(m.kit, width))
	m.drawn = append(slices.Repeat([]int{onTask}, len(lines)), owners[first:first+shown]...)
	return slices.Concat(lines, options[first:first+shown], below)
}

// remark is what stands under the form: a refusal, or else the suggestions for the option in focus.
func (m *Model) remark(width, room int) (lines []string) {
	if m.refusal != nil {
		lines = wrap(m.kit.Failed, "✗ "+advice.InOptions(m.kit.Keys, m.refusal.Error()), width)
		if m.catalog.bare() && m.catalog.agent(m.agent).Problem == m.refusal.Error() {
			lines = m.setUp(width)
		}
		lines = lines[:min(len(lines), max(room-3, 1))]
	} else if m.focus != onTask {
		if offers := m.options[m.focus].offers(); len(offers) > 0 {
			lines = []string{cells.Clip(" "+m.kit.Muted.Of(cells.Line(strings.Join(offers[:min(len(offers), 8)], " · "))), width-1)}
		}
	}
	if len(lines) > 0 && room-len(lines) > 7 {
		lines = append([]string{rule(m.kit, width)}, lines...)
	}
	return lines
}

// optionLines draws the options, and says which one each line leads to. Until the focus is on one of
// the folded options they share a line, which shows those that are set.
func (m *Model) optionLines(width int) (lines []string, owners []int) {
	unfolded := m.focus != onTask && m.options[m.focus].folded
	var set, unset []string
	for at, o := range m.options {
		switch name := strings.ToLower(o.label); {
		case unfolded || !o.folded:
			lines, owners = append(lines, o.line(m.kit, width, at == m.focus)), append(owners, at)
		case o.field.Empty():
			unset = append(unset, name)
		default:
			set = append(set, m.kit.Muted.Of(name+" ")+cells.Clip(cells.Line(o.field.Value()), 24))
		}
	}
	if unfolded {
		return lines, owners
	}
	summary := cmp.Or(strings.Join(set, m.kit.Muted.Of(" · ")), m.kit.Muted.Of(strings.Join(unset, ", ")))
	more := m.kit.Muted.Of(cells.Fit("▸ More", labelWidth)) + cells.Clip(summary, width-labelWidth-2)
	return append(lines, m.kit.Choice(more, width, false)), append(owners, len(owners))
}

func (o *option) line(kit ui.Kit, width int, focused bool) string {
	o.field.Placeholder = cells.Line(o.unset())
	value := o.field.Lines(width-labelWidth-2, 1, focused && o.choices == nil)[0]
	label := kit.Muted
	if focused {
		label = kit.Accent
		if o.choices != nil {
			value = kit.Accent.Of("‹ ") + strings.TrimRight(value, " ") + kit.Accent.Of(" ›")
		}
	}
	return kit.Choice(label.Of(cells.Fit(o.label, labelWidth))+value, width, focused)
}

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
