package drafts

import (
	"slices"
	"strings"
)

const (
	// maxHistory is how many texts of one kind are remembered.
	maxHistory = 200
	// maxEntry is the size of the longest text whose place in the history outlasts the dashboard.
	maxEntry = 64 << 10
)

// entry is one line of the history's file.
type entry struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// History returns the texts of a kind of field, oldest first.
func (s *Store) History(kind string) []string { return s.history[kind] }

// Remember makes a text the latest in the history of a kind of field.
func (s *Store) Remember(kind, text string) {
	known := s.history[kind]
	if strings.TrimSpace(text) == "" || len(known) > 0 && known[len(known)-1] == text {
		return
	}
	s.add(entry{kind, text})
	if len(text) <= maxEntry {
		s.unsavedHistory = append(s.unsavedHistory, entry{kind, text})
	}
}

func (s *Store) add(e entry) {
	// A field may be walking through the old slice.
	texts := slices.DeleteFunc(slices.Clone(s.history[e.Kind]), func(text string) bool { return text == e.Text })
	s.history[e.Kind] = append(texts[max(0, len(texts)-maxHistory+1):], e.Text)
}
