package runtime_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/runtime/internal/slots"
)

// byTask is a script that goes by the run's task, and answers any other at once.
func byTask(scripts map[string]func(scripted.Request) scripted.Reply) func(scripted.Request) scripted.Reply {
	return func(request scripted.Request) scripted.Reply {
		if script, ok := scripts[request.UserTexts()[0]]; ok {
			return script(request)
		}
		return says("Done.")
	}
}

type scripts = map[string]func(scripted.Request) scripted.Reply

func TestRunsStartInLaunchOrderAndACrashFreesTheSlot(t *testing.T) {
	w := newWorld(t, byTask(scripts{"blocker": steps(waitsFor("never"))}), "  concurrency: 1")
	blocker := w.start("blocker")
	w.appears("started")
	var ids []string
	for _, task := range []string{"a", "stopped", "b", "killed", "c"} {
		ids = append(ids, w.start(task))
	}
	_, err := w.Stop(w.ctx, ids[1])
	w.must(err)
	w.killRunner(ids[3])
	equal(t, "the state behind a full limit", w.get(ids[0]).State, artifacts.Queued)

	w.killRunner(blocker)
	w.rests(ids[4], artifacts.Done)
	var order []string
	for _, request := range w.model.Requests() {
		order = append(order, request.UserTexts()[0])
	}
	equal(t, "the order", fmt.Sprint(order), "[blocker a b c]")
}

func TestARunThatWaitsForAReplyHoldsNoSlot(t *testing.T) {
	w := newWorld(t, byTask(scripts{"asker": steps(question("Which?"), says("Done.")), "blocker": steps(waitsFor("go"), says("Done."))}), "  concurrency: 1")
	asker := w.start("asker")
	request := w.asks(asker)
	w.start("blocker")
	w.appears("started")
	w.reply(request.ID, "this")
	w.until(asker, "waits for a slot", func(run artifacts.Run) bool { return run.State == artifacts.Queued })
	w.write("go", "")
	w.rests(asker, artifacts.Done)
}

func TestALaunchIsRefusedWhenTheQueueIsFull(t *testing.T) {
	w := newWorld(t, steps(says("Done.")))
	queue := slots.New(w.Paths().State)
	var last *slots.Ticket
	for range slots.MaxQueued {
		ticket, err := queue.Join(true)
		w.must(err)
		defer queue.Leave(ticket)
		last = ticket
	}
	_, err := w.tryStart("one too many")
	w.refused(err, "256 runs are queued")
	runs, err := w.List(runtime.Filter{All: true})
	w.must(err)
	equal(t, "the count of runs", len(runs), 0)

	w.must(last.File.Close()) // As when its runner dies.
	w.eventually("there is room", func() bool {
		_, err := w.tryStart("now there is room")
		return err == nil
	})
}

func TestWait(t *testing.T) {
	w := newWorld(t, byTask(scripts{"slow": steps(waitsFor("go"), question("Which?"), says("Done."))}))
	_, err := w.Wait(w.ctx, runtime.WaitSpec{})
	equal(t, "the error with nothing live", err, runtime.ErrNothingLive)

	slow, quick := w.start("slow"), w.start("quick")
	wait := func(spec runtime.WaitSpec) string {
		result, err := w.Wait(w.ctx, spec)
		w.must(err)
		names := func(runs []artifacts.Run) (tasks []string) {
			for _, run := range runs {
				tasks = append(tasks, run.Task)
			}
			return tasks
		}
		return fmt.Sprint(names(result.Runs), names(result.Pending), len(result.Requests), result.TimedOut)
	}
	both := []string{slow, quick}
	equal(t, "a wait for the first", wait(runtime.WaitSpec{Refs: both}), "[quick] [slow] 0 false")
	equal(t, "a wait that times out", wait(runtime.WaitSpec{Timeout: time.Millisecond}), "[] [slow] 0 true")
	w.write("go", "")
	equal(t, "a wait for all", wait(runtime.WaitSpec{Refs: both, All: true}), "[slow quick] [] 1 false")
	w.reply(slow, "this")
	equal(t, "a wait after the reply", wait(runtime.WaitSpec{Refs: both, All: true}), "[slow quick] [] 0 false")
}

func TestWatchSeesRunsComeAndDieWithNoHelp(t *testing.T) {
	w := newWorld(t, steps(waitsFor("never")))
	updates, err := w.Watch(w.ctx)
	w.must(err)
	equal(t, "the runs of an empty fleet", len((<-updates).Runs), 0)
	see := func(state artifacts.State) artifacts.Run {
		for update := range updates {
			for _, run := range update.Runs {
				if run.State == state {
					return run
				}
			}
		}
		t.Fatalf("no run was seen %s", state)
		return artifacts.Run{}
	}
	id := w.start("task")
	equal(t, "the run", see(artifacts.Running).ID, id)
	w.killRunner(id)
	see(artifacts.Lost)
	w.resume(id, runtime.ResumeSpec{})
	see(artifacts.Running)
}

func TestParkAllStartsNothingThatWasQueued(t *testing.T) {
	w := newWorld(t, steps(waitsFor("never")), "  concurrency: 1")
	for range 4 {
		w.start("task")
	}
	w.appears("started")
	parked, err := w.ParkAll(w.ctx)
	w.must(err)
	equal(t, "the runs parked", len(parked), 4)
	equal(t, "the count of calls", len(w.model.Requests()), 1)
	resumed, err := w.ResumeAll(w.ctx, runtime.ResumeSpec{})
	w.must(err)
	equal(t, "the runs resumed", len(resumed), 4)
}

func TestAWatcherClearsTheMarkerOfARunThatEndedInAPowerCut(t *testing.T) {
	w := newWorld(t, steps(says("Done.")))
	owner, err := w.store().Create(artifacts.Launch{ID: "a1", Task: "task"}, nil)
	w.must(err)
	w.must(owner.Append(artifacts.Event{State: &artifacts.StateChange{To: artifacts.Done}}))
	owner.HandOver() // With no runner to inherit the lock, this is a crash.
	w.eventually("the marker is gone", func() bool {
		_, err := w.Wait(w.ctx, runtime.WaitSpec{Refs: []string{"a1"}})
		w.must(err)
		live, _ := w.store().LiveIDs()
		return len(live) == 0
	})
}

func TestLaunchesAtOnceCannotShareAName(t *testing.T) {
	w := newWorld(t, steps(holds("working")))
	var launches sync.WaitGroup
	faults := make([]error, 8)
	for i := range faults {
		launches.Go(func() { _, faults[i] = w.tryStart("task", func(spec *runtime.LaunchSpec) { spec.Name = "twin" }) })
	}
	launches.Wait()
	faults = slices.DeleteFunc(faults, func(err error) bool { return err == nil })
	equal(t, "the launches that were refused", len(faults), 7)
	w.refused(faults[0], `the name "twin" belongs to run`)
}
