package llm

import (
	"encoding/json"
	"strings"
)

// reasoningDetail is an entry of reasoning_details, the form in which gateways pass on signed or
// encrypted thinking. It keeps every field, since all must go back.
type reasoningDetail map[string]json.RawMessage

// textField names the field that streams in pieces, or is empty for an entry that comes whole.
func (d reasoningDetail) textField() string {
	switch textOf(d["type"]) {
	case "reasoning.text":
		return "text"
	case "reasoning.summary":
		return "summary"
	}
	return ""
}

// reasoningDetails joins the streamed pieces into the entries that a reply with no stream would have had.
type reasoningDetails struct {
	entries []*joinedDetail
	// changed is set if a piece has come since encode.
	changed bool
}

type joinedDetail struct {
	fields reasoningDetail
	text   strings.Builder
}

// add takes a piece. It returns its text, and the size of what else is kept of it.
func (d *reasoningDetails) add(piece reasoningDetail) (text string, size int) {
	d.changed = true
	if n := len(d.entries); n == 0 || !d.entries[n-1].goesOnIn(piece) {
		d.entries = append(d.entries, &joinedDetail{fields: reasoningDetail{}})
		size = pieceCost
	}
	entry := d.entries[len(d.entries)-1]
	for name, value := range piece {
		switch {
		case name == piece.textField():
			text = textOf(value)
			entry.text.WriteString(text)
			entry.fields[name] = nil
		case textOf(entry.fields[name]) == "":
			size += len(value) - len(entry.fields[name])
			entry.fields[name] = value
		}
	}
	return text, size
}

// goesOnIn reports whether a piece belongs to this entry. A signature ends an entry's text.
func (j *joinedDetail) goesOnIn(piece reasoningDetail) bool {
	agrees := func(name string) bool {
		have, got := textOf(j.fields[name]), textOf(piece[name])
		return have == "" || got == "" || have == got
	}
	field := piece.textField()
	if field == "" || field != j.fields.textField() {
		return false
	}
	signed := textOf(j.fields["signature"]) != ""
	return agrees("index") && agrees("id") && agrees("signature") && (!signed || textOf(piece[field]) == "")
}

func (d *reasoningDetails) encode() []json.RawMessage {
	d.changed = false
	encoded := make([]json.RawMessage, len(d.entries))
	for i, entry := range d.entries {
		// Strings, and fields that came out of valid JSON, always encode.
		field := entry.fields.textField()
		if _, hasText := entry.fields[field]; hasText {
			entry.fields[field], _ = json.Marshal(entry.text.String())
		}
		encoded[i], _ = json.Marshal(entry.fields)
	}
	return encoded
}
