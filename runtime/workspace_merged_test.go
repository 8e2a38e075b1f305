package runtime_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// toReview reports whether a run has unapplied work, once a dashboard has looked.
func (c checkout) toReview(id string) bool {
	c.t.Helper()
	runs, err := c.List(runtime.Filter{})
	c.must(err)
	_, err = c.OverlapFinder().Overlaps(c.ctx, runs)
	c.must(err)
	return c.get(id).HasUnappliedWork()
}

const commitAll = "git add -A && git -c user.name=Test -c user.email=test@example.com commit -qm Next"

func TestWorkMergedByHandStaysMergedAsItIsEdited(t *testing.T) {
	c := newCheckout(t)
	run := c.does("echo theirs > one; echo theirs > two")
	c.sh("echo theirs > one; echo theirs > two")
	equal(t, "to review once merged", c.toReview(run.ID), false)
	c.sh("rm two")
	equal(t, "to review with a part dropped", c.toReview(run.ID), false)
	c.sh("echo mine > one")
	equal(t, "to review once rewritten", c.toReview(run.ID), false)
	contains(t, fmt.Sprint(c.prunesAll().Kept), "merged and then edited")

	c.write(run.Worktree.Path+"/three", "more\n")
	contains(t, fmt.Sprint(c.prunesAll().Kept), "unapplied work")
}

func TestWorkMergedAndCommittedStaysMergedOnAnotherBranch(t *testing.T) {
	c := newCheckout(t)
	id := c.does("echo theirs > one").ID
	c.sh("git switch -qc feature; echo theirs > one")
	equal(t, "to review once merged", c.toReview(id), false)
	c.sh(commitAll + " && git switch -q -")
	equal(t, "to review on the first branch", c.toReview(id), false)
	equal(t, "the runs pruned", fmt.Sprint(c.prunesAll().Deleted), "["+id+"]")
}

func TestWorkMergedUnseenIsFoundInTheHistory(t *testing.T) {
	c := newCheckout(t)
	merged, other := c.does("echo theirs > one").ID, c.does("echo other > one; "+commitAll).ID
	c.sh("echo theirs > one; " + commitAll + "; echo mine > one; " + commitAll)
	equal(t, "the merged run is to review", c.toReview(merged), false)
	equal(t, "the other is to review", c.toReview(other), true)
	equal(t, "an apply", c.applies(runtime.ApplySpec{}, merged).Outcome, runtime.OutcomeAlready)
	equal(t, "the file", c.read("one"), "mine\n")
}

func TestWorkThatTakesBackAnUncommittedChangeIsNotFoundInTheHistory(t *testing.T) {
	c := newCheckout(t)
	c.sh("seq 20 > n; " + commitAll + "; echo debug >> n")
	id := c.does("seq 20 > n").ID
	c.sh("seq 0 20 > n; " + commitAll + "; echo debug >> n")
	equal(t, "to review", c.toReview(id), true)
}

func TestWorkThatRevertsIsNotFoundOnABranchThatNeverHadTheChange(t *testing.T) {
	c := newCheckout(t)
	c.sh("seq 20 > n; " + commitAll + "; git switch -qc old; seq 0 20 > n; " + commitAll + "; git switch -q -; echo slow >> n; " + commitAll)
	id := c.does("seq 20 > n").ID
	c.sh("git switch -q old")
	c.toReview(id)
	c.sh("git switch -q -")
	equal(t, "to review", c.toReview(id), true)
	contains(t, fmt.Sprint(c.prunesAll().Kept), "unapplied work")
}

func TestCommandThatCameDuringAnApplyIsCarriedOutAfterIt(t *testing.T) {
	c := newCheckout(t)
	id := c.does("echo theirs > one").ID
	began, ends := filepath.Join(c.home, "began"), filepath.Join(c.home, "ends")
	applied := make(chan error, 1)
	go func() {
		_, err := c.Apply(c.ctx, []string{id}, runtime.ApplySpec{Gates: []string{fmt.Sprintf(`touch "%s"; until [ -e "%s" ]; do sleep 0.01; done`, began, ends)}})
		applied <- err
	}()
	c.appears(began)
	// This is what a sender leaves that has given up waiting.
	sent, err := c.store().Send(id, artifacts.Command{ID: artifacts.NewCommandID(), Verb: artifacts.Resume, Text: "true"})
	c.must(err)
	sent.Close()
	c.write(ends, "")
	c.must(<-applied)
	equal(t, "the commands that wait", len(c.store().Inbox(id)), 0)
	c.until(id, "has gone on", func(run artifacts.Run) bool {
		return run.State.Ended() && run.SeenWork().State != artifacts.WorkApplied
	})
}
