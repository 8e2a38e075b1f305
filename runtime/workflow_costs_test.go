package runtime_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func TestAWorkflowCountsAndListsItsSkippedAndWaitingSteps(t *testing.T) {
	w := newWorld(t, obedient)
	id := w.flowOf(runtime.WorkflowSpec{Chain: `@scout "say one" -> @scout "ask which" -> @scout "fail" & @scout "say two" -> @scout "a" -> @scout "b"`})
	counts := func(run artifacts.Run) string {
		p := run.Progress
		return fmt.Sprintf("%d of %d, %d failed, %d skipped, %d waiting: %v", p.Passed(), p.Total, p.Failed, p.Skipped, p.Waiting, p.Unlaunched)
	}
	request := w.asks(w.childOf(id, "step-2").ID)
	w.until(id, "lists the steps that wait", func(run artifacts.Run) bool {
		return counts(run) == "1 of 6, 0 failed, 0 skipped, 4 waiting: [{step-3 waiting } {step-4 waiting } {step-5 waiting } {step-6 waiting }]"
	})
	w.reply(request.ID, "this")
	equal(t, "the progress", counts(w.rests(id, artifacts.Failed)), "3 of 6, 1 failed, 2 skipped, 0 waiting: [{step-5 skipped } {step-6 skipped }]")
}

func TestChildrenThatMeetOneOutageAreAnnouncedOnceAndTheirWorkflowSaysWhy(t *testing.T) {
	const children = 6
	var over atomic.Bool
	w := newWorld(t, func(scripted.Request) scripted.Reply {
		if over.Load() {
			return says("Done.")
		}
		return limited("3600")
	}, `notify: {command: 'cat >>"$MUSTER_HOME/heard"'}`)
	id := w.flow(fmt.Sprintf(`await runs.all(Array.from({length: %d}, (_, i) => ({key: "k" + i, agent: "scout", task: "look"})))`, children))
	parked := w.until(id, "tells of its children", func(run artifacts.Run) bool { return run.Progress.Parked.Children == children }).Progress.Parked
	equal(t, "what they wait for", parked.Awaited(), "a usage limit to end")
	equal(t, "whether it lacks their time", parked.Until.IsZero(), false)

	over.Store(true)
	for i := range children {
		w.resume(w.childOf(id, fmt.Sprint("k", i)).ID, runtime.ResumeSpec{})
		w.until(id, "counts one fewer", func(run artifacts.Run) bool { return run.Progress.Parked.Children == children-1-i })
	}
	w.rests(id, artifacts.Done)
	w.eventually("the hook has heard of both", func() bool {
		heard := w.read(w.home + "/heard")
		return strings.Contains(heard, `"event":"done"`) && strings.Contains(heard, `"event":"parked"`)
	})
	equal(t, "the notifications", strings.Count(w.read(w.home+"/heard"), "\n"), 2)
}

func TestALongChainHandsEachStepOnlyTheLatestResults(t *testing.T) {
	w := newWorld(t, func(request scripted.Request) scripted.Reply {
		task, _, _ := strings.Cut(request.UserTexts()[0], "\n")
		if task == "long" {
			return says(strings.Repeat("word ", 500))
		}
		return says("did " + task)
	})
	steps := strings.Fields("first long c d e f g h i j k l")
	id := w.flowOf(runtime.WorkflowSpec{Chain: `@scout "` + strings.Join(steps, `" -> @scout "`) + `"`})
	equal(t, "the output", w.rests(id, artifacts.Done).Output, "did l")
	contains(t, w.childOf(id, "step-7").Task, "did first", "word word", "did f")
	for _, key := range []string{"step-8", "step-12"} {
		equal(t, "the results handed to "+key, strings.Count(w.childOf(id, key).Task, "\n## step-"), 5)
	}
	contains(t, w.childOf(id, "step-12").Task, "up to step-6 are left out", "muster status "+w.childOf(id, "step-6").ID, "did g", "did k")
}
