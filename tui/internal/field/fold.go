package field

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agent-muster/muster/tui/internal/words"
)

const (
	// A paste of more lines or more characters than these is folded.
	foldLines, foldChars = 8, 800
	// Unicode assigns nothing in these planes.
	firstToken, lastToken rune = 0x40000, 0xDFFFF
)

// fold is a long paste. In the field's text it is one rune, its token, so the caret steps over it and
// one key erases it.
type fold struct{ text, label string }

// folds holds a field's pastes, in the order of their tokens.
type folds []fold

func isToken(r rune) bool { return r >= firstToken && r <= lastToken }

// paste returns the text to insert for a paste.
func (f *folds) paste(text string) string {
	lines, chars := strings.Count(strings.TrimRight(text, "\n"), "\n")+1, utf8.RuneCountInString(text)
	switch {
	case lines > foldLines:
		return string(f.add(text, fmt.Sprintf("[pasted %s]", words.Count(lines, "line"))))
	case chars > foldChars:
		return string(f.add(text, fmt.Sprintf("[pasted %s]", words.Count(chars, "character"))))
	default:
		return f.quote(text)
	}
}

// quote folds the runes of a text that would be taken for tokens.
func (f *folds) quote(text string) string {
	if !strings.ContainsFunc(text, isToken) {
		return text
	}
	return strings.Map(func(r rune) rune {
		if isToken(r) {
			return f.add(string(r), "·")
		}
		return r
	}, text)
}

func (f *folds) add(text, label string) rune {
	*f = append(*f, fold{text, label})
	return firstToken + rune(len(*f)-1)
}

// of returns the fold whose token starts a text.
func (f folds) of(text string) (fold, bool) {
	r, _ := utf8.DecodeRuneInString(text)
	if at := int(r - firstToken); at >= 0 && at < len(f) {
		return f[at], true
	}
	return fold{}, false
}

// expand puts each paste in the place of its token.
func (f folds) expand(text string) string {
	if len(f) == 0 {
		return text
	}
	var whole strings.Builder
	from := 0
	for at, r := range text {
		if pasted, folded := f.of(text[at:]); folded {
			whole.WriteString(text[from:at])
			whole.WriteString(pasted.text)
			from = at + utf8.RuneLen(r)
		}
	}
	return whole.String() + text[from:]
}
