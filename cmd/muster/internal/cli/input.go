package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/agent-muster/muster/runtime"
)

// text returns the operand at index: empty if it was left out, and standard input if it is "-".
func (c *console) text(ctx context.Context, operands []string, index int) (string, error) {
	if index >= len(operands) {
		return "", nil
	}
	if operands[index] != "-" {
		return operands[index], nil
	}
	if isTerminal(c.process.Stdin) {
		c.notef("Type the text, then Ctrl+D on a line of its own.")
	}
	return c.readInput(ctx, func(r io.Reader) (string, error) { return readText(r, "standard input") })
}

// readInput reads standard input, which cannot be cancelled. If Ctrl+C comes first, the read ends with the process.
func (c *console) readInput(ctx context.Context, read func(io.Reader) (string, error)) (string, error) {
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read(c.process.Stdin)
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// readText reads a text as editors save it: with or without a byte-order mark, in UTF-8 or UTF-16,
// and with either kind of line end.
func readText(r io.Reader, source string) (string, error) {
	decoded := transform.NewReader(r, unicode.BOMOverride(encoding.Nop.NewDecoder()))
	const lineEnd = len("\r\n")
	data, err := io.ReadAll(io.LimitReader(decoded, int64(runtime.MaxText+lineEnd+1)))
	if err != nil {
		return "", fmt.Errorf("reading %s: %w", source, err)
	}
	text := strings.TrimRight(strings.ReplaceAll(string(data), "\r\n", "\n"), "\n")
	if len(data) > runtime.MaxText+lineEnd || len(text) > runtime.MaxText {
		return "", fmt.Errorf("%s holds more than %d MiB; leave a long text in a file, and tell the agent to read that", source, runtime.MaxText>>20)
	}
	if strings.ContainsRune(text, 0) {
		return "", fmt.Errorf("%s holds binary data, not text; for a picture, use --image FILE", source)
	}
	return text, nil
}
