// Package piped runs a program that is spoken to through its standard files: an agent CLI, the command
// driver's program or an MCP server. Nothing that the program does can block its caller for good.
package piped

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/agent-muster/muster/agents"
)

const (
	// exitGrace is how long a program has to save its conversation and exit after SIGTERM.
	exitGrace = 1500 * time.Millisecond
	// What a program left in the background can hold its pipes open. Once it has exited, they are read
	// until they are quiet for drainGrace, and for no more than the drainLimit that a pipe can hold.
	drainGrace = time.Second
	drainLimit = 1 << 20
)

// Process is a running program with its three pipes. It is safe for concurrent use.
type Process struct {
	agents.Process
	// Stdout ends once the program has exited, even if a process that it started keeps the pipe.
	Stdout io.Reader
	Stderr Tail

	stdin       *os.File
	files       []*os.File
	stderrEnded chan struct{}
	workers     sync.WaitGroup

	mu        sync.Mutex
	lastWrite chan struct{}
	stopped   bool
}

// Host starts programs.
type Host interface {
	Start(program agents.Program) (agents.Process, error)
}

// Start runs a program through the host, with pipes for its standard files.
func Start(host Host, program agents.Program) (*Process, error) {
	var reads, writes [3]*os.File
	var err error
	for i := 0; i < len(reads) && err == nil; i++ {
		reads[i], writes[i], err = os.Pipe()
	}
	p := &Process{stdin: writes[0], files: []*os.File{writes[0], reads[1], reads[2]}, stderrEnded: make(chan struct{})}
	if err == nil {
		program.Stdin, program.Stdout, program.Stderr = reads[0], writes[1], writes[2]
		p.Process, err = host.Start(program)
	}
	closeAll(reads[0], writes[1], writes[2])
	if err != nil {
		closeAll(p.files...)
		return nil, fmt.Errorf("start %s: %w", program.Path, err)
	}
	p.Stdout = &outlet{file: reads[1], exited: p.Done()}
	p.workers.Go(func() {
		defer close(p.stderrEnded)
		_, _ = io.Copy(&p.Stderr, &outlet{file: reads[2], exited: p.Done()}) // a pipe that breaks has no more to say
	})
	go func() {
		<-p.Done()
		for _, file := range reads[1:] {
			_ = file.SetReadDeadline(time.Now().Add(drainGrace)) // fails only once the file is closed
		}
	}()
	return p, nil
}

// Write sends data to the program's stdin, in order and without waiting: a program may not read until
// its own output has been read. A write fails only when the program has gone, which Stdout tells.
func (p *Process) Write(data []byte) {
	p.enqueue(func() { _, _ = p.stdin.Write(data) })
}

// CloseStdin ends the program's input after what has been written.
func (p *Process) CloseStdin() {
	p.enqueue(func() { closeAll(p.stdin) })
}

func (p *Process) enqueue(step func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		return
	}
	previous, done := p.lastWrite, make(chan struct{})
	p.lastWrite = done
	p.workers.Go(func() {
		defer close(done)
		if previous != nil {
			<-previous
		}
		step()
	})
}

// Exited waits a short while for the program to exit, and for the end of its stderr.
func (p *Process) Exited() bool {
	select {
	case <-p.Done():
		<-p.stderrEnded
		return true
	case <-time.After(exitGrace):
		return false
	}
}

// End ends the program, by force if it does not go by itself.
func (p *Process) End() {
	select {
	case <-p.Done():
	default:
		p.Terminate()
		select {
		case <-p.Done():
		case <-time.After(exitGrace):
			p.Kill()
		}
	}
}

// Stop ends the program and closes its pipes.
func (p *Process) Stop() {
	p.End()
	p.mu.Lock()
	p.stopped = true
	p.mu.Unlock()
	closeAll(p.files...)
	p.workers.Wait()
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // a pipe holds nothing to flush, and may be nil or closed
	}
}

// outlet is the reading end of a pipe, which ends with the program.
type outlet struct {
	file    *os.File
	exited  <-chan struct{}
	drained int
}

func (o *outlet) Read(buffer []byte) (int, error) {
	draining := false
	select {
	case <-o.exited:
		if o.drained > drainLimit {
			return 0, io.EOF
		}
		draining = true
		_ = o.file.SetReadDeadline(time.Now().Add(drainGrace)) // Read reports a closed file
	default:
	}
	n, err := o.file.Read(buffer)
	if draining {
		o.drained += n
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = io.EOF
	}
	return n, err
}
