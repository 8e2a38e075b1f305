package pisubagents_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/pisubagents"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/testdata/poll"
)

func TestRecordingsAreListed(t *testing.T) {
	for name, want := range map[string]string{
		"stopped": `stopped delegate "TASK-tidy-the-shop" 6000/300`,
		"asking":  `lost delegate "TASK-tidy-the-shop" 2000/100`,
		"killed":  `lost delegate "TASK-tidy-the-shop" 1000/50`,
		"resumed": `parked delegate "TASK-tidy-the-shop" 1000/50
done delegate "Carry on" 1000/50`,
		"nested": `stopped lead "Lead the audit" 1000/50
done helper "Map the callers" 2000/100 under 0`,
		"workflow": `done workflow "Write, Check" 0/0
done helper "Write the api" 1000/50 under 0 api.write api
done helper "Check the api" 1000/50 under 0 api.check api
done delegate "Sum it up" 2000/100 under 0 sum`,
		"workflow-asking": `lost workflow "Write, Check" 0/0
done helper "Write the api" 1000/50 under 0 api.write api
done helper "Check the api" 1000/50 under 0 api.check api
lost delegate "Sum it up" 1000/50 under 0 sum`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, name)
			f.equal(f.listing(), want)
			for _, run := range f.runs() {
				if run.Source != artifacts.SourcePiSubagents || run.Attention != "" || run.PID != 0 || run.Brief || run.Cwd != "/shop" || run.Worked <= 0 {
					t.Errorf("got %+v", run)
				}
			}
		})
	}
}

func TestARunHasItsUsageSteersAndFailures(t *testing.T) {
	f := newFixture(t, "stopped")
	run := f.runs()[0]
	f.equal(fmt.Sprintf("%s $%.4f %d/%d turns %d calls %d failed %d: %s", run.Model, *run.Usage.CostUSD, run.Usage.Window, run.Usage.WindowLimit,
		run.Turns, run.ToolCalls, run.FailedTools, run.Output), "mock/big $0.0225 1000/200000 turns 6 calls 5 failed 1: The cache is in.")
	f.equal(steers(run), `delivered steer "STEER-keep\nthe API"; delivered follow-up "STEER-changelog"; failed follow-up "STEER-late"`)
}

func steers(run artifacts.Run) string {
	var list []string
	for _, steer := range run.Steers {
		list = append(list, fmt.Sprintf("%s %s %q", steer.State, steer.Mode, steer.Text))
	}
	return strings.Join(list, "; ")
}

func TestAnEarlyChainIsSplitIntoItsSteps(t *testing.T) {
	f := newFixture(t, "early-chain")
	id := f.first()
	first, last := f.load(id+":0"), f.load(id+":1")
	f.equal(fmt.Sprint(f.load(id).State, " ", first.State, " ", last.State), "parked done parked")
	f.equal(story(f.events(first.ID)), "task Survey the shop\nsays One price table.\ndone")
	f.equal(steers(first), "")
	f.equal(steers(last), `delivered steer "STEER-briefly"`)
}

func TestAWorkflowsProgressTrustsItsChildrensOwnFolders(t *testing.T) {
	f := newFixture(t, "workflow-asking")
	runs := f.runs()
	progress := func() string {
		p := f.load(runs[0].ID).Progress
		return strings.NewReplacer(runs[1].ID, "A", runs[2].ID, "B").Replace(fmt.Sprint(p.Done, "/", p.Total, " ", p.Failed, " ", p.Lanes))
	}
	f.equal(progress(), "2/3 0 [{api [{Write done A} {Check done B}] 0}]")
	f.setStatus(runs[2].ID, "state", `"paused"`)
	f.equal(progress(), "1/3 0 [{api [{Write done A} {Check launched B}] 0}]")

	f.write(f.path(runs[0].ID, "status.json"), `{"mode": "workflow", "state": "running", "steps": [{"workflowKey": "a.1", "status": "failed"}],
		"workflowGraph": {"phases": [{"title": "a", "nodeIds": ["a.1", "a.2"]}, {"title": "b", "nodeIds": ["b.1"]}]}}`)
	f.equal(progress(), "2/3 1 [{a [{a.1 failed } {a.2 skipped }] 0} {b [{b.1 waiting }] 0}]")
}

