package runtime_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/runtime"
)

func (w *world) resume(id string, spec runtime.ResumeSpec) {
	w.t.Helper()
	_, err := w.Resume(w.ctx, id, spec)
	w.must(err)
}

func (w *world) park(id string) artifacts.Run {
	w.t.Helper()
	run, err := w.Park(w.ctx, id)
	w.must(err)
	return run
}

func TestResumeAfterSIGKILLLosesAndRepeatsNothing(t *testing.T) {
	w := newWorld(t, steps(bash("echo once >>lines; echo first result"), bash("echo $$ >pid; sleep 600"), says("Recovered.")))
	id := w.start("the task")
	shell := w.pids("pid", 1)[0]
	w.killRunner(id)
	w.eventually("the command is gone", func() bool { return !alive(shell) })
	w.eventually("the keeper has had the loss recorded", func() bool {
		return strings.Contains(w.read(filepath.Join(w.store().Dir(id), "events.jsonl")), `"to":"lost"`)
	})

	w.resume(id, runtime.ResumeSpec{})
	equal(t, "the answer", w.rests(id, artifacts.Done).Output, "Recovered.")
	equal(t, "the file", w.read("lines"), "once\n")
	request := w.lastRequest()
	equal(t, "the user's messages", fmt.Sprint(request.UserTexts()), "[the task]")
	contains(t, request.Results()[0], "first result")
	contains(t, request.Results()[1], "was cut")
}

func TestTwoResumesAtOnceMakeOneRunner(t *testing.T) {
	w := newWorld(t, steps(waitsFor("go"), holds("Going on")))
	id := w.start("task")
	w.appears("started")
	w.park(id)
	var won atomic.Int32
	var all sync.WaitGroup
	for range 6 {
		all.Go(func() {
			if _, err := w.Resume(w.ctx, id, runtime.ResumeSpec{}); err == nil {
				won.Add(1)
			} else if !strings.Contains(err.Error(), "already") {
				t.Error(err)
			}
		})
	}
	all.Wait()
	equal(t, "the resumes that took effect", won.Load(), 1)
	w.until(id, "goes on", func(run artifacts.Run) bool { return run.Activity == "Going on" })
	equal(t, "the count of calls", len(w.model.Requests()), 2)
}

func TestResumeGoesOnFromDoneAndFromFailed(t *testing.T) {
	w := newWorld(t, func(request scripted.Request) scripted.Reply {
		if request.Last().Text == "second" {
			return scripted.Reply{Status: 400, Text: "bad luck"}
		}
		return says("Answer to " + request.Last().Text)
	})
	id := w.start("first")
	w.rests(id, artifacts.Done)
	w.resume(id, runtime.ResumeSpec{Text: "second"})
	failed := w.rests(id, artifacts.Failed)
	equal(t, "the code", failed.Error.Code, artifacts.CodeProvider)
	equal(t, "the output of a failed run", failed.Output, "")
	w.resume(id, runtime.ResumeSpec{Text: "third"})
	equal(t, "the answer", w.rests(id, artifacts.Done).Output, "Answer to third")
	contains(t, w.lastRequest().Text(), "Answer to first")
}

func TestResumeAndReplyNeedTheKeyBeforeAnythingChanges(t *testing.T) {
	w := newWorld(t, steps(question("Which?"), says("Done.")))
	id := w.start("task")
	request := w.asks(id)
	before := w.park(id)
	keyless, err := runtime.Open(w.env.Without("LOCAL_KEY"))
	w.must(err)
	_, err = keyless.Resume(w.ctx, id, runtime.ResumeSpec{Text: "go"})
	w.refused(err, "LOCAL_KEY")
	_, err = keyless.Reply(w.ctx, request.ID, "this")
	w.refused(err, "LOCAL_KEY")
	equal(t, "the last event", w.get(id).Seq, before.Seq)
}

func TestNoKeyIsStoredAndAllFilesArePrivate(t *testing.T) {
	w := newWorld(t, steps(bash("env"), says("Done.")))
	w.rests(w.start("task"), artifacts.Done)
	w.must(filepath.WalkDir(w.home, func(path string, entry os.DirEntry, _ error) error {
		info, err := entry.Info()
		if err != nil {
			return nil //nolint:nilerr // The runner is still tidying up.
		}
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		if info.Mode().IsRegular() && strings.Contains(w.read(path), "local-secret") {
			t.Errorf("%s holds the key", path)
		}
		return nil
	}))
}

