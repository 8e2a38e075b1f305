package grid_test

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/gridtest"
)

// thaw copies a folder of what the first release with a grid stored. Every later release must pass these tests with that archive unchanged.
// It has no keys, so its hub gets a new certificate, and its members cannot come back.
func (w *world) thaw(folder, into string) {
	archive := must(zip.OpenReader("../../testdata/format2/grid.zip"))(w)
	defer archive.Close()
	w.OK(os.CopyFS(into, must(fs.Sub(archive, folder))(w)))
}

func (w *world) listed() string {
	var rows []string
	for _, run := range must(w.Desk.Fleet.List(runtime.Filter{All: true}))(w) {
		rows = append(rows, fmt.Sprintf("%s %s on %s after %d turns", run.Name, run.State, run.Machine, run.Turns))
	}
	return strings.Join(rows, ", ")
}

const frozenRuns = "finished done on box after 2 turns, waiting parked on box after 1 turns"

func TestAFrozenHubGoesOnWithItsRunsAndItsCommands(t *testing.T) {
	w := newWorld(t, gridtest.Options{Empty: true})
	w.thaw("hub", filepath.Join(w.Hub.State, "serve", "hub"))
	w.thaw("bundle", w.Desk.Home)
	w.Repo = filepath.Join(w.Desk.Home, "clone")
	w.Desk.Git(w.Desk.Home, "clone", "-q", "shop.bundle", w.Repo)
	w.Hub.Serve(runtime.ServeSpec{Name: "later", Listen: "127.0.0.1:0"})
	w.Desk = w.Hub
	w.Desk.Reopen()
	if got := w.listed(); got != frozenRuns {
		t.Fatalf("the hub has: %s", got)
	}

	// A resume was waiting for the old host.
	w.OK(w.Desk.Fleet.Grid().Remove(w.ctx, "box"))
	c := w.next()
	c.bash("echo later >> waiting.txt")
	if !strings.Contains(c.Text(), "Go on, please") || len(c.Results()) != 1 {
		t.Fatalf("the model was sent %s", c.Text())
	}
	w.next().say("Done.")
	w.until("waiting", "it is done", func(run artifacts.Run) bool { return run.State == artifacts.Done })
	apply := w.Desk.Command("apply", "finished", "waiting")
	apply.Dir = w.Repo
	if output, err := apply.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	w.holds("finished.txt", "first\n")
	w.holds("waiting.txt", "first\nlater\n")
}

func TestAFrozenDeskReadsItsMirrorsWithNoHub(t *testing.T) {
	w := newWorld(t, gridtest.Options{Empty: true})
	w.thaw("desk", filepath.Join(w.Desk.State, "grid"))
	if got := w.listed(); got != frozenRuns {
		t.Fatalf("the desk has: %s", got)
	}
	run := w.get("finished")
	if owners := w.owners(run.ID); run.Output != "Done." || run.Remote == nil || len(owners) != 1 || run.SeenWork().Files != 1 {
		t.Errorf("its owners were %q, and it is %+v", owners, run)
	}
}
