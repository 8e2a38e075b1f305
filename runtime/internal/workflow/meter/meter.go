// Package meter reads what this process has used, for the processes that hold themselves to a limit.
package meter

import (
	"runtime/metrics"
	"syscall"
	"time"
)

// Heap is the size of the heap's objects, in bytes. Garbage counts until it is collected.
func Heap() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// ProcessorTime is how long the process has computed. Neither a busy machine nor a sleeping one adds to it.
func ProcessorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It cannot fail with these arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
