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

func (m *Model) typed(text string) {
	for _, r := range text {
		m.Key(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}})
	}
}

func (m *Model) pasted(text string) {
	m.Key(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(text), Paste: true})
}

func TestUndoGoesBackByWordsAndRedoReturns(t *testing.T) {
	undo, redo := tea.KeyMsg{Type: tea.KeyCtrlUnderscore}, tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("/"), Alt: true}
	for _, m := range []*Model{area(""), filled(Line, "")} {
		m.typed("one two")
		m.pasted(" three")
		m.Key(tea.KeyMsg{Type: tea.KeyBackspace})
		m.Key(tea.KeyMsg{Type: tea.KeyBackspace})
		var got []string
		for _, key := range []tea.KeyMsg{undo, undo, undo, undo, undo, redo, redo} {
			m.Key(key)
			got = append(got, m.Value())
		}
		if want := []string{"one two three", "one two", "one", "", "", "one", "one two"}; !slices.Equal(got, want) {
			t.Errorf("%T went through %q, want %q", m.editor, got, want)
		}
	}
}

func TestUpAndDownGoThroughWrappedLinesAndKeepTheColumn(t *testing.T) {
	m := area("first 価格 then\nx\nlast line")
	m.Lines(12, 5, true)
	var got []string
	for m.MoveByLine(-1) {
		got = append(got, m.text[:m.at])
	}
	if want := []string{"first 価格 then\nx", "first 価格 then", "first 価"}; !slices.Equal(got, want) {
		t.Errorf("the caret stood after %q, want %q", got, want)
	}
}

func TestALongPasteIsOneToken(t *testing.T) {
	long := strings.Repeat("\tline\n", 20_000)
	m := area("see ")
	m.pasted(long)
	m.pasted(string(firstToken))
	if got := cells.Strip(m.Lines(40, 5, true)[0]); got != "see [pasted 20000 lines]· " || m.Value() != "see "+long+string(firstToken) {
		t.Errorf("it shows %q, and holds %d bytes", got, len(m.Value()))
	}
	m.Key(tea.KeyMsg{Type: tea.KeyBackspace})
	m.Key(tea.KeyMsg{Type: tea.KeyBackspace})
	if m.Value() != "see " {
		t.Errorf("%d bytes are left", len(m.Value()))
	}
}

func FuzzAMentionReadsBackAsItsPath(f *testing.F) {
	for _, path := range []string{"ui/cart.png", "My Work/it's ü.png", `a"b`, "shot(1)", "'a'.png", "`a`.png"} {
		f.Add(path)
	}
	f.Fuzz(func(t *testing.T, path string) {
		var m Model
		m.text = "See " + Mention(path) + " now"
		if got := m.Mentions(); !slices.Equal(got, []string{path}) {
			t.Errorf("%q names %q", m.text, got)
		}
	})
}
