package keys

import (
	"strings"

	tea "github.com/charmbracelet/bubbletea"
)

// Decoder turns what Bubble Tea reads into single keys.
type Decoder struct{ afterOSC, inReply bool }

// Split returns the keys in a message. Keys typed fast arrive as one message, and come out one by one.
// A late answer to the question about the terminal's background arrives as keys too, and is dropped,
// since its letters and digits would act on a run.
func (d *Decoder) Split(key tea.KeyMsg) []tea.KeyMsg {
	name, afterOSC := key.String(), d.afterOSC
	d.afterOSC = name == "alt+]"
	switch {
	case d.afterOSC:
		return nil
	case afterOSC && key.Type == tea.KeyRunes && strings.HasPrefix(name, "1"):
		d.inReply = true
		return nil
	case d.inReply && key.Type == tea.KeyRunes && !key.Alt && strings.Trim(name, "0123456789abcdefABCDEFrg:;/") == "":
		return nil
	}
	d.inReply = false
	if key.Type != tea.KeyRunes || key.Paste {
		return []tea.KeyMsg{key}
	}
	split := make([]tea.KeyMsg, len(key.Runes))
	for i, r := range key.Runes {
		split[i] = tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}, Alt: key.Alt && i == 0}
	}
	return split
}

// Parse returns the keys in bytes that were read before the program started. It stops at an escape,
// whose sequence only Bubble Tea can read.
func Parse(typed string) []tea.KeyMsg {
	var parsed []tea.KeyMsg
	typed, _, _ = strings.Cut(typed, "\x1b")
	for _, r := range typed {
		if r < ' ' || r == '\x7f' {
			parsed = append(parsed, tea.KeyMsg{Type: tea.KeyType(r)})
		} else {
			parsed = append(parsed, tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}})
		}
	}
	return parsed
}
