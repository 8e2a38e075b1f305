package runtime_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func TestAWorktreeIsNamedFromTheLaunch(t *testing.T) {
	c := newCheckout(t, "  concurrency: 1")
	launched, err := c.tryStart("$ echo work > work", ownWorktree)
	c.must(err)
	source := c.rests(launched.Run.ID, artifacts.Done)
	equal(t, "the worktree", *launched.Run.Worktree, *source.Worktree)

	holder, _ := c.begins("true")
	idle := c.start("task", ownWorktree)
	queued, err := c.Fork(c.ctx, source.ID, runtime.ForkSpec{})
	c.must(err)
	equal(t, "the fork's worktree", queued.Worktree.Path, filepath.Join(filepath.Dir(source.Worktree.Path), queued.ID))
	second, err := c.Fork(c.ctx, queued.ID, runtime.ForkSpec{Text: "$ cp work copy"})
	c.must(err)
	for _, id := range []string{idle, queued.ID, holder} {
		_, err := c.Stop(c.ctx, id)
		c.must(err)
	}
	equal(t, "who has unapplied work", fmt.Sprint(c.get(idle).HasUnappliedWork(), c.get(queued.ID).HasUnappliedWork()), "false true")
	equal(t, "a run that never began", c.applies(runtime.ApplySpec{}, idle).Outcome, runtime.OutcomeNoChanges)
	c.rests(second.ID, artifacts.Done)
	c.applies(runtime.ApplySpec{}, second.ID)
	equal(t, "what a fork of a waiting fork had", c.read("copy"), "work\n")
}

func TestAFailedSetupIsNotWorkAndAForkStillLearnsItsFolder(t *testing.T) {
	c := newCheckout(t)
	source := c.does("true")
	c.configure("worktree:", "  setup: touch generated; test -e tried.log || { touch tried.log; exit 1; }")
	fork, err := c.Fork(c.ctx, source.ID, runtime.ForkSpec{})
	c.must(err)
	c.rests(fork.ID, artifacts.Failed)
	equal(t, "the files changed", c.goesOn(fork.ID, "touch work").Work.Files, 1)
	c.sent("You now work in " + fork.Worktree.Path)
}

func TestWorkThatGitHidesIsNeitherAppliedNorPruned(t *testing.T) {
	c := newCheckout(t)
	run := c.does("echo work > work; git add work; git commit -qm work; git switch -q --detach main")
	equal(t, "unapplied work", run.HasUnappliedWork(), true)
	contains(t, c.notices(run.ID), "has left the branch")
	_, err := c.Apply(c.ctx, []string{run.ID}, runtime.ApplySpec{})
	c.refused(err, "has left the branch")
	contains(t, c.prunesAll().Kept[0].Reason, "has left the branch")
	c.goesOn(run.ID, "git switch -q -")
	c.applies(runtime.ApplySpec{}, run.ID)
	equal(t, "the work", c.read("work"), "work\n")
}

func TestASecondApplySucceedsOnlyToTheSamePlace(t *testing.T) {
	c := newCheckout(t)
	run := c.does("echo work > work")
	ways := []runtime.ApplySpec{{Branch: "result"}, {}, {Commit: true}}
	for i, way := range ways[:2] {
		c.applies(way, run.ID)
		equal(t, "the same again", c.applies(way, run.ID).Outcome, runtime.OutcomeAlready)
		_, err := c.Apply(c.ctx, []string{run.ID}, ways[i+1])
		c.refused(err, "--undo")
		_, err = c.Undo(c.ctx, []string{run.ID})
		c.must(err)
	}
}

func TestUndoTakesBackOnlyTheLatestApply(t *testing.T) {
	c := newCheckout(t)
	run := c.does("echo work > work")
	c.applies(runtime.ApplySpec{}, run.ID)
	c.goesOn(run.ID, "true")
	c.applies(runtime.ApplySpec{}, run.ID)
	undone, err := c.Undo(c.ctx, []string{run.ID})
	c.must(err)
	contains(t, undone[0].Summary, "the checkout is as it was")
	equal(t, "the work of the first apply", c.read("work"), "work\n")
}

