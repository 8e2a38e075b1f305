package ui

import (
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/words"
)

// Drafts holds what was typed and not sent, under a key that says what it was for in the user's words.
type Drafts map[string]string

// DraftKey names the draft of a verb for a run.
func DraftKey(verb artifacts.Verb, run string) string { return string(verb) + " " + run }

// Keep stores a draft. An empty text removes it.
func (d Drafts) Keep(key, text string) {
	if strings.TrimSpace(text) == "" {
		delete(d, key)
		return
	}
	d[key] = text
}

// Take removes the drafts with these keys, and returns them for an order to carry.
func (d Drafts) Take(keys ...string) map[string]string {
	taken := map[string]string{}
	for _, key := range keys {
		if text, found := d[key]; found {
			taken[key] = text
			delete(d, key)
		}
	}
	return taken
}

// Restore puts texts back, each before what has been typed under its key since.
func (d Drafts) Restore(texts map[string]string) {
	for key, text := range texts {
		d.Keep(key, words.Join("\n", text, d[key]))
	}
}
