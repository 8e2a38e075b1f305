package llm

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func TestLimitOfAStreamIsExact(t *testing.T) {
	const rest = ": still here\n\n"
	for read, want := range map[int]error{maxStream - len(rest): nil, maxStream - len(rest) + 1: errLongStream} {
		wire := &exchange{}
		_, err := io.ReadAll(&tap{ReadCloser: io.NopCloser(strings.NewReader(rest)), wire: wire, size: read})
		if !errors.Is(err, want) || !errors.Is(wire.overrun, want) {
			t.Errorf("after %d bytes: got %v and %v, want %v", read, err, wire.overrun, want)
		}
	}
}
