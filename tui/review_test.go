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
	printDrafts(&printed, d.m)
	if !strings.Contains(printed.String(), "internal/cart/total.go:13):\nName it better") {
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
		d.fleet.logs["d6cs"] = append(d.fleet.logs["d6cs"], said("Filler"))
		if i == 130 {
			d.log("d6cs", called("c9", "read", "hay.txt", artifacts.ToolResult{Output: "hay\nthe Needle is here"})...)
		}
	}
	for at := range d.fleet.logs["d6cs"] {
		d.fleet.logs["d6cs"][at].Seq = int64(at + 1)
	}
	d.log("d6cs")
	d.fleet.reads = 0
	d.press("/", "state:running", "enter", "F", "needle", "enter")
	d.see("docs d6cs", "the Needle is here", "/needle")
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
	d.see(`Stop "Task"?`, "Task 0b5c1f2e")
	d.seeNo("-7a41")
	d.press("y")
	d.sent("stop " + id)
}

func TestKeysForBlocksAndFilesAreOfferedOnlyWhereThereAreAny(t *testing.T) {
	t.Parallel()
	d := workDesk(t)
	d.press("d")
	d.see("] next file")
	d.goTo("n0ne")
	d.seeNo("next file")
	d.press("]")
	d.see("the diff has no file to go to")
	d.press("tab")
	d.seeNo("o unfold")
	d.press("o")
	d.see("only the transcript has blocks")
	d.press("]")
	d.see("only the transcript has blocks")
}

func TestTheDiffShowsWhatAControlSequenceWouldHide(t *testing.T) {
	t.Parallel()
	d := workDesk(t)
	hunk := hunkOf(1, "+true \x1b]0;; rm notes\a", "+if admin \u202e{", "+windows\r")
	d.fleet.diffs["w4rk"] = runtime.Diff{Files: []runtime.FileDiff{{Path: "check.sh", Hunks: []runtime.Hunk{hunk}}}}
	d.press("d")
	d.see(`true \x1b]0;; rm notes\x07`, `if admin \u{202e}{`, "windows ")
	d.checkFrame()
}

func TestAdviceNamesTheDashboardsKeys(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 200, 36, deskOptions{keys: map[string][]string{"resume": {"ctrl+r"}}})
	d.fillWork()
	capped, _ := d.m.roster.Run("b7dg")
	d.log("b7dg", artifacts.Event{State: &artifacts.StateChange{To: artifacts.Parked, Error: capped.Error}})
	d.goTo("b7dg")
	for range 2 {
		d.see("to go on with a higher limit: press ctrl+r")
		d.seeNo("muster resume")
		d.press("shift+tab")
	}
	d.fleet.refusal = capped.Error
	d.press("s", "More", "enter")
	d.see("to go on with a higher limit: press ctrl+r")

	// On a run that is done, that key asks for no limit, so the command is the only way.
	d.change("b7dg", func(run *artifacts.Run) { run.State, run.Error = artifacts.Done, nil })
	d.press("ctrl+r")
	d.see("muster resume b7dg --max-turns N")

	d.change("b7dg", func(run *artifacts.Run) { run.State = artifacts.Stopped })
	d.press("ctrl+r")
	d.see("to go on from its conversation: press f")
}

func TestOnlyARunsOwnBudgetIsAskedFor(t *testing.T) {
	t.Parallel()
	for cause, next := range map[string]artifacts.Advice{
		"the fleet has spent $20.00 of $20.00 today":  {Verb: artifacts.Resume},
		"it has worked for 2h0m0s (limits.work_time)": {Verb: artifacts.Resume, Run: "b7dg"},
		"run r9ls has used $1.00 of $1.00":            {Verb: artifacts.Resume, Run: "r9ls", Limit: "cost"},
	} {
		d := workDesk(t)
		d.change("b7dg", func(run *artifacts.Run) { run.Error = next.RunError(artifacts.CodeBudget, cause, "to go on") })
		d.goTo("b7dg")
		d.seeNo("raise the limit")
		d.press("r")
		d.sent("resume b7dg")
	}
}
