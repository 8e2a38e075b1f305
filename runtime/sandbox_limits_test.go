package runtime_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/testdata/poll"
)

// lineBelow returns a process, its first child, that one's first child and so on.
func lineBelow(pid int) []int {
	lists, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/task/*/children")
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		if children := strings.Fields(string(text)); len(children) > 0 {
			child, _ := strconv.Atoi(children[0])
			return append([]int{pid}, lineBelow(child)...)
		}
	}
	return []int{pid}
}

// isAtWork is alive, but takes a process that only waits to be reaped for gone.
func isAtWork(pid int) bool {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func TestSandboxLeavesNoProcessWhicheverPartIsKilled(t *testing.T) {
	poll.TakesLong(t)
	for at, part := range []string{"runner", "keeper", "bubblewrap", "keeper inside"} {
		t.Run(part, func(t *testing.T) {
			c := newSandboxed(t)
			id := c.start("$ setsid sh -c 'touch begun; exec sleep 600' & wait", sandboxed)
			folder, err := c.Path(c.ctx, id)
			c.must(err)
			c.appears(filepath.Join(folder, "begun"))
			line := lineBelow(c.get(id).PID)
			if len(line) < 6 {
				t.Fatalf("the run has only the processes %v", line)
			}
			c.must(syscall.Kill(line[at], syscall.SIGKILL))
			c.eventually("its processes are gone", func() bool { return !slices.ContainsFunc(line[2:], isAtWork) })
			run := c.until(id, "is at rest", artifacts.Run.AtRest)
			if run.State != artifacts.Lost && (run.State != artifacts.Failed || !strings.Contains(run.Error.Message, "was killed")) {
				t.Fatalf("the run is %s: %v", run.State, run.Error)
			}
			contains(t, c.results(c.goesOn(id, "echo in:$MUSTER_SANDBOX").ID), "in:1")
		})
	}
}

func TestSandboxOverALimitFailsAlone(t *testing.T) {
	c := newSandboxed(t, "  memory: 200MiB", "  processes: 64")
	neighbour := c.start("$ until [ -e go.log ]; do sleep 0.1; done", sandboxed)
	for command, reason := range map[string]string{
		"for i in $(seq 70); do sleep 600 & done; wait": "sandbox.processes",
		probe("eat 300"): "sandbox.memory",
		"head -c 200M /dev/zero > /tmp/large; exec sleep 600": "/tmp is full",
	} {
		run := c.rests(c.start("$ "+command, sandboxed), artifacts.Failed)
		equal(t, "the code", run.Error.Code, artifacts.CodeSandbox)
		contains(t, run.Error.Message, reason)
	}
	folder, err := c.Path(c.ctx, neighbour)
	c.must(err)
	c.write(filepath.Join(folder, "go.log"), "")
	c.rests(neighbour, artifacts.Done)
}
