package runtime_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

const threeLanes = `
	const lanes = await runs.lanes(["a", "b", "c"].map((key, n) => ({key, stages: [
		{key: "one", agent: n == 1 ? "program" : "worker", task: "sh echo " + key + "1"},
		{key: "two", agent: n == 1 ? "scout" : "program", task: "say " + key + "2"},
		{key: "three", agent: "scout", task: "say " + key + "3"},
	]})));
	emit("lanes are over");
	const outputs = lanes.flatMap(lane => lane.stages.map(stage => stage.output.trim())).join(",");
	return (await runs.run("sum", {agent: "scout", task: "say " + outputs})).output;`

// killAfter kills a workflow's runner once its children have logged so many more events. It reports false if the workflow ends first.
func (w *world) killAfter(id string, more int64) bool {
	events := func() (count int64) {
		for _, child := range w.store().Children(id) {
			count += child.Run.Seq
		}
		return count
	}
	point := events() + more
	run := w.until(id, "is at the point of the kill", func(run artifacts.Run) bool { return run.AtRest() || run.PID != 0 && events() >= point })
	if !run.AtRest() {
		_ = syscall.Kill(run.PID, syscall.SIGKILL) // It may have just ended.
	}
	return w.until(id, "is at rest", artifacts.Run.AtRest).State == artifacts.Lost
}

func TestWorkflowSurvivesKillsAtRandomPoints(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorld(t, obedient)
			w.agent("program", `command: [sh, -c, "tail -n 1 | tee -a ran"]`)
			dice, id := rand.New(rand.NewPCG(seed, 0)), w.flow(threeLanes)
			// finished has the calls that each child had made by the time it was seen done.
			finished := map[string]int{}
			calls := func(task string) int { return w.callsFor(task) + strings.Count(w.read("ran"), task+"\n") }
			kills := 0
			for ; w.killAfter(id, 1+dice.Int64N(25)); kills++ {
				for _, child := range w.store().Children(id) {
					if _, seen := finished[child.Run.Task]; !seen && child.Run.State == artifacts.Done {
						finished[child.Run.Task] = calls(child.Run.Task)
					}
				}
				w.resumeFlow(id)
			}
			equal(t, "the output", w.rests(id, artifacts.Done).Output, "ran: a1,say a2,a3,sh echo b1,b2,b3,ran: c1,say c2,c3")
			for task, before := range finished {
				equal(t, "the calls for "+task, calls(task), before)
			}
			launches := map[string]int{}
			for _, child := range w.store().Children(id) {
				// A program that was killed cannot go on, and is the only child to be launched again.
				if child.Run.Driver != "command" || child.Run.State == artifacts.Done {
					launches[child.Run.Key]++
					equal(t, "the launches of "+child.Run.Key, launches[child.Run.Key], 1)
				}
			}
			equal(t, "the emits", strings.Count(w.notices(id), "lanes are over"), 1)
			t.Logf("%d kills", kills)
		})
	}
}

func TestParkedWorkflowReplaysOrderTimeAndDice(t *testing.T) {
	w := newWorld(t, obedient)
	id := w.flow(`
		const order = [], note = result => order.push(result.key, Math.random(), Date.now());
		const first = runs.run("first", {agent: "worker", task: "sh until [ -e one ]; do sleep 0.02; done"}).then(note);
		await runs.run("second", {agent: "scout", task: "say 2"}).then(note);
		emit("second is in");
		await first;
		await runs.run("last", {agent: "worker", task: "sh touch started; until [ -e two ]; do sleep 0.02; done\n" + order});
		return String(order);`)
	w.eventually("the second is in", func() bool { return strings.Contains(w.notices(id), "second is in") })
	w.write("one", "")
	w.appears("started")
	_, err := w.Park(w.ctx, id)
	w.must(err)
	last := w.childOf(id, "last")
	equal(t, "the child's state", last.State, artifacts.Parked)

	w.write("two", "")
	w.resumeFlow(id)
	run := w.rests(id, artifacts.Done)
	_, before, _ := strings.Cut(last.Task, "\n")
	equal(t, "what the script saw after the resume", run.Output, before)
	equal(t, "the children", w.keysOf(id), "first second last")
}

