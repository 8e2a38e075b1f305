package field

import (
	"slices"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
)

func filled(kind func(ui.Kit, string) *Model, text string) *Model {
	bindings, _ := keys.NewMap(nil)
	m := kind(ui.Kit{Theme: theme.New(theme.Options{}), Keys: bindings}, "")
	m.Set(text)
	return m
}

func area(text string) *Model { return filled(Area, text) }

func TestEditing(t *testing.T) {
	for _, test := range []struct {
		text, want string
		keys       []tea.KeyType
	}{
		{"a👩‍👩‍👧‍👦", "a", []tea.KeyType{tea.KeyBackspace}},
		{"e\u0301x", "x", []tea.KeyType{tea.KeyLeft, tea.KeyLeft, tea.KeyDelete}},
		{"🇯🇵👍🏽x", "🇯🇵x", []tea.KeyType{tea.KeyHome, tea.KeyRight, tea.KeyDelete}},
		{"価格 表", "表価格 ", []tea.KeyType{tea.KeyCtrlW, tea.KeyHome, tea.KeyCtrlY}},
		{"one two ", "one ", []tea.KeyType{tea.KeyCtrlW}},
		{"one\ntwo", "one\n", []tea.KeyType{tea.KeyCtrlU}},
		{"one\ntwo", "one\ntwo", []tea.KeyType{tea.KeyCtrlU, tea.KeyCtrlY}},
		{"one two", "one", []tea.KeyType{tea.KeyHome, tea.KeyCtrlRight, tea.KeyCtrlK}},
		{"", "", []tea.KeyType{tea.KeyBackspace, tea.KeyDelete, tea.KeyLeft, tea.KeyRight, tea.KeyCtrlW}},
	} {
		fields := []*Model{area(test.text)}
		if !strings.Contains(test.text, "\n") {
			fields = append(fields, filled(Line, test.text))
		}
		for _, m := range fields {
			for _, key := range test.keys {
				m.Key(tea.KeyMsg{Type: key})
			}
			if m.Value() != test.want {
				t.Errorf("%T: %q after %v is %q, want %q", m.editor, test.text, test.keys, m.Value(), test.want)
			}
		}
	}
}

func TestTextInALineIsNeverAKey(t *testing.T) {
	m := filled(Line, "go ")
	m.Key(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("home")})
	m.Key(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("ctrl+u"), Paste: true})
	m.Key(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("\x15\r\nnow\r\n"), Paste: true})
	m.Key(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("x"), Alt: true})
	if want := "go homectrl+u now"; m.Value() != want {
		t.Errorf("got %q, want %q", m.Value(), want)
	}
	if m.editor.(*lineEditor).input.KeyMap.Paste.Enabled() {
		t.Error("a key would start the clipboard program")
	}
}

func TestLinesWrapAtWordsAndFollowTheCursor(t *testing.T) {
	lines := area(strings.Repeat("earlier\n", 100_000)+"some words \x1bwrap").Lines(12, 2, true)
	for i := range lines {
		lines[i] = strings.TrimSpace(cells.Strip(lines[i]))
	}
	if want := []string{"some words", "·wrap"}; !slices.Equal(lines, want) {
		t.Errorf("got %q, want %q", lines, want)
	}
}
