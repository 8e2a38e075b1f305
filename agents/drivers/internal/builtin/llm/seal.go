package llm

import (
	"encoding/base64"
	"encoding/json"
)

// seal is what must go back to the provider with a part of its reply. It is stored as the part's Opaque.
type seal struct {
	// Anthropic signs a thinking block, and Redacted is all that it gives of one that it hides.
	Anthropic string `json:"anthropic,omitempty"`
	Redacted  string `json:"redacted,omitempty"`

	// Signature is Gemini's, on the part that had it.
	Signature string `json:"signature,omitempty"`
	// NextSignature is Gemini's as older logs hold it: decoded, on a thinking part before the part that had it.
	NextSignature []byte `json:"gemini,omitempty"`

	// Item is a reasoning item of the Responses API. ItemID and Phase belong to a message or a call there.
	Item   json.RawMessage `json:"item,omitempty"`
	ItemID string          `json:"item_id,omitempty"`
	Phase  string          `json:"phase,omitempty"`

	// Field is where a chat server put the thinking. Details are its reasoning_details, and Extra a call's extra_content.
	Field   string            `json:"field,omitempty"`
	Details []json.RawMessage `json:"details,omitempty"`
	Extra   json.RawMessage   `json:"extra,omitempty"`

	// CallID is the provider's id for a call that has another in the run. It may be empty.
	CallID *string `json:"call_id,omitempty"`
	// Prefix is the digest of all that came before thinking which is bound to it.
	Prefix string `json:"prefix,omitempty"`
}

func readSeal(opaque json.RawMessage) seal {
	var s seal
	if opaque != nil {
		_ = json.Unmarshal(opaque, &s) // A part whose seal cannot be read goes back as one that has none.
	}
	return s
}

// encode returns nil for a seal that holds nothing.
func (s seal) encode() json.RawMessage {
	opaque, _ := json.Marshal(s) // Its raw fields came out of JSON that was valid.
	if string(opaque) == "{}" {
		return nil
	}
	return opaque
}

// withoutThinking keeps what still holds of a part once the thinking before it is left out.
func (s seal) withoutThinking() seal { return seal{CallID: s.CallID, Phase: s.Phase} }

func (s seal) nextSignature() string { return base64.StdEncoding.EncodeToString(s.NextSignature) }
