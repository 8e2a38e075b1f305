package schema

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/agent-muster/muster/runtime/internal/keeper"
	"github.com/agent-muster/muster/runtime/internal/workflow/meter"
)

// judgeName is the argv[0] under which this binary judges an answer. That takes a process of its own,
// because a schema that branches at each level of the answer doubles the work at each, and nothing
// but the end of its process stops the validator.
const judgeName = "muster-judge"

// The limits on judging one answer.
const (
	maxCompute = 10 * time.Second
	maxMemory  = 512 << 20
	// lookEvery paces the look at them.
	lookEvery = 20 * time.Millisecond
)

const tooCostly = "checking it takes more than 10 s or 512 MiB; make it flatter or shorter, or the schema branch less"

// MismatchError says what is wrong with an answer.
type MismatchError string

func (e MismatchError) Error() string { return string(e) }

// hearing is what a judge's process is given, and verdict what it says.
type (
	hearing struct {
		Schema  []byte
		Answer  string
		Compute time.Duration
	}
	verdict struct {
		Output   string
		Mismatch MismatchError
	}
)

// Judge returns the JSON in an answer if it matches the schema, and otherwise a MismatchError. Any other
// error is not the answer's fault.
func Judge(ctx context.Context, schema []byte, answer string) (string, error) {
	return hearing{Schema: schema, Answer: answer, Compute: maxCompute}.judge(ctx)
}

func (h hearing) judge(ctx context.Context) (string, error) {
	input, err := json.Marshal(h)
	if err != nil {
		return "", err
	}
	var stdout, stderr bytes.Buffer
	command := keeper.Self(judgeName)
	command.Env = []string{"GOMAXPROCS=2", "GORACE=atexit_sleep_ms=0"} // It gets no key, and does not linger in a test.
	command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(input), &stdout, &stderr
	if err = command.Start(); err == nil {
		defer context.AfterFunc(ctx, func() { _ = command.Process.Kill() })() // It may have exited.
		err = command.Wait()
	}
	var said verdict
	if err == nil {
		err = json.Unmarshal(stdout.Bytes(), &said)
	}
	switch words := stderr.String(); {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case strings.Contains(words, "stack overflow") || strings.Contains(words, "out of memory"):
		return "", MismatchError(tooCostly)
	case err != nil:
		line, _, _ := strings.Cut(words, "\n")
		return "", fmt.Errorf("the answer could not be checked (%s); resume the run to try again", strings.TrimSuffix(err.Error()+": "+line, ": "))
	case said.Mismatch != "":
		return "", said.Mismatch
	}
	return said.Output, nil
}

// Serve judges the answer on standard input, if args name this process as a judge. It reports whether
// they do. The caller must then exit, since the validator may still be at work.
func Serve(args []string) (bool, error) {
	if len(args) == 0 || args[0] != judgeName {
		return false, nil
	}
	keeper.Rename(judgeName)
	debug.SetMemoryLimit(maxMemory * 3 / 4) // Garbage must not count against the answer.
	debug.SetMaxStack(maxMemory / 8)
	var h hearing
	if err := json.NewDecoder(os.Stdin).Decode(&h); err != nil {
		return true, fmt.Errorf("%s is started by muster itself: %w", judgeName, err)
	}
	schema, err := Parse(h.Schema)
	if err != nil {
		return true, err
	}
	return true, json.NewEncoder(os.Stdout).Encode(h.decide(schema))
}

func (h hearing) decide(schema Schema) verdict {
	decided := make(chan verdict, 1)
	go func() {
		if output, err := schema.extract(h.Answer); err != nil {
			decided <- verdict{Mismatch: MismatchError(fmt.Sprintf("%.4000v", err))}
		} else {
			decided <- verdict{Output: output}
		}
	}()
	for meter.ProcessorTime() < h.Compute && meter.Heap() < maxMemory {
		select {
		case said := <-decided:
			return said
		case <-time.After(lookEvery):
		}
	}
	return verdict{Mismatch: tooCostly}
}
