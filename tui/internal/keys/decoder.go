package keys

import (
	"strings"

	tea "github.com/charmbracelet/bubbletea"
)

// Decoder turns what Bubble Tea reads into single keys.
type Decoder struct {
	// inside holds the characters that the control sequence now arriving is made of.
	inside string
}

// Split returns the keys in a message. Keys typed fast arrive as one message, and come out one by one.
// A late answer about the terminal's background and a mouse report cut between two reads arrive as
// keys too. They are dropped, since their letters and digits would act on a run.
func (d *Decoder) Split(key tea.KeyMsg) []tea.KeyMsg {
	switch name := key.String(); {
	case name == "alt+]":
		d.inside = "0123456789abcdefABCDEFrg:;/"
		return nil
	case name == "alt+[":
		d.inside = "0123456789<;?Mmc"
		return nil
	case key.Type == tea.KeyRunes && d.inside != "" && strings.Trim(name, d.inside) == "":
		if strings.Contains(d.inside, "M") && strings.ContainsAny(name, "Mmc") {
			d.inside = ""
		}
		return nil
	}
	d.inside = ""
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
