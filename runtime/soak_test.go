package runtime_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/runtime"
)

var (
	soakKills = flag.Int("soak.kills", 15, "how many processes the crash test kills")
	soakSeed  = flag.Uint64("soak.seed", 1, "the seed of the crash test's choices")
)

// meddlerName is the argv[0] of a process that sends random verbs, and watches the fleet as a dashboard does.
const meddlerName = "muster-test-meddler"

// meddle runs until it is killed. It prints the id of each command that was accepted.
func meddle(seed, dir string) {
	number, _ := strconv.ParseUint(seed, 10, 64)
	random, ctx := rand.New(rand.NewPCG(number, 2)), context.Background()
	fleet, err := runtime.Open(os.Environ())
	if err != nil {
		panic(err)
	}
	updates, _ := fleet.Watch(ctx)
	go func() {
		for range updates { // Watching is all that it is for.
		}
	}()
	for step := 0; ; step++ {
		<-time.After(time.Duration(random.IntN(30)) * time.Millisecond)
		runs, _ := fleet.List(runtime.Filter{States: []artifacts.State{artifacts.Queued, artifacts.Running, artifacts.Parked, artifacts.Lost}})
		if len(runs) < 5 {
			agent := []string{"worker", "worker", "worker", "script"}[random.IntN(4)]
			_, _ = fleet.Launch(ctx, runtime.LaunchSpec{Agent: agent, Task: "task", Cwd: dir})
			continue
		}
		id, text := runs[random.IntN(len(runs))].ID, fmt.Sprintf("text %s.%d", seed, step)
		var receipt artifacts.Receipt
		switch choice := random.IntN(40); {
		case choice < 10:
			receipt, err = fleet.Steer(ctx, id, text, []artifacts.Mode{artifacts.ModeSteer, artifacts.ModeFollowUp, artifacts.ModeNow}[choice%3])
		case choice < 20:
			receipt, err = fleet.Reply(ctx, id, text)
		case choice < 22:
			receipt, err = fleet.Retarget(ctx, id, text)
		case choice < 25:
			_, err = fleet.Park(ctx, id)
		case choice < 26:
			_, err = fleet.Fork(ctx, id, runtime.ForkSpec{Text: text})
		case choice < 28:
			_, err = fleet.Stop(ctx, id)
		default:
			_, err = fleet.Resume(ctx, id, runtime.ResumeSpec{})
		}
		if err == nil && receipt.ID != "" {
			fmt.Println(receipt.ID)
		}
	}
}

// soakScript gives each command a mark of its own, and leaves a process behind it.
func soakScript(request scripted.Request) scripted.Reply {
	switch count := len(request.Results()); {
	case request.Refused != "" || count >= 12:
		return scripted.Reply{Text: "It is all done.", Pace: 5 * time.Millisecond}
	case count%5 == 3:
		return question("Go on?")
	default:
		return bash(fmt.Sprintf("echo %d >>marks; setsid sleep 600 & sleep 0.03", rand.Uint64()))
	}
}

