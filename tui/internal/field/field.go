// Package field is a text field.
//
// A pasted task must reach the model as it was, but the textinput and textarea of Bubbles turn tabs into
// spaces, and textarea drops the lines past 10,000. Both also import a clipboard package whose init
// searches all of PATH for four programs, which every command and runner would pay for. So single lines
// do without textinput too, whose backspace would also split an emoji or an accented letter.
package field

import (
	"strings"
	"unicode"
	"unicode/utf8"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// layoutBytes is how many bytes on each side of the cursor are laid out, which is more than a field shows.
const layoutBytes = 4096

// Model is the text and the cursor.
type Model struct {
	// Placeholder shows while the field is empty.
	Placeholder string

	kit       ui.Kit
	multiline bool
	text      string
	at        int
	erased    string
	// drafts keeps the text under key. It is nil unless the field is a draft's.
	drafts ui.Drafts
	key    string
}

// Line returns a field for one line.
func Line(kit ui.Kit, placeholder string) *Model { return &Model{kit: kit, Placeholder: placeholder} }

// Area returns a field for many lines.
func Area(kit ui.Kit, placeholder string) *Model {
	return &Model{kit: kit, Placeholder: placeholder, multiline: true}
}

// Draft returns a field for many lines, whose text is the draft with this key. Each change is kept at once.
func Draft(kit ui.Kit, placeholder string, drafts ui.Drafts, key string) *Model {
	m := Area(kit, placeholder)
	m.drafts, m.key = drafts, key
	m.catchUp()
	return m
}

// catchUp reloads the draft. A refused order can put its text back at the start of the draft at any moment.
func (m *Model) catchUp() {
	switch kept := m.drafts[m.key]; {
	case kept == "":
	case strings.HasSuffix(kept, m.text):
		m.text, m.at = kept, m.at+len(kept)-len(m.text)
	default:
		m.text, m.at = kept, len(kept)
	}
}

func (m *Model) keep() {
	if m.drafts != nil {
		m.drafts.Keep(m.key, m.text)
	}
}

// Value is the text.
func (m *Model) Value() string { return m.text }

// Empty reports whether the text is only white space.
func (m *Model) Empty() bool { return strings.TrimSpace(m.text) == "" }

// Set replaces the text, and puts the cursor at its end.
func (m *Model) Set(text string) {
	m.text, m.at = text, len(text)
	m.keep()
}

// Replace is Set for text that the user did not type. The undo key brings back what was there.
func (m *Model) Replace(text string) {
	if m.text != "" && m.text != text {
		m.erased = m.text
	}
	m.Set(text)
}

// Typed reports whether the key is text rather than a command.
func Typed(key tea.KeyMsg) bool {
	return key.Paste || !key.Alt && (key.Type == tea.KeyRunes || key.Type == tea.KeySpace)
}

// Key types, moves or erases.
func (m *Model) Key(key tea.KeyMsg) {
	m.catchUp()
	defer m.keep()
	if Typed(key) {
		m.insert(string(key.Runes))
		return
	}
	switch m.kit.Keys.Action(keys.Editing, key) {
	case keys.Newline:
		if m.multiline {
			m.insert("\n")
		}
	case keys.Left:
		m.at = m.before()
	case keys.Right:
		m.at = m.after()
	case keys.WordLeft:
		m.at = m.wordBefore()
	case keys.WordRight:
		rest := strings.TrimLeftFunc(m.text[m.at:], unicode.IsSpace)
		m.at = len(m.text) - len(strings.TrimLeftFunc(rest, inWord))
	case keys.LineStart:
		m.at = m.lineStart(m.at)
	case keys.LineEnd:
		m.at = m.lineEnd(m.at)
	case keys.Erase:
		m.erase(m.before(), m.at)
	case keys.EraseRight:
		m.erase(m.at, m.after())
	case keys.EraseWord:
		m.erased = m.erase(m.wordBefore(), m.at)
	case keys.EraseStart:
		m.erased = m.erase(m.lineStart(m.at), m.at)
	case keys.EraseToEnd:
		m.erased = m.erase(m.at, m.lineEnd(m.at))
	case keys.Undo:
		m.insert(m.erased)
	}
}

// MoveByLine moves the cursor a line up (-1) or down (1), and reports whether there was such a line.
func (m *Model) MoveByLine(step int) bool {
	start, end := m.lineStart(m.at), m.lineEnd(m.at)
	column := cells.Width(m.text[start:m.at])
	switch {
	case step < 0 && start > 0:
		m.at = m.lineStart(start - 1)
	case step > 0 && end < len(m.text):
		m.at = end + 1
	default:
		return false
	}
	for end = m.lineEnd(m.at); column > 0 && m.at < end; {
		char, width := cells.Next(m.text[m.at:])
		m.at, column = m.at+len(char), column-width
	}
	return true
}

func inWord(r rune) bool { return !unicode.IsSpace(r) }

func (m *Model) insert(text string) {
	// Terminals paste a line's end as a carriage return.
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	if !m.multiline {
		text = strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", " ")
	}
	m.text = m.text[:m.at] + text + m.text[m.at:]
	m.at += len(text)
}

func (m *Model) erase(from, to int) string {
	gone := m.text[from:to]
	m.text, m.at = m.text[:from]+m.text[to:], from
	return gone
}

func (m *Model) lineStart(at int) int { return strings.LastIndexByte(m.text[:at], '\n') + 1 }

func (m *Model) lineEnd(at int) int {
	if n := strings.IndexByte(m.text[at:], '\n'); n >= 0 {
		return at + n
	}
	return len(m.text)
}

func (m *Model) wordBefore() int {
	return len(strings.TrimRightFunc(strings.TrimRightFunc(m.text[:m.at], unicode.IsSpace), inWord))
}

func (m *Model) after() int {
	char, _ := cells.Next(m.text[m.at:])
	return m.at + len(char)
}

func (m *Model) before() int {
	at := m.windowStart()
	for at < m.at {
		char, _ := cells.Next(m.text[at:])
		if at+len(char) >= m.at {
			break
		}
		at += len(char)
	}
	return at
}

// windowStart moves in whole steps of reach, so that the lines do not wrap anew with each key.
func (m *Model) windowStart() int {
	return len(cells.Head(m.text, max(0, m.at/layoutBytes-1)*layoutBytes))
}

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
