package runtime_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/agent-muster/muster/runtime"
)

func TestADeletionOutsideASparseCheckoutIsWholeOrNotAtAll(t *testing.T) {
	c := newCheckout(t)
	c.sh("mkdir far; echo old > far/gone; echo old > far/edited; " + commitAll + "; git sparse-checkout set 'sub dir'")
	run := c.does("git sparse-checkout disable; rm far/gone; echo new > far/edited; echo new > a.txt")
	_, err := c.Apply(c.ctx, []string{run.ID}, runtime.ApplySpec{})
	c.refused(err, "far/gone", "sparse", "--commit")
	equal(t, "the checkout", c.sh("git status --porcelain; ls"), "a.txt\nsub dir")

	// A worktree that is made again is sparse again, and must still hold all the work.
	_, err = c.Discard(c.ctx, run.ID)
	c.must(err)
	_, err = c.Undo(c.ctx, []string{run.ID})
	c.must(err)
	equal(t, "the files applied", c.applies(runtime.ApplySpec{Commit: true}, run.ID).Files, 3)
	equal(t, "the commit", c.sh("git show --format= --name-status; git status --porcelain"), "M\ta.txt\nM\tfar/edited\nD\tfar/gone")
}

func TestAnApplyInABloblessCloneFetchesNothing(t *testing.T) {
	c := newCheckout(t)
	c.sh(`mkdir far; echo far > far/away; ` + commitAll + `; git config uploadpack.allowFilter true
		git clone -q --filter=blob:none --sparse "file://$PWD" ../clone && git -C ../clone remote set-url origin "$PWD/../offline"`)
	run := c.does("echo more >> a.txt", func(spec *runtime.LaunchSpec) { spec.Cwd = c.path("../clone") })
	for _, way := range []runtime.ApplySpec{{Gates: []string{"grep more a.txt"}}, {Commit: true}, {Branch: "result"}} {
		equal(t, "the outcome", c.applies(way, run.ID).Outcome, runtime.OutcomeApplied)
		equal(t, "the change", c.sh("cd ../clone; git grep --no-color -c more "+way.Branch+" -- a.txt | sed 's/.*://'"), "1")
		_, err := c.Undo(c.ctx, []string{run.ID})
		c.must(err)
	}
	equal(t, "the blobs that it lacks", c.sh("git -C ../clone rev-list --objects --missing=print main | grep -c '^?'"), "2")
}

func TestACommitInsideASubmoduleIsNeverDropped(t *testing.T) {
	const commits = "cd lib; git switch -qc fix; echo fixed > lib.txt; git commit -qam fix; git switch -q --detach HEAD^; cd ..; echo work > work"
	for name, test := range map[string]struct{ user, agent, ref string }{
		"on a branch":                 {"true", commits, "fix"},
		"in the stash":                {"true", "echo fixed > lib/lib.txt; git -C lib stash -q", "stash"},
		"in one that the agent added": {"git submodule -q deinit lib", "git -c protocol.file.allow=always submodule -q update --init; " + commits, "fix"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCheckout(t)
			c.sh(`git init -q ../lib && echo lib > ../lib/lib.txt && git -C ../lib add -A && git -C ../lib commit -qm lib &&
				git -c protocol.file.allow=always submodule -q add "$PWD/../lib" && git commit -qm lib && ` + test.user)
			run := c.does(test.agent)
			_, err := c.Apply(c.ctx, []string{run.ID}, runtime.ApplySpec{})
			c.refused(err, "submodule", "lib")
			equal(t, "the runs kept", len(c.prunesAll().Kept), 1)
			_, err = c.Discard(c.ctx, run.ID)
			c.must(err)
			equal(t, "the commit", c.sh("cd ../muster/runs/"+run.ID+"/kept-*/lib; git show "+test.ref+":lib.txt"), "fixed")
		})
	}
}

func TestNothingIsAppliedWhileGitIsInTheMiddleOfSomething(t *testing.T) {
	c := newCheckout(t)
	c.sh("git switch -qc other; echo other > a.txt; " + commitAll + "; git switch -q main; echo main > a.txt; " + commitAll)
	run, earlier := c.does("echo work > work"), c.does("echo earlier > earlier")
	c.applies(runtime.ApplySpec{}, earlier.ID)
	for begin, exit := range map[string]string{
		"git rebase other":                            "git rebase --abort",
		"git rebase --apply other":                    "git rebase --abort",
		"git merge other":                             "git merge --abort",
		"git cherry-pick other":                       "git cherry-pick --abort",
		"git revert other":                            "git revert --abort",
		"git format-patch -1 --stdout other | git am": "git am --abort",
		"git bisect start":                            "git bisect reset",
	} {
		c.sh(begin + " || true")
		_, err := c.Apply(c.ctx, []string{run.ID}, runtime.ApplySpec{})
		c.refused(err, exit)
		_, err = c.Undo(c.ctx, []string{earlier.ID})
		c.refused(err, exit)
		equal(t, "the files during "+begin, c.read("work")+c.read("earlier"), "earlier\n")
		c.sh(exit)
	}
	_, err := c.Apply(c.ctx, []string{run.ID}, runtime.ApplySpec{Gates: []string{fmt.Sprintf(`git -C "%s" bisect start`, c.dir)}})
	c.refused(err, "bisect")
	c.applies(runtime.ApplySpec{Branch: "result"}, run.ID)
	equal(t, "the branch", c.sh("git show result:work"), "work")
}

func TestACommitNamesItsBranchAndStaysOncePushed(t *testing.T) {
	c := newCheckout(t)
	run := c.does("echo work > work")
	c.sh("git switch -qc release; git init -q --bare ../remote; git remote add origin ../remote")
	applied := c.applies(runtime.ApplySpec{Commit: true}, run.ID)
	contains(t, applied.Summary, "on release", "launched on main")
	c.sh("git push -q origin release")
	_, err := c.Undo(c.ctx, []string{run.ID})
	c.refused(err, "origin/release", "git revert "+applied.Commit[:12])
	equal(t, "the checkout", c.sh("git rev-parse HEAD; cat work"), applied.Commit+"\nwork")
}

func TestAnApplySaysWhatItWaitsFor(t *testing.T) {
	c := newCheckout(t)
	first, second := c.does("echo one > one").ID, c.does("echo two > two").ID
	began, ends := filepath.Join(c.home, "began"), filepath.Join(c.home, "ends")
	applied := make(chan error, 1)
	go func() {
		_, err := c.Apply(c.ctx, []string{first}, runtime.ApplySpec{Gates: []string{fmt.Sprintf(`touch "%s"; until [ -e "%s" ]; do sleep 0.01; done`, began, ends)}})
		applied <- err
	}()
	c.appears(began)
	var heard string
	ctx := runtime.WithWaitListener(c.ctx, func(line string) {
		heard = line
		c.write(ends, "")
	})
	_, err := c.Apply(ctx, []string{second}, runtime.ApplySpec{})
	c.must(err)
	c.must(<-applied)
	contains(t, heard, "waiting for the gates and the apply of run "+first)
	contains(t, c.notices(second), heard)
	equal(t, "the files", c.read("one")+c.read("two"), "one\ntwo\n")
}
