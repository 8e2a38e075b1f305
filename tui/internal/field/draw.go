package field

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agent-muster/muster/tui/internal/cells"
)

// view is how the field was last drawn.
type view struct {
	width int
	// top is the offset in the text of the first row in view.
	top int
	// column is where Up and Down aim, counted from 1, through rows that are too short. It is 0 after any other key.
	column int
}

// glyph is one character of the text, as it is drawn.
type glyph struct {
	at, width int
	shown     string
}

// row is one line on the screen. It is never empty.
type row []glyph

// rows wraps the text around the caret, and says which glyph of which row the caret is on.
func (m *Model) rows() (rows []row, caretRow, caretGlyph int) {
	width := cmp.Or(m.view.width, layoutBytes)
	start := m.windowStart()
	// The last newline gives the caret a cell at the end of the text.
	text := cells.Head(m.text[start:], m.at-start+layoutBytes) + "\n"
	var line row
	used := 0
	for at, wordStart := 0, true; at < len(text); {
		char, _ := cells.Next(text[at:])
		g := glyph{at: start + at, shown: visible(char)}
		if pasted, folded := m.folds.of(char); folded {
			g.shown = m.kit.Accent.Of(cells.Clip(pasted.label, width))
		}
		g.width = cells.Width(g.shown)
		room := g.width
		if wordStart && m.multiline {
			room = max(room, wordWidth(text[at:], width))
		}
		if used > 0 && used+room > width {
			rows, line, used = append(rows, line), nil, 0
		}
		if g.at <= m.at && m.at < g.at+len(char) {
			caretRow, caretGlyph = len(rows), len(line)
		}
		line = append(line, g)
		at, used, wordStart = at+len(char), used+g.width, char == " "
		if strings.HasSuffix(char, "\n") {
			rows, line, used = append(rows, line), nil, 0
		}
	}
	return rows, caretRow, caretGlyph
}

// OnEdge reports whether the caret has no line above it (-1), or below it (1).
func (m *Model) OnEdge(step int) bool {
	rows, from, _ := m.rows()
	return !m.multiline || from+step < 0 || from+step >= len(rows)
}

// MoveByLine moves the caret up (-1) or down (1) by a line of the screen, and reports whether there was such a line.
func (m *Model) MoveByLine(step int) bool {
	if m.OnEdge(step) {
		return false
	}
	rows, from, caret := m.rows()
	if m.view.column == 0 {
		m.view.column = 1
		for _, g := range rows[from][:caret] {
			m.view.column += g.width
		}
	}
	column := 1
	for _, g := range rows[from+step] {
		if column <= m.view.column {
			m.at = g.at
		}
		column += g.width
	}
	m.changes.last = single
	return true
}

// Lines draws the part of the text around the caret, in at most width by height cells.
func (m *Model) Lines(width, height int, focused bool) []string {
	m.catchUp()
	m.view.width, height = max(width, 3), max(height, 1)
	caret := ""
	if focused {
		caret = cells.Caret
	}
	if m.text == "" {
		return []string{caret + cells.Clip(m.kit.Muted.Of(m.Placeholder), m.view.width)}
	}
	rows, caretRow, caretGlyph := m.rows()
	rows[caretRow][caretGlyph].shown = caret + rows[caretRow][caretGlyph].shown
	top := slices.IndexFunc(rows, func(r row) bool { return r[0].at >= m.view.top })
	top = cells.Window(top, caretRow, height, len(rows))
	m.view.top = rows[top][0].at
	var lines []string
	for _, r := range rows[top:min(top+height, len(rows))] {
		var line strings.Builder
		for _, g := range r {
			line.WriteString(g.shown)
		}
		lines = append(lines, line.String())
	}
	return lines
}

// wordWidth is the width of the word that starts the text with the space after it, or 0 if no line can hold it.
func wordWidth(text string, limit int) int {
	text = cells.Head(text, 4*limit)
	if end := strings.IndexAny(text, " \n"); end >= 0 {
		text = text[:end]
	}
	if width := cells.Width(text) + 1; width <= limit {
		return width
	}
	return 0
}

// visible gives every character a cell, and keeps those that command a terminal from reaching it.
func visible(char string) string {
	first, _ := utf8.DecodeRuneInString(char)
	switch {
	case strings.HasSuffix(char, "\n"):
		return " "
	case char == "\t":
		return "  "
	case unicode.IsControl(first), unicode.IsMark(first), !utf8.ValidString(char), cells.Width(char) == 0:
		return "·"
	default:
		return char
	}
}
