package tui

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// workDesk shows the sample's work, with the run to review selected.
func workDesk(tb testing.TB) *desk {
	d := newDesk(tb, 140, 36, deskOptions{})
	d.fillWork()
	d.goTo("w4rk")
	return d
}

func TestUnappliedWorkStandsInAGroupUntilItIsApplied(t *testing.T) {
	t.Parallel()
	d := workDesk(t)
	d.see("TO REVIEW 1", "3 files +3 −1  ✓ gate", "would conflict with coupons", "would conflict with rounding", "changed nothing", "✗ gate")
	d.press("A")
	d.sent("apply w4rk")
	d.see("rounding: applied it; U takes it back")
	d.change("w4rk", func(run *artifacts.Run) { run.Work = &artifacts.Work{State: artifacts.WorkApplied, Files: 3} })
	d.seeNo("TO REVIEW", "would conflict")
	d.press("A", "D", "y", "U")
	d.sent("undo w4rk")
}

func TestAWorkflowWithAChildToReviewIsToReview(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 120, 36, deskOptions{})
	child := sampleWork()[0]
	child.Parent = "flow"
	d.update(sample("flow", "", artifacts.Done, 900, "Ship", 0), child)
	d.see("TO REVIEW", "1 run to review")
}

func TestWorkThatCannotBeAppliedSaysWhy(t *testing.T) {
	t.Parallel()
	d := workDesk(t)
	for id, why := range map[string]string{"c9pn": "still at work", "n0ne": "has no worktree"} {
		d.goTo(id)
		d.press("A")
		d.see(why)
	}
	d.sent()
}

func TestApplyTakesTheMarkedRunsInTheOrderOfTheList(t *testing.T) {
	t.Parallel()
	d := workDesk(t)
	older := sample("t4xs", "taxes", artifacts.Done, 900, "Add taxes", 0.1)
	older.Work = &artifacts.Work{State: artifacts.WorkOpen, Files: 1, Added: 1, Settled: true}
	d.update(older)
	for _, id := range []string{"t4xs", "c9pn", "w4rk"} {
		d.goTo(id)
		d.press(" ")
	}
	d.goTo("n0ne")
	d.see("A apply")
	d.press("A")
	d.sent("apply w4rk", "apply t4xs")
	d.see("rounding: applied it", "taxes: applied it", "skipped 1")
}

func TestAShellWaitsForTheWorktreesFolder(t *testing.T) {
	t.Parallel()
	d := workDesk(t)
	d.change("w4rk", func(run *artifacts.Run) {
		run.State, run.Work = artifacts.Queued, &artifacts.Work{State: artifacts.WorkOpen}
	})
	d.press("!")
	d.see("has no folder yet")
}

func TestARunWithUnappliedWorkNeverChangedNothing(t *testing.T) {
	t.Parallel()
	d := workDesk(t)
	d.goTo("n0ne")
	d.press("tab", "tab", "tab")
	d.see("changed nothing", "nothing, though")
	d.change("n0ne", func(run *artifacts.Run) { run.Work = &artifacts.Work{State: artifacts.WorkOpen, Unchanged: true} })
	d.see("TO REVIEW 2")
	d.seeNo("changed nothing", "nothing, though")
}

func TestDiscardAsksAndKeepsItsTarget(t *testing.T) {
	t.Parallel()
	d := workDesk(t)
	d.press("D")
	d.see("Discard rounding?", "3 files, +3 −1")
	d.press("n")
	d.sent()
	d.press("D")
	d.goTo("n0ne")
	d.press("y")
	d.sent("discard w4rk")
}

func TestAConflictIsSentBackWithOneKey(t *testing.T) {
	t.Parallel()
	d := workDesk(t)
	d.fleet.refusal = &runtime.ConflictError{Run: "w4rk", Files: []string{"total.go"}, Resolvable: true}
	d.press("A")
	d.see("conflicts with the checkout in total.go", "M sends it back")
	d.fleet.refusal = nil
	d.press("M")
	d.sent("apply w4rk", "resolve w4rk")
}

