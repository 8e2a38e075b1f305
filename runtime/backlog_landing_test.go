package runtime_test

import (
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func lands(spec *runtime.TaskSpec) { spec.Land = new(true) }

func (w *world) taskSays(name, reason string) {
	w.t.Helper()
	w.eventually("task "+name+" says "+reason, func() bool { return w.taskIs(name, runtime.TaskStarted).Reason == reason })
}

func TestLandingATaskLandsTheWorkUnderItFirst(t *testing.T) {
	c := newLanding(t)
	root := c.add("root", "$ echo root > root # Root").ID
	middle := c.add("middle", "$ echo middle >> root # Middle", after("root")).ID
	top := c.add("top", "$ cp root top # Top", after("middle")).ID
	c.finishes("top")
	c.write("../mend.sh", "echo tried")

	// Those above a run that fails wait for no person of their own: they come back with it.
	items, err := c.MergeQueue().Add(c.ctx, []string{"top"}, runtime.LandSpec{Message: "All on top", Gates: []string{`test -e "$HOME/fine"`}})
	c.must(err)
	equal(t, "what was queued", items[0].Name+" "+items[1].Name+" "+items[2].Name, "root middle top")
	items = c.leaveQueue("failed failed failed", root, middle, top)
	contains(t, items[1].Reason, "builds on the work of root")
	equal(t, "the rounds of those above", items[1].Rounds+items[2].Rounds, 0)

	c.write("../fine", "")
	c.queues(runtime.LandSpec{}, root)
	c.leaveQueue("landed landed landed", root, middle, top)
	equal(t, "the commits", c.subjects("main"), "first, Root, Middle, All on top")
	equal(t, "the work", c.read("top"), "root\nmiddle\n")
}

func TestATaskDoesNotLandWithoutAppliedWorkThatItBuildsOn(t *testing.T) {
	c := newLanding(t)
	c.add("root", "$ echo root > root # Root")
	top := c.add("top", "$ cp root top # Top", after("root")).ID
	c.finishes("top")
	c.applies(runtime.ApplySpec{}, "root")
	c.queues(runtime.LandSpec{}, top)
	c.isBlockedBy(top, "root, which was applied but is not on main")
	c.sh("git add root; git commit -qm Mine")
	c.leaveQueue("landed", top)
	equal(t, "the commits", c.subjects("main"), "first, Mine, Top")
}

func TestATaskThatIsToLandJoinsTheQueueOnceAndAgainWhenMended(t *testing.T) {
	c := newLanding(t, "land:", "  gates: ['test ! -e wrong']")
	c.write("../mend.sh", "echo tried")
	bad := c.add("bad", "$ touch wrong right # Right", lands).ID
	c.taskSays("bad", "its run has failed to land")
	equal(t, "why the next is blocked", c.add("next", "$ touch next # Next", after("bad"), lands).Reason, "bad has failed to land")
	equal(t, "its state in the queue", c.get(bad).Landing.State, artifacts.LandingFailed)

	c.write("../mend.sh", "rm wrong; echo mended")
	_, err := c.Resume(c.ctx, bad, runtime.ResumeSpec{Text: "Remove it"})
	c.must(err)
	c.taskSays("next", "landed")
	equal(t, "the commits", c.subjects("main"), "first, Right, Next")

	c.write("mine", "in the way")
	blocked := c.add("blocked", "$ echo theirs > mine # Mine", lands).ID
	c.isBlockedBy(blocked, "mine")
	_, err = c.MergeQueue().Cancel(blocked)
	c.must(err)
	_, err = c.Backlog().Advance(c.ctx)
	c.must(err)
	cancelled := c.taskIs("blocked", runtime.TaskStarted)
	contains(t, cancelled.Reason, "was taken out of the merge queue")
	equal(t, "it is finished", cancelled.Finished, false)
}

func TestATaskHasLandedThoughGitWasKilledAsThatWasRecorded(t *testing.T) {
	c := newLanding(t)
	// Once the branch has the work, this filter kills the first git that reads the run's worktree.
	c.write("../filter.sh", `if [ -f .git ] && git cat-file -e main:work && mkdir "$HOME/fired"; then kill -9 $PPID; fi; cat`)
	c.write(".gitattributes", "work filter=fatal\n")
	c.sh(`git add .gitattributes; git commit -qm Filter; git config filter.fatal.clean 'exec sh "$HOME/filter.sh"'`)
	c.add("one", "$ echo one > work; touch -t 209901010000 work # One", lands)
	c.taskSays("one", "landed")
	c.sh("test -e ../fired")
}

func TestAConflictThatWasSeenOnceBlocksOnlyWhileItLasts(t *testing.T) {
	c := newLanding(t)
	c.add("theirs", "$ echo theirs > a.txt # Theirs")
	run := c.finishes("theirs")
	c.sh("echo mine > a.txt; git commit -qam Mine")
	_, err := c.OverlapFinder().Overlaps(c.ctx, []artifacts.Run{run})
	c.must(err)
	equal(t, "what it needs", c.get(run.ID).Needs(), artifacts.NeedConflict)
	contains(t, c.add("next", "$ cp a.txt next # Next", after("theirs")).Reason, "muster apply --resolve theirs")

	c.sh("git revert --no-edit HEAD")
	_, err = c.Backlog().Advance(c.ctx)
	c.must(err)
	c.finishes("next")
}
