package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

// A true bound on memory needs a cgroup, which most users cannot make. So a box is looked at twice a second, and
// fails once it is over. The kernel bounds its processes meanwhile, unless they are root's.
const (
	lookEvery = 500 * time.Millisecond
	// processMargin is how far the kernel's bound lies above the setting, so that passing the setting can be seen.
	processMargin = 32
)

// tempSize bounds each of /tmp and /dev/shm.
func tempSize(policy artifacts.Sandbox) int64 { return policy.Memory / 2 }

// watch fails the box if its keeper ends, or it passes a limit.
func (b *Box) watch() {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	for {
		select {
		case <-b.life.Done():
			return
		case <-b.inside.Gone():
			b.fail("its sandbox was killed; resume the run to go on in a new one")
			b.bwrap.Kill()
			return
		case <-ticker.C:
		}
		if excess := b.excess(); excess != "" {
			b.fail(excess + "; raise that and launch it again, or resume it with word to use less")
			b.bwrap.Kill()
			return
		}
	}
}

// excess names the limit that the box has passed, if it has.
func (b *Box) excess() string {
	// These paths are mounts that nothing inside can move.
	top, policy := fmt.Sprint("/proc/self/fd/", b.root.Fd()), b.spec.Policy
	var stored int64
	for _, folder := range []string{"/tmp", "/dev/shm"} {
		var system syscall.Statfs_t
		if syscall.Statfs(top+folder, &system) != nil {
			continue
		} else if system.Bfree == 0 {
			return fmt.Sprintf("its %s is full, at %s, which is half of sandbox.memory", folder, mebibytes(tempSize(policy)))
		}
		stored += int64(system.Blocks-system.Bfree) * int64(system.Bsize) //nolint:unconvert // It has another type on macOS.
	}
	processes := processesIn(top + "/proc")
	threads, rough := sum(processes, "status", "Threads"), sum(processes, "status", "RssAnon", "RssShmem", "VmSwap")<<10
	switch {
	case threads > int64(policy.Processes):
		return fmt.Sprintf("it has %d processes and threads, over sandbox.processes (%d)", threads, policy.Processes)
	case stored+rough <= policy.Memory:
		return ""
	}
	// What processes share has been counted for each. To count it once is slow, and not possible for one that hides itself.
	used := stored
	for _, process := range processes {
		exact := sum([]string{process}, "smaps_rollup", "Pss_Anon", "Pss_Shmem", "SwapPss")
		used += cmp.Or(exact, sum([]string{process}, "status", "RssAnon", "RssShmem", "VmSwap")) << 10
	}
	if used > policy.Memory {
		return fmt.Sprintf("it uses %s of memory, over sandbox.memory (%s)", mebibytes(used), mebibytes(policy.Memory))
	}
	return ""
}

func mebibytes(bytes int64) string { return fmt.Sprint(bytes>>20, " MiB") }

// processesIn returns the folder of each process in a /proc, but for the keeper's.
func processesIn(proc string) (folders []string) {
	entries, _ := os.ReadDir(proc) // Then the box has gone.
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && pid > 1 {
			folders = append(folders, proc+"/"+entry.Name())
		}
	}
	return folders
}

// sum adds up some fields of a file that each process has.
func sum(processes []string, file string, fields ...string) (total int64) {
	for _, process := range processes {
		text, _ := os.ReadFile(process + "/" + file) // It may have just ended.
		for _, field := range fields {
			_, rest, _ := strings.Cut(string(text), "\n"+field+":")
			line, _, _ := strings.Cut(rest, "\n")
			number, _ := strconv.ParseInt(strings.TrimSpace(strings.TrimSuffix(line, "kB")), 10, 64) // A missing field adds nothing.
			total += number
		}
	}
	return total
}