func TestUndoBringsBackWhatNoPatchHolds(t *testing.T) {
	c := newCheckout(t)
	run := c.does("echo notes > 'sub dir/x.log'; git init -q fresh; echo new > fresh/new")
	_, err := c.Discard(c.ctx, run.ID)
	c.must(err)
	_, err = c.Undo(c.ctx, []string{run.ID})
	c.must(err)
	for name, text := range map[string]string{"sub dir/x.log": "notes\n", "sub dir/b.txt": "two\n", "fresh/new": "new\n"} {
		equal(t, name, c.read(filepath.Join(run.Worktree.Path, name)), text)
	}
	equal(t, "unapplied work", c.get(run.ID).HasUnappliedWork(), true)
}

func TestAForkCannotApplyItsSourcesConflictMarkers(t *testing.T) {
	c := newCheckout(t)
	run := c.does("echo agent > a.txt")
	c.write("a.txt", "user\n")
	_, err := c.Resolve(c.ctx, run.ID)
	c.must(err)
	c.rests(run.ID, artifacts.Done)
	fork, err := c.Fork(c.ctx, run.ID, runtime.ForkSpec{})
	c.must(err)
	c.rests(fork.ID, artifacts.Done)
	_, err = c.Apply(c.ctx, []string{fork.ID}, runtime.ApplySpec{})
	c.refused(err, "conflict markers in a.txt")
}

func TestAWorktreeIsNotRemovedUnderARunThatWasLaunchedInIt(t *testing.T) {
	c := newCheckout(t)
	run := c.does("echo work > work")
	inside, _ := c.begins("true", func(spec *runtime.LaunchSpec) { spec.Cwd = filepath.Join(run.Worktree.Path, "sub dir") })
	_, err := c.Apply(c.ctx, []string{run.ID}, runtime.ApplySpec{})
	c.refused(err, inside+" is still at work")
}

func TestWorkGoesToABranchOnceItsCheckoutIsGone(t *testing.T) {
	c := newCheckout(t)
	c.sh("git worktree add -q ../linked")
	run := c.does("echo work > work", func(spec *runtime.LaunchSpec) { spec.Cwd = c.path("../linked") })
	c.sh("git worktree remove ../linked")
	_, err := c.OverlapFinder().Overlaps(c.ctx, []artifacts.Run{run})
	c.must(err)
	contains(t, c.prunesAll().Kept[0].Reason, "unapplied work")
	_, err = c.Apply(c.ctx, []string{run.ID}, runtime.ApplySpec{})
	c.refused(err, "is gone", "--branch")
	c.applies(runtime.ApplySpec{Branch: "result"}, run.ID)
	equal(t, "the branch", c.sh("git show result:work"), "work")
}

func TestAWorktreeOutlivesItsRepository(t *testing.T) {
	c := newCheckout(t)
	run := c.does("echo work > work")
	for _, change := range []string{"mv .git ../moved", "git init -q"} {
		c.sh(change)
		_, err := c.Discard(c.ctx, run.ID)
		c.refused(err, "is gone", run.Worktree.Path)
		_, err = c.Diff(c.ctx, run.ID)
		c.refused(err, "is gone", run.Worktree.Path)
		contains(t, c.prunesAll().Kept[0].Reason, "repository is gone")
	}
	equal(t, "the work", c.read(filepath.Join(run.Worktree.Path, "work")), "work\n")
	c.must(os.RemoveAll(run.Worktree.Path))
	equal(t, "the runs deleted", len(c.prunesAll().Deleted), 1)
}

func TestAWorktreeThatLostItsLinkCanBeRepaired(t *testing.T) {
	c := newCheckout(t)
	run := c.does("echo work > work; rm .git")
	_, err := c.Apply(c.ctx, []string{run.ID}, runtime.ApplySpec{})
	c.refused(err, "git worktree repair")
	c.sh("git worktree repair")
	c.applies(runtime.ApplySpec{}, run.ID)
	equal(t, "the work", c.read("work"), "work\n")
}
