package pisubagents

import (
	"time"

	"golang.org/x/sys/unix"
)

func readMachine() machine {
	boot, _ := unix.Sysctl("kern.bootsessionuuid") // Without it, its check is left out.
	return machine{boot: boot}
}

func findProcess(pid int) (process, bool) {
	const zombie = 5 // SZOMB
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || int(info.Proc.P_pid) != pid || info.Proc.P_stat == zombie {
		return process{}, false
	}
	args, _ := unix.SysctlRaw("kern.procargs2", pid) // Another user's process shows none.
	return process{args: args, started: time.Unix(info.Proc.P_starttime.Unix())}, true
}
