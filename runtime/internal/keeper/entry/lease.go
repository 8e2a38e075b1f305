package entry

import (
	"os"
	"strconv"
	"syscall"
	"time"
)

// leaseCheck is how often a lease is read. No timer would do, since none runs while the machine sleeps.
const leaseCheck = 100 * time.Millisecond

// LeaseLeft is how long a lease still holds. Its file has the Uptime at which it ends, in nanoseconds.
func LeaseLeft(path string) time.Duration {
	data, _ := os.ReadFile(path) // A lease that cannot be read has lapsed.
	end, _ := strconv.ParseInt(string(data), 10, 64)
	return time.Duration(end) - Uptime()
}

// holdTo waits until a lease lapses, and then kills the runner and all that is kept. By then another
// machine may be about to take the run over, so nothing is given time to tidy up.
func (k *keeper) holdTo(lease string, runner int) {
	for LeaseLeft(lease) > 0 {
		time.Sleep(leaseCheck)
	}
	if os.Getppid() == runner {
		_ = syscall.Kill(runner, syscall.SIGKILL) // It may have just ended.
	}
	signalAll(k.kept(), syscall.SIGKILL)
}
