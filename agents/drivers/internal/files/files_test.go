package files

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
)

func TestLinesAreWholeAndBounded(t *testing.T) {
	for _, test := range []struct {
		rest string
		want []string
	}{
		{"torn", []string{"a\n", "b\r\n"}},
		{strings.Repeat("x", maxLine) + "\n", []string{"a\n", "b\r\n", "it has a line of more than 64 MiB"}},
	} {
		var got []string
		for line, err := range Lines(io.MultiReader(strings.NewReader("a\nb\r\n"), strings.NewReader(test.rest))) {
			got = append(got, string(line))
			if err != nil {
				got[len(got)-1] = fmt.Sprint(err)
			}
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("got %.80q, want %q", got, test.want)
		}
	}
}

func FuzzAMentionIsInTheText(f *testing.F) {
	f.Add("See @docs/a\\ b.md, not `@code` or ada@example.com\n\n```\n@fenced\n```\n<div>\n@html\n</div>\n>\t\t@tabbed")
	f.Fuzz(func(t *testing.T, markdown string) {
		for _, mention := range mentions(markdown) {
			// Code after a backslash is blanked, and so reads as a space.
			if start, _, _ := strings.Cut(mention, " "); !strings.Contains(markdown, "@"+start) {
				t.Errorf("nothing mentions %q", mention)
			}
		}
	})
}
