package tui

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func (d *desk) launched(want runtime.LaunchSpec) {
	d.t.Helper()
	if got := d.fleet.launches; len(got) != 1 || !reflect.DeepEqual(got[0], want) {
		d.t.Fatalf("launched %+v, want %+v:\n%s", got, want, d.screen())
	}
	d.fleet.launches = nil
}

func TestPickerLaunchesAPastedTaskAsItWas(t *testing.T) {
	d := busyDesk(t, 80, 24)
	d.press("n", "explore", "enter")
	d.paste("Fix this:\r\n\tx := 1\r価")
	d.press("enter")
	d.launched(runtime.LaunchSpec{Agent: "scout", Task: "Fix this:\n\tx := 1\n価", Cwd: shop})
	if d.selected() != "n1" || d.m.dialog != nil {
		t.Fatalf("the new run is not selected:\n%s", d.screen())
	}
}

func TestARunThatEndsBeforeItsLaunchReportsStaysEnded(t *testing.T) {
	d := newDesk(t, 80, 24, deskOptions{})
	d.press("n", "enter", "Quick")
	_, launching := d.m.Update(keyOf("enter"))
	d.update(sample("n1", "", artifacts.Done, 1, "Quick", 0))
	d.run(launching)
	d.see("1 done", "Launched n1")
}

func TestPickerKeepsUpWithKeysTypedBeforeItsListLoads(t *testing.T) {
	d := busyDesk(t, 80, 24)
	_, loading := d.m.Update(keyOf("n"))
	d.press("plan", "enter", "Plan it", "enter")
	d.run(loading)
	d.launched(runtime.LaunchSpec{Agent: "planner", Task: "Plan it", Cwd: shop})
}

func TestPickerKeepsTheTaskThroughARefusalAndEsc(t *testing.T) {
	d := busyDesk(t, 80, 24)
	d.fleet.refusal = errors.New("there is no key; set LOCAL_KEY")
	d.press("n", "enter", "A long task", "enter")
	d.see("set LOCAL_KEY", "A long task")
	d.fleet.refusal, d.fleet.launches = nil, nil
	d.press("esc", "n", "enter", "enter")
	d.launched(runtime.LaunchSpec{Agent: "worker", Task: "A long task", Cwd: shop})
	d.press("n", "enter", "enter")
	d.see("the task is empty")
}

func TestPickerOptionsAreSentAndRemembered(t *testing.T) {
	d := busyDesk(t, 80, 24)
	d.press("n", "enter", "Task", "tab", "tab", "sma", "tab", "tab", "~/site", "tab", "fix", "tab", "right", "tab", "soon", "enter")
	d.see(`"soon" is not a length of time`)
	d.press("ctrl+u", "30m", "tab", "a.png", "enter")
	kept := runtime.LaunchSpec{Agent: "worker", Task: "Task", Model: "local/small", Cwd: "/home/demo/site", Permissions: "ask", Timeout: 30 * time.Minute}
	first := kept
	first.Name, first.Images = "fix", []string{shop + "/a.png"}
	d.launched(first)

	later := busyDesk(t, 80, 24)
	later.fleet.last = &kept
	later.press("n", "enter", "Task", "enter")
	later.launched(kept)
}

func TestPickerAsksForTheDriverOnce(t *testing.T) {
	d := busyDesk(t, 80, 24)
	d.fleet.drivers = append(d.fleet.drivers, runtime.DriverInfo{Name: "claude", Available: true})
	d.press("n", "enter", "One", "enter")
	d.see("Which driver", "install pi")
	d.press("claude", "enter")
	d.launched(runtime.LaunchSpec{Agent: "worker", Task: "One", Driver: "claude", Cwd: shop})
	d.press("n", "scout", "enter", "Two", "enter")
	d.launched(runtime.LaunchSpec{Agent: "scout", Task: "Two", Driver: "claude", Cwd: shop})
	d.press("n", "critic", "enter", "It names its own", "enter")
	d.launched(runtime.LaunchSpec{Agent: "critic", Task: "It names its own", Cwd: shop})
}

func TestRunAgainEditsTheTaskAndKeepsAnUnsentOne(t *testing.T) {
	d := busyDesk(t, 80, 24)
	d.press("n", "enter", "Unsent", "esc", "G", "R", " again", "enter")
	d.launched(runtime.LaunchSpec{Agent: "worker", Task: "Document the cart again", Driver: "builtin", Model: "local/big", Cwd: shop})
	d.press("n", "enter", "ctrl+y")
	d.see("Unsent")
}
