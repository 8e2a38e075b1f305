package tui

import (
	"archive/zip"
	"io/fs"
	"os"
	"testing"

	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/drafts"
)

// Every later release must show these drafts where they were typed, with the archive unchanged.
func TestFormat2KeepsDrafts(t *testing.T) {
	t.Parallel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	archive, err := zip.OpenReader("../testdata/format2/home.zip")
	must(err)
	defer archive.Close()
	stored, err := fs.Sub(archive, "muster/drafts")
	must(err)
	folder := t.TempDir()
	must(os.CopyFS(folder, stored))
	store, err := drafts.Open(folder, noon)
	must(err)

	d := newDesk(t, 140, 36, deskOptions{drafts: store, dir: "/tmp/format2/project"})
	run := sampleWork()[0]
	run.ID = "v9pz"
	d.fleet.diffs[run.ID] = runtime.Diff{Added: 1, Files: []runtime.FileDiff{{Path: "tried", Change: runtime.FileAdded, Added: 1, Hunks: []runtime.Hunk{hunkOf(1, "+tried")}}}}
	d.update(run)
	d.press("s")
	d.see("Half a thought")
	d.press("esc", "d")
	d.see("Name it", "1 comment")
	d.press("n", "enter")
	d.see("Half a task")
	if history := store.History("message"); len(history) != 1 || history[0] != "Name it" {
		t.Errorf("the history is %q", history)
	}
}
