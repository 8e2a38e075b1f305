package runtime_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

var looks = scripted.Tool("ls", struct{}{})

func TestARunParksAtItsBudgetAndGoesOnWithAHigherOne(t *testing.T) {
	for flag, test := range map[string]struct {
		first, higher artifacts.Budget
		calls         int
	}{
		"--max-cost":       {artifacts.Budget{MaxCost: 0.05}, artifacts.Budget{MaxCost: 1}, 5},
		"--max-tokens":     {artifacts.Budget{MaxTokens: 5000}, artifacts.Budget{MaxTokens: 1e6}, 5},
		"--max-turns":      {artifacts.Budget{MaxTurns: 5}, artifacts.Budget{MaxTurns: 50}, 5},
		"--max-tool-calls": {artifacts.Budget{MaxToolCalls: 5}, artifacts.Budget{MaxToolCalls: 50}, 6},
	} {
		t.Run(flag, func(t *testing.T) {
			w := newWorld(t, steps(looks, looks, looks, looks, looks, looks, looks, says("Done.")))
			id := w.start("task", func(spec *runtime.LaunchSpec) { spec.Budget = test.first })
			run := w.rests(id, artifacts.Parked)
			equal(t, "the code", run.Error.Code, artifacts.CodeBudget)
			contains(t, run.Error.Message, "muster resume "+id+" "+flag)
			equal(t, "the count of calls", len(w.model.Requests()), test.calls)
			equal(t, "the tools that ran", run.ToolCalls, 5)
			equal(t, "the warnings", strings.Count(w.lastRequest().Text(), "Wrap up"), 1)

			_, err := w.Resume(w.ctx, id, runtime.ResumeSpec{})
			w.refused(err, flag)
			w.resume(id, runtime.ResumeSpec{Budget: test.higher})
			w.rests(id, artifacts.Done)
			texts := w.lastRequest().UserTexts()
			contains(t, texts[len(texts)-1], "Set aside the word to wrap up")
		})
	}
}

func TestTheLaunchBeatsTheAgentWhichBeatsTheSettings(t *testing.T) {
	w := newWorld(t, steps(looks), "  max_turns: 2")
	w.agent("patient", "turnBudget: 3")
	for want, change := range map[int]func(*runtime.LaunchSpec){
		2: func(*runtime.LaunchSpec) {},
		3: func(spec *runtime.LaunchSpec) { spec.Agent = "patient" },
		4: func(spec *runtime.LaunchSpec) { spec.Agent, spec.Budget.MaxTurns = "patient", 4 },
	} {
		equal(t, "the turns", w.rests(w.start("task", change), artifacts.Parked).Turns, want)
	}
}

func TestOneDailyBudgetParksEightRunningAgents(t *testing.T) {
	const agents, limitInCalls = 8, 30
	var together sync.WaitGroup
	together.Add(agents)
	w := newWorld(t, func(request scripted.Request) scripted.Reply {
		if len(request.Results()) == 0 {
			together.Done()
			together.Wait()
		}
		return looks
	}, "  daily_cost: 0.30")
	var ids []string
	for range agents {
		ids = append(ids, w.start("task"))
	}
	for _, id := range ids {
		contains(t, w.rests(id, artifacts.Parked).Error.Message, "limits.daily_cost")
	}
	calls := len(w.model.Requests())
	if calls < limitInCalls || calls >= limitInCalls+agents {
		t.Errorf("there were %d calls, want %d and at most one more for each other run", calls, limitInCalls)
	}
	report, err := w.Cost(runtime.CostSpec{Dir: w.dir})
	w.must(err)
	equal(t, "today's cost", fmt.Sprintf("%.2f", report.Today.CostUSD), fmt.Sprintf("%.2f", float64(calls)/100))
	equal(t, "what is left", *report.LeftUSD, 0)

	together.Add(1)
	launched, err := w.tryStart("task", func(spec *runtime.LaunchSpec) { spec.Model, spec.Budget.MaxTurns = "local/free", 2 })
	w.must(err)
	contains(t, strings.Join(launched.Notes, "\n"), "outside limits.daily_cost")
	equal(t, "the turns of a run with no price", w.rests(launched.Run.ID, artifacts.Parked).Turns, 2)
}

func TestARunParksAfterItsWorkTime(t *testing.T) {
	w := newWorld(t, steps(waitsFor("never")), "  work_time: 300ms")
	run := w.rests(w.start("task"), artifacts.Parked)
	equal(t, "the code", run.Error.Code, artifacts.CodeBudget)
	contains(t, run.Error.Message, "limits.work_time")
}