func TestAFleetSurvivesRandomVerbsAndKills(t *testing.T) {
	w := newWorld(t, soakScript, "  concurrency: 3")
	var cancel context.CancelFunc
	w.ctx, cancel = context.WithTimeout(context.Background(), patience+time.Duration(*soakKills)*2*time.Second)
	defer cancel()
	w.agent("script", "driver: command", `command: [sh, -c, "setsid sleep 600 >/dev/null 2>&1 & sleep 0.3; echo done"]`)
	accepted, err := os.OpenFile(filepath.Join(t.TempDir(), "accepted"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	w.must(err)
	defer accepted.Close()
	self, err := os.Executable()
	w.must(err)

	random := rand.New(rand.NewPCG(*soakSeed, 1))
	meddlers := make([]*exec.Cmd, 3)
	end := func(i int) {
		if meddlers[i] != nil {
			w.must(meddlers[i].Process.Kill())
			_ = meddlers[i].Wait() // It was killed.
		}
	}
	restart := func(i int) {
		end(i)
		meddlers[i] = &exec.Cmd{Path: self, Args: []string{meddlerName, fmt.Sprint(random.Uint64()), w.dir}, Env: w.env, Stdout: accepted, Stderr: os.Stderr}
		w.must(meddlers[i].Start())
	}
	func() {
		for i := range meddlers {
			restart(i)
			defer end(i)
		}
		for kills := 0; kills < *soakKills; {
			w.must(w.ctx.Err())
			<-time.After(time.Duration(random.IntN(300)) * time.Millisecond)
			if w.killSomething(random, func() { restart(random.IntN(len(meddlers))) }) {
				kills++
			}
		}
	}()

	// A command that a dead sender left behind may wake a run once more.
	w.ctx, cancel = context.WithTimeout(w.ctx, patience)
	defer cancel()
	w.eventually("all have ended", func() bool {
		_, err := w.StopAll(w.ctx)
		w.must(err)
		ids, _ := w.store().IDs()
		for _, id := range slices.DeleteFunc(ids, func(id string) bool { return len(w.store().Inbox(id)) == 0 }) {
			_, err := w.Stop(w.ctx, id)
			w.must(err)
		}
		live, _ := w.store().LiveIDs()
		return len(live) == 0 && len(w.processes()) == 0
	})
	w.auditLogs(strings.Fields(w.read(accepted.Name())))
	w.auditLeftovers()
}

// killSomething kills a meddler, or a runner, or a program that a runner's keeper has started.
func (w *world) killSomething(random *rand.Rand, killMeddler func()) bool {
	kind := []string{"meddler", "muster-runner", "muster-runner", "muster-runner", "sh"}[random.IntN(5)]
	if kind == "meddler" {
		killMeddler()
		return true
	}
	victims := slices.DeleteFunc(w.processes(), func(p ownProcess) bool { return !strings.HasSuffix(p.name, kind) })
	return len(victims) > 0 && syscall.Kill(victims[random.IntN(len(victims))].pid, syscall.SIGKILL) == nil
}

type ownProcess struct {
	pid  int
	name string
}

// processes lists those that this world has started, which all have its MUSTER_HOME. Without /proc,
// it knows only of the runners.
func (w *world) processes() []ownProcess {
	var found []ownProcess
	paths, _ := filepath.Glob("/proc/[0-9]*")
	for _, path := range paths {
		if strings.Contains(w.read(path+"/environ"), "MUSTER_HOME="+w.home+"\x00") {
			pid, _ := strconv.Atoi(filepath.Base(path))
			name, _, _ := strings.Cut(w.read(path+"/cmdline"), "\x00")
			found = append(found, ownProcess{pid, name})
		}
	}
	if len(paths) == 0 {
		runs, _ := w.List(runtime.Filter{States: []artifacts.State{artifacts.Running}})
		for _, run := range runs {
			found = append(found, ownProcess{run.PID, "muster-runner"})
		}
	}
	return found
}

func (w *world) auditLogs(accepted []string) {
	runs, err := w.List(runtime.Filter{All: true})
	w.must(err)
	finals, ended := map[string]int{}, map[string]bool{}
	for _, run := range runs {
		var replayed artifacts.Status
		for i, event := range w.events(run.ID) {
			equal(w.t, "the number of an event of "+run.ID, event.Seq, int64(i+1))
			replayed.Apply(event)
			if receipt := event.Receipt; receipt != nil && !event.Inherited && receipt.ID != artifacts.TaskID {
				if finals[receipt.ID] += 0; receipt.State != artifacts.ReceiptQueued {
					finals[receipt.ID]++
				}
			} else if result := event.ToolEnd; result != nil {
				equal(w.t, "a call of "+run.ID+" ended twice", ended[run.ID+result.Call], false)
				ended[run.ID+result.Call] = true
			}
		}
		want, _ := json.Marshal(replayed.Run)
		got, _ := json.Marshal(run)
		equal(w.t, "the status", string(got), string(want))
		equal(w.t, "the open calls of "+run.ID, len(replayed.OpenCalls), 0)
		equal(w.t, "the commands left for "+run.ID, len(w.store().Inbox(run.ID)), 0)
	}
	for _, id := range accepted {
		equal(w.t, "the final receipts of the accepted command "+id, finals[id], 1)
	}
	for id, count := range finals {
		equal(w.t, "the final receipts of "+id, count, 1)
	}
	for _, request := range w.model.Requests() {
		equal(w.t, "what the provider refused", request.Refused, "")
		texts := slices.DeleteFunc(request.UserTexts(), func(text string) bool { return text == "Continue." })
		equal(w.t, "the distinct messages of a conversation", len(slices.Compact(slices.Sorted(slices.Values(texts)))), len(texts))
	}
	marks := strings.Fields(w.read("marks"))
	equal(w.t, "the distinct commands that ran", len(slices.Compact(slices.Sorted(slices.Values(marks)))), len(marks))
	w.t.Logf("%d kills: %d runs, %d commands, %d model calls, %d shell calls", *soakKills, len(runs), len(finals), len(w.model.Requests()), len(marks))
}

func (w *world) auditLeftovers() {
	for _, pattern := range []string{"slots/[0-9]*", "queue/*", "runs/*", "runs/*/keeper.lock"} {
		paths, _ := filepath.Glob(filepath.Join(w.home, pattern))
		equal(w.t, "a lock is held on "+pattern, slices.ContainsFunc(paths, filelock.Held), false)
	}
}