func TestCommentsFollowTheirCodeAndSurviveEverything(t *testing.T) {
	t.Parallel()
	d := workDesk(t)
	d.press("d", "enter", "jjjj", "c", "Name it", "esc", "c", " better", "enter", "G", "c", "Too large", "enter")
	d.see("Name it better", "Too large", "2 comments")

	d.fleet.diffs["w4rk"] = sampleDiff(40)
	d.goTo("n0ne")
	d.press("C")
	d.sent()
	d.goTo("w4rk")
	const review = `review w4rk [internal/cart/total.go:41 "\ttotal := sum(items)" Name it better] [logo.png:0 "" Too large]`
	d.fleet.refusal = errors.New("there is no key")
	d.press("C")
	d.sent(review)
	d.see("kept as a draft", "Name it better", "2 comments")

	var printed strings.Builder
	if printDrafts(&printed, d.m); !strings.Contains(printed.String(), "internal/cart/total.go:13):\nName it better") {
		t.Errorf("quitting would print %q", printed.String())
	}

	// The agent has taken its changes back, and the comments still say what they were about.
	d.fleet.diffs["w4rk"], d.fleet.refusal = runtime.Diff{Version: "none"}, nil
	d.press("d")
	d.see("Nothing is changed", "2 comments")
	d.press("C", "C")
	d.sent(review)
	d.see("no comments to send")
}

func TestTheDiffIsReadOnlyInViewAndWhenItMayHaveChanged(t *testing.T) {
	t.Parallel()
	d := workDesk(t)
	d.change("w4rk", func(run *artifacts.Run) { run.State = artifacts.Running })
	d.asked("diff", 0)
	d.press("d", "enter", "jjjj")
	d.wait(time.Minute)
	d.asked("diff", 1)
	d.fleet.diffs["w4rk"] = sampleDiff(40)
	d.log("w4rk", said("More"))
	d.log("w4rk", said("And more"))
	d.asked("diff", 2)
	d.press("c")
	d.see("Comment on internal/cart/total.go:41")
}

func TestARunParkedAtItsBudgetResumesWithAHigherLimit(t *testing.T) {
	t.Parallel()
	d := workDesk(t)
	d.goTo("b7dg")
	d.press("r", "lots", "enter")
	d.see(`"lots" is no limit on turns`)
	d.press("ctrl+u", "80", "up", "up", "$2.50", "enter")
	d.sent("resume b7dg $2.5 · 80 turns")
}

func TestMoveTakesAListedModelOrATypedOne(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 36)
	d.press("m", "sm", "enter", "m", "local/big:high", "enter")
	d.sent("move k3f9 local/small", "move k3f9 local/big:high")
	d.goTo("f5ky")
	d.press("m", "enter", "mini", "enter")
	d.sent("move f5ky mini")
}

func TestSearchGoesToAMatchDeepInAnotherRunsLog(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 36)
	for i := range 400 {
		if d.fleet.logs["d6cs"] = append(d.fleet.logs["d6cs"], said("Filler")); i == 130 {
			d.log("d6cs", called("c9", "read", "hay.txt", artifacts.ToolResult{Output: "hay\nthe Needle is here"})...)
		}
	}
	for at := range d.fleet.logs["d6cs"] {
		d.fleet.logs["d6cs"][at].Seq = int64(at + 1)
	}
	d.log("d6cs")
	d.fleet.reads = 0
	d.press("/", "state:running", "enter", "F", "needle", "enter")
	d.see("d6cs docs", "the Needle is here", "/needle")
	if d.fleet.reads > 3 {
		t.Errorf("read %d pages to reach the match", d.fleet.reads)
	}
	d.press("g")
	d.see("› Document the cart")
}

func TestATypedNumberOnACardIsItsOptionUnlessMoreFollows(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 36)
	d.press("a", "1")
	d.see("enter send SQLite")
	d.press("enter", "a", "1 of each", "enter")
	d.sent("reply k3f9-1 SQLite", "reply k3f9-1 1 of each")
}

func TestALongIDIsShownShortAndSentWhole(t *testing.T) {
	t.Parallel()
	const id = "0b5c1f2e-7a41-4c3d-9e55-1d2f3a4b5c6d"
	d := newDesk(t, 120, 36, deskOptions{})
	d.update(sample(id, "", artifacts.Running, 9, "Task", 0))
	d.press("x")
	d.see("Stop 0b5c1f2e?")
	d.seeNo("-7a41")
	d.press("y")
	d.sent("stop " + id)
}
