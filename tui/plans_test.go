package tui

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/rounds"
)

// samplePlans is a mission whose first task has started, and two tasks of no mission.
func samplePlans() (tasks []runtime.Task, missions []runtime.Mission, started artifacts.Run) {
	started = artifacts.Run{
		ID: "t2bler", Name: "table", Mission: "cache", Task: "Add a table for cached prices", Agent: "worker", Driver: "builtin",
		State: artifacts.Running, Activity: "edit schema.sql", Cwd: shop, Created: noon, Changed: noon,
	}
	tasks = []runtime.Task{
		{ID: "d2cs", Name: "docs", Mission: "cache", Task: "Describe the cache", State: runtime.TaskWaiting, Reason: "after lookup", Depth: 2},
		{ID: "l2ok", Name: "lookup", Mission: "cache", Task: "Read prices through the cache", State: runtime.TaskWaiting, Reason: "after table", Depth: 1},
		{ID: started.ID, Name: "table", Mission: "cache", Task: started.Task, State: runtime.TaskStarted, Reason: "running", Run: started.ID},
		{ID: "b2mp", Name: "bump", Task: "Update the dependencies", Agent: "worker", Cwd: shop, State: runtime.TaskHeld},
		{ID: "n2ts", Name: "notes", Task: "Write the release notes", State: runtime.TaskBlocked, Reason: "release has failed"},
	}
	mission := runtime.Mission{
		Name: "cache", Objective: "Make price lookups fast", State: runtime.MissionOpen, Total: 3, CostUSD: 0.42, MaxCostUSD: new(5.0),
		Tasks: []runtime.Task{tasks[2], tasks[1], tasks[0]}, Created: noon,
	}
	return tasks, []runtime.Mission{mission}, started
}

func (d *desk) plan(tasks []runtime.Task, missions []runtime.Mission) {
	d.fleet.tasks, d.fleet.missions = tasks, missions
	d.now = d.now.Add(time.Second)
	d.send(rounds.PlansChangedMsg{})
}

func TestAMissionIsOneRowThatUnfoldsInTheOrderOfItsTasks(t *testing.T) {
	d := newDesk(t, 80, 24, deskOptions{})
	tasks, missions, started := samplePlans()
	d.plan(tasks, missions)
	d.update(started)
	d.press("g")
	d.see("cache  ▸ 0/3  Make price lookups fast", "$0.42 of $5.00", "1 running · 2 waiting", "BACKLOG 2", "release has failed", "p pause")
	d.seeNo("lookup  Read")

	d.press("z")
	screen := d.screen()
	if table, lookup, docs := strings.Index(screen, "table  Add"), strings.Index(screen, "lookup  Read"), strings.Index(screen, "docs  Describe"); table < 0 || table > lookup || lookup > docs {
		t.Fatalf("the tasks are not in the order of their dependencies:\n%s", screen)
	}

	// The selection follows a task as it becomes a run.
	d.press("j", "j")
	d.see("p hold")
	tasks[1].State, tasks[1].Run = runtime.TaskStarted, tasks[1].ID
	d.plan(tasks, missions)
	d.update(artifacts.Run{ID: "l2ok", Name: "lookup", Mission: "cache", State: artifacts.Running, Created: noon, Changed: noon})
	d.press("p")
	d.sent("park l2ok")
}

func TestPlansFitEveryScreen(t *testing.T) {
	tasks, missions, started := samplePlans()
	for _, size := range [][2]int{{30, 8}, {45, 12}, {80, 24}, {100, 10}, {160, 45}} {
		d := newDesk(t, size[0], size[1], deskOptions{})
		d.plan(tasks, missions)
		d.update(started)
		for _, key := range strings.Fields("g enter J tab esc z j j t tab esc x n enter esc d A s c _ b b b Z Z * space G enter / esc ? esc") {
			d.press(key)
			d.checkFrame()
		}
	}
}

func TestATaskIsAddedEditedMovedAndStartedFromTheDashboard(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(request scripted.Request) scripted.Reply {
		return scripted.Reply{Text: "Did: " + request.UserTexts()[0]}
	})
	_, err := s.fleet.Backlog().Add(t.Context(), runtime.TaskSpec{Launch: runtime.LaunchSpec{Name: "first", Task: "Go first", Cwd: s.dir}, Hold: true})
	must(t, err)
	term := s.open(terminalOptions{})
	term.see("BACKLOG 1", "until you start it")

	term.press("nwork\rTidy up")
	term.see("Tidy up", "Gate")
	term.press(strings.Repeat("\x0e", 30) + "\x10\x10")
	term.see("no, launch it now")
	term.press("  \r")
	term.see("Added tidy-up to the backlog", "Task tidy-up")
	term.press("t the cart\r")
	term.see("Edited tidy-up", "Tidy up the cart")
	term.press("<")
	term.see("Moved tidy-up", "1 of 2")
	term.press("r")
	term.see("Did: Tidy up the cart")
	term.press("gx")
	term.see("Drop first?")
	term.press("y")
	term.see("Dropped first")
	if tasks, err := s.fleet.Backlog().List(); err != nil || tasks[0].Name != "tidy-up" || tasks[1].State != runtime.TaskDropped {
		t.Errorf("the backlog is %v, %v", tasks, err)
	}
}

// BenchmarkBacklogOnScreen takes in a backlog of which half is one mission, and moves the cursor in it.
func BenchmarkBacklogOnScreen(b *testing.B) {
	for _, count := range []int{100, 1_000, 10_000} {
		mission := runtime.Mission{Name: "big", Objective: "Do it all", State: runtime.MissionOpen, Total: count / 2}
		tasks := make([]runtime.Task, count)
		for i := range tasks {
			tasks[i] = runtime.Task{ID: fmt.Sprint("t", i), Name: fmt.Sprint("step-", i), Task: "Take the next step", State: runtime.TaskHeld}
			if i%2 == 0 {
				tasks[i].Mission, tasks[i].Depth = mission.Name, i
				mission.Tasks = append(mission.Tasks, tasks[i])
			}
		}
		d := newDesk(b, 160, 45, deskOptions{})
		b.Run(fmt.Sprint("change/", count), func(b *testing.B) {
			for b.Loop() {
				d.plan(tasks, []runtime.Mission{mission})
			}
		})
		b.Run(fmt.Sprint("key/", count), func(b *testing.B) {
			for b.Loop() {
				d.press("j")
			}
		})
	}
}
