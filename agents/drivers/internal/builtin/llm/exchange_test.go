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
		_, err := io.ReadAll(&meter{Reader: strings.NewReader(rest), alive: func() {}, size: read})
		if !errors.Is(err, want) {
			t.Errorf("after %d bytes: got %v, want %v", read, err, want)
		}
	}
}
