package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/term"

	"github.com/agent-muster/muster/artifacts/plain"
)

// console is the process's streams, with the only ways to print, to read and to ask. It knows nothing of the fleet.
type console struct {
	process Process
	out     *output
}

// output remembers the first write that failed, so that a cut answer never goes with a status of 0.
type output struct {
	w   io.Writer
	err error
}

func (o *output) Write(p []byte) (int, error) {
	if o.err != nil {
		return 0, o.err
	}
	n, err := o.w.Write(p)
	if err != nil {
		o.err = fmt.Errorf("writing the output: %w", err)
	}
	return n, o.err
}

// printf prints a line of data for people.
func (c *console) printf(format string, args ...any) { printLine(c.out, format, args...) }

// printAnswer prints a run's answer. In a file or a pipe it is data, so it keeps its tabs and is not masked.
func (c *console) printAnswer(answer string) {
	answer = plain.Strip(answer)
	if isTerminal(c.process.Stdout) {
		answer = plain.Mask(answer)
	}
	fmt.Fprintln(c.out, strings.TrimRight(answer, "\n"))
}

// notef prints a line that is not data.
func (c *console) notef(format string, args ...any) { printLine(c.process.Stderr, format, args...) }

func printLine(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, strings.TrimRight(plain.Text(fmt.Sprintf(format, args...)), "\n"))
}

func (c *console) warn(warnings []string) {
	for _, warning := range warnings {
		c.warnOf(warning)
	}
}

func (c *console) warnOf(warning string) { c.notef("muster: %s", warning) }

// printJSON prints a value as an indented document.
func (c *console) printJSON(value any) error { return writeJSON(c.out, value, "  ") }

// writeJSON keeps text exact. It escapes the control characters that JSON would let through,
// because JSON is read on terminals too.
func writeJSON(w io.Writer, value any, indent string) error {
	var encoded, safe bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", indent)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Errorf("encoding JSON: %w", err)
	}
	for _, r := range encoded.String() {
		if r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	_, err := safe.WriteTo(w)
	return err
}

// orEmpty makes a list that JSON prints as [], never as null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// print prints a value as JSON, or else as describe words it.
func (c *console) print(asJSON bool, value any, describe func() string) error {
	if asJSON {
		return c.printJSON(value)
	}
	if text := describe(); text != "" {
		c.printf("%s", text)
	}
	return nil
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(file.Fd())
}

// interactive reports whether a dashboard can be drawn and typed at.
func (c *console) interactive() bool {
	return isTerminal(c.process.Stdin) && isTerminal(c.process.Stdout) && c.process.Env.Get("TERM") != "dumb"
}

// width is how many cells a row of a table may take.
func (c *console) width() int {
	if file, ok := c.process.Stdout.(*os.File); ok {
		if width, _, err := term.GetSize(file.Fd()); err == nil && width > 0 {
			return width
		}
	}
	const piped = 160
	return piped
}