func TestAParentThatIsMissingOrInACircleIsDropped(t *testing.T) {
	f := newFixture(t)
	for id, parent := range map[string]string{"a": "b", "b": "a", "c": "b", "orphan": "pruned"} {
		f.write(f.path(id, "status.json"), fmt.Sprintf(`{"state": "complete", "parentWorkflowRunId": %q}`, parent))
	}
	f.equal(fmt.Sprintf("%q %q %q", f.load("a").Parent, f.load("c").Ancestors, f.load("orphan").Parent), `"" ["a" "b"] ""`)
}

func TestTheRootFollowsTheEnvironment(t *testing.T) {
	f := newFixture(t)
	f.root = filepath.Join(f.home, fmt.Sprint("pi-subagents-uid-", os.Getuid()))
	f.unpack("stopped")
	elsewhere := t.TempDir()
	for want, envs := range [][]config.Env{
		{{"TMPDIR=" + elsewhere, "TMP=" + f.home}, {"TMPDIR=" + f.home, "PI_SUBAGENTS_TEMP_ROOT=" + elsewhere}},
		{{"TMPDIR=" + f.home + "/"}, {"TMP=" + f.home, "TEMP=" + elsewhere}, {"TEMP=" + f.home, "PI_SUBAGENTS_TEMP_ROOT= "}, {"PI_SUBAGENTS_TEMP_ROOT= " + f.root + "\n"}},
	} {
		for _, env := range envs {
			if runs, err := pisubagents.Open(env).RunsWhere(every); len(runs) != want || err != nil {
				t.Errorf("with %q: got %d runs and %v, want %d", env, len(runs), err, want)
			}
		}
	}
}

func TestNoRootIsNoRunsAndIsNotMade(t *testing.T) {
	f := newFixture(t)
	f.equal(f.listing(), "")
	for _, id := range []string{"", "abc", "..", "../root"} {
		if _, err := f.Load(id); !errors.Is(err, artifacts.ErrNoRun) {
			t.Errorf("Load(%q) gave %v", id, err)
		}
	}
	if _, err := os.Stat(f.root); err == nil {
		t.Error("the root was made")
	}
}

func TestOnlyTheUsersOwnRootIsTrusted(t *testing.T) {
	f := newFixture(t, "stopped")
	id := f.first()
	f.ok(os.Chmod(f.root, 0o777))
	f.refuses(second(f.RunsWhere(every)), f.root+" can be written by every user")
	f.refuses(second(f.Load(id)), "no such run")
	f.ok(os.Chmod(f.root, 0o775))
	f.load(id)
	if os.Chown(f.root, os.Getuid()+1, -1) != nil {
		t.Skip("only root can give a folder away")
	}
	f.refuses(second(f.RunsWhere(every)), f.root+" belongs to another user")
}

func TestLiveness(t *testing.T) {
	f := newFixture(t, "asking")
	id := f.first()
	kill := f.revive(id)
	pid := f.load(id).PID
	state := func() string { return string(f.load(id).State) }
	f.equal(state(), "running")

	f.setStatus(id, "bootId", `"an-earlier-boot"`)
	f.equal(state(), "lost")
	f.setStatus(id, "bootId", `""`)
	f.setStatus(id, "pid", os.Getpid()) // as if the pid had been reused
	f.equal(state(), "lost")
	if _, err := os.Readlink("/proc/self/ns/pid"); err == nil {
		f.setStatus(id, "pidNamespaceScope", `"pid:[1]"`)
		f.equal(state(), "running")
		f.setStatus(id, "pidNamespaceScope", `""`)
	}
	f.setStatus(id, "pid", pid)
	f.equal(state(), "running")
	kill()
	poll.Until(f, "the zombie to count as dead", func() bool { return state() == "lost" })
}

