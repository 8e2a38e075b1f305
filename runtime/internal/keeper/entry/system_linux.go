package entry

import (
	"os"
	"strconv"
	"syscall"
	"time"
	"unsafe"
)

// Executable is the path of this very binary, even after it was replaced on disk.
func Executable() string { return "/proc/self/exe" }

// Rename sets the name that top shows, which would otherwise be "exe".
func Rename(name string) {
	_ = os.WriteFile("/proc/self/comm", []byte(name), 0) // Only a nicety.
}

func becomeKeeper() {
	const setChildSubreaper = 36
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0) // Linux has had it since 3.4.
	Rename(Name)

	// A "pkill muster" must leave the keeper to clean up. The signals are ignored behind the back of
	// Go's runtime, which therefore still gives children their default handling.
	ignore := [4]uint64{1} // struct sigaction, with SIG_IGN as its handler
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM} {
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&ignore)), 0, 8, 0, 0)
	}
}

// kept returns the keeper's descendants. As a subreaper it adopts each orphan, so none can leave.
func (k *keeper) kept() []process {
	k.mu.Lock()
	childless := k.childless
	k.mu.Unlock()
	if childless {
		return nil
	}
	self := os.Getpid()
	return withDescendants(processes(), func(p process) bool { return p.parent == self })
}

func processes() []process {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1) // What was read is still of use.
	var all []process
	buffer := make([]byte, 256)
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		file, err := syscall.Open("/proc/"+name+"/stat", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
		if err != nil {
			continue
		}
		count, _ := syscall.Read(file, buffer) // A process that just ended gives no fields.
		_ = syscall.Close(file)
		if fields := fieldsAfterName(buffer[:max(count, 0)]); len(fields) >= 4 {
			parent, _ := strconv.Atoi(fields[1])
			session, _ := strconv.Atoi(fields[3])
			all = append(all, process{pid: pid, parent: parent, session: session})
		}
	}
	return all
}

// fieldsAfterName splits "pid (name) state parent group session …". The name may hold anything.
func fieldsAfterName(stat []byte) []string {
	start := len(stat)
	for start > 0 && stat[start-1] != ')' {
		start--
	}
	var fields []string
	for i := start + 1; i < len(stat) && len(fields) < 4; i++ {
		if stat[i] == ' ' {
			fields, start = append(fields, string(stat[start+1:i])), i
		}
	}
	return fields
}

// Uptime reads a clock that nobody sets, and that runs on while the machine sleeps.
func Uptime() time.Duration {
	const clockBoottime = 7
	var now syscall.Timespec
	_, _, _ = syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, clockBoottime, uintptr(unsafe.Pointer(&now)), 0) // Linux has had it since 2.6.39.
	return time.Duration(now.Nano())
}
