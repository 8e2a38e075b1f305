package field

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agent-muster/muster/tui/internal/cells"
)

// Lines draws the part of the text around the cursor, in at most width by height cells.
func (m *Model) Lines(width, height int, focused bool) []string {
	m.catchUp()
	width, height = max(width, 3), max(height, 1)
	if m.text == "" {
		line := m.kit.Muted.Of(m.Placeholder)
		if focused {
			first, _ := cells.Next(m.Placeholder + " ")
			line = m.kit.Cursor.Of(first) + m.kit.Muted.Of(strings.TrimPrefix(m.Placeholder, first))
		}
		return []string{cells.Clip(line, width)}
	}
	var lines []string
	var line strings.Builder
	used, cursorLine := 0, 0
	breakLine := func() {
		lines, used = append(lines, line.String()), 0
		line.Reset()
	}
	start := m.windowStart()
	// The last newline gives the cursor a cell at the end of the text.
	text := cells.Head(m.text[start:], m.at-start+layoutBytes) + "\n"
	for at, wordStart := 0, true; at < len(text); {
		char, _ := cells.Next(text[at:])
		shown := visible(char)
		need := cells.Width(shown)
		room := need
		if wordStart && m.multiline {
			room = max(need, wordWidth(text[at:], width))
		}
		if used > 0 && used+room > width {
			breakLine()
		}
		if offset := m.at - start; at <= offset && offset < at+len(char) {
			cursorLine = len(lines)
			if focused {
				shown = m.kit.Cursor.Of(shown)
			}
		}
		line.WriteString(shown)
		at, used, wordStart = at+len(char), used+need, char == " "
		if strings.HasSuffix(char, "\n") {
			breakLine()
		}
	}
	top := cells.Window(0, cursorLine, height, len(lines))
	return lines[top:min(top+height, len(lines))]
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
