package main

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// memory is in MiB. Unlike pss, its anonymous part does not depend on who else has the binary mapped.
type memory struct{ pss, anonymous float64 }

// treeMemory adds up these processes and their descendants, each once.
func treeMemory(proc fs.FS, roots []int) (memory, error) {
	children, err := childrenByParent(proc)
	if err != nil {
		return memory{}, fmt.Errorf("memory can be measured only on Linux: %w", err)
	}
	var total memory
	counted := map[int]bool{}
	for queue := roots; len(queue) > 0; queue = queue[1:] {
		pid := queue[0]
		if counted[pid] {
			continue
		}
		counted[pid], queue = true, append(queue, children[pid]...)
		rollup, err := fs.ReadFile(proc, strconv.Itoa(pid)+"/smaps_rollup")
		ended := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH)
		if ended && !slices.Contains(roots, pid) {
			continue // A short command of the run's has ended since the listing, and holds nothing.
		} else if err != nil {
			return memory{}, fmt.Errorf("reading a process's memory: %w", err)
		}
		total.pss += float64(field(rollup, "Pss")) / 1024
		total.anonymous += float64(field(rollup, "Pss_Anon")) / 1024
	}
	return total, nil
}

// treeCPU adds up the CPU time of these processes and their descendants, with that of the children which they have waited for.
func treeCPU(proc fs.FS, roots []int) (total time.Duration, err error) {
	const firstTime, times, tick = 11, 4, 10 * time.Millisecond
	children, err := childrenByParent(proc)
	if err != nil {
		return 0, fmt.Errorf("CPU time can be measured only on Linux: %w", err)
	}
	for queue := roots; len(queue) > 0; queue = append(queue[1:], children[queue[0]]...) {
		stat, _ := fs.ReadFile(proc, strconv.Itoa(queue[0])+"/stat") // One that has just ended has none.
		_, afterName, _ := strings.Cut(string(stat), ") ")
		if fields := strings.Fields(afterName); len(fields) >= firstTime+times {
			for _, field := range fields[firstTime : firstTime+times] {
				ticks, _ := strconv.Atoi(field) // The kernel writes a number.
				total += time.Duration(ticks) * tick
			}
		}
	}
	return total, nil
}

func childrenByParent(proc fs.FS) (map[int][]int, error) {
	entries, err := fs.ReadDir(proc, ".")
	children := map[int][]int{}
	for _, entry := range entries {
		pid, notProcess := strconv.Atoi(entry.Name())
		if notProcess != nil {
			continue
		}
		// A process that has just ended has no status, and nothing to count.
		if status, err := fs.ReadFile(proc, entry.Name()+"/status"); err == nil {
			parent := field(status, "PPid")
			children[parent] = append(children[parent], pid)
		}
	}
	return children, err
}

// field is the number on the line "name: number" of a file in /proc, or 0.
func field(file []byte, name string) (number int) {
	_, rest, _ := strings.Cut(string(file), "\n"+name+":")
	_, _ = fmt.Sscan(rest, &number) // Kernels before 5.3 lack Pss_Anon.
	return number
}
