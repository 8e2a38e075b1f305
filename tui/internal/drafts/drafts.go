// Package drafts keeps on disk what was typed and not sent, and the history of what was sent.
//
// A Store is read and changed in memory, from Update alone. The root model calls Save after each message,
// so a component only has to call Keep. One that needs more than the text in order to show a draft again,
// such as the line that a comment is on, adds that with Attach, and finds its drafts with Keys.
package drafts

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/agent-muster/muster/tui/internal/words"
)

// draft is one file of the store.
type draft struct {
	Key      string          `json:"key"`
	Text     string          `json:"text"`
	Attached json.RawMessage `json:"attached,omitempty"`
}

// Store holds drafts by key. The first line of a key says, in the user's words, what the draft is for.
type Store struct {
	texts    map[string]string
	attached map[string]json.RawMessage
	history  map[string][]string
	// typed holds the keys whose text has changed since the store was opened.
	typed map[string]bool
	// taken holds the keys of drafts that are on their way to a run. Their files stay until Settle.
	taken map[string]bool

	// folder is nil for a store that lives in memory.
	folder *folder
	// unsaved holds the keys whose files are out of date, and unsavedHistory what is to be appended.
	unsaved        map[string]bool
	unsavedHistory []entry
	// saving is the batch that is being written, or nil.
	saving *batch
	failed bool
}

// InMemory returns a store that writes nothing.
func InMemory() *Store {
	return &Store{
		texts: map[string]string{}, attached: map[string]json.RawMessage{}, history: map[string][]string{},
		typed: map[string]bool{}, taken: map[string]bool{}, unsaved: map[string]bool{},
	}
}

// Text returns a draft, or "" if there is none.
func (s *Store) Text(key string) string { return s.texts[key] }

// Keep stores a draft. A text of white space alone removes it.
func (s *Store) Keep(key, text string) {
	if strings.TrimSpace(text) == "" {
		text = ""
	}
	if text == s.texts[key] {
		return
	}
	s.texts[key], s.typed[key], s.unsaved[key] = text, true, true
	if text == "" {
		delete(s.texts, key)
	}
}

// Attach keeps JSON with a draft. It may come before the text, and outlasts Take and Restore.
func (s *Store) Attach(key string, data json.RawMessage) {
	if !slices.Equal(data, s.attached[key]) {
		s.attached[key] = data
		if s.texts[key] != "" {
			s.unsaved[key] = true
		}
	}
}

// Attached returns what Attach was given for a draft, or nil.
func (s *Store) Attached(key string) json.RawMessage { return s.attached[key] }

// Keys returns, sorted, the keys of the drafts that start with prefix.
func (s *Store) Keys(prefix string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.texts)), func(key string) bool { return !strings.HasPrefix(key, prefix) })
}

// Typed returns, sorted, the keys of the drafts that were written since the store was opened.
func (s *Store) Typed() []string {
	return slices.DeleteFunc(s.Keys(""), func(key string) bool { return !s.typed[key] })
}

// Label is the part of a key that is shown.
func Label(key string) string {
	label, _, _ := strings.Cut(key, "\n")
	return label
}

// Take removes the drafts with these keys, and returns them for an order to carry.
func (s *Store) Take(keys ...string) map[string]string {
	taken := map[string]string{}
	for _, key := range keys {
		if text, found := s.texts[key]; found {
			taken[key], s.taken[key] = text, true
			delete(s.texts, key)
			delete(s.unsaved, key)
		}
	}
	return taken
}

// Restore puts texts back, each before what has been typed under its key since.
func (s *Store) Restore(texts map[string]string) {
	for key, text := range texts {
		s.Keep(key, words.Join("\n", text, s.texts[key]))
	}
}

// Settle says that no order is on its way, so the files of the drafts that were taken can go.
func (s *Store) Settle() {
	maps.Copy(s.unsaved, s.taken)
	clear(s.taken)
}
