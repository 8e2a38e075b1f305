package runtime_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func TestDoneIsEarned(t *testing.T) {
	for name, test := range map[string]struct {
		last scripted.Reply
		code artifacts.ErrorCode
		says string
	}{
		"empty":         {says(" \n"), artifacts.CodeNoAnswer, "empty"},
		"thinking only": {scripted.Reply{Thinking: "Hmm", Length: true}, artifacts.CodeNoAnswer, "limit"},
		"cut text":      {scripted.Reply{Text: "The ans", Length: true}, artifacts.CodeNoAnswer, "limit"},
		"refused key":   {scripted.Reply{Status: 401, Text: "bad key"}, artifacts.CodeProvider, "bad key"},
		"outage":        {scripted.Reply{Status: 503, Text: "down"}, artifacts.CodeProvider, "after 5 retries"},
	} {
		t.Run(name, func(t *testing.T) {
			first := bash("echo output")
			first.Text = "Earlier text."
			w := newWorld(t, steps(first, test.last))
			run := w.rests(w.start("task"), artifacts.Failed)
			equal(t, "the code", run.Error.Code, test.code)
			contains(t, run.Error.Message, test.says)
			equal(t, "the output", run.Output, "")
		})
	}
}

func TestFailedCallsStandBesideTheAnswer(t *testing.T) {
	w := newWorld(t, steps(bash("echo broken >&2; exit 2"), scripted.Tool("read", map[string]int{"path": 7}), says("All is well.")))
	run := w.rests(w.start("task"), artifacts.Done)
	equal(t, "the failed tools", run.FailedTools, 2)
	contains(t, run.ToolErrors[0].Error, "broken")
	equal(t, "the usage", fmt.Sprintf("%d %d %.2f", run.Usage.Input, run.Usage.Output, *run.Usage.CostUSD), "3000 150 0.03")
}

// inTurn is a script that gives its replies in the order of the calls. It repeats the last.
func inTurn(replies ...scripted.Reply) func(scripted.Request) scripted.Reply {
	var calls atomic.Int32
	return func(scripted.Request) scripted.Reply { return replies[min(int(calls.Add(1)), len(replies))-1] }
}

func limited(seconds string) scripted.Reply {
	return scripted.Reply{Status: 429, Text: "slow down", Header: http.Header{"Retry-After": {seconds}}}
}

func TestTransientErrorsAreRetriedAfterTheirTime(t *testing.T) {
	w := newWorld(t, inTurn(limited("1"), scripted.Reply{Status: 500}, scripted.Reply{Text: "Half", Cut: true}, says("Whole.")))
	id := w.start("task")
	equal(t, "the answer", w.rests(id, artifacts.Done).Output, "Whole.")
	requests := w.model.Requests()
	if gap := requests[1].Arrived.Sub(requests[0].Arrived); gap < time.Second {
		t.Errorf("the retry came after %v, before Retry-After", gap)
	}
	equal(t, "the last conversation", len(requests[3].Messages), 1)
	contains(t, w.notices(id), "retry 1 of 5", "slow down", "retry 3 of 5")
}

func TestTheIdleTimeoutCutsOnlyASilentStream(t *testing.T) {
	var held atomic.Bool
	w := newWorld(t, func(request scripted.Request) scripted.Reply {
		if len(request.Results()) == 2 && !held.Swap(true) {
			return holds("")
		}
		return steps(bash("until [ -e go ]; do sleep 0.02; done; echo built"), question("Which?"), says("Done."))(request)
	}, "  idle_timeout: 1s", "  stall_after: 1500ms")
	id := w.start("task")
	run := w.until(id, "is stalled", func(run artifacts.Run) bool { return run.Attention == artifacts.AttentionStalled })
	contains(t, run.Stall, "silent", "bash")
	w.write("go", "")
	request := w.asks(id)
	w.eventually("the question is older than the limit", func() bool { return time.Since(request.Asked) > 2*time.Second })
	w.reply(request.ID, "this one")

	equal(t, "the attention", w.rests(id, artifacts.Done).Attention, "")
	contains(t, strings.Join(w.lastRequest().Results(), "\n"), "built", "this one")
	contains(t, w.notices(id), "stream was silent")
}

