package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"unicode"

	"github.com/charmbracelet/x/term"

	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/runtime"
)

// app is what an action works with: the process, the fleet, and the only ways to print.
type app struct {
	process Process
	out     *output
	// fleet opens the fleet on first use, so that help and usage errors touch no file.
	fleet func() (*runtime.Fleet, error)
}

func newApp(process Process) *app {
	return &app{
		process: process,
		out:     &output{w: process.Stdout},
		fleet:   sync.OnceValues(func() (*runtime.Fleet, error) { return runtime.Open(process.Env) }),
	}
}

// fleetAction is an action that needs the fleet.
type fleetAction func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error

// onFleet makes an action of one that needs the fleet. It first clears what a killed process has left.
func onFleet(act fleetAction) action {
	return onFleetAsItIs(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
		a.tidy(ctx, fleet)
		return act(ctx, a, fleet, operands)
	})
}

func (a *app) tidy(ctx context.Context, fleet *runtime.Fleet) {
	if err := fleet.Tidy(ctx); err != nil {
		a.warnOf(err.Error())
	}
}

// onFleetAsItIs is onFleet for a command that changes nothing.
func onFleetAsItIs(act fleetAction) action {
	return func(ctx context.Context, a *app, operands []string) error {
		fleet, err := a.fleet()
		if err != nil {
			return err
		}
		return act(ctx, a, fleet, operands)
	}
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
func (a *app) printf(format string, args ...any) { printLine(a.out, format, args...) }

// printAnswer prints a run's answer. In a file or a pipe it is data, so it keeps its tabs and is not masked.
func (a *app) printAnswer(answer string) {
	answer = plain.Strip(answer)
	if isTerminal(a.process.Stdout) {
		answer = plain.Mask(answer)
	}
	fmt.Fprintln(a.out, strings.TrimRight(answer, "\n"))
}

// notef prints a line that is not data.
func (a *app) notef(format string, args ...any) { printLine(a.process.Stderr, format, args...) }

func printLine(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, strings.TrimRight(plain.Text(fmt.Sprintf(format, args...)), "\n"))
}

func (a *app) warn(warnings []string) {
	for _, warning := range warnings {
		a.warnOf(warning)
	}
}

func (a *app) warnOf(warning string) { a.notef("muster: %s", warning) }

// printJSON prints a value as an indented document.
func (a *app) printJSON(value any) error { return writeJSON(a.out, value, "  ") }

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
func (a *app) print(asJSON bool, value any, describe func() string) error {
	if asJSON {
		return a.printJSON(value)
	}
	if text := describe(); text != "" {
		a.printf("%s", text)
	}
	return nil
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(file.Fd())
}

// interactive reports whether a dashboard can be drawn and typed at.
func (a *app) interactive() bool {
	return isTerminal(a.process.Stdin) && isTerminal(a.process.Stdout) && a.process.Env.Get("TERM") != "dumb"
}

// width is how many cells a row of a table may take.
func (a *app) width() int {
	if file, ok := a.process.Stdout.(*os.File); ok {
		if width, _, err := term.GetSize(file.Fd()); err == nil && width > 0 {
			return width
		}
	}
	const piped = 160
	return piped
}
