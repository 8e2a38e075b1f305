package runtime_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func TestTheDiffIsLiveAndTakesComments(t *testing.T) {
	c := newCheckout(t)
	c.sh("echo run > 'run me.sh'; echo link > link; echo old > 'было тут'")
	id, _ := c.begins(`{ head -11 a.txt; printf final; } > a.log; mv a.log a.txt; mv 'sub dir/b.txt' 'sub dir/ü c.txt'; chmod +x 'run me.sh'
		printf '\0' > 'a blob'; ln -sf a.txt link; rm 'было тут'; touch 'empty "one"'`, ownWorktree)
	diff, err := c.Diff(c.ctx, id)
	c.must(err)
	var files []string
	for _, file := range diff.Files {
		files = append(files, fmt.Sprintf("%s +%d -%d %s", file.Path, file.Added, file.Removed, file.Summary))
	}
	equal(t, "the files", strings.Join(files, "\n"), `a blob +0 -0 new, binary
a.txt +1 -1 
empty "one" +0 -0 new
link +0 -1 deleted
link +1 -0 new, symbolic link
run me.sh +0 -0 now executable
sub dir/ü c.txt +0 -0 renamed from sub dir/b.txt
было тут +0 -1 deleted`)
	lines := diff.Files[1].Hunks[0].Lines
	equal(t, "the lines", fmt.Sprint(lines[2:]), "[{  11 11 line false} {- 12 0 last false} {+ 0 12 final true}]")
	c.until(id, "has its changes counted", func(run artifacts.Run) bool { return run.Work.Files == 7 })
	patch, err := c.Patch(c.ctx, id)
	c.must(err)
	c.write("../patch", string(patch))
	c.sh("git apply --check ../patch")

	comments := []runtime.Comment{{Path: "a.txt", Line: lines[4], Text: "End the line."}, {Path: "a.txt", Line: lines[3], Text: "Keep it."}}
	run, err := c.Review(c.ctx, id, comments)
	c.must(err)
	contains(t, run.Steers[0].Text, "a.txt:12\n> final\nEnd the line.", "a.txt:12 (a line that you removed)\n> last\nKeep it.")
	_, err = c.Review(c.ctx, c.does("touch x").ID, comments)
	c.must(err)
	c.sent("End the line.")
}

func TestARunWithoutAWorktreeShowsItsEdits(t *testing.T) {
	c := checkoutOf(newWorld(t, steps(
		scripted.Tool("edit", map[string]string{"path": "a.txt", "oldText": "last", "newText": "final"}),
		scripted.Tool("write", map[string]string{"path": "new.txt", "content": "1\n2\n"}),
		scripted.Tool("edit", map[string]string{"path": "./a.txt", "oldText": "one", "newText": "uno"}),
		says("Finished."))))
	run := c.rests(c.start("edit"), artifacts.Done)
	equal(t, "the work", fmt.Sprint(run.Work.Edited, run.Work.Files, run.Work.Added, run.Work.Removed), "[a.txt new.txt] 2 4 2")
	diff, err := c.Diff(c.ctx, run.ID)
	c.must(err)
	equal(t, "the diff", fmt.Sprint(diff.Edits, len(diff.Files), diff.Added, diff.Files[0].Hunks[0].Lines[4]), "true 2 4 {+ 0 12 final false}")
	_, err = c.Apply(c.ctx, []string{run.ID}, runtime.ApplySpec{})
	c.refused(err, "has no worktree")
}

func TestOverlapsAndWorkMergedByHandAreNoticed(t *testing.T) {
	c := newCheckout(t)
	top, bottom := c.does("{ echo top; tail -n +2 a.txt; } > a.log; mv a.log a.txt").ID, c.does("echo more >> a.txt").ID
	apart := c.does("echo apart > apart").ID
	finder := c.OverlapFinder()
	overlaps := func(id string) string {
		runs, err := c.List(runtime.Filter{})
		c.must(err)
		found, err := finder.Overlaps(c.ctx, runs)
		c.must(err)
		return fmt.Sprint(found[id])
	}
	equal(t, "the first", overlaps(top), "[overlaps "+bottom+", no conflict: a.txt]")
	equal(t, "the second", overlaps(bottom), "[overlaps "+top+", no conflict: a.txt]")
	equal(t, "the third", overlaps(apart), "[]")
	c.sh("echo mine >> a.txt; echo apart > apart")
	equal(t, "with the checkout", overlaps(bottom), "[would conflict with the checkout: a.txt overlaps "+top+", no conflict: a.txt]")
	equal(t, "work merged by hand", c.get(apart).HasUnappliedWork(), false)
	c.sh("rm apart")
	overlaps(apart)
	equal(t, "work taken out again", c.get(apart).HasUnappliedWork(), true)

	c.sh("echo apart > apart")
	overlaps(apart)
	c.goesOn(apart, "echo changed > apart")
	c.applies(runtime.ApplySpec{}, apart)
	equal(t, "the file", c.read("apart"), "changed\n")
}

func TestAppliedWorkIsStillShownOnceItsRepositoryIsGone(t *testing.T) {
	c := newCheckout(t)
	id := c.does("echo new >file; head -c 9 /dev/zero >binary", ownWorktree).ID
	c.applies(runtime.ApplySpec{}, id)
	c.must(os.RemoveAll(c.path(".git")))
	diff, err := c.Diff(c.ctx, id)
	c.must(err)
	equal(t, "the files", len(diff.Files), 2)
	contains(t, diff.Text, "+new")
}
