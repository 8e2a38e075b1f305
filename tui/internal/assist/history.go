package assist

import (
	"slices"

	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// history walks through what was sent from fields of one kind.
type history struct {
	store ui.Drafts
	// field is the one being walked in. texts ends with what it held as the walk began.
	field *field.Model
	texts []string
	at    int
}

// walking reports whether the field still holds the text that was recalled into it.
func (h *history) walking(f *field.Model) bool { return h.field == f && h.texts[h.at] == f.Value() }

// recall returns the text that an action brings into the field, if it brings one.
func (h *history) recall(f *field.Model, action keys.Action) (string, bool) {
	// The arrows never replace what the user has typed.
	arrows := f.ArrowsRecall && (f.Value() == "" || h.walking(f) && h.at < len(h.texts)-1)
	var step int
	switch {
	case action == keys.Earlier, action == keys.Above && arrows && f.OnEdge(-1):
		step = -1
	case action == keys.Later, action == keys.Below && arrows && f.OnEdge(1):
		step = 1
	default:
		return "", false
	}
	if !h.walking(f) {
		others := slices.DeleteFunc(slices.Clone(h.store.History(f.Kind)), func(text string) bool { return text == f.Value() })
		h.field, h.texts, h.at = f, slices.Concat(others, []string{f.Value()}), len(others)
	}
	to := h.at + step
	if to < 0 || to >= len(h.texts) {
		return "", false
	}
	if h.at == len(h.texts)-1 {
		// The recalled text is about to take the draft's place.
		h.store.Remember(f.Kind, f.Value())
	}
	h.at = to
	return h.texts[to], true
}

func (h *history) remember(f *field.Model) {
	h.store.Remember(f.Kind, f.Value())
	h.field = nil
}
