package field

import (
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/bubbles/cursor"
	"github.com/charmbracelet/bubbles/key"
	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/tui/internal/keys"
)

// lineEditor edits one line with textinput, which makes spaces of tabs and line ends, and drops other controls.
type lineEditor struct{ input textinput.Model }

func newLineEditor(bindings *keys.Map) *lineEditor {
	bound := func(action keys.Action) key.Binding { return key.NewBinding(key.WithKeys(bindings.Keys(action)...)) }
	input := textinput.New()
	// Paste gets no key: it would start a clipboard program, which over ssh reads the wrong machine's.
	input.KeyMap = textinput.KeyMap{
		CharacterBackward:       bound(keys.Left),
		CharacterForward:        bound(keys.Right),
		WordBackward:            bound(keys.WordLeft),
		WordForward:             bound(keys.WordRight),
		LineStart:               bound(keys.LineStart),
		LineEnd:                 bound(keys.LineEnd),
		DeleteCharacterBackward: bound(keys.Erase),
		DeleteCharacterForward:  bound(keys.EraseRight),
		DeleteWordBackward:      bound(keys.EraseWord),
		DeleteBeforeCursor:      bound(keys.EraseStart),
		DeleteAfterCursor:       bound(keys.EraseToEnd),
	}
	// A cursor that does not blink needs no commands.
	input.Cursor.SetMode(cursor.CursorStatic)
	input.Focus()
	return &lineEditor{input}
}

// insert marks all text as pasted, or else the word "home" would match the key of that name.
func (e *lineEditor) insert(c content, text string) content {
	return e.update(c, tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(strings.TrimRight(text, "\n")), Paste: true}, 1)
}

// press repeats a key for each rune of the character that it crosses, since textinput goes by runes.
func (e *lineEditor) press(c content, action keys.Action, key tea.KeyMsg) content {
	times := 1
	switch action {
	case keys.Newline:
		return c
	case keys.Left, keys.Erase:
		times = utf8.RuneCountInString(c.text[c.before():c.at])
	case keys.Right, keys.EraseRight:
		times = utf8.RuneCountInString(c.text[c.at:c.after()])
	}
	return e.update(c, key, times)
}

func (e *lineEditor) update(c content, key tea.KeyMsg, times int) content {
	e.input.SetValue(c.text)
	e.input.SetCursor(utf8.RuneCountInString(c.text[:c.at]))
	for range times {
		e.input, _ = e.input.Update(key)
	}
	text := e.input.Value()
	return content{text, len(string([]rune(text)[:e.input.Position()]))}
}
