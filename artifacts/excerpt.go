package artifacts

import (
	"strings"
	"unicode/utf8"
)

const ellipsis = "…"

// clip keeps the start of text, in at most size bytes. What it cuts out is a copy, so that a long
// text can be freed.
func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	end := size - len(ellipsis)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + ellipsis
}

// clipEnd keeps the end of text, where a command tells what went wrong.
func clipEnd(text string, size int) string {
	text = strings.TrimSpace(text)
	if len(text) <= size {
		return strings.Clone(text)
	}
	start := len(text) - size
	for start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	return ellipsis + text[start:]
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return strings.Clone(clip(line, maxLine))
}
