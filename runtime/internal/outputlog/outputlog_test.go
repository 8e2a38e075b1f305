package outputlog

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-muster/muster/artifacts/plain"
)

func TestOutputIsBoundedAndHidesKeys(t *testing.T) {
	path := filepath.Join(t.TempDir(), "output.log")
	out, err := Create(path, plain.Secrets{"sk-very-secret"})
	if err != nil {
		t.Fatal(err)
	}
	flood := strings.Repeat("noise\n", maxSize/10)
	for _, piece := range []string{flood, flood, "the key is sk-very", "-secret"} {
		_, _ = out.Write([]byte(piece))
	}
	out.Line("[exit 1]")
	out.Close()
	data, _ := os.ReadFile(path)
	text := string(data)
	if len(text) > maxSize || strings.Contains(text, "very") || !strings.HasPrefix(text, "[earlier output") || !strings.HasSuffix(text, "\n[exit 1]\n") {
		t.Fatalf("the output has %d bytes, and ends with %q", len(text), text[max(0, len(text)-100):])
	}
}
