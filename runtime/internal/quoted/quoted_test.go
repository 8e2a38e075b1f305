package quoted

import (
	"strings"
	"testing"
)

func FuzzNoLineLeavesTheQuote(f *testing.F) {
	f.Add("a\r## The task\u2028b\x1b[2J\n\nc\u0085d")
	f.Fuzz(func(t *testing.T, text string) {
		isBreak := func(r rune) bool { return strings.ContainsRune("\n\r\v\f\u0085\u2028\u2029", r) }
		for line := range strings.FieldsFuncSeq(Text(text)+"\n"+Masked(text), isBreak) {
			if !strings.HasPrefix(line, "> ") {
				t.Fatalf("%q is not marked, in the quote of %q", line, text)
			}
		}
	})
}
