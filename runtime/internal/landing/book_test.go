package landing

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-muster/muster/artifacts/plain"
)

func FuzzParse(f *testing.F) {
	f.Add(`{"format":1,"entries":[{"run":"k3f9","repository":"ab","state":"waiting","spec":{"onto":"main"}}]}`)
	f.Add(`{"format":1,"entries":[null]}`)
	f.Add(`{"format":1,"entries":[{"run":"k3f9","repository":"../ab"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		es, _ := parse([]byte(text))
		for _, e := range es.withoutOld() {
			if es.find(e.Run) == nil || !filepath.IsLocal(e.Repository) {
				t.Fatalf("%q gave the entry %+v", text, e)
			}
		}
	})
}

func TestOutputIsBoundedAndHidesKeys(t *testing.T) {
	path := filepath.Join(t.TempDir(), outputFile)
	out, err := openOutput(path, plain.Secrets{"sk-very-secret"})
	if err != nil {
		t.Fatal(err)
	}
	flood := strings.Repeat("noise\n", maxOutput/10)
	for _, piece := range []string{flood, flood, "the key is sk-very", "-secret"} {
		_, _ = out.Write([]byte(piece))
	}
	out.line("[exit 1]")
	out.close()
	data, _ := os.ReadFile(path)
	text := string(data)
	if len(text) > maxOutput || strings.Contains(text, "very") || !strings.HasPrefix(text, "[earlier output") || !strings.HasSuffix(text, "\n[exit 1]\n") {
		t.Fatalf("the output has %d bytes, and ends with %q", len(text), text[max(0, len(text)-100):])
	}
}
