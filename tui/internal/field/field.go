// Package field is a text field, of one line or of many.
//
// The textinput of Bubbles edits a single line. Many lines have an editor of our own, since a pasted task
// must reach the model as it was, and textarea turns tabs into spaces and drops the lines past 10,000.
// Both are drawn here: textinput's own view cuts between runes, which would split an emoji.
package field

import (
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// editor says what typing and the editing keys make of a text.
type editor interface {
	insert(into content, text string) content
	press(on content, action keys.Action, key tea.KeyMsg) content
}

// Model is the text and the caret.
type Model struct {
	// Placeholder shows while the field is empty.
	Placeholder string

	kit       ui.Kit
	editor    editor
	multiline bool
	content
	erased string
	// drafts keeps the text under key. It is nil unless the field is a draft's.
	drafts ui.Drafts
	key    string
}

// Line returns a field for one line.
func Line(kit ui.Kit, placeholder string) *Model {
	return &Model{kit: kit, Placeholder: placeholder, editor: newLineEditor(kit.Keys)}
}

// Area returns a field for many lines.
func Area(kit ui.Kit, placeholder string) *Model {
	return &Model{kit: kit, Placeholder: placeholder, editor: areaEditor{}, multiline: true}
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
	if m.drafts == nil {
		return
	}
	switch kept := m.drafts.Text(m.key); {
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
	m.content = m.editor.insert(content{}, text)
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
	before := m.content
	switch action := m.kit.Keys.Action(keys.Editing, key); action {
	case keys.None:
	case keys.Undo:
		m.insert(m.erased)
	case keys.EraseWord, keys.EraseStart, keys.EraseToEnd:
		m.content = m.editor.press(before, action, key)
		m.erased = before.text[m.at : m.at+len(before.text)-len(m.text)]
	default:
		m.content = m.editor.press(before, action, key)
	}
}

func (m *Model) insert(text string) {
	// Terminals paste a line's end as a carriage return.
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	m.content = m.editor.insert(m.content, text)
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

