package tries

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/proof"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

const (
	leastColumn = 32
	mostColumn  = 56
	gap         = 3
	// maxAnswer is how many bytes of an answer are drawn. Its run's transcript has the rest.
	maxAnswer = 32 << 10
)

// drawnAnswer is an answer's lines at one width.
type drawnAnswer struct {
	text  string
	width int
	lines []string
}

// Widest has room for every try.
func (m *Model) Widest() int { return len(m.tries)*(mostColumn+gap) - gap + theme.BoxWidth }

// Layout draws as many tries as fit, the selected one among them. Their facts stay while their answers scroll.
func (m *Model) Layout(space ui.Space) []string {
	width, room := space.Width-theme.BoxWidth, space.Height-theme.BoxHeight
	box := m.kit.Pane("Tries", true)
	if m.err != nil || len(m.tries) == 0 {
		lines := []string{m.kit.Muted.Of("Reading the tries…")}
		if m.err != nil {
			lines = m.kit.Failed.Each(cells.Wrap(cells.Line(m.err.Error()), width))
		}
		return box.Around(lines, space.Width, min(len(lines), room)+theme.BoxHeight)
	}
	at := max(0, m.indexOf(m.selected))
	shown := min(len(m.tries), max(1, (width+gap)/(leastColumn+gap)))
	column := (width+gap)/shown - gap
	m.first = cells.Window(m.first, at, shown, len(m.tries))
	var facts, answers [][]string
	for _, run := range m.tries[m.first : m.first+shown] {
		facts = append(facts, m.facts(&run, column, space.Now))
		answers = append(answers, m.answer(&run, column))
	}
	lines := m.sideBySide(facts, column)
	lines = append(lines, m.scroller.Cut(m.sideBySide(answers, column), max(0, room-len(lines)))...)
	box.Note = cells.Clip(cells.Line(m.tries[at].Title()), width/2)
	box.Foot = m.kit.Muted.Of(fmt.Sprintf("%d of %d", at+1, len(m.tries)))
	if m.scroller.Below() > 0 {
		box.Foot = m.kit.Muted.Of("↓ more  ") + box.Foot
	}
	return box.Around(lines, space.Width, min(len(lines), room)+theme.BoxHeight)
}

func (m *Model) facts(run *artifacts.Run, width int, now time.Time) []string {
	kit := m.kit
	glyph, style := kit.Run(run)
	name, rule := cells.Line(cmp.Or(run.Name, run.Try.String())), kit.Muted.Of(cells.Repeat("─", width))
	if run.ID == m.selected {
		name, rule = kit.Accent.And(kit.Bold).Of(name), kit.Accent.Of(cells.Repeat("━", width))
	}
	if run.ID == m.marked {
		name += kit.Accent.Of(" ▪")
	}
	return []string{
		cells.Spread(style.Of(glyph)+" "+name, style.Of(cells.Line(string(run.State))), width),
		kit.Muted.Of(cells.Line(words.Dots(run.Driver, run.Model))),
		words.Dots(words.Worked(run, now), words.CostOf(run.Usage).String(), words.Count(run.Turns, "turn")),
		proof.Summary(kit, run),
		rule,
	}
}

func (m *Model) answer(run *artifacts.Run, width int) []string {
	var lines []string
	if finding := proof.Finding(m.kit, run); finding != "" {
		lines = append(lines, finding)
	}
	if run.Error != nil {
		lines = append(lines, m.kit.Failed.Each(cells.Wrap(cells.Line(cmp.Or(run.Error.Cause, run.Error.Message)), width))...)
	}
	if run.State.Live() {
		lines = append(lines, m.kit.Muted.Of(cells.Line(run.Activity)))
	}
	drawn, text := m.answers[run.ID], cells.Head(run.Output, maxAnswer)
	if drawn.text != text || drawn.width != width {
		drawn = drawnAnswer{text, width, m.markdown.Lines(text, width)}
		m.answers[run.ID] = drawn
	}
	return slices.Concat(lines, drawn.lines)
}

func (m *Model) sideBySide(columns [][]string, width int) []string {
	height := 0
	for _, column := range columns {
		height = max(height, len(column))
	}
	lines := cells.Block(columns[0], width, height)
	for _, column := range columns[1:] {
		lines = cells.Beside(lines, cells.Indent(cells.Block(column, width, height), cells.Blank(gap), cells.Blank(gap)))
	}
	return lines
}