func TestAToolBudgetNudgesThenBlocksAndLetsTheAnswerFinish(t *testing.T) {
	w := newWorld(t, steps(looks, looks, looks, scripted.Tool("write", map[string]string{"path": "made", "content": "yes"}), says("The report.")))
	w.agent("thrifty", "toolBudget: {soft: 1, hard: 2, block: [ls]}", "output: notes/report.md")
	w.rests(w.start("task", func(spec *runtime.LaunchSpec) { spec.Agent = "thrifty" }), artifacts.Done)
	contains(t, w.model.Requests()[1].Text(), "Wrap up")
	contains(t, w.lastRequest().Results()[2], "budget of tool calls")
	equal(t, "the file of a tool that is not blocked", w.read("made"), "yes")
	equal(t, "the saved answer", w.read("notes/report.md"), "The report.\n")
}

func TestTheHookHearsOfEachEventOnce(t *testing.T) {
	const key = "sk-ant-api03-abcdefghijklmnopqrstuvwxyz0123456789"
	w := newWorld(t, steps(question("Use "+key+"?"), waitsFor("never"), says("Done.")), `notify: {command: 'cat >>"$MUSTER_HOME/heard"'}`)
	for range 2 {
		_, err := w.Watch(w.ctx)
		w.must(err)
	}
	heard := func(count int) {
		w.eventually("the hook has run", func() bool { return strings.Count(w.read(w.home+"/heard"), "\n") >= count })
	}
	id := w.start("task")
	heard(1)
	w.reply(id, "no")
	w.appears("started")
	w.killRunner(id)
	heard(2)
	w.resume(id, runtime.ResumeSpec{})
	heard(3)

	var events []string
	for line := range strings.Lines(w.read(w.home + "/heard")) {
		var note struct {
			Event, Message string
			Run            artifacts.Run
		}
		w.must(json.Unmarshal([]byte(line), &note))
		equal(t, "the run", note.Run.ID, id)
		contains(t, note.Message, id+" (task) ")
		lacks(t, line, key)
		events = append(events, note.Event)
	}
	equal(t, "the events", fmt.Sprint(events), "[request lost done]")
}

func TestBudgetsHoldOnAServerThatSendsNoUsage(t *testing.T) {
	silent := looks
	silent.Usage = &scripted.Usage{}
	w := newWorld(t, steps(silent))
	run := w.rests(w.start("task", func(spec *runtime.LaunchSpec) { spec.Budget.MaxCost = 0.001 }), artifacts.Parked)
	equal(t, "the turns", run.Turns, 1)
	equal(t, "the cost is an estimate", run.Usage.Estimate, true)
}

func TestRefusedCallsCountAgainstTheBudget(t *testing.T) {
	w := newWorld(t, steps(scripted.Tool("read", map[string]int{"path": 7})))
	run := w.rests(w.start("task", func(spec *runtime.LaunchSpec) { spec.Budget.MaxToolCalls = 3 }), artifacts.Parked)
	equal(t, "the turns", run.Turns, 4)
}

func TestNewLimitsReachTheRunsThatAreUnderWay(t *testing.T) {
	w := newWorld(t, byTask(scripts{"looper": steps(bash("touch started; sleep 0.02"))}), "  concurrency: 1")
	looper := w.start("looper")
	w.appears("started")
	queued := w.start("queued")
	w.until(queued, "has a runner", func(run artifacts.Run) bool { return run.PID != 0 })
	w.configure("  concurrency: 2")
	w.rests(queued, artifacts.Done)
	w.configure("  daily_cost: 0.01")
	contains(t, w.rests(looper, artifacts.Parked).Error.Message, "daily_cost")
}

func TestARunThatStartsNearTheDailyLimitIsNotToldToWrapUp(t *testing.T) {
	w := newWorld(t, steps(looks), "  daily_cost: 0.10")
	w.rests(w.start("first", func(spec *runtime.LaunchSpec) { spec.Budget.MaxTurns = 9 }), artifacts.Parked)
	launched, err := w.tryStart("second")
	w.must(err)
	contains(t, strings.Join(launched.Notes, "\n"), "$0.09 of $0.10")
	w.rests(launched.Run.ID, artifacts.Parked)
	equal(t, "what it was sent", fmt.Sprint(w.lastRequest().UserTexts()), "[second]")
}

func TestAParentsTimeStandsStillWhileItsChildWaitsForAPerson(t *testing.T) {
	const timeout = 5 * time.Second
	w := newWorld(t, byTask(scripts{
		"boss":  steps(scripted.Tool("launch", map[string]string{"agent": "worker", "task": "child"}), scripted.Tool("wait", struct{}{}), scripted.Tool("wait", struct{}{}), says("Done.")),
		"child": steps(bash("touch made"), says("Done.")),
	}), "permissions: {bash: ask}")
	w.agent("boss", "tools: [subagent, read, grep, find, ls, bash, edit, write, contact_supervisor]")
	id := w.start("boss", func(spec *runtime.LaunchSpec) { spec.Agent, spec.Timeout = "boss", timeout })
	w.eventually("the child's request is older than the timeout", func() bool {
		open, _ := w.Requests()
		return len(open) > 0 && time.Since(open[0].Asked) > timeout || w.get(id).AtRest()
	})
	w.reply(id, "allow")
	w.rests(id, artifacts.Done)
}
