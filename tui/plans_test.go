package tui

import (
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

func TestTheCursorStartsOnTheTopRowWhateverThePlans(t *testing.T) {
	d := newDesk(t, 160, 45, deskOptions{})
	d.fleet.tasks, d.fleet.missions, _ = samplePlans()
	asker := asking(sample("a5ks", "rates", artifacts.Running, 9, "Task", 0), 5, artifacts.Request{Kind: artifacts.Decision, Message: "Which?"})
	d.run(d.m.takeFirst(runtime.Update{Runs: []artifacts.Run{asker}}))
	if got := d.selected(); got != asker.ID {
		t.Errorf("the cursor is on %q:\n%s", got, d.screen())
	}
}

func TestTheApprovalOfAPlanShowsThePlanAndOffersNoAlways(t *testing.T) {
	d := newDesk(t, 160, 45, deskOptions{})
	planner := asking(sample("p1an", "cache-plan", artifacts.Running, 9, "Plan it", 0), 5, artifacts.Request{
		Kind: artifacts.Approval, Call: &artifacts.ToolCall{Name: "plan", Subject: "of mission cache"},
		Message: "Start the plan of mission cache?\n\n- table: Add a table", Options: []string{artifacts.Allow, artifacts.Deny},
	})
	d.update(planner)
	d.press("enter")
	d.wait(time.Second)
	d.see("Start the plan of mission cache?", "table: Add a table", "1 Allow this plan", "2 Deny")
	d.seeNo("Always", "plan call")
	d.press("1")
	d.sent("reply p1an-1 allow")

	request := planner.Requests[0]
	d.log(planner.ID, artifacts.Event{Request: &request},
		artifacts.Event{Answer: &artifacts.Answer{Request: request.ID, Text: artifacts.Allow}},
		artifacts.Event{Answer: &artifacts.Answer{Request: request.ID, Withdrawn: true}})
	d.change(planner.ID, func(run *artifacts.Run) { run.Requests, run.Attention = nil, "" })
	d.see("› allow")
	d.seeNo("withdrawn")
}

func TestPlansFitEveryScreen(t *testing.T) {
	tasks, missions, started := samplePlans()
	for _, size := range [][2]int{{30, 8}, {45, 12}, {80, 24}, {100, 10}, {160, 45}} {
		d := newDesk(t, size[0], size[1], deskOptions{})
		d.plan(tasks, missions)
		d.update(started)
		for key := range strings.FieldsSeq("g enter J tab esc z j j t tab esc x n enter esc d A s c _ b b b Z Z * space G enter / esc ? esc") {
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
	term.press(strings.Repeat("\x0e", 30) + "\x10\x10\x10")
	term.see("no, launch it now")
	term.press("  \x0e\x0e")
	term.see("no, unless its mission does")
	term.press(" \r")
	term.see("Added tidy-up to the backlog", "Task tidy-up", "its work joins the merge queue")
	term.press("t the cart\r")
	term.see("Edited tidy-up", "Tidy up the cart")
	term.press("<")
	term.see("Moved tidy-up", "1 of 2")
	term.press("r")
	term.see("Did: Tidy up the cart", "ENDED 1") // Until it has ended, the run is the top row.
	term.press("gx")
	term.see("Drop first?")
	term.press("y")
	term.see("Dropped first")
	if tasks, err := s.fleet.Backlog().List(); err != nil || tasks[0].Name != "tidy-up" || tasks[1].State != runtime.TaskDropped {
		t.Errorf("the backlog is %v, %v", tasks, err)
	}
}
