package script

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"github.com/agent-muster/muster/runtime/internal/keeper"
	"github.com/agent-muster/muster/runtime/internal/workflow/meter"
)

// processName is the argv[0] under which this binary runs a script.
const processName = "muster-script"

const (
	// lookEvery paces the look at a script that computes.
	lookEvery = 50 * time.Millisecond
	// grace is how long a script that was interrupted has to stop, and say at which line.
	grace = time.Second
	// ownMemory is what the process needs beside the script's memory.
	ownMemory = 96 << 20
)

const tooMuchMemory = "the script used more than 512 MiB of memory; keep large data in files, and name those in the tasks"

// Serve runs a script for the process at the other end of the standard streams, if args name this one as
// a script's. It reports whether they do.
func Serve(args []string) (bool, error) {
	if len(args) == 0 || args[0] != processName {
		return false, nil
	}
	keeper.Rename(processName)
	if err := limitMemory(); err != nil {
		return true, fmt.Errorf("limit the script's memory: %w", err)
	}
	input := json.NewDecoder(os.Stdin)
	var start Start
	if err := input.Decode(&start); err != nil {
		return true, fmt.Errorf("%s is started by muster itself: %w", processName, err)
	}
	g := &guard{machine: newMachine(start), output: json.NewEncoder(os.Stdout)}
	err := g.step(g.machine.begin)
	for err == nil {
		var delivery Delivery
		if err = input.Decode(&delivery); err == nil {
			err = g.step(func() Step { return g.machine.deliver(delivery) })
		}
	}
	if errors.Is(err, io.EOF) {
		return true, nil
	}
	return true, err
}

func limitMemory() error {
	debug.SetMemoryLimit(maxMemory * 3 / 4) // Garbage must not count against the script.
	debug.SetMaxStack(maxMemory / 8)
	if !kernelLimitsMemory {
		return nil
	}
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_DATA, &limit); err != nil {
		return err
	}
	limit.Cur = min(limit.Cur, maxMemory+ownMemory)
	return syscall.Setrlimit(syscall.RLIMIT_DATA, &limit)
}

// guard holds a script to its limits. It counts processor time, so that neither a busy machine nor a
// sleeping one fails a script.
type guard struct {
	machine *machine
	output  *json.Encoder
}

func (g *guard) step(run func() Step) error {
	done := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() { g.watch(done) })
	step := run()
	close(done)
	watcher.Wait()
	if meter.Heap() > maxMemory && (step.End == nil || step.End.Error == "") {
		step = Step{End: &End{Error: g.machine.here() + ": " + tooMuchMemory}}
	}
	return g.output.Encode(step)
}

func (g *guard) watch(done <-chan struct{}) {
	allowed, began := cmp.Or(g.machine.start.Compute, maxCompute), meter.ProcessorTime()
	problem := ""
	for problem == "" {
		select {
		case <-done:
			return
		case <-time.After(lookEvery):
		}
		g.machine.mark()
		if meter.Heap() > maxMemory {
			problem = tooMuchMemory
		} else if meter.ProcessorTime()-began > allowed {
			problem = fmt.Sprintf("the script computed for %v without waiting; look here for a loop that never ends", allowed)
		}
	}
	g.machine.vm.Interrupt(problem)
	select {
	case <-done:
	case <-time.After(grace):
		// It is in a built-in, such as a regular expression, which nothing but the end of the process stops.
		_ = g.output.Encode(Step{End: &End{Error: g.machine.here() + ": " + problem}}) // The exit is seen either way.
		os.Exit(1)
	}
}
