package runtime_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func (w *world) steer(id, text string, mode artifacts.Mode) artifacts.Receipt {
	w.t.Helper()
	receipt, err := w.Steer(w.ctx, id, text, mode)
	w.must(err)
	return receipt
}

func TestSteerComesBeforeTheNextCallAndFollowUpAfterTheAnswer(t *testing.T) {
	w := newWorld(t, steps(waitsFor("go"), says("Finished.")))
	id := w.start("task")
	w.appears("started")
	later := w.steer(id, "afterwards", artifacts.ModeFollowUp)
	soon := w.steer(id, "meanwhile", artifacts.ModeSteer)
	equal(t, "the first receipt", soon.State, artifacts.ReceiptQueued)
	w.write("go", "")
	w.rests(id, artifacts.Done)

	requests := w.model.Requests()
	equal(t, "the count of calls", len(requests), 3)
	equal(t, "the second call", fmt.Sprint(requests[1].UserTexts()), "[task meanwhile]")
	equal(t, "the third call", fmt.Sprint(requests[2].UserTexts()), "[task meanwhile afterwards]")
	final, err := w.AwaitReceipt(w.ctx, id, later.ID)
	w.must(err)
	equal(t, "the last receipt", final.State, artifacts.ReceiptDelivered)
}

func TestSteerNowCutsAToolOrAReply(t *testing.T) {
	for name, first := range map[string]scripted.Reply{"tool": bash("echo $$ >pid; sleep 600"), "reply": holds("Let me think")} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, func(request scripted.Request) scripted.Reply {
				if request.Last().Text == "change course" {
					return says("Changed.")
				}
				return first
			})
			id := w.start("task")
			w.until(id, "is at work", func(run artifacts.Run) bool { return run.Activity == "Let me think" || w.read("pid") != "" })
			w.steer(id, "change course", artifacts.ModeNow)
			run := w.rests(id, artifacts.Done)
			equal(t, "the receipt", run.Steers[0].State, artifacts.ReceiptDelivered)
			equal(t, "the failed tools", run.FailedTools, 0)
			if name == "tool" {
				contains(t, w.lastRequest().Results()[0], "cut")
			}
		})
	}
}

func TestSteerToARunAtRest(t *testing.T) {
	w := newWorld(t, steps(waitsFor("go"), says("Finished.")))
	id := w.start("task")
	w.appears("started")
	_, err := w.Park(w.ctx, id)
	w.must(err)
	equal(t, "the receipt", w.steer(id, "kept", artifacts.ModeNow).State, artifacts.ReceiptQueued)
	equal(t, "the state", w.get(id).State, artifacts.Parked)

	_, err = w.Resume(w.ctx, id, runtime.ResumeSpec{Text: "and this"})
	w.must(err)
	w.rests(id, artifacts.Done)
	equal(t, "what was sent", fmt.Sprint(w.lastRequest().UserTexts()), "[task kept and this]")

	_, err = w.Steer(w.ctx, id, "too late", artifacts.ModeSteer)
	w.refused(err, "muster resume "+id)
}

func TestStopFailsQueuedSteersAndKeepsThePartialAnswer(t *testing.T) {
	w := newWorld(t, steps(holds("Half an ans")))
	id := w.start("task")
	w.until(id, "streams", func(run artifacts.Run) bool { return run.Activity == "Half an ans" })
	w.steer(id, "never sent", artifacts.ModeSteer)
	run, err := w.Stop(w.ctx, id)
	w.must(err)
	equal(t, "the state", run.State, artifacts.Stopped)
	equal(t, "the output", run.Output, "Half an ans")
	equal(t, "the receipt", run.Steers[0].State, artifacts.ReceiptFailed)

	_, err = w.Resume(w.ctx, id, runtime.ResumeSpec{})
	w.refused(err, "muster fork "+id)
	_, err = w.Stop(w.ctx, id)
	w.must(err)
}

