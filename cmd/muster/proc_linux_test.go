package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"github.com/agent-muster/muster/testdata/poll"
)

// procStat returns the fields of a stat file in /proc from the state on, or none if its process is gone.
func procStat(path string) []string {
	stat, _ := os.ReadFile(path)
	return strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
}

// suspend returns once every thread of the process has stopped.
func (s *site) suspend(pid int) {
	s.Helper()
	s.must(syscall.Kill(pid, syscall.SIGSTOP))
	poll.Until(s, "the process is suspended", func() bool {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid)) // The pattern is sound.
		for _, thread := range threads {
			if stat := procStat(thread); len(stat) > 0 && stat[0] != "T" {
				return false
			}
		}
		return true
	})
}

// children changes whenever a process starts another: that one lives, or its page faults are added to
// those of the ended ones.
type children struct {
	living        int
	faultsOfEnded string
}

func (s *site) childrenOf(pid int) children {
	const parentField, childFaultsField = 1, 8
	var found children
	all, err := filepath.Glob("/proc/[0-9]*/stat")
	s.must(err)
	for _, path := range all {
		if stat := procStat(path); len(stat) > 0 && stat[parentField] == strconv.Itoa(pid) {
			found.living++
		}
	}
	found.faultsOfEnded = procStat(fmt.Sprintf("/proc/%d/stat", pid))[childFaultsField]
	return found
}

// peakMemory is the most that a process has had in memory, in MiB.
func (s *site) peakMemory(pid int) int {
	s.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	s.must(err)
	kibibytes, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	s.must(err)
	return kibibytes >> 10
}
