package runtime_test

import (
	"fmt"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func TestTheChangesSinceAReviewOutlastGitsCollection(t *testing.T) {
	c := newCheckout(t)
	id, _ := c.begins("echo first >> a.txt; echo same > same.txt; echo gone > gone.txt", ownWorktree)
	since := runtime.DiffSpec{SinceReview: true}
	_, err := c.Changes(c.ctx, id, since)
	c.refused(err, "there is no review")
	wide, err := c.Changes(c.ctx, id, runtime.DiffSpec{Context: 100})
	c.must(err)
	equal(t, "the lines of the whole file", len(wide.Files[0].Hunks[0].Lines), 13)

	_, err = c.Review(c.ctx, id, []runtime.Comment{{Path: "a.txt", Text: "Add more."}})
	c.must(err)
	c.sh(fmt.Sprintf(`git gc -q --prune=now; cd "%s"; echo second >> a.txt; rm gone.txt`, wide.Folder))
	changes, err := c.Changes(c.ctx, id, since)
	c.must(err)
	// Looking has stored nothing in the repository.
	c.sh(fmt.Sprintf(`! git cat-file -e "$(git hash-object "%s/a.txt")"`, wide.Folder))
	equal(t, "the changes", fmt.Sprint(len(changes.Files), changes.Added, changes.Removed, changes.Review.Comments[0].Text), "2 1 1Add more.")
	contains(t, changes.Text, " first\n+second\n", "-gone\n")
	whole, err := c.Changes(c.ctx, id, runtime.DiffSpec{})
	c.must(err)
	equal(t, "the version of a file in both diffs", changes.Files[0].Version, whole.Files[0].Version)
	equal(t, "a changed file has a new version", whole.Files[0].Version != wide.Files[0].Version, true)
	equal(t, "the version of a file that was left alone", whole.Files[1].Version, wide.Files[2].Version)
}

func TestTheEditsSinceAReviewNeedNoWorktree(t *testing.T) {
	c := checkoutOf(newWorld(t, func(request scripted.Request) scripted.Reply {
		if request.Last().Role == "tool" {
			return scripted.Reply{Text: "Finished."}
		}
		return scripted.Tool("write", map[string]string{"path": fmt.Sprint("round", len(request.UserTexts())), "content": "1\n"})
	}))
	id := c.rests(c.start("edit"), artifacts.Done).ID
	_, err := c.Review(c.ctx, id, []runtime.Comment{{Path: "round1", Text: "Again."}})
	c.must(err)
	c.rests(id, artifacts.Done)
	changes, err := c.Changes(c.ctx, id, runtime.DiffSpec{SinceReview: true})
	c.must(err)
	equal(t, "the files", fmt.Sprint(len(changes.Files), " ", changes.Files[0].Path), "1 round2")
}
