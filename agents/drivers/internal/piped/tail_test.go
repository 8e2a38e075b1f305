package piped

import (
	"strings"
	"testing"
)

func TestTailShowsNoHalfOfAWord(t *testing.T) {
	var tail Tail
	for _, text := range []string{strings.Repeat("k", 2*tailSize), " the", " end\n"} {
		if n, err := tail.Write([]byte(text)); n != len(text) || err != nil {
			t.Fatal(n, err)
		}
	}
	if got := tail.String(); got != "… the end" {
		t.Errorf("got %.80q", got)
	}
}
