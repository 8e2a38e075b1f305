// Package plain makes text from a model, a tool or a file safe to show in a terminal.
package plain

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	tabWidth = 4
	escape   = '\x1b'
	// blackFlag starts the flags of regions, which are spelt with the invisible tag characters.
	blackFlag = '\U0001F3F4'
	// maxFlagTags is the length of the longest region's code, with the tag that ends it.
	maxFlagTags = 7
)

// Text strips control sequences and invisible controls, expands tabs, mends invalid UTF-8 and masks
// credentials. It keeps newlines and joined emoji. A carriage return ends a line, so that nothing is
// drawn over. Text that needs no change is returned without a copy.
func Text(s string) string { return Mask(strip(s)) }

// Line is Text on one line: each run of white space becomes one space, and the ends are trimmed.
func Line(s string) string {
	s = strings.TrimSpace(Text(s))
	if !strings.Contains(s, "\n") && !strings.Contains(s, "  ") {
		return s
	}
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return r == ' ' || r == '\n' }), " ")
}

// Strip is Text for what is data, such as an answer on its way to a file: it keeps tabs and masks nothing.
func Strip(s string) string {
	pieces := strings.Split(s, "\t")
	for i, piece := range pieces {
		pieces[i] = strip(piece)
	}
	return strings.Join(pieces, "\t")
}

// Reveal is Text for what a person must approve. It spells out each control as an escape such as \x1b,
// since stripping a sequence would hide whatever was put inside it.
func Reveal(s string) string {
	var out strings.Builder
	for _, r := range s {
		switch {
		case r == '\n' || r == '\t' || !isControl(r):
			out.WriteRune(r)
		case r < utf8.RuneSelf:
			fmt.Fprintf(&out, `\x%02x`, r)
		default:
			fmt.Fprintf(&out, `\u{%x}`, r)
		}
	}
	return maskWords(strip(out.String()))
}

func strip(s string) string {
	if isClean(s) {
		return s
	}
	var out strings.Builder
	out.Grow(len(s))
	column, flagTags := 0, 0
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == escape:
			size = sequenceLength(s)
		case r == '\r' && (len(s) == 1 || s[1] == '\n' || s[1] == '\r' || column == 0):
		case r == '\n' || r == '\r' || r == '\u2028' || r == '\u2029':
			out.WriteByte('\n')
			column = 0
		case r == '\t':
			spaces := tabWidth - column%tabWidth
			out.WriteString("    "[:spaces])
			column += spaces
		case isTag(r) && flagTags > 0:
			out.WriteRune(r)
			flagTags--
		case !isControl(r):
			out.WriteRune(r)
			column++
			flagTags = 0
			if r == blackFlag {
				flagTags = maxFlagTags
			}
		}
		s = s[size:]
	}
	return out.String()
}

func isClean(s string) bool {
	for _, r := range s {
		if (r < ' ' || r > '~') && r != '\n' && (r == utf8.RuneError || isControl(r)) {
			return false
		}
	}
	return true
}

// isControl reports whether r moves the cursor, reorders text or hides in it. The joiners that emoji
// and some scripts need are not controls.
func isControl(r rune) bool {
	switch r {
	case '\u061c', '\u200b', '\u200e', '\u200f', '\u2028', '\u2029', '\u2060', '\ufeff':
		return true
	}
	return unicode.IsControl(r) || r >= '\u202a' && r <= '\u202e' || r >= '\u2066' && r <= '\u206f' || isTag(r)
}

func isTag(r rune) bool { return r >= 0xE0000 && r <= 0xE007F }

// sequenceLength measures the escape sequence that s starts with. One that is never closed loses only
// its opening, where a terminal, or ansi.Strip, would swallow all the text after it.
func sequenceLength(s string) int {
	if len(s) < 2 {
		return 1
	}
	end, lastMiddle := 1, byte('/')
	switch s[1] {
	case ']', 'P', 'X', '^', '_':
		stop := 2 + strings.IndexAny(s[2:], "\a\x1b\n")
		switch {
		case s[stop] == '\a':
			return stop + 1
		case strings.HasPrefix(s[stop:], "\x1b\\"):
			return stop + 2
		}
		return 2
	case '[':
		end, lastMiddle = 2, '?'
	}
	for end < len(s) && s[end] >= ' ' && s[end] <= lastMiddle {
		end++
	}
	if end < len(s) && s[end] > lastMiddle && s[end] <= '~' {
		end++
	}
	return end
}