func TestNoSteerIsLostOrDoubled(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorld(t, steps(bash("touch started; sleep 0.1"), scripted.Reply{Text: "one two three", Pace: 10 * time.Millisecond}))
			id := w.start("task")
			w.appears("started")
			random := rand.New(rand.NewPCG(seed, 1))
			modes := []artifacts.Mode{artifacts.ModeSteer, artifacts.ModeFollowUp, artifacts.ModeNow}
			accepted := make([]string, 20)
			var senders sync.WaitGroup
			for i := range accepted {
				// The moments are the input of this test: they spread the steers from the tool call to past the end.
				moment, mode := time.Duration(random.IntN(40*(i+1)))*time.Millisecond, modes[random.IntN(3)]
				senders.Go(func() {
					<-time.After(moment)
					receipt, err := w.Steer(w.ctx, id, fmt.Sprint("steer ", max(i, 1)), mode)
					if err == nil {
						accepted[i] = receipt.ID
					} else if !strings.Contains(err.Error(), "ended") {
						t.Error(err)
					}
				})
			}
			senders.Wait()
			run := w.rests(id, artifacts.Done)

			delivered := []string{"task"}
			for _, steer := range run.Steers {
				equal(t, steer.Text+" is still queued", steer.State == artifacts.ReceiptQueued, false)
				if steer.State == artifacts.ReceiptDelivered {
					delivered = append(delivered, steer.Text)
				}
			}
			for _, command := range accepted {
				if command != "" && !slices.ContainsFunc(run.Steers, func(steer artifacts.SteerStatus) bool { return steer.ID == command }) {
					t.Errorf("the steer %s was accepted, and has no receipt", command)
				}
			}
			sent := slices.Sorted(slices.Values(w.lastRequest().UserTexts()))
			equal(t, "the conversation", fmt.Sprint(sent), fmt.Sprint(slices.Sorted(slices.Values(delivered))))
		})
	}
}

func TestRetargetChangesTheTaskAndWithdrawsTheQuestion(t *testing.T) {
	w := newWorld(t, steps(question("Which?"), says("On the new one.")))
	id := w.start("old task")
	request := w.asks(id)
	_, err := w.Retarget(w.ctx, id, "new task")
	w.must(err)
	run := w.rests(id, artifacts.Done)
	equal(t, "the task", run.Task, "new task")
	contains(t, w.lastRequest().Text(), "old task", "withdrawn", "objective has changed", "new task")
	_, err = w.Reply(w.ctx, request.ID, "the first")
	w.refused(err, "withdrawn")
}

func TestARetargetOutlastsAFailureThatASteerDoesNot(t *testing.T) {
	// The setup fails once it is let go, so the run ends before the model is sent anything.
	c := newCheckout(t)
	c.configure("worktree:", fmt.Sprintf("  setup: cd %q; test -e mended || { until test -e release; do sleep 0.01; done; exit 3; }", c.path(".")))
	id := c.start("old task", ownWorktree)
	c.steer(id, "an aside", artifacts.ModeSteer)
	_, err := c.Retarget(c.ctx, id, "new task")
	c.must(err)
	c.write("release", "")
	run := c.rests(id, artifacts.Failed)
	equal(t, "the steer", run.Steers[0].State, artifacts.ReceiptFailed)
	equal(t, "the retarget", run.Steers[1].State, artifacts.ReceiptQueued)

	c.write("mended", "")
	c.resume(id, runtime.ResumeSpec{})
	run = c.rests(id, artifacts.Done)
	equal(t, "the retarget after the resume", run.Steers[1].State, artifacts.ReceiptDelivered)
	equal(t, "the task", run.Task, "new task")
	equal(t, "how often it was sent", strings.Count(c.lastRequest().Text(), "new task"), 1)
	lacks(t, c.lastRequest().Text(), "an aside")
}

func TestARetargetCutsAGate(t *testing.T) {
	w := newWorld(t, inTurn(says("Done."), holds("On the new one")))
	id := w.start("task", func(spec *runtime.LaunchSpec) { spec.Gates = []string{"touch started; sleep 600"} })
	w.appears("started")
	_, err := w.Retarget(w.ctx, id, "new task")
	w.must(err)
	w.sent("new task")
}

func TestASteerThatNoWindowHoldsIsRefused(t *testing.T) {
	w := newWorld(t, steps(waitsFor("never")))
	id := w.start("task")
	w.appears("started")
	_, err := w.Steer(w.ctx, id, strings.Repeat("word ", 200_000), artifacts.ModeSteer)
	w.refused(err, "too long for the model's window", "file")
}

func TestQueuedSteersHaveALimit(t *testing.T) {
	w := newWorld(t, steps(holds("working")))
	id := w.start("task")
	w.sent("task")
	w.park(id)
	var owner *artifacts.Owner
	w.eventually("the runner has let go", func() bool {
		owner, _ = w.store().Own(id)
		return owner != nil
	})
	var queued []artifacts.Event
	for i := len(owner.Status().Pending); i < 999; i++ {
		message := artifacts.Message{ID: fmt.Sprint("m", i), Origin: artifacts.FromMuster, Mode: artifacts.ModeSteer, Text: "more"}
		queued = append(queued, artifacts.Event{Receipt: &artifacts.Receipt{ID: message.ID, State: artifacts.ReceiptQueued, Message: &message}})
	}
	w.must(owner.Append(queued...))
	owner.Release()
	w.steer(id, "the last that fits", artifacts.ModeSteer)
	_, err := w.Steer(w.ctx, id, "one too many", artifacts.ModeSteer)
	w.refused(err, "1000 messages queued", "fork it")
}
