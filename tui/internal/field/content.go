package field

import (
	"strings"
	"unicode"

	"github.com/agent-muster/muster/tui/internal/cells"
)

// layoutBytes is how many bytes on each side of the caret are laid out, which is more than a field shows.
const layoutBytes = 4096

// content is a text, and the offset of the caret in its bytes.
type content struct {
	text string
	at   int
}

// splice puts text in the place of a range, and the caret after it.
func (c content) splice(from, to int, text string) content {
	return content{c.text[:from] + text + c.text[to:], from + len(text)}
}

func (c content) lineStart(at int) int { return strings.LastIndexByte(c.text[:at], '\n') + 1 }

func (c content) lineEnd(at int) int {
	if n := strings.IndexByte(c.text[at:], '\n'); n >= 0 {
		return at + n
	}
	return len(c.text)
}

func inWord(r rune) bool { return !unicode.IsSpace(r) }

func (c content) wordBefore() int {
	return len(strings.TrimRightFunc(strings.TrimRightFunc(c.text[:c.at], unicode.IsSpace), inWord))
}

func (c content) wordAfter() int {
	rest := strings.TrimLeftFunc(c.text[c.at:], unicode.IsSpace)
	return len(c.text) - len(strings.TrimLeftFunc(rest, inWord))
}

// after is the end of the character at the caret, which may be several runes.
func (c content) after() int {
	char, _ := cells.Next(c.text[c.at:])
	return c.at + len(char)
}

// before is the start of the character that ends at the caret.
func (c content) before() int {
	at := c.windowStart()
	for at < c.at {
		char, _ := cells.Next(c.text[at:])
		if at+len(char) >= c.at {
			break
		}
		at += len(char)
	}
	return at
}

// windowStart moves in whole steps of layoutBytes, so that the lines do not wrap anew with each key.
func (c content) windowStart() int {
	return len(cells.Head(c.text, max(0, c.at/layoutBytes-1)*layoutBytes))
}
