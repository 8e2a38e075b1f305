package runtime_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// delegates is a reply that calls a parent's tool.
func delegates(tool, args string, values ...any) scripted.Reply {
	return scripted.Reply{Calls: []scripted.Call{{Name: tool, Args: fmt.Sprintf(args, values...)}}}
}

// startBoss launches an agent with these lines of front matter on the task "boss".
func (w *world) startBoss(budget artifacts.Budget, fields ...string) string {
	w.t.Helper()
	w.agent("boss", fields...)
	return w.start("boss", func(spec *runtime.LaunchSpec) { spec.Agent, spec.Budget = "boss", budget })
}

// resultsOf returns what a run's tools gave it.
func (w *world) resultsOf(id string) []string {
	var results []string
	for _, event := range w.events(id) {
		if event.ToolEnd != nil && !event.Inherited {
			results = append(results, event.ToolEnd.Output)
		}
	}
	return results
}

func TestBuiltinParentWaitsForAChildWithOneSlot(t *testing.T) {
	w := newWorld(t, byTask(scripts{
		"boss":  steps(delegates("launch", `{"agent":"worker","task":"child"}`), delegates("wait", `{}`), says("Both done.")),
		"child": steps(bash("sleep 0.1"), says("Child done.")),
	}), "  concurrency: 1")
	id := w.startBoss(artifacts.Budget{}, "allowNestedSubagents: true")
	w.rests(id, artifacts.Done)
	equal(t, "the child's answer", readTold(w.resultsOf(id)[1]).Runs[0].Output, "Child done.")
	contains(t, string(w.sent("boss").Body), "Delegate a task", "scout: Explores")
	equal(t, "an agent without subagent can launch", slices.Contains(w.sent("sleep 0.1").Tools, "launch"), false)
}

func TestBuiltinParentKnowsAfterAParkAndACrashWhatItWasGiven(t *testing.T) {
	w := newWorld(t, byTask(scripts{
		"boss": func(request scripted.Request) scripted.Reply {
			if strings.Contains(request.Text(), "Slow done.") {
				return says("All done.")
			}
			return steps(delegates("launch", `{"agent":"worker","task":"quick"}`), delegates("launch", `{"agent":"worker","task":"slow"}`), delegates("wait", `{}`))(request)
		},
		"quick": steps(says("Quick done.")),
		"slow": func(request scripted.Request) scripted.Reply {
			if strings.Contains(request.Text(), "FINISH") {
				return says("Slow done.")
			}
			return holds("Working")
		},
	}))
	id := w.startBoss(artifacts.Budget{}, "allowNestedSubagents: true")
	waitsAgain := func(calls int) {
		w.until(id, "waits again", func(run artifacts.Run) bool { return run.ToolCalls == calls && run.State == artifacts.Running })
	}
	waitsAgain(4)
	slow := readTold(w.resultsOf(id)[1]).ID
	w.park(id)
	w.rests(slow, artifacts.Parked)
	w.resume(id, runtime.ResumeSpec{})
	waitsAgain(5)
	w.killRunner(id)
	w.resume(id, runtime.ResumeSpec{})
	waitsAgain(6)
	w.steer(slow, "FINISH", artifacts.ModeNow)
	w.rests(id, artifacts.Done)
	equal(t, "times that the first result was given", strings.Count(strings.Join(w.resultsOf(id), ""), "Quick done."), 1)
	equal(t, "children", len(w.store().Children(id)), 2)
}

func TestBuiltinParentLeavesItsWaitForASteerAndTakesItsChildAlong(t *testing.T) {
	w := newWorld(t, byTask(scripts{
		"boss":  steps(delegates("launch", `{"agent":"worker","task":"child"}`), delegates("wait", `{}`), says("Giving up.")),
		"child": steps(holds("Working")),
	}))
	id := w.startBoss(artifacts.Budget{}, "allowNestedSubagents: true")
	w.until(id, "waits", func(run artifacts.Run) bool { return run.ToolCalls == 2 })
	w.steer(id, "give up", artifacts.ModeSteer)
	w.rests(id, artifacts.Done)
	contains(t, w.resultsOf(id)[1], "a message has come")
	w.rests(readTold(w.resultsOf(id)[0]).ID, artifacts.Stopped)
}

func TestBuiltinParentReachesOnlyItsDescendants(t *testing.T) {
	var request atomic.Value
	w := newWorld(t, byTask(scripts{
		"stranger": steps(question("Which?")),
		"boss": func(r scripted.Request) scripted.Reply {
			return steps(
				delegates("status", `{"id":"stranger"}`), delegates("wait", `{"ids":["stranger"]}`), delegates("control", `{"id":"stranger","action":"stop"}`),
				delegates("reply", `{"request":%q,"text":"this"}`, request.Load()), delegates("status", `{}`),
				delegates("workflow", `{"script":"await runs.run('a', {resume: 'stranger', task: 'go on'})"}`), delegates("wait", `{}`), says("Done."))(r)
		},
	}))
	stranger := w.start("stranger", func(spec *runtime.LaunchSpec) { spec.Name = "stranger" })
	request.Store(w.asks(stranger).ID)
	id := w.startBoss(artifacts.Budget{}, "tools: read, subagent")
	w.rests(id, artifacts.Done)
	results := w.resultsOf(id)
	for _, result := range results[:4] {
		contains(t, result, "none of the runs below you")
	}
	equal(t, "its list", results[4], "[]")
	contains(t, results[6], "is not below the agent")
	equal(t, "the stranger's requests", len(w.get(stranger).Requests), 1)
}

