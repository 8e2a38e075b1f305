package builtin

import (
	"encoding/json"
	"slices"
)

// requestNote is stored with a reply. It holds what the log would not otherwise show of the request
// that the reply answered, so that every later request can begin in the same way.
type requestNote struct {
	// Date is set on the first reply, and on the first of each later day.
	Date string `json:"date,omitempty"`
	omission
}

// omission is what a request left out of the conversation so far, because a provider had refused it.
type omission struct {
	Thinking bool `json:"without_thinking,omitempty"`
	// NewPictures are those that no reply has followed.
	NewPictures bool `json:"without_new_pictures,omitempty"`
	Pictures    bool `json:"without_pictures,omitempty"`
}

func readRequestNote(opaque json.RawMessage) requestNote {
	var note requestNote
	if opaque != nil {
		_ = json.Unmarshal(opaque, &note) // With no note, a refusal is cured again.
	}
	return note
}

// requestNote returns the note on the request that was just answered, or nil if there is nothing to note.
// So a cure lasts only if it has worked.
func (h *history) requestNote(today string) json.RawMessage {
	note := requestNote{omission: h.omitted}
	if today != h.lastDate {
		note.Date = today
	}
	if note == (requestNote{}) {
		return nil
	}
	opaque, _ := json.Marshal(note) // A string and flags always encode.
	return opaque
}

// dateToTell returns today if the model must be told of it in a message, and otherwise "".
func (h *history) dateToTell(today string) string {
	if h.firstDate == "" || today == h.lastDate {
		return ""
	}
	return today
}

func (h *history) omit(what omission) {
	if what == (omission{}) {
		return
	}
	h.omitted.Thinking = h.omitted.Thinking || what.Thinking
	h.omitted.NewPictures = h.omitted.NewPictures || what.NewPictures
	h.omitted.Pictures = h.omitted.Pictures || what.Pictures
	for _, s := range h.allSteps() {
		s.withoutThinking = s.withoutThinking || what.Thinking
		s.withoutPictures = s.withoutPictures || what.Pictures
	}
	for _, s := range h.newSteps() {
		s.withoutPictures = s.withoutPictures || what.NewPictures
	}
}

// allSteps has the objective that a compaction has kept too.
func (h *history) allSteps() []*step {
	if h.objective == nil {
		return h.steps
	}
	return slices.Concat([]*step{h.objective}, h.steps)
}

// newSteps are those with something that the provider has not accepted yet: the last reply, for its results, and what follows.
func (h *history) newSteps() []*step { return h.steps[h.keptFrom(1):] }

func sendsPictures(steps []*step) bool {
	return slices.ContainsFunc(steps, func(s *step) bool { return !s.withoutPictures && len(s.pictures()) > 0 })
}