func TestResumeAfterFailureRetriesOnlyWhatFailed(t *testing.T) {
	var mended atomic.Bool
	w := newWorld(t, func(request scripted.Request) scripted.Reply {
		if mended.Load() && request.UserTexts()[0] == "fail" {
			return says("mended")
		}
		return obedient(request)
	})
	id := w.flow(`
		const both = await runs.all(["fail", "say good"].map(task => ({key: task, agent: "scout", task})));
		const after = await runs.run("after", {agent: "scout", task: "say after"});
		const sum = await runs.run("sum", {agent: "scout", task: "say [" + both[0].output + "]"});
		if (!both[0].ok) throw new Error("one failed");
		return sum.output;`)
	contains(t, w.rests(id, artifacts.Failed).Error.Message, "script:4: one failed")
	mended.Store(true)
	w.resumeFlow(id)
	equal(t, "the output", w.rests(id, artifacts.Done).Output, "[mended]")
	equal(t, "the calls of the children that had passed", w.callsFor("say good")+w.callsFor("say after"), 2)
	equal(t, "the children", w.keysOf(id), "fail say good after sum sum")
}

func TestWorkflowWaitsForAChildThatIsParkedByItself(t *testing.T) {
	w := newWorld(t, obedient)
	id := w.flow(`return (await runs.run("a", {agent: "scout", task: "hold"})).output`)
	w.sent("hold")
	child := w.childOf(id, "a").ID
	_, err := w.Park(w.ctx, child)
	w.must(err)
	equal(t, "the workflow's state", w.get(id).State, artifacts.Running)
	_, err = w.Resume(w.ctx, child, runtime.ResumeSpec{Text: "say abroad"})
	w.must(err)
	equal(t, "the output", w.rests(id, artifacts.Done).Output, "abroad")
}

func TestKilledWorkflowIsLostWithItsChildren(t *testing.T) {
	var revived atomic.Bool
	w := newWorld(t, func(request scripted.Request) scripted.Reply {
		if revived.Load() {
			return says("back")
		}
		return obedient(request)
	}, "  concurrency: 1")
	id := w.flow(`return (await runs.all(["working", "queued"].map(key => ({key, agent: "scout", task: "hold"})))).map(r => r.output)`)
	w.sent("hold")
	equal(t, "the second child's state", w.childOf(id, "queued").State, artifacts.Queued)
	updates, err := w.Watch(w.ctx)
	w.must(err)
	waited := make(chan runtime.WaitResult, 1)
	go func() {
		result, _ := w.Wait(w.ctx, runtime.WaitSpec{Refs: []string{id}}) // An error leaves no runs.
		waited <- result
	}()
	w.must(syscall.Kill(w.get(id).PID, syscall.SIGKILL))
	lost := map[string]bool{}
	for update := range updates {
		for _, run := range update.Runs {
			if run.State == artifacts.Lost {
				lost[run.ID] = true
			}
		}
		if len(lost) == 3 {
			break
		}
	}
	equal(t, "the runs shown as lost", len(lost), 3)
	equal(t, "what wait saw", (<-waited).Runs[0].State, artifacts.Lost)
	w.rests(w.start("say the slot is free"), artifacts.Done)
	revived.Store(true)
	w.resumeFlow(id)
	equal(t, "the output", w.rests(id, artifacts.Done).Output, `["back","back"]`)
}

func TestStopReachesEveryDescendantOfAWorkflow(t *testing.T) {
	w := newWorld(t, obedient)
	id := w.flow(`await runs.run("inner", {workflow: "parallel", args: {tasks: ["hold"]}})`)
	w.sent("hold")
	_, err := w.Stop(w.ctx, id)
	w.must(err)
	below := w.store().Descendants(id)
	equal(t, "the descendants", len(below), 2)
	for _, status := range below {
		equal(t, "the state of "+status.Run.Key, status.Run.State, artifacts.Stopped)
	}
}

func TestChildThatTheJournalLacksIsFoundByItsKey(t *testing.T) {
	w := newWorld(t, obedient)
	w.agent("program", `command: [sh, -c, "echo >> ran; until [ -e go ]; do sleep 0.02; done; echo ok"]`)
	id := w.flow(`await runs.all([{key: "p", agent: "program", task: "x"}, {key: "s", agent: "scout", task: "hold"}])`)
	journal := filepath.Join(w.store().Dir(id), "driver", "journal.jsonl")
	w.appears("ran")
	w.sent("hold")
	w.killRunner(id)
	origin, _, _ := strings.Cut(w.read(journal), "\n")
	w.write(journal, origin+"\n")

	// The killed program is replaced. Its first run stays out of the journal, and must not be taken for the second.
	w.write("go", "")
	w.resumeFlow(id)
	w.eventually("the program's result is recorded", func() bool { return strings.Contains(w.read(journal), `"settled"`) })
	w.killRunner(id)
	kept, _, _ := strings.Cut(w.read(journal), `{"settled"`)
	w.write(journal, kept)
	w.resumeFlow(id)
	_, err := w.Stop(w.ctx, w.childOf(id, "s").ID)
	w.must(err)
	w.rests(id, artifacts.Done)
	equal(t, "the children", w.keysOf(id), "p s p")
}