func TestTheSameFailingCallRaisesAttention(t *testing.T) {
	again := bash("exit 1")
	w := newWorld(t, steps(again, again, again, again, again, holds("Once more")))
	run := w.until(w.start("task"), "is stalled", func(run artifacts.Run) bool { return run.Attention == artifacts.AttentionStalled })
	contains(t, run.Stall, "5 times", "exit 1")
}

func TestBadLaunchesAreRefusedBeforeAnythingIsMade(t *testing.T) {
	w := newWorld(t, steps(says("Done.")))
	w.write("notes.txt", "no picture")
	for want, change := range map[string]func(*runtime.LaunchSpec){
		`"worker"`:       func(spec *runtime.LaunchSpec) { spec.Agent = "wroker" },
		`"local/small"`:  func(spec *runtime.LaunchSpec) { spec.Model = "local/smal" },
		`"claude"`:       func(spec *runtime.LaunchSpec) { spec.Driver = "clade" },
		"empty":          func(spec *runtime.LaunchSpec) { spec.Task = " \n" },
		"1 MiB":          func(spec *runtime.LaunchSpec) { spec.Task = strings.Repeat("x", runtime.MaxText+1) },
		"does not exist": func(spec *runtime.LaunchSpec) { spec.Cwd += "/missing" },
		"not a folder":   func(spec *runtime.LaunchSpec) { spec.Cwd += "/notes.txt" },
		"control":        func(spec *runtime.LaunchSpec) { spec.Name = "a\x1b[2J" },
		"negative":       func(spec *runtime.LaunchSpec) { spec.Timeout = -time.Second },
		"ask, edits":     func(spec *runtime.LaunchSpec) { spec.Permissions = "everything" },
		"above 0":        func(spec *runtime.LaunchSpec) { spec.Budget.MaxCost = -1 },
		"not a PNG":      func(spec *runtime.LaunchSpec) { spec.Images = []string{w.path("notes.txt")} },
		"no known price": func(spec *runtime.LaunchSpec) { spec.Model, spec.Budget.MaxCost = "local/free", 1 },
	} {
		_, err := w.tryStart("task", change)
		w.refused(err, want)
	}
	runs, err := w.List(runtime.Filter{All: true})
	w.must(err)
	equal(t, "the count of runs", len(runs), 0)
}

func TestARunIsFoundByNameOrPrefix(t *testing.T) {
	w := newWorld(t, byTask(scripts{"second": steps(waitsFor("never"))}))
	named := func(spec *runtime.LaunchSpec) { spec.Name = "cache" }
	w.rests(w.start("first", named), artifacts.Done)
	second := w.start("second", named)
	equal(t, "the run of a name that was used again", w.get("cache").ID, second)
	_, err := w.tryStart("third", named)
	w.refused(err, "belongs to run "+second)
	_, err = w.Get("cahce")
	w.refused(err, `did you mean "cache"`)

	for _, id := range []string{"i0ab", "i0ac"} {
		owner, err := w.store().Create(artifacts.Launch{ID: id, Task: "task"}, nil)
		w.must(err)
		owner.Release()
	}
	_, err = w.Get("i0")
	w.refused(err, "ambiguous", "i0ab, i0ac")
}

func TestANameIsFreeBeforeItsEndedRunIsLetGo(t *testing.T) {
	w := newWorld(t, steps(says("Done.")))
	owner, err := w.store().Create(artifacts.Launch{ID: "e0ab", Name: "job", Task: "task"}, nil)
	w.must(err)
	defer owner.Release()
	w.must(owner.Append(artifacts.Event{State: &artifacts.StateChange{To: artifacts.Done}}))
	second, err := w.store().Create(artifacts.Launch{ID: "e0ac", Name: "job", Task: "task"}, nil)
	w.must(err)
	defer second.Release()
	equal(t, "the run of the name", w.get("job").ID, "e0ac")
}

func TestANameMeansTheRunThatIsAtWork(t *testing.T) {
	w := newWorld(t, inTurn(says("Done."), says("Done."), holds("Again")))
	named := func(spec *runtime.LaunchSpec) { spec.Name = "job" }
	first := w.rests(w.start("task", named), artifacts.Done).ID
	second := w.rests(w.start("task", named), artifacts.Done).ID
	w.resume(first, runtime.ResumeSpec{Text: "more"})
	w.eventually("the name means the resumed run", func() bool { return w.get("job").ID == first })
	w.resume(second, runtime.ResumeSpec{Text: "more"})
	_, err := w.Stop(w.ctx, "job")
	w.refused(err, "ambiguous", first, second)
}
