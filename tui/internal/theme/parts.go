package theme

import (
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/cells"
)

// State returns the glyph and the style of a state. No two states share a glyph.
func (t *Theme) State(state artifacts.State) (string, Style) {
	switch state {
	case artifacts.Running:
		return "●", t.Working
	case artifacts.Queued:
		return "○", t.Muted
	case artifacts.Parked:
		return "‖", t.Parked
	case artifacts.Done:
		return "✓", t.Done
	case artifacts.Failed:
		return "✗", t.Failed
	case artifacts.Stopped:
		return "■", t.Muted
	case artifacts.Lost:
		return "◇", t.Failed
	default:
		return "~", t.Muted
	}
}

// Run returns the glyph and the style of a run, in which what it needs comes before its state.
func (t *Theme) Run(run *artifacts.Run) (string, Style) {
	switch run.Needs() {
	case artifacts.NeedRequest, artifacts.NeedQuestion:
		return "◆", t.Attention
	case artifacts.NeedStalled, artifacts.NeedConflict, artifacts.NeedLanding:
		return "▲", t.Attention
	case artifacts.NeedBudget, artifacts.NeedParked:
		return "‖", t.Attention
	}
	glyph, style := t.State(run.State)
	if run.State.Live() && run.Remote != nil && !run.Remote.Heard.IsZero() {
		style = t.Muted // Nobody knows whether it is still at work.
	}
	return glyph, style
}

// Box is a border with a title at its top left, a note at its top right and one at its bottom right.
type Box struct {
	Title, Note, Foot string
	Edge              Style
	// Tight leaves out the space between the border and the lines.
	Tight bool
}

// BoxWidth and BoxHeight are the cells that a box that is not tight takes from its content.
const (
	BoxWidth  = 4
	BoxHeight = 2
)

// Around draws the box around lines, as exactly width by height cells.
func (b Box) Around(lines []string, width, height int) []string {
	if width < BoxWidth || height < BoxHeight {
		return cells.Block(nil, width, height)
	}
	left, right, inner := b.Edge.Of("│")+" ", " "+b.Edge.Of("│"), width-BoxWidth
	if b.Tight {
		left, right, inner = b.Edge.Of("│"), b.Edge.Of("│"), width-2
	}
	box := append(make([]string, 0, height), b.rule("╭", b.Title, b.Note, "╮", width))
	for _, line := range cells.Block(lines, inner, height-BoxHeight) {
		box = append(box, left+line+right)
	}
	return append(box, b.rule("╰", "", b.Foot, "╯", width))
}

func (b Box) rule(first, title, note, last string, width int) string {
	room := width - BoxWidth
	spaced := func(text string, room int) string {
		if text == "" || room < 4 {
			return ""
		}
		return " " + cells.Clip(text, room-2) + " "
	}
	title = spaced(title, room)
	note = spaced(note, room-cells.Width(title)-1)
	fill := cells.Repeat("─", room-cells.Width(title)-cells.Width(note))
	return b.Edge.Of(first+"─") + title + b.Edge.Of(fill) + note + b.Edge.Of("─"+last)
}

// Pane returns the box of a pane, which is lit while the pane has the focus.
func (t *Theme) Pane(title string, focused bool) Box {
	if focused {
		return Box{Title: t.Accent.And(t.Bold).Of(title), Edge: t.Accent}
	}
	return Box{Title: t.Bold.Of(title), Edge: t.Border}
}

// Choice draws one line of a list, with a bar and a background if the cursor is on it.
func (t *Theme) Choice(line string, width int, selected bool) string {
	if selected {
		return t.Selected.Under(t.Accent.Of("▌") + cells.Fit(line, width-1))
	}
	return " " + cells.Fit(line, width-1)
}
