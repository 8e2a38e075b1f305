package bars

import (
	"fmt"
	"slices"

	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// Room is how many of a screen's lines the notices may take. A list gets more than a sentence does.
func (n *Notices) Room(height int) int {
	if slices.ContainsFunc(n.lasting, func(notice ui.NoticeMsg) bool { return len(notice.Items) > 0 }) {
		return height / 2
	}
	return height / 4
}

// itemLines draws a list in at most height lines, and counts the items that do not fit.
func itemLines(kit ui.Kit, items []ui.Item, width, height int) []string {
	var lines []string
	for i, item := range items {
		left, room := len(items)-i, height-len(lines)
		if room <= 0 {
			break
		}
		if room == 1 && left > 1 {
			return append(lines, kit.Muted.Of(fmt.Sprintf("   … and %d more", left)))
		}
		glyph, style := kit.Done.Of("   ✓ "), kit.Plain
		switch item.Tone {
		case ui.Failure:
			glyph, style = kit.Failed.Of("   ✗ "), kit.Failed
		case ui.Warning:
			glyph, style = kit.Muted.Of("   − "), kit.Muted
		}
		text := kit.Bold.Of(cells.Clip(cells.Line(item.Label), width/3)+":") + " " + style.Of(cells.Line(item.Text))
		wrapped := cells.Wrap(text, width-6)
		// A failure is worth its lines. Any other item wraps only if that pushes none out.
		fits := len(wrapped) <= room-(left-1) || item.Tone == ui.Failure && len(wrapped) < room
		if !fits {
			wrapped = []string{cells.Clip(text, width-6)}
		}
		lines = append(lines, cells.Indent(wrapped, glyph, "     ")...)
	}
	return lines
}