func TestAWorkflowIsLostIfItsHostIsYoungerThanItself(t *testing.T) {
	f := newFixture(t, "workflow-asking")
	id := f.first()
	f.revive(id)
	f.equal(string(f.load(id).State), "running")
	f.setStatus(id, "startedAt", time.Now().Add(-time.Hour).UnixMilli())
	f.equal(string(f.load(id).State), "lost")
}

func TestARunIsAtRestOnlyOnceItsLogIsClosed(t *testing.T) {
	f := newFixture(t, "asking")
	id := f.first()
	f.revive(id)
	f.setStatus(id, "lastUpdate", time.Now().Add(time.Hour).UnixMilli())
	f.setStatus(id, "state", `"complete"`)
	f.equal(string(f.load(id).State), "running")
	f.log(id, says("Last words.")+`{"type":"subagent.run.completed","status":"complete"}`+"\n")
	f.equal(f.load(id).Output, "Last words.")
}

func TestAParkedRunThatIsStoppedLaterDidNoMoreWork(t *testing.T) {
	f := newFixture(t, "resumed")
	parked := f.runs()[0]
	f.setStatus(parked.ID, "state", `"stopped"`)
	f.setStatus(parked.ID, "endedAt", parked.Changed.Add(time.Hour).UnixMilli())
	if run := f.load(parked.ID); run.State != artifacts.Stopped || run.Worked > parked.Worked+time.Second {
		t.Errorf("it is %s after %v of work, and was parked after %v", run.State, run.Worked, parked.Worked)
	}
}

func TestAFailureHasItsReason(t *testing.T) {
	f := newFixture(t, "stopped")
	id := f.first()
	f.setStatus(id, "state", `"partial"`)
	f.setStatus(id, "error", `"Out of time."`)
	f.setStatus(id, "timedOut", true)
	run := f.load(id)
	f.equal(fmt.Sprint(run.State, " ", run.Error.Code, " ", run.Error.Message), "failed timeout Out of time.")
}

func TestAttention(t *testing.T) {
	f := newFixture(t, "asking")
	id := f.first()
	f.revive(id)
	run := f.load(id)
	if run.Attention != artifacts.AttentionRequest || len(run.Requests) != 1 || !run.WorkingSince.IsZero() {
		t.Fatalf("got %+v", run)
	}
	request := run.Requests[0]
	f.equal(fmt.Sprint(request.ID, " ", request.Kind, " ", request.Message), id+"-1 decision SQLite or flat files?")
	f.equal(request.ID, id+"-1")

	file := f.glob("supervisor-channels/*/requests/*.json")[0]
	f.set(file, "reason", `"interview_request"`)
	f.set(file, "interview", `["Size?"]`)
	request = f.load(id).Requests[0]
	f.equal(fmt.Sprint(request.Kind, " ", request.Message), "interview SQLite or flat files?\n\n[\n  \"Size?\"\n]")
	for field, value := range map[string]any{"expiresAt": 1, "expectsReply": false, "runId": `"another"`, "childIndex": 1, "id": `"../out"`} {
		before := f.read(file)
		f.set(file, field, value)
		if f.load(id).Attention != "" {
			t.Errorf("with %s = %v, the run still needs attention", field, value)
		}
		f.write(file, before)
	}
}

func TestTheirFlagWithNoQuestionIsAStall(t *testing.T) {
	f := newFixture(t)
	f.write(f.path("quiet", "status.json"), `{"state": "running", "activityState": "needs_attention", "steps": [{"agent": "scout"}]}`)
	f.log("quiet", says("Hm.")+`{"type":"subagent.control","event":{"type":"needs_attention","reason":"idle","message":"scout is silent"}}`+"\n")
	kill := f.revive("quiet")
	run := f.load("quiet")
	f.equal(fmt.Sprint(run.Attention, ": ", run.Stall), "stalled: scout is silent")
	kill()
	poll.Until(f, "the flag to stop counting", func() bool { return f.load("quiet").Attention == "" })
}

