// Package quoted sets off a text as someone else's, so that none of its lines can pass for a heading or an order of ours.
package quoted

import (
	"strings"

	"github.com/agent-muster/muster/artifacts/plain"
)

// Text puts "> " before each line, however the lines end.
func Text(text string) string {
	return "> " + strings.ReplaceAll(strings.TrimRight(unixLines(text), " \n"), "\n", "\n> ")
}

// Masked is Text without control codes, and without what looks like a credential.
func Masked(text string) string { return Text(plain.Text(unixLines(text))) }

func unixLines(text string) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n", "\v", "\n", "\f", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n").Replace(text)
}
