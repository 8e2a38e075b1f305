package keeper

import (
	"strings"

	"golang.org/x/sys/unix"
)

// describe returns the parent and the arguments of a process, as far as they can be read.
func describe(pid int) (parent int, args []string) {
	if info, err := unix.SysctlKinfoProc("kern.proc.pid", pid); err == nil {
		parent = int(info.Eproc.Ppid)
	}
	// The count of the arguments comes first, in four bytes, and then the program's path and some padding.
	raw, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(raw) < 4 {
		return parent, nil
	}
	_, rest, _ := strings.Cut(string(raw[4:]), "\x00")
	return parent, strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
}