func TestARecordedPIDIsNeverTrusted(t *testing.T) {
	w := newWorld(t, steps(waitsFor("go"), holds("Going on")))
	id := w.start("task")
	w.appears("started")
	runner := w.get(id).PID
	w.killRunner(id)
	w.eventually("the loss is recorded", func() bool {
		live, _ := w.store().LiveIDs()
		return len(live) == 0
	})
	stranger := exec.CommandContext(w.ctx, "sleep", "600")
	w.must(stranger.Start())
	defer stranger.Wait()         //nolint:errcheck // It is killed.
	defer stranger.Process.Kill() //nolint:errcheck // The test has shown that it lives.

	// The log is left as a power cut would leave it: running, under a pid that is now a stranger's.
	log := filepath.Join(w.store().Dir(id), "events.jsonl")
	text, _, _ := strings.Cut(w.read(log), `"tool_end"`)
	text = text[:strings.LastIndex(text, "\n")+1]
	w.write(log, strings.ReplaceAll(text, `"pid":`+strconv.Itoa(runner), `"pid":`+strconv.Itoa(stranger.Process.Pid)))
	w.must(os.Remove(filepath.Join(w.store().Dir(id), "status.json")))

	equal(t, "the state", w.get(id).State, artifacts.Lost)
	listed, err := w.List(runtime.Filter{})
	w.must(err)
	equal(t, "the state in the list", listed[0].State, artifacts.Lost)
	w.resume(id, runtime.ResumeSpec{})
	w.sent("was cut")
	_, err = w.Stop(w.ctx, id)
	w.must(err)
	_, err = w.Prune(w.ctx, runtime.PruneSpec{})
	w.must(err)
	var status syscall.WaitStatus
	if pid, _ := syscall.Wait4(stranger.Process.Pid, &status, syscall.WNOHANG|syscall.WUNTRACED, nil); pid != 0 {
		t.Fatalf("the stranger got a signal: %v", status)
	}
}

func TestSIGTERMParksTheRun(t *testing.T) {
	w := newWorld(t, steps(waitsFor("go")))
	id := w.start("task")
	w.appears("started")
	w.must(syscall.Kill(w.get(id).PID, syscall.SIGTERM))
	contains(t, w.rests(id, artifacts.Parked).Error.Message, "told to end")
}

func TestForkCopiesTheConversationAndLeavesItsSourceAlone(t *testing.T) {
	w := newWorld(t, func(request scripted.Request) scripted.Reply {
		if request.Last().Text == "another way" {
			return says("Forked.")
		}
		return steps(bash("echo shared; exit 3"), waitsFor("go"), says("Source."))(request)
	})
	source := w.start("task")
	w.appears("started")
	w.steer(source, "only for the source", artifacts.ModeSteer)
	before := w.get(source)

	fork, err := w.Fork(w.ctx, source, runtime.ForkSpec{Text: "another way"})
	w.must(err)
	fork = w.rests(fork.ID, artifacts.Done)
	request := w.sent("another way")
	equal(t, "the fork's messages", fmt.Sprint(request.UserTexts()), "[task another way]")
	contains(t, request.Results()[0], "shared")
	contains(t, request.Results()[1], "cut")
	equal(t, "the fork's own input", fork.Usage.Input, 1000)
	equal(t, "the fork's failed tools", fork.FailedTools, 0)
	equal(t, "the source's last event", w.get(source).Seq, before.Seq)

	w.write("go", "")
	equal(t, "the source's answer", w.rests(source, artifacts.Done).Output, "Source.")
}

func TestAnAnswerIsNotPaidForTwice(t *testing.T) {
	w := newWorld(t, inTurn(says("The answer."), says("I have finished already.")))
	id := w.start("task", func(spec *runtime.LaunchSpec) {
		spec.Gates = []string{"touch started; until [ -e go ]; do sleep 0.02; done"}
	})
	w.appears("started")
	w.killRunner(id)
	w.write("go", "")
	w.resume(id, runtime.ResumeSpec{})
	equal(t, "the answer", w.rests(id, artifacts.Done).Output, "The answer.")
	equal(t, "the count of calls", len(w.model.Requests()), 1)
}

func TestAForksTextOutlastsAFailureBeforeItIsSent(t *testing.T) {
	w := newWorld(t, obedient)
	source := w.rests(w.start("say old"), artifacts.Done).ID
	settings := filepath.Join(w.home, "config.yaml")
	working := w.read(settings)
	down, err := scripted.Start(obedient)
	w.must(err)
	down.Close()
	w.write(settings, strings.ReplaceAll(working, w.model.URL(), down.URL()))
	fork, err := w.Fork(w.ctx, source, runtime.ForkSpec{Text: "say new"})
	w.must(err)
	w.rests(fork.ID, artifacts.Failed)
	w.write(settings, working)
	w.resume(fork.ID, runtime.ResumeSpec{})
	equal(t, "the answer", w.rests(fork.ID, artifacts.Done).Output, "new")
}

func TestAStopOutweighsTheResumeOfASenderThatDied(t *testing.T) {
	w := newWorld(t, inTurn(says("Done."), holds("Again")))
	id := w.rests(w.start("task"), artifacts.Done).ID
	w.eventually("the runner has let go", func() bool { return !filelock.Held(w.store().Dir(id)) })
	sent, err := w.store().Send(id, artifacts.Command{ID: "orphan", Verb: artifacts.Resume})
	w.must(err)
	sent.Close()
	run, err := w.Stop(w.ctx, id)
	w.must(err)
	equal(t, "the state", run.State, artifacts.Stopped)
}
