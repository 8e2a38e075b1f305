package work

import (
	"fmt"
	"testing"

	"github.com/agent-muster/muster/artifacts"
)

func TestNeedsHoldOnlyTheRunsThatNeedSomething(t *testing.T) {
	var runs []artifacts.Run
	for i := range 10_000 {
		runs = append(runs, artifacts.Run{ID: fmt.Sprint(i), State: artifacts.Done, Cwd: "/project", ForkOf: "1"})
	}
	runs[2].Work, runs[2].Worktree = &artifacts.Work{State: artifacts.WorkOpen, Settled: true}, &artifacts.Worktree{Path: "/trees/2"}
	found := needsOf(append(runs,
		artifacts.Run{ID: "fork", State: artifacts.Queued, ForkOf: "0", Cwd: "/trees/22"},
		artifacts.Run{ID: "lodger", State: artifacts.Parked, Cwd: "/trees/2/sub"},
		artifacts.Run{ID: "guest", State: artifacts.Running, Work: &artifacts.Work{Host: "3"}}))
	if size := len(found.onRun) + len(found.onFolder); size != 6 {
		t.Errorf("it has %d entries, want 2 runs and 4 folders", size)
	}
	for i, want := range []string{"fork", "", "lodger", "guest", ""} {
		if got := found.neederOf(runs[i], nil); got != want {
			t.Errorf("run %d is needed by %q, want %q", i, got, want)
		} else if got := found.neederOf(runs[i], map[string]bool{want: true}); got != "" {
			t.Errorf("run %d is needed by %q, which is in its own tree", i, got)
		}
	}
}
