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

func FuzzAStreamNeverGivesASecret(f *testing.F) {
	f.Add("sk-sk-", "sk-0", uint8(3))
	f.Fuzz(func(t *testing.T, before, after string, size uint8) {
		const key = "sk-sk-012345sk"
		stream := SecretStream{Secrets: Secrets{key}}
		var out strings.Builder
		for piece := range slices.Chunk([]byte(before+key+after), 1+int(size)) {
			out.WriteString(stream.Next(string(piece)))
		}
		if got := out.String() + stream.End(); strings.Contains(got, key) || !strings.Contains(got, masked) {
			t.Errorf("got %q", got)
		}
	})
}