func TestADamagedStatusGivesWayToTheLastGoodOneOrTheLog(t *testing.T) {
	for _, damage := range []string{"", `{"runId": "cut he`, "null", "[]", "{}", "\x00\x00"} {
		f := newFixture(t, "stopped")
		id, want := f.first(), f.listing()
		f.write(f.path(id, "status.json"), damage)
		f.log(id, `{"type":"torn`)
		f.equal(f.listing(), want)
		f.reopen()
		f.equal(f.listing(), want)
		if got := story(f.events(id)); !strings.Contains(got, "warning: its status is damaged") {
			t.Errorf("the transcript does not tell of the damage:\n%s", got)
		}
		f.equal(f.read(f.path(id, "status.json")), damage)
	}
}

func TestWhatCannotBeReadIsListedAsDamaged(t *testing.T) {
	f := newFixture(t)
	f.write(f.path("garbled", "status.json"), "{")
	f.write(f.path("huge", "status.json"), `{"state": "complete"}`+strings.Repeat(" ", 16<<20))
	f.write(f.path("crowded", "status.json"), `{"state": "complete", "steps": [{}`+strings.Repeat(",{}", 10_000)+"]}")
	f.write(f.path("deep", "status.json"), `{"state": "complete", "x": `+strings.Repeat("[", 20_000))
	f.write(f.path("newer", "status.json"), `{"state": "hibernating", "pid": -1}`)
	for _, id := range []string{"piped", "empty", "starting", ".hidden"} {
		f.ok(os.MkdirAll(f.path(id), 0o700))
	}
	f.ok(syscall.Mkfifo(f.path("piped", "status.json"), 0o600))
	f.ok(syscall.Mkfifo(f.path("piped", "events.jsonl"), 0o600))
	f.ok(os.Chtimes(f.path("empty"), time.Time{}, time.Now().Add(-time.Hour)))
	f.ok(os.Chtimes(f.path("starting"), time.Time{}, time.Now().Add(time.Hour)))
	want := map[string]string{
		"garbled": "unexpected end", "huge": "16 MiB", "newer": "hibernating", "piped": "not a regular file", "empty": "no such file",
		"crowded": "10000 steps", "deep": "max depth",
	}
	f.equal(fmt.Sprint(len(f.runs())), fmt.Sprint(len(want)))
	for id, hint := range want {
		f.equal(string(f.load(id).State), "unreadable")
		f.refuses(pisubagents.Refusal(f.load(id), artifacts.Stop), hint)
	}
}

func TestUnknownFieldsAndEventsCostOnlyThemselves(t *testing.T) {
	f := newFixture(t, "asking")
	id := f.first()
	f.setStatus(id, "novelty", `{"a": [1]}`)
	f.setStatus(id, "lastUpdate", `"noon"`)
	f.log(id, `{"type":"subagent.novelty","message":7,"index":"x"}`+"\nnot JSON\n\n"+says("Still here."))
	f.equal(f.listing(), `lost delegate "TASK-tidy-the-shop" 2010/101`)
}

func TestADeepInterviewStaysSmall(t *testing.T) {
	f := newFixture(t)
	form := strings.Repeat("[", 5000) + strings.Repeat("]", 5000)
	f.write(f.path("run", "status.json"), `{"state": "complete", "steps": [{"agent": "scout"}]}`)
	f.log("run", `{"type":"message_end","message":{"role":"assistant","content":[{"type":"toolCall","id":"c","name":"contact_supervisor",`+
		`"arguments":{"reason":"interview_request","interview":`+form+"}}]}}\n")
	if got := story(f.events("run")); !strings.Contains(got, "asks [") || len(got) > 3*len(form) {
		t.Errorf("the transcript has %d bytes: %.100s", len(got), got)
	}
}

