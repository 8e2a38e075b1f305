package conformance

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"

	"github.com/agent-muster/muster/testdata/poll"
)

// awaitTaken waits until opencode has stored some steers. It does that in its own time and says nothing of it,
// so one that comes just before a call ends can miss the next request.
func (w *world) awaitTaken(texts ...string) {
	w.Helper()
	if w.driver != opencode {
		return
	}
	for _, text := range texts {
		poll.Until(w, "opencode has stored "+text, func() bool {
			// The folder's name has no pattern in it, and the database may have its latest pages in a second file.
			files, _ := filepath.Glob(filepath.Join(w.env.Get("HOME"), ".local", "share", "opencode", "opencode*.db*"))
			return slices.ContainsFunc(files, func(file string) bool {
				data, _ := os.ReadFile(file) // The next look tries again.
				return bytes.Contains(data, []byte(text))
			})
		})
	}
}
