package script

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/runtime/internal/keeper"
)

// Starter starts a program, as a run's host does.
type Starter func(agents.Program) (agents.Process, error)

// Process is the runner's end of a script's process. One goroutine uses it.
type Process struct {
	start   Start
	kill    func()
	streams [3]*os.File
	input   *json.Encoder
	output  *json.Decoder
	// lastWords gets what the process's standard error told, once that is closed.
	lastWords chan lastWords
}

// lastWords are the latest line of the script that a process marked, and the start of all else that it said.
type lastWords struct {
	line int
	text string
}

func readLastWords(stderr io.Reader) (words lastWords) {
	const most = 4 << 10
	for lines := bufio.NewScanner(stderr); lines.Scan(); { // What could be read will do.
		if number, ok := strings.CutPrefix(lines.Text(), lineMark); ok {
			words.line, _ = strconv.Atoi(number) // A mark that a crash has cut names no line.
		} else if len(words.text) < most {
			words.text += lines.Text() + "\n"
		}
	}
	_, _ = io.Copy(io.Discard, stderr)
	return words
}

// Open starts a script and runs it up to its first wait. A nil starter makes it a child of this process.
// The caller closes the process, unless there is an error.
func Open(ctx context.Context, starter Starter, start Start) (*Process, Step, error) {
	p := &Process{start: start, kill: func() {}, lastWords: make(chan lastWords, 1)}
	if err := p.spawn(starter); err != nil {
		p.Close()
		return nil, Step{}, fmt.Errorf("start the script's process: %w", err)
	}
	step, err := p.exchange(ctx, start)
	if err != nil {
		p.Close()
		return nil, Step{}, err
	}
	return p, step, nil
}

func (p *Process) spawn(starter Starter) error {
	var theirs [3]*os.File
	for i := range theirs {
		read, write, err := os.Pipe()
		if err != nil {
			return err
		}
		p.streams[i], theirs[i] = read, write
		if i == 0 {
			p.streams[i], theirs[i] = write, read
		}
		defer theirs[i].Close()
	}
	command := keeper.Self(processName)
	command.Env = []string{"GOMAXPROCS=2"} // It gets no key. Each thread's stack counts against its memory.
	if starter != nil {
		process, err := starter(agents.Program{
			Path: command.Path, Args: command.Args, Dir: command.Dir, Env: command.Env, Stdin: theirs[0], Stdout: theirs[1], Stderr: theirs[2],
		})
		if err != nil {
			return err
		}
		p.kill = process.Kill
	} else {
		command.Stdin, command.Stdout, command.Stderr = theirs[0], theirs[1], theirs[2]
		if err := command.Start(); err != nil {
			return err
		}
		p.kill = func() { _, _ = command.Process.Kill(), command.Wait() } // How it ends is of no interest.
	}
	p.input, p.output = json.NewEncoder(p.streams[0]), json.NewDecoder(p.streams[1])
	go func() { p.lastWords <- readLastWords(p.streams[2]) }()
	return nil
}

// Deliver settles a call, and runs the script up to its next wait.
func (p *Process) Deliver(ctx context.Context, delivery Delivery) (Step, error) {
	return p.exchange(ctx, delivery)
}

// exchange gives the death of the process as the script's end. Its error is ctx's.
func (p *Process) exchange(ctx context.Context, message any) (step Step, err error) {
	defer context.AfterFunc(ctx, p.closeStreams)()
	if err = p.input.Encode(message); err == nil {
		err = p.output.Decode(&step)
	} else if _, ok := errors.AsType[*json.MarshalerError](err); ok {
		return step, err
	}
	if err != nil {
		// A process that lives on after a step that cannot be read ends with these.
		_, _ = p.streams[0].Close(), p.streams[1].Close()
		words := <-p.lastWords
		step = Step{End: &End{Error: p.start.place(words.line) + ": " + causeOfDeath(words.text)}}
	}
	return step, ctx.Err()
}

func causeOfDeath(words string) string {
	switch {
	case strings.Contains(words, "stack overflow"):
		return "the script, or its data, is nested too deeply"
	case strings.Contains(words, "out of memory") || strings.Contains(words, "cannot allocate memory") || strings.Contains(words, "len out of range"):
		return tooMuchMemory
	case kernelLimitsMemory && (strings.HasPrefix(words, "SIGSEGV") || strings.Contains(words, "pthread_create failed")):
		// At the kernel's limit, Go's collector may use memory that it was refused, and a new thread gets no stack.
		return tooMuchMemory
	case words == "":
		return "the script's process was killed; resume the workflow to go on"
	}
	line, _, _ := strings.Cut(words, "\n")
	return "the script's process crashed: " + line
}

func (p *Process) closeStreams() {
	for _, stream := range p.streams {
		_ = stream.Close() // It may be closed already, or never have been opened.
	}
}

// Close ends the process, whatever the script is doing.
func (p *Process) Close() {
	p.closeStreams()
	p.kill()
}
