// Package suggest finds the name that a mistyped word was meant to be.
//
// It is for muster's own use. Its names stay, but other programs have no need of them.
package suggest

import (
	"cmp"
	"fmt"
	"strings"
)

// maxWord bounds the work of one comparison. Nothing longer is a typo of a name.
const maxWord = 256

// Nearest returns the name that word most likely stands for, or "" if none is close.
// Among names that are equally close, the first wins.
func Nearest(word string, names []string) string {
	if word == "" || len(word) > maxWord {
		return ""
	}
	word = strings.ToLower(word)
	typed := []rune(word)
	best, bestDistance := "", min(max(len(typed)/3, 1), 3)+1
	longer, shorter := "", ""
	for _, name := range names {
		if len(name) > maxWord {
			continue
		}
		lower := strings.ToLower(name)
		if d := distance(typed, []rune(lower)); d < bestDistance && d < len(typed) {
			best, bestDistance = name, d
		}
		if len(word) >= 3 && strings.Contains(lower, word) {
			longer = cmp.Or(longer, name)
		}
		if len(lower) >= 3 && strings.HasPrefix(word, lower) {
			shorter = cmp.Or(shorter, name)
		}
	}
	return cmp.Or(best, longer, shorter)
}

// Hint returns `; did you mean "x"?`, to end an error with, or "" if no name is close.
func Hint(word string, names []string) string {
	if name := Nearest(word, names); name != "" {
		return fmt.Sprintf("; did you mean %q?", name)
	}
	return ""
}

// distance counts the insertions, deletions, changes and swaps of neighbours between a and b.
func distance(a, b []rune) int {
	older, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, above, row = above, row, older
		row[0] = i + 1
		for j := range b {
			change := above[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, above[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
