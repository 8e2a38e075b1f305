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

func area(text string) *Model {
	bindings, _ := keys.NewMap(nil)
	m := Area(ui.Kit{Theme: theme.New(theme.Options{}), Keys: bindings}, "")
	m.Set(text)
	return m
}

func TestEditing(t *testing.T) {
	for _, test := range []struct {
		text, want string
		keys       []tea.KeyType
	}{
		{"a👩‍👩‍👧‍👦", "a", []tea.KeyType{tea.KeyBackspace}},
		{"e\u0301x", "x", []tea.KeyType{tea.KeyLeft, tea.KeyLeft, tea.KeyDelete}},
		{"one two ", "one ", []tea.KeyType{tea.KeyCtrlW}},
		{"one\ntwo", "one\n", []tea.KeyType{tea.KeyCtrlU}},
		{"one\ntwo", "one\ntwo", []tea.KeyType{tea.KeyCtrlU, tea.KeyCtrlY}},
		{"one two", "one", []tea.KeyType{tea.KeyHome, tea.KeyCtrlRight, tea.KeyCtrlK}},
		{"", "", []tea.KeyType{tea.KeyBackspace, tea.KeyDelete, tea.KeyLeft, tea.KeyRight, tea.KeyCtrlW}},
	} {
		m := area(test.text)
		for _, key := range test.keys {
			m.Key(tea.KeyMsg{Type: key})
		}
		if m.Value() != test.want {
			t.Errorf("%q after %v is %q, want %q", test.text, test.keys, m.Value(), test.want)
		}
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
