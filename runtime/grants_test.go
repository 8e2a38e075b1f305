package runtime_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func TestAnAlwaysThatIsSavedHoldsInItsProjectAndNoFurther(t *testing.T) {
	// The task is the path to write.
	c := checkoutOf(newWorld(t, func(request scripted.Request) scripted.Reply {
		if request.Last().Role == "tool" {
			return scripted.Reply{Text: "Finished."}
		}
		return scripted.Tool("write", map[string]string{"path": request.Last().Text, "content": "1\n"})
	}, `permissions: {write: {"*": ask, "*.env": deny}}`))
	request := c.asks(c.start("one.txt"))
	equal(t, "what always covers", request.Covers, "write in the run's folder")
	_, err := c.AllowInProject(c.ctx, request.ID)
	c.must(err)
	c.rests(request.Run, artifacts.Done)
	equal(t, "the files of a worktree", c.rests(c.start("two.txt", ownWorktree), artifacts.Done).Work.Files, 1)
	equal(t, "the files that a deny keeps back", c.rests(c.start("keys.env", ownWorktree), artifacts.Done).Work.Files, 0)

	other, err := filepath.EvalSymlinks(t.TempDir())
	c.must(err)
	c.must(os.Symlink(filepath.Join(other, "target"), filepath.Join(request.Folder, "link")))
	throughLink := c.asks(c.start("link"))
	equal(t, "what always covers through a link", throughLink.Covers, "write in "+other+"/")
	c.reply(throughLink.ID, "deny")
	_, err = c.AllowInProject(c.ctx, throughLink.ID)
	c.refused(err, "answered already")
	c.asks(c.start("one.txt", func(spec *runtime.LaunchSpec) { spec.Cwd = other }))

	grants, err := c.Grants(request.Folder)
	c.must(err)
	equal(t, "the count of grants", len(grants), 1)
	c.must(c.RevokeGrant(request.Folder, grants[0].ID))
	c.asks(c.start("three.txt", ownWorktree))
}
