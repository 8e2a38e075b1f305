package plain

import "strings"

// minHeld is the shortest start of a secret that a stream holds back. A shorter one ends ordinary text
// too often, and tells nothing.
const minHeld = 4

// Secrets are values that are known to be secret, the longest first. None is empty.
type Secrets []string

// Hide masks each of them in text.
func (s Secrets) Hide(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, masked)
	}
	return text
}

// unfinished returns the length of the longest end of text with which a secret starts.
func (s Secrets) unfinished(text string) (longest int) {
	for _, secret := range s {
		for n := min(len(secret)-1, len(text)); n > longest; n-- {
			if strings.HasSuffix(text, secret[:n]) {
				longest = n
			}
		}
	}
	return longest
}

// SecretStream masks secrets in text that comes in pieces, wherever those are cut.
type SecretStream struct {
	Secrets Secrets
	// tail is the end of the text so far that may start a secret. Its first bytes, as many as given, were given out.
	tail  string
	given int
}

// Next takes a piece, and returns as much of the text as can be given out.
func (s *SecretStream) Next(piece string) string {
	text, from := s.Secrets.Hide(s.tail+piece), s.given
	if !strings.HasPrefix(text, s.tail[:from]) {
		from = 0
	}
	cut := len(text) - s.Secrets.unfinished(text)
	to := max(cut, from)
	if len(text)-cut < minHeld {
		to = len(text)
	}
	s.tail, s.given = text[cut:], to-cut
	return text[from:to]
}

// End returns what was held back, and starts afresh.
func (s *SecretStream) End() string {
	rest := s.tail[s.given:]
	s.tail, s.given = "", 0
	return rest
}
