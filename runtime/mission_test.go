package runtime_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func (w *world) newMission(spec runtime.MissionSpec) runtime.CreatedMission {
	w.t.Helper()
	spec.Name, spec.Objective, spec.Defaults.Cwd = "cache", "Make prices fast", w.dir
	created, err := w.Missions().Create(w.ctx, spec)
	w.must(err)
	return created
}

// missionIs returns the mission once it is in this state.
func (w *world) missionIs(state runtime.MissionState) (mission runtime.Mission) {
	w.t.Helper()
	w.eventually("the mission is "+string(state), func() bool {
		var err error
		mission, err = w.Missions().Show("cache")
		w.must(err)
		return mission.State == state
	})
	return mission
}

func (w *world) steers(_ runtime.Mission, err error) {
	w.t.Helper()
	w.must(err)
}

func ofMission(spec *runtime.LaunchSpec) { spec.Mission = "cache" }

func TestAMissionTellsItsAgentsWhatWasDecidedAndOutlivesPrune(t *testing.T) {
	c := newBacklog(t)
	notes := filepath.Join(c.home, "notes")
	c.configure(fmt.Sprintf("notify:\n  command: %q", `grep mission_done >> "$MUSTER_HOME/notes"`))
	c.newMission(runtime.MissionSpec{Defaults: runtime.LaunchSpec{Model: "local/big"}})
	beside := c.start("sh touch started; until [ -e go ]; do sleep 0.02; done", ofMission)
	c.appears("started")
	c.add("asks", "ask Redis or memory?", inMission("cache"))
	c.add("writes", "sh echo x > x.txt", inMission("cache"), after("asks"))
	_, err := c.Reply(c.ctx, c.asks("asks").ID, "Memory")
	c.must(err)
	c.finishes("writes")
	contains(t, c.sent("sh echo x").Text(), "Make prices fast", "Question: Redis or memory?", "Answer: Memory")
	c.write("go", "")
	contains(t, c.rests(beside, artifacts.Done).Output, "has made these decisions")

	commit := c.applies(runtime.ApplySpec{Commit: true}, "writes").Commit
	c.eventually("it is announced", func() bool { return c.read(notes) != "" })
	pruned, err := c.Prune(c.ctx, runtime.PruneSpec{})
	c.must(err)
	equal(t, "the runs that were pruned", len(pruned.Deleted), 3)
	_, err = c.RunDue(c.ctx)
	c.must(err)
	mission := c.missionIs(runtime.MissionDone)
	equal(t, "its summary", mission.Summary(), "mission cache (Make prices fast) is done: 2 of 2 tasks finished, 1 commit, 1 decision, $0.06")
	equal(t, "its link", mission.Links[0].Commit, commit)
	equal(t, "its runs", len(mission.Runs), 3)
	equal(t, "the notifications", strings.Count(c.read(notes), "\n"), 1)
	contains(t, c.read(notes), "2 of 2 tasks finished")
}

func TestAtItsBudgetAMissionParksAndStartsNothing(t *testing.T) {
	c := newBacklog(t)
	c.newMission(runtime.MissionSpec{MaxCost: 0.03, Defaults: runtime.LaunchSpec{Model: "local/big"}})
	c.add("first", "sh touch first", inMission("cache"))
	c.add("second", "sh touch second", inMission("cache"), after("first"))
	parked := c.rests(c.taskIs("second", runtime.TaskStarted).Run, artifacts.Parked)
	contains(t, parked.Error.Message, "mission cache has used $0.03 of $0.03", "muster mission resume cache --max-cost N")
	equal(t, "its need", parked.Needs(), artifacts.NeedBudget)
	equal(t, "a new task", c.add("third", "say third", inMission("cache")).State, runtime.TaskBlocked)
	_, err := c.tryStart("say more", ofMission)
	c.refused(err, "has used $0.03")
	_, err = c.Resume(c.ctx, "second", runtime.ResumeSpec{})
	c.refused(err, "has used $0.03")
	_, err = c.Missions().Resume(c.ctx, "cache", 0)
	c.refused(err, "--max-cost N")
	c.rests(c.start("say outside"), artifacts.Done)

	c.steers(c.Missions().Resume(c.ctx, "cache", 1))
	equal(t, "what it cost", c.missionIs(runtime.MissionDone).Spending(), "$0.05 of $1.00")
}

func TestABudgetThatEndsBetweenTasksIsAnnouncedOnce(t *testing.T) {
	c := newBacklog(t)
	notes := filepath.Join(c.home, "notes")
	c.configure(fmt.Sprintf("notify:\n  command: %q", `grep '"event":"mission_' >> "$MUSTER_HOME/notes"`))
	c.newMission(runtime.MissionSpec{MaxCost: 0.01, Defaults: runtime.LaunchSpec{Model: "local/big"}})
	c.add("first", "say one", inMission("cache"))
	c.add("second", "say two", inMission("cache"), after("first"))
	c.eventually("it is announced", func() bool { return c.read(notes) != "" })
	c.add("third", "say three", inMission("cache"))
	c.steers(c.Missions().Resume(c.ctx, "cache", 1))
	c.eventually("it is done", func() bool { return strings.Contains(c.read(notes), "mission_done") })
	contains(t, c.read(notes), "1 of 2 tasks finished, $0.01 of $0.01; its tasks wait for a higher budget")
	equal(t, "how often", strings.Count(c.read(notes), "mission_at_budget"), 1)
}

