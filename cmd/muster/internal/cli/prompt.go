package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/agent-muster/muster/artifacts/plain"
)

var errDeclined = errors.New("nothing was changed")

// canAsk reports whether a person is there to see a question and answer it.
func (c *console) canAsk() bool { return isTerminal(c.process.Stdin) && isTerminal(c.process.Stderr) }

// ask returns the line that the person types. Ctrl+D declines.
func (c *console) ask(ctx context.Context, question string) (string, error) {
	fmt.Fprint(c.process.Stderr, plain.Line(question)+" ")
	// A terminal gives a line to a read, so the buffer takes nothing that was typed ahead.
	line, err := c.readInput(ctx, func(r io.Reader) (string, error) { return bufio.NewReader(r).ReadString('\n') })
	if err != nil {
		c.notef("")
	}
	if errors.Is(err, io.EOF) {
		err = errDeclined
	}
	return strings.TrimSpace(line), err
}

// confirm returns nil only for a yes.
func (c *console) confirm(ctx context.Context, question string) error {
	answer, err := c.ask(ctx, question+" [y/N]")
	if err == nil && !strings.EqualFold(answer, "y") && !strings.EqualFold(answer, "yes") {
		return errDeclined
	}
	return err
}