func TestBuiltinParentsDescendantsNeverHaveMoreThanIt(t *testing.T) {
	w := newWorld(t, byTask(scripts{
		"boss": steps(
			delegates("launch", `{"agent":"worker","task":"child","name":"first"}`), delegates("wait", `{}`),
			delegates("control", `{"id":"first","action":"fork"}`),
			delegates("workflow", `{"script":"return (await runs.run('a', {agent: 'worker', task: 'child', turnBudget: 500, output: 'saved.md'})).output"}`),
			delegates("wait", `{"all":true}`),
			delegates("launch", `{"agent":"worker","task":"child","gate":"touch gated"}`),
			delegates("launch", `{"agent":"worker","task":"child","cwd":".."}`),
			delegates("launch", `{"agent":"program","task":"child"}`),
			delegates("workflow", `{"script":"await runs.run('a', {agent: 'worker', task: 'child', gate: 'touch gated'})"}`), delegates("wait", `{}`),
			says("Done.")),
		"child": steps(scripted.Tool("read", map[string]string{"path": "secret.txt"}), says("Child done.")),
	}))
	w.write("secret.txt", "HIDDEN")
	w.agent("program", "driver: command", "command: [touch, gated]")
	id := w.startBoss(artifacts.Budget{MaxTurns: 50}, "tools: read, ls, subagent", `permission: {read: {"secret*": deny}}`)
	w.rests(id, artifacts.Done)

	results := w.resultsOf(id)
	contains(t, results[0], "it goes without", "bash")
	contains(t, results[5], "no bash")
	contains(t, results[6], "cannot start a run in")
	contains(t, results[7], "no bash")
	contains(t, results[9], "no bash")
	equal(t, "the file that a script named", w.read("saved.md"), "")
	workers := slices.DeleteFunc(w.store().Descendants(id), func(status artifacts.Status) bool { return status.Run.Agent != "worker" })
	equal(t, "a child, a fork and a workflow's child", len(workers), 3)
	for _, worker := range workers {
		equal(t, "limits", fmt.Sprint(worker.Launch.Agent.Tools, worker.Launch.Budget.MaxTurns), "[read ls] 50")
	}
	for _, request := range w.model.Requests() {
		lacks(t, request.Text(), "HIDDEN")
		equal(t, "bash is offered", slices.Contains(request.Tools, "bash"), false)
	}
}

func TestBuiltinParentsChildMayStartFromItsConversation(t *testing.T) {
	w := newWorld(t, func(request scripted.Request) scripted.Reply {
		if texts := request.UserTexts(); strings.Contains(texts[len(texts)-1], "child") {
			return says(fmt.Sprint("Saw the parent: ", texts[0] == "boss"))
		}
		return steps(
			delegates("launch", `{"agent":"heir","task":"child"}`), delegates("wait", `{}`),
			delegates("launch", `{"agent":"heir","task":"child","context":"fresh"}`), delegates("wait", `{}`), says("Done."))(request)
	})
	w.agent("heir", "defaultContext: fork")
	id := w.startBoss(artifacts.Budget{}, "allowNestedSubagents: true")
	w.rests(id, artifacts.Done)
	contains(t, w.resultsOf(id)[1], "Saw the parent: true")
	contains(t, w.resultsOf(id)[3], "Saw the parent: false")
}

func TestRunawayTreeParksAtItsBudget(t *testing.T) {
	w := newWorld(t, func(request scripted.Request) scripted.Reply {
		launch := scripted.Call{Name: "launch", Args: `{"agent":"boss","task":"more"}`}
		calls := []scripted.Call{launch, launch, launch}
		if !strings.Contains(request.Text(), "limits.max_depth") {
			calls = append(calls, scripted.Call{Name: "wait", Args: `{"timeout":0.5}`})
		}
		return scripted.Reply{Calls: calls}
	}, "  concurrency: 4")
	const calls = 60
	id := w.startBoss(artifacts.Budget{MaxCost: calls * 0.01}, "model: local/big", "tools: subagent")
	equal(t, "code", w.rests(id, artifacts.Parked).Error.Code, artifacts.CodeBudget)
	made := len(w.model.Requests())
	if made < calls || made > calls+4 {
		t.Fatalf("the tree made %d calls, want %d and at most one more for each slot", made, calls)
	}
	w.sent("limits.max_depth")
	for _, below := range w.store().Descendants(id) {
		if !below.Run.AtRest() || len(below.Launch.Ancestors) > 2 {
			t.Fatalf("run %s is %s, below %v", below.Run.ID, below.Run.State, below.Launch.Ancestors)
		}
	}
	_, err := w.Resume(w.ctx, id, runtime.ResumeSpec{})
	w.refused(err, "--max-cost")
	equal(t, "calls after the park", len(w.model.Requests()), made)
}
