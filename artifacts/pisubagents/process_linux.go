package pisubagents

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

func readMachine() machine {
	// Without either, its check is left out.
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return machine{boot: strings.TrimSpace(string(boot)), namespace: namespace}
}

func findProcess(pid int) (process, bool) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The fields are counted from the end of the name, which may hold anything.
	const stateField, startField = 0, 19
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if err != nil || len(fields) <= startField || fields[stateField] == "Z" || fields[stateField] == "X" {
		return process{}, false
	}
	var p process
	p.args, _ = os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // A process that is leaving has none.
	var uptime unix.Timespec
	if ticks, err := strconv.ParseInt(fields[startField], 10, 64); err == nil && unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) == nil {
		const tick = 10 * time.Millisecond // USER_HZ, which is fixed
		p.started = time.Now().Add(time.Duration(ticks)*tick - time.Duration(uptime.Nano()))
	}
	return p, true
}
