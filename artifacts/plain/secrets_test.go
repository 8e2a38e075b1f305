package plain

import (
	"slices"
	"strings"
	"testing"
)

func TestAStreamHidesASecretWhereverItIsCut(t *testing.T) {
	const key, text = "sk-0123456789", "asks sk-01 sk-0123456789, sk-012"
	for size := 1; size <= len(text); size++ {
		stream := SecretStream{Secrets: Secrets{key}}
		var out strings.Builder
		for piece := range slices.Chunk([]byte(text), size) {
			out.WriteString(stream.Next(string(piece)))
		}
		got := out.String() + stream.End()
		start, found := strings.CutSuffix(strings.TrimPrefix(got, "asks sk-01 "), "[masked], sk-012")
		if !found || !slices.Contains([]string{"", "s", "sk", "sk-"}, start) {
			t.Errorf("in pieces of %d: got %q", size, got)
		}
	}
}
