package grid_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/gridtest"
)

func TestALocalRunIsForkedOntoAHostWithoutItsIgnoredFiles(t *testing.T) {
	w := newWorld(t, gridtest.Options{})
	w.Write(filepath.Join(w.Repo, ".gitignore"), "*.local\n")
	source := w.launch(runtime.LaunchSpec{On: "here", WorkSpec: runtime.WorkSpec{Worktree: new(true)}})
	w.next().replies <- scripted.Tool("write", map[string]string{"path": "notes.local", "content": "private\n"})
	if run := w.finish(source, "echo a > a.txt"); len(run.Work.Ignored) != 1 {
		t.Fatalf("the source has %+v", run.Work)
	}

	fork := must(w.Desk.Fleet.Fork(w.ctx, source, runtime.ForkSpec{On: "box", Text: "Go on"}))(w)
	w.next().bash("ls")
	c := w.next()
	if seen := c.Last().Text; !strings.Contains(seen, "a.txt") || strings.Contains(seen, "notes.local") {
		t.Errorf("the fork saw %q", seen)
	}
	c.say("Done.")
	w.ends(fork.ID, artifacts.Done)
}
