package picker

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/tui/internal/advice"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

const (
	labelWidth = 16
	// shortestTask is the height of the task's field on a screen with room to spare. It grows with its text.
	shortestTask = 12
)

func (f *form) title() string {
	if f.adoption.isChosen() {
		return "Adopt " + cells.Clip(cells.Line(f.adoption.chosen.Title), 48)
	}
	subject := f.agent
	if kind, name := f.flow(); kind != "" {
		subject = words.Join(" ", kind, name)
	}
	return words.Join(" ", "Launch", cells.Line(subject))
}

// lines gives a refusal its room first. Of the rest, the task has more than the options.
func (f *form) lines(width, room int, busy bool) []string {
	below := f.remark(width, room)
	room -= len(below) + 1
	options, owners := f.optionLines(width)
	shown := max(1, min(len(options), (room-1)/2))
	first := cells.Window(0, max(f.focus, 0), shown, len(options))
	f.cut = first+shown < len(options)

	taskRoom := max(1, room-shown)
	lines := cells.Indent(f.task.Lines(width-2, taskRoom, f.focus == onTask && !busy), " ", " ")
	lines = append(cells.Block(lines, width, max(len(lines), min(max(shortestTask, shown+1), taskRoom))), rule(f.kit, width))
	f.drawn = append(slices.Repeat([]int{onTask}, len(lines)), owners[first:first+shown]...)
	return slices.Concat(lines, options[first:first+shown], below)
}

// remark is what stands under the form: a refusal, or else the suggestions for the option in focus.
func (f *form) remark(width, room int) (lines []string) {
	if f.refusal != nil {
		lines = wrap(f.kit.Failed, "✗ "+advice.InOptions(f.kit.Keys, f.refusal.Error()), width)
		if f.catalog.bare() && f.catalog.agent(f.agent).Problem == f.refusal.Error() {
			lines = f.setUp(width)
		}
		lines = lines[:min(len(lines), max(room-3, 1))]
	} else if f.focus != onTask {
		if offers := f.options[f.focus].offers(); len(offers) > 0 {
			lines = []string{cells.Clip(" "+f.kit.Muted.Of(cells.Line(strings.Join(offers[:min(len(offers), 8)], " · "))), width-1)}
		}
	}
	if len(lines) > 0 && room-len(lines) > 7 {
		lines = append([]string{rule(f.kit, width)}, lines...)
	}
	return lines
}

// setUp names each way to give muster something to run agents with.
func (f *form) setUp(width int) []string {
	var programs []string
	for _, driver := range config.KnownDrivers() {
		if driver.Preference > 0 {
			programs = append(programs, driver.Program)
		}
	}
	lines := wrap(f.kit.Attention, "Nothing is set up yet: quit, and run `muster setup`.", width)
	lines = append(lines, wrap(f.kit.Plain, "• Or install an agent CLI: "+strings.Join(programs, ", "), width)...)
	for _, driver := range f.catalog.drivers {
		if driver.Name == config.BuiltinDriver {
			hint := strings.TrimPrefix(driver.Hint, config.ErrNoModel.Error()+": ")
			lines = append(lines, wrap(f.kit.Plain, "• Or, for the built-in driver: "+advice.InOptions(f.kit.Keys, hint), width)...)
		}
	}
	return lines
}

// optionLines draws the options, and says which one each line leads to. Until the focus is on one of
// the folded options they share a line, which shows those that are set.
func (f *form) optionLines(width int) (lines []string, owners []int) {
	unfolded := f.focus != onTask && f.options[f.focus].folded
	var set, unset []string
	for at, o := range f.options {
		switch name := strings.ToLower(o.label); {
		case unfolded || !o.folded:
			lines, owners = append(lines, o.line(f.kit, width, at == f.focus)), append(owners, at)
		case o.field.Empty():
			unset = append(unset, name)
		default:
			set = append(set, f.kit.Muted.Of(name+" ")+cells.Clip(cells.Line(o.field.Value()), 24))
		}
	}
	if unfolded {
		return lines, owners
	}
	summary := cmp.Or(strings.Join(set, f.kit.Muted.Of(" · ")), f.kit.Muted.Of(strings.Join(unset, ", ")))
	more := f.kit.Muted.Of(cells.Fit("▸ More", labelWidth)) + cells.Clip(summary, width-labelWidth-2)
	return append(lines, f.kit.Choice(more, width, false)), append(owners, len(owners))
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