func TestUsageComesFromTheStatusOnceTheLogIsCutShort(t *testing.T) {
	f := newFixture(t, "stopped")
	id := f.first()
	before, _, _ := strings.Cut(f.read(f.path(id, "events.jsonl")), `{"type":"tool_execution_end"`)
	f.write(f.path(id, "events.jsonl"), before+`{"type":"subagent.events.truncated"}`+"\n")
	f.reopen() // The log of a run that has ended is not read twice.
	usage := f.load(id).Usage
	f.equal(fmt.Sprintf("%d $%.4f", usage.Input, *usage.CostUSD), "6000 $0.0225")
	if got := story(f.events(id)); !strings.Contains(got, "stopped logging here") {
		t.Errorf("the transcript does not tell of the cut:\n%s", got)
	}
}

func TestAnOldRunIsJudgedInBriefAndReturnedWhole(t *testing.T) {
	f := newFixture(t, "stopped")
	f.setStatus(f.first(), "lastUpdate", time.Now().Add(-48*time.Hour).UnixMilli())
	f.reopen()
	var briefs []bool
	runs, err := f.RunsWhere(func(run artifacts.Run) bool {
		briefs = append(briefs, run.Brief)
		return run.State == artifacts.Stopped && run.Usage.Input == 6000 && run.Task == "TASK-tidy-the-shop"
	})
	f.ok(err)
	f.equal(fmt.Sprint(briefs, len(runs)), "[true false] 1")
	f.equal(runs[0].Output, "The cache is in.")
}

// FuzzFolder holds that no status or log breaks a listing, its JSON or the order of a transcript.
func FuzzFolder(fuzz *testing.F) {
	for _, name := range []string{"stopped", "workflow", "early-chain"} {
		f := newFixture(fuzz, name)
		fuzz.Add(f.read(f.path(f.first(), "status.json")), f.read(f.path(f.first(), "events.jsonl")))
	}
	fuzz.Add(`{"state":"running","mode":"chain","startedAt":1e300,"steps":[{"durationMs":-1},null]}`, `{"type":"subagent.step.started","stepIndex":-1}`+"\n")
	fuzz.Add(`{"state":"complete","mode":"chain"}`, `{"type":"subagent.steer.failed"}`+"\n"+`{"type":"message","message":{"role":"user","content":"Hi"}}`+"\n")
	fuzz.Fuzz(func(t *testing.T, status, log string) {
		f := newFixture(t)
		// The fuzzer does not get to name files outside its folder.
		f.write(f.path("run", "status.json"), strings.ReplaceAll(status, "/", "_"))
		f.write(f.path("run", "events.jsonl"), log)
		runs := f.runs()
		if len(runs) == 0 {
			t.Fatal("the run is not listed")
		}
		for _, run := range runs[:min(len(runs), 5)] {
			f.ok(second(json.Marshal(run)))
			var last int64
			for i, event := range f.events(run.ID) {
				if event.Seq <= last || event.Seq > run.Seq || (i == 0) != (event.Launch != nil) {
					t.Fatalf("event %d is %+v, after number %d, in a run at %d", i, event, last, run.Seq)
				}
				last = event.Seq
			}
		}
	})
}

func BenchmarkRuns(b *testing.B) {
	f := newFixture(b, "stopped")
	id := f.first()
	f.setStatus(id, "lastUpdate", 1)
	for i := range 499 {
		f.ok(os.CopyFS(f.path(fmt.Sprint("copy", i)), os.DirFS(f.path(id))))
	}
	for name, read := range map[string]func(){
		"500 whole":      func() { f.reopen(); f.runs() },
		"500 in brief":   func() { f.reopen(); f.ok(second(f.RunsWhere(func(artifacts.Run) bool { return false }))) },
		"1 of 500 again": func() { f.load(id) },
		"no root":        func() { f.ok(second(pisubagents.Open(config.Env{"TMPDIR=" + f.home}).RunsWhere(every))) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				read()
			}
		})
	}
}
