package entry

import (
	"os"
	"strconv"
	"syscall"
)

// serveInside is the life of the keeper that is pid 1 of a sandbox. Its socket is its standard input, which
// is all that the keeper outside hands on.
func serveInside(processes string) {
	const setDumpable, limitOfProcesses = 4, 6
	becomeKeeper()
	// Otherwise the commands, which have the same user, could take its descriptors from /proc.
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, setDumpable, 0, 0); errno != 0 {
		os.Exit(1)
	}
	most, _ := strconv.ParseUint(processes, 10, 64) // The runner wrote it.
	// A limit that is lower already stays.
	_ = syscall.Setrlimit(limitOfProcesses, &syscall.Rlimit{Cur: most, Max: most})
	k := newKeeper(0)
	go k.reap()
	k.takeOrders()
	k.clear()
}
