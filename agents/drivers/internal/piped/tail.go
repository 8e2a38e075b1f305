package piped

import (
	"strings"
	"sync"

	"github.com/agent-muster/muster/artifacts/plain"
)

const tailSize = 4 << 10

// Tail keeps the last 4 KiB that are written to it. It is safe for concurrent use.
type Tail struct {
	mu   sync.Mutex
	data []byte
	cut  bool
}

func (t *Tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cut = t.cut || len(t.data)+len(data) > tailSize
	t.data = append(t.data, data[max(0, len(data)-tailSize):]...)
	t.data = t.data[max(0, len(t.data)-tailSize):]
	return len(data), nil
}

// String returns what is kept, as plain text with credentials masked.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := strings.TrimSpace(string(t.data))
	if t.cut {
		// The first word is partial, and half a key would not be known for one.
		if space := strings.IndexAny(text, " \n"); space >= 0 {
			text = text[space:]
		}
		text = "…" + text
	}
	return plain.Text(strings.ToValidUTF8(text, ""))
}

// Quote returns what is kept as the last lines of an error's message, or "" if there is nothing.
func (t *Tail) Quote() string {
	if text := t.String(); text != "" {
		return "\n" + text
	}
	return ""
}
