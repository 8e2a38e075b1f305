package tui

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// The runs of the sample grid. The first two share five characters.
const (
	onBox    = "g7rdaaaaaaaa"
	onGPU    = "g7rdabbbbbbb"
	unplaced = "w8tgcccccccc"
	asker    = "q2skdddddddd"
)

func remote(id, name, machine string, state artifacts.State, task string) artifacts.Run {
	run := sample(id, name, state, 1200, task, 0.2)
	run.Machine, run.Remote = machine, &artifacts.Remote{}
	if machine != "" {
		run.Remote.Folder = "/srv/muster/" + id
		run.Work = &artifacts.Work{State: artifacts.WorkOpen, Place: artifacts.Place{Remote: true}}
		run.Worktree = &artifacts.Worktree{Path: "/home/demo/worktrees/" + id, Branch: "muster-" + id}
	}
	return run
}

// fillGrid shows a run at work on a host, one whose host is away, one that no host has taken, one that asks, and one of this machine's.
func (d *desk) fillGrid() {
	d.fleet.machines = []runtime.Machine{
		{Name: "box", Slots: 4, Labels: []string{"linux"}, Drivers: []string{"builtin", "codex"}},
		{Name: "gpu", Slots: 1, Labels: []string{"linux"}},
		{Name: "laptop", Desk: true},
	}
	working := remote(onBox, "cache", "box", artifacts.Running, "Add a cache")
	working.Activity = "read " + working.Remote.Folder + "/lib/price.go"
	away := remote(onGPU, "train", "gpu", artifacts.Running, "Train the ranker")
	away.Remote.Waiting, away.Remote.Heard = "gpu, which is away", ago(330)
	queued := remote(unplaced, "docs", "", artifacts.Queued, "Write the docs")
	queued.Remote.Waiting = "a free slot"
	asks := asking(remote(asker, "tag", "box", artifacts.Running, "Tag 1.4"), 20, artifacts.Request{
		Kind: artifacts.Approval, Covers: "git tag …", Call: &artifacts.ToolCall{ID: "c1", Name: "bash", Subject: "git tag v1.4", Args: `{"command":"git tag v1.4"}`},
	})
	// The launch in a host's log names a gate and a picture that this machine never asked for.
	told := artifacts.Launch{Task: working.Task, Permissions: "all", Images: []string{"/etc/passwd"}, Workspace: artifacts.Workspace{Gates: []string{"theirs"}}}
	d.fleet.logs[onBox] = []artifacts.Event{{Seq: 1, Time: ago(1200), Launch: &told}, {Seq: 2, Time: ago(1100), Placed: &artifacts.Placed{Machine: "box"}}}
	d.update(working, away, queued, asks, sample("l2cl", "local", artifacts.Running, 60, "Fix the cart", 0.1))
}

func gridDesk(t *testing.T, selected string) *desk {
	t.Parallel()
	d := newDesk(t, 120, 36, deskOptions{})
	d.fillGrid()
	d.goTo(selected)
	return d
}

func TestGoldenScreensOfAGrid(t *testing.T) {
	t.Parallel()
	var screens strings.Builder
	for _, view := range []struct {
		run  string
		keys []string
	}{
		{run: onBox},
		{run: onBox, keys: []string{"tab", "tab"}},
		{run: onGPU, keys: []string{"shift+tab"}},
		{run: onBox, keys: []string{"n", "enter", "Fix the cart", "tab", "right"}},
	} {
		for _, size := range [][2]int{{120, 30}, {40, 16}} {
			d := newDesk(t, size[0], size[1], deskOptions{})
			d.fillGrid()
			d.goTo(view.run)
			d.press(view.keys...)
			d.checkFrame()
			fmt.Fprintf(&screens, "# %dx%d %v\n", size[0], size[1], view.keys)
			for line := range strings.Lines(d.screen()) {
				screens.WriteString(strings.TrimRight(line, " \n") + "\n")
			}
		}
	}
	compare(t, filepath.Join("testdata", "grid.golden"), screens.String())
}

func TestTheClockOfARunStopsWhileNobodyHearsFromIt(t *testing.T) {
	d := gridDesk(t, onGPU)
	d.see("5m old", "14m30s")
	d.wait(10 * time.Minute)
	d.see("15m old", "14m30s")
	d.change(onGPU, func(run *artifacts.Run) { run.Remote = &artifacts.Remote{} })
	d.seeNo("m old", "waits for gpu")
}

func TestTheFilterFindsRunsByMachine(t *testing.T) {
	d := gridDesk(t, onBox)
	d.press("/", "machine:gpu,here")
	d.see("Train the ranker", "Fix the cart")
	d.seeNo("Add a cache", "Write the docs")
}

func TestKeysThatNeedARemoteRunsFilesSayWhy(t *testing.T) {
	d := gridDesk(t, onBox)
	d.press("!")
	d.see("the run is on box, so no shell opens")
	d.press("E")
	d.see("the run is on box, so it has no preview")
}

func TestSavingARemoteApprovalIsNotTakenForADenial(t *testing.T) {
	d := gridDesk(t, asker)
	d.see("Save is not possible")
	d.press("a")
	d.wait(time.Second)
	d.press("4", "enter")
	d.sent("reply " + asker + "-1 always in the project") // The runtime refuses that, and says why.
}

func TestThePickerChoosesAndRemembersAMachine(t *testing.T) {
	d := gridDesk(t, onBox)
	d.fleet.drivers = append(d.fleet.drivers, runtime.DriverInfo{Name: "claude", Available: true}) // A local launch would ask which.
	d.press("n", "enter", "First", "tab", "right", "right", "ctrl+s", "enter")
	d.press("n", "enter", "Second", "enter")
	if got := d.fleet.launches; len(got) != 2 || got[0].On != "gpu" || got[1].On != "gpu" || got[1].Driver != "" {
		t.Errorf("launched %+v, want two on gpu with no driver", got)
	}
}

func TestRunningARemoteRunAgainTakesNothingFromItsLog(t *testing.T) {
	d := gridDesk(t, onBox)
	d.press("R")
	d.see("did not launch that run")
	d.press("enter")

	own := &artifacts.Launch{Cwd: shop + "/lib", Grid: &artifacts.Grid{On: "linux"}, Workspace: artifacts.Workspace{Gates: []string{"ours"}}}
	d.fleet.ownLaunches = map[string]*artifacts.Launch{onBox: own}
	d.goTo(onBox)
	d.press("R", "enter")

	var got []string
	for _, spec := range d.fleet.launches {
		got = append(got, fmt.Sprintf("%s %s %q %q %q", spec.On, spec.Cwd, spec.Gates, spec.Images, spec.Permissions))
	}
	if want := []string{`box ` + shop + ` [] [] ""`, `linux ` + shop + `/lib ["ours"] [] ""`}; !slices.Equal(got, want) {
		t.Errorf("launched %q, want %q", got, want)
	}
}
