package runtime_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/poll"
)

// gitFiles lists all in the repository's git directory, with a sum of each file's content.
func (c checkout) gitFiles() string {
	return c.sh("find .git | sort; find .git -type f -exec cksum {} + | sort")
}

// gitCalls counts the git processes that start during a call, by git's own trace.
func (c checkout) gitCalls(during func()) int {
	c.t.Helper()
	traces, settings := c.t.TempDir(), c.read("../.gitconfig")
	c.write("../.gitconfig", fmt.Sprintf("%s[trace2]\nnormalTarget = %q\n", settings, traces))
	during()
	c.write("../.gitconfig", settings)
	entries, err := os.ReadDir(traces)
	c.must(err)
	return len(entries)
}

// overlaps searches as a new process would, with a finder that has seen nothing.
func (c checkout) overlaps() map[string][]runtime.Overlap {
	c.t.Helper()
	runs, err := c.List(runtime.Filter{})
	c.must(err)
	found, err := c.OverlapFinder().Overlaps(c.ctx, runs)
	c.must(err)
	return found
}

// settles waits until a search starts no process. One does while a file is too new for its time to be trusted.
func (c checkout) settles() {
	c.t.Helper()
	c.eventually("a search starts no git", func() bool { return c.gitCalls(func() { c.overlaps() }) == 0 })
}

func TestLookingWritesNothingToTheRepository(t *testing.T) {
	c := newCheckout(t)
	open := c.does("echo theirs >> a.txt; echo theirs >> 'sub dir/b.txt'")
	other, merged := c.does("echo other >> a.txt").ID, c.does("echo same > same").ID
	c.sh(`mkdir -p .git/hooks; for hook in post-index-change reference-transaction post-checkout; do
		printf '#!/bin/sh\ntouch "%s/hooked"\n' "$PWD" > .git/hooks/$hook; chmod +x .git/hooks/$hook; done; rm .git/muster/writing.lock`)
	c.sh("echo mine >> a.txt; echo same > same; mv 'sub dir/b.txt' moved.txt")
	before := c.gitFiles()
	for round := range 2 {
		c.sh("head -c 100000 /dev/urandom >> growing.bin; echo more >> a.txt")
		c.write(open.Worktree.Path+"/by hand", fmt.Sprintln(round))
		equal(t, "the overlaps", fmt.Sprint(c.overlaps()[open.ID]), "[would conflict with the checkout: a.txt would conflict with "+other+": a.txt]")
		equal(t, "the work that was merged by hand", c.get(merged).Work.State, artifacts.WorkMerged)
		diff, err := c.Diff(c.ctx, open.ID)
		c.must(err)
		equal(t, "the files of the diff", len(diff.Files), 3)
		_, err = c.Patch(c.ctx, open.ID)
		c.must(err)
		pruned, err := c.Prune(c.ctx, runtime.PruneSpec{DryRun: true})
		c.must(err)
		equal(t, "the runs that a prune would keep", len(pruned.Kept), 2)
	}
	equal(t, "the git directory", c.gitFiles(), before)
	equal(t, "what the hooks left", c.sh("ls hooked 2>/dev/null || true"), "")
}

func TestASearchStartsGitOnlyAfterAChangeThatMatters(t *testing.T) {
	c := newCheckout(t)
	id := c.does("echo theirs >> a.txt").ID
	c.settles()
	c.sh("head -c 100000 /dev/urandom > growing.bin; echo mine >> 'sub dir/b.txt'")
	equal(t, "the calls after changes to other files", c.gitCalls(func() { c.overlaps() }), 0)

	for _, step := range []struct{ change, want string }{
		{"sed -i.log s/one/won/ a.txt", "[overlaps the checkout, no conflict: a.txt]"},
		{"mv a.txt renamed.txt", "[overlaps the checkout, no conflict: a.txt]"},
		{"echo mine >> renamed.txt", "[would conflict with the checkout: renamed.txt]"},
		{"rm renamed.txt; git checkout -q a.txt", "[]"},
	} {
		c.sh(step.change)
		equal(t, "the overlaps after "+step.change, fmt.Sprint(c.overlaps()[id]), step.want)
		c.settles()
	}
	c.write(c.store().Dir(id)+"/overlaps.json", `{"format": 1, "pa`)
	c.sh("echo mine >> a.txt")
	equal(t, "the overlaps after damage to the cache", fmt.Sprint(c.overlaps()[id]), "[would conflict with the checkout: a.txt]")
}

func TestRunsThatShareAFileCostCallsOfGitInProportion(t *testing.T) {
	poll.TakesLong(t)
	const few, growth = 2, 4
	c := newCheckout(t)
	var ids []string
	callsWith := func(runs int) int {
		for len(ids) < runs {
			ids = append(ids, c.does(fmt.Sprintf("sed -i.log '%ds/$/ run %d/' a.txt", 1+len(ids)%2*11, len(ids))).ID)
		}
		for _, id := range ids {
			c.must(os.RemoveAll(c.store().Dir(id) + "/overlaps.json"))
		}
		return c.gitCalls(func() { c.overlaps() })
	}
	withFew, withMany := callsWith(few), callsWith(few*growth)
	if withFew == 0 || withMany > growth*withFew {
		t.Errorf("%d runs take %d calls, and %d take %d", few, withFew, few*growth, withMany)
	}
	c.settles()
	first := fmt.Sprint(c.overlaps()[ids[0]])
	equal(t, "the conflicts of the first run", strings.Count(first, "would conflict"), 3)
	equal(t, "its other overlaps", strings.Count(first, "no conflict"), 4)

	c.goesOn(ids[0], "git checkout -q a.txt; sed -i.log 6s/line/middle/ a.txt")
	runs, err := c.List(runtime.Filter{})
	c.must(err)
	met, err := c.OverlapFinder().OverlapsOf(c.ctx, ids[0], runs)
	c.must(err)
	equal(t, "its overlaps once it has changed another line", strings.Count(fmt.Sprint(met), "no conflict"), 7)
}
