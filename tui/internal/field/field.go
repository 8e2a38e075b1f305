// Package field is a text field, of one line or of many.
//
// The textinput of Bubbles edits a single line. Many lines have an editor of our own, since a pasted task
// must reach the model as it was, and textarea turns tabs into spaces and drops the lines past 10,000.
// Both are drawn here: textinput's own view cuts between runes, which would split an emoji.
package field

import (
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// editor says what typing and the editing keys make of a text.
type editor interface {
	insert(into content, text string) content
	press(on content, action keys.Action, key tea.KeyMsg) content
}

// Holder is a dialog with text fields. Package assist gives the one in focus its history, its files and an editor.
type Holder interface {
	// Field returns the field that typing goes to, or nil.
	Field() *Model
}

// Model is the text and the caret.
type Model struct {
	// Placeholder shows while the field is empty.
	Placeholder string
	// Kind names the history that the field shares with others of its use.
	Kind string
	// ArrowsRecall lets Up reach the history, in a dialog that has no other use for the key.
	ArrowsRecall bool

	kit       ui.Kit
	editor    editor
	multiline bool
	content
	folds folds
	// value is the text with its pastes unfolded.
	value   string
	changes changes
	erased  string
	// staged is what the next key turns the field into, or nil.
	staged *content
	view   view
	// drafts keeps the text under key. It is nil unless the field is a draft's.
	drafts ui.Drafts
	key    string
}

// Line returns a field for one line.
func Line(kit ui.Kit, placeholder string) *Model {
	return &Model{kit: kit, Placeholder: placeholder, Kind: placeholder, editor: newLineEditor(kit.Keys)}
}

// Area returns a field for many lines.
func Area(kit ui.Kit, placeholder string) *Model {
	return &Model{kit: kit, Placeholder: placeholder, Kind: "message", editor: areaEditor{}, multiline: true}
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
	kept := m.drafts.Text(m.key)
	if kept == "" || kept == m.value {
		return
	}
	if added, grew := strings.CutSuffix(kept, m.value); grew {
		added = m.folds.quote(added)
		m.content = content{added + m.text, len(added) + m.at}
	} else {
		m.content = m.holding(kept)
	}
	m.value = kept
}

// holding is the content of a field with just this text, and the caret at its end.
func (m *Model) holding(text string) content { return m.editor.insert(content{}, m.folds.quote(text)) }

// become makes the field hold c, and keeps its draft.
func (m *Model) become(c content) {
	changed := c.text != m.text
	m.content, m.view.column = c, 0
	if !changed {
		return
	}
	m.value = m.folds.expand(c.text)
	if m.drafts != nil {
		m.drafts.Keep(m.key, m.value)
	}
}

// change is become for what the user can undo.
func (m *Model) change(c content, kind changeKind) {
	if c.text == m.text {
		m.changes.last = single
	} else {
		m.changes.record(m.content, kind)
	}
	m.become(c)
}

// Value is the text.
func (m *Model) Value() string { return m.value }

// Empty reports whether the text is only white space.
func (m *Model) Empty() bool { return strings.TrimSpace(m.value) == "" }

// Multiline reports whether the field takes many lines.
func (m *Model) Multiline() bool { return m.multiline }

// Set starts afresh with a text, and puts the caret at its end.
func (m *Model) Set(text string) {
	m.changes = changes{}
	m.become(m.holding(text))
}

// ToEndOfFirstLine moves the caret there, so that a long text shows from its start.
func (m *Model) ToEndOfFirstLine() { m.at = m.lineEnd(0) }

// Replace is Set for text that the user did not type. The keys that undo and put back both bring back what was there.
func (m *Model) Replace(text string) {
	if m.text != "" && m.value != text {
		m.erased = m.text
	}
	m.change(m.holding(text), single)
}

// Word returns the part of a word that lies before the caret.
func (m *Model) Word() string {
	return m.text[len(strings.TrimRightFunc(m.text[:m.at], inWord)):m.at]
}

// Rewrite returns a key that replaces all of the text. The change comes as a key so that it passes
// through the dialog, which may filter or search by the text.
func (m *Model) Rewrite(text string) tea.KeyMsg { return m.stage(m.holding(lineFeeds(text))) }

// RewriteWord is Rewrite for what Word returns.
func (m *Model) RewriteWord(text string) tea.KeyMsg {
	return m.stage(m.editor.insert(m.splice(m.at-len(m.Word()), m.at, ""), m.folds.quote(text)))
}

func (m *Model) stage(c content) tea.KeyMsg {
	m.staged = &c
	return tea.KeyMsg{Type: tea.KeyRunes, Paste: true}
}

// Typed reports whether the key is text rather than a command.
func Typed(key tea.KeyMsg) bool {
	return key.Paste || !key.Alt && (key.Type == tea.KeyRunes || key.Type == tea.KeySpace)
}

// Key types, moves or erases.
func (m *Model) Key(key tea.KeyMsg) {
	m.catchUp()
	staged, text := m.staged, lineFeeds(string(key.Runes))
	m.staged = nil
	switch {
	case staged != nil && key.Paste && text == "":
		m.change(*staged, single)
	case key.Paste && m.multiline:
		m.change(m.editor.insert(m.content, m.folds.paste(text)), single)
	case key.Paste:
		m.change(m.editor.insert(m.content, m.folds.quote(text)), single)
	case Typed(key):
		if text == " " {
			m.changes.last = single // Each word is undone by itself.
		}
		m.change(m.editor.insert(m.content, m.folds.quote(text)), typing)
	default:
		m.press(key)
	}
}

func (m *Model) press(key tea.KeyMsg) {
	before := m.content
	switch action := m.kit.Keys.Action(keys.Editing, key); action {
	case keys.None:
	case keys.UndoChange:
		m.become(m.changes.undo(before))
	case keys.RedoChange:
		m.become(m.changes.redo(before))
	case keys.PutBack:
		m.change(m.editor.insert(before, m.erased), single)
	case keys.EraseWord, keys.EraseStart, keys.EraseToEnd:
		m.change(m.editor.press(before, action, key), single)
		m.erased = before.text[m.at : m.at+len(before.text)-len(m.text)]
	case keys.Erase, keys.EraseRight:
		m.change(m.editor.press(before, action, key), erasing)
	default:
		m.change(m.editor.press(before, action, key), single)
	}
}

// lineFeeds mends the ends of lines, which terminals paste as carriage returns.
func lineFeeds(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}