func TestAMissionPausesResumesAndCloses(t *testing.T) {
	c := newBacklog(t)
	c.newMission(runtime.MissionSpec{})
	c.add("slow", "sh until [ -e \"$HOME/go\" ]; do sleep 0.02; done", inMission("cache"))
	c.sent("until")
	c.steers(c.Missions().Pause(c.ctx, "cache"))
	equal(t, "the need of a paused run", c.rests("slow", artifacts.Parked).Needs(), "")
	equal(t, "why a task waits", c.add("quick", "say quick", inMission("cache")).Reason, "mission cache is paused")
	c.add("never", "say never", inMission("cache"), held)

	c.write("../go", "")
	c.steers(c.Missions().Resume(c.ctx, "cache", 0))
	c.finishes("slow")
	c.finishes("quick")
	c.missionIs(runtime.MissionOpen)
	c.steers(c.Missions().Close(c.ctx, "cache"))
	c.taskIs("never", runtime.TaskDropped)
	_, err := c.Backlog().Add(c.ctx, c.taskSpec("", "say late", inMission("cache")))
	c.refused(err, "is closed")
}

// plans is a planner whose first plan has a cycle, and who adds a task when a plan is turned down.
func plans(request scripted.Request) scripted.Reply {
	const two = `{"name": "use", "task": "sh cat table", "after": ["table"]}, {"name": "table", "task": "sh echo planned > table"}`
	switch text := request.Text(); {
	case !strings.HasPrefix(text, "Plan the mission"):
		return obedient(request)
	case strings.Contains(text, "turned the plan down: add docs"):
		return says(`{"tasks": [` + two + `, {"name": "docs", "task": "say docs"}]}`)
	case strings.Contains(text, "cycle"):
		return says(`{"tasks": [` + two + `]}`)
	default:
		return says(`{"tasks": [{"name": "a", "task": "x", "after": ["b"]}, {"name": "b", "task": "y", "after": ["a"]}]}`)
	}
}

func TestAPlanIsHeldUntilOneApproval(t *testing.T) {
	c := checkoutOf(newWorld(t, plans))
	planner := c.newMission(runtime.MissionSpec{Plan: true}).Planner
	first := c.asks(planner)
	contains(t, first.Message, "- table", "- use", "(after table)")
	equal(t, "what is on offer", fmt.Sprint(first.Choices(), first.Covers, first.Project), fmt.Sprint([]string{"allow", "deny"}, "", ""))
	_, err := c.Reply(c.ctx, first.ID, "deny add docs")
	c.must(err)
	second := c.until(planner, "asks again", func(run artifacts.Run) bool { return len(run.Requests) == 1 && run.Requests[0].ID != first.ID }).Requests[0]
	equal(t, "the count of tasks", len(c.tasks()), 3)
	c.taskIs("docs", runtime.TaskHeld)

	c.must(c.edit("table", func(spec *runtime.TaskSpec) { spec.Launch.Task = "sh echo edited > table" }))
	c.killRunner(planner)
	_, err = c.Reply(c.ctx, second.ID, "allow")
	c.must(err)
	equal(t, "what the last task saw", c.finishes("use").Output, "ran: edited")
	equal(t, "its tasks", c.missionIs(runtime.MissionDone).Total, 3)
}

func TestResumingAMissionApprovesItsPlan(t *testing.T) {
	c := checkoutOf(newWorld(t, plans))
	planner := c.newMission(runtime.MissionSpec{Plan: true}).Planner
	c.asks(planner)
	c.steers(c.Missions().Resume(c.ctx, "cache", 0))
	c.missionIs(runtime.MissionDone)
	c.rests(planner, artifacts.Done)
}

func TestAScriptsStateIsRememberedAndReplayed(t *testing.T) {
	w := newWorld(t, obedient)
	w.newMission(runtime.MissionSpec{})
	const script = `
		const count = (await state.get("count")) ?? 0;
		await state.set("count", count + 1);
		if (goal) await runs.run("child", {agent: "worker", task: goal});
		state.set("last", {count});
		return [count, await state.get("nothing") === undefined].join(" ");`
	launch := func(script, goal string) string {
		return w.flowOf(runtime.WorkflowSpec{Script: script, Goal: goal, Defaults: runtime.LaunchSpec{Mission: "cache"}})
	}
	slow := launch(script, "sh touch started; until [ -e go ]; do sleep 0.02; done")
	w.appears("started")
	contains(t, w.sent("touch started").Text(), "Make prices fast")
	w.killRunner(slow)
	equal(t, "what the second saw", w.rests(launch(script, ""), artifacts.Done).Output, "1 true")
	w.write("go", "")
	_, err := w.Resume(w.ctx, slow, runtime.ResumeSpec{})
	w.must(err)
	equal(t, "what the first saw on its replay", w.rests(slow, artifacts.Done).Output, "0 true")
	w.rests(launch(`state.set("unawaited", 7)`, ""), artifacts.Done)
	read := launch(`return JSON.stringify([await state.get("count"), await state.get("last"), await state.get("unawaited")])`, "")
	equal(t, "the state", w.rests(read, artifacts.Done).Output, `[2,{"count":0},7]`)

	contains(t, w.rests(launch(`await state.set("big", "x".repeat(256 * 1024))`, ""), artifacts.Failed).Error.Message, "256 KiB")
	contains(t, w.rests(w.flowOf(runtime.WorkflowSpec{Script: `await state.get("a")`}), artifacts.Failed).Error.Message, "--mission NAME")
}
