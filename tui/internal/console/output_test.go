package console

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/agent-muster/muster/tui/internal/cells"
)

// The race detector judges this too.
func TestATitleMayBeWrittenBesideAFrame(t *testing.T) {
	path := filepath.Join(t.TempDir(), "screen")
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	out := NewOutput(file)
	out.Place(&cells.Point{})
	var writers sync.WaitGroup
	for _, text := range []string{ansi.CursorHomePosition + "frame", ansi.SetWindowTitle("title")} {
		writers.Go(func() { _, _ = out.Write([]byte(text)) })
	}
	writers.Wait()
	if got, _ := os.ReadFile(path); !strings.Contains(string(got), "frame") || !strings.Contains(string(got), "title") {
		t.Errorf("the terminal got %q", got)
	}
}
