//go:build !linux || race

package script

// macOS does not hold mapped memory to RLIMIT_DATA, and the race detector maps far more than any limit.
// There, the guard's look at the heap is the only bound.
const kernelLimitsMemory = false
