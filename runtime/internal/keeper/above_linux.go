package keeper

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// describe returns the parent and the arguments of a process, as far as they can be read.
func describe(pid int) (parent int, args []string) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	_, rest, _ := strings.Cut(string(status), "\nPPid:\t")
	number, _, _ := strings.Cut(rest, "\n")
	parent, _ = strconv.Atoi(number)
	return parent, strings.Split(string(line), "\x00")
}
