package runtime_test

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// stubborn leaves three processes that are hard to end: one in a session of its own with no parent
// and no environment, one that ignores SIGTERM, and the shell.
const stubborn = `(env -i setsid sh -c 'echo $$ >>pids; exec sleep 600' &)
sh -c 'trap "" TERM; echo $$ >>pids; while :; do sleep 1; done' &
echo $$ >>pids; sleep 600`

func TestNoProcessOutlivesItsRun(t *testing.T) {
	for name, end := range map[string]func(*world, string){
		"stop": func(w *world, id string) {
			_, err := w.Stop(w.ctx, id)
			w.must(err)
		},
		"park":    func(w *world, id string) { w.park(id) },
		"SIGKILL": (*world).killRunner,
		"timeout": func(w *world, id string) {
			equal(w.t, "the code", w.rests(id, artifacts.Failed).Error.Code, artifacts.CodeTimeout)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, func(request scripted.Request) scripted.Reply {
				if request.UserTexts()[0] == "bystander" {
					return bash("echo $$ >bystander; sleep 600")
				}
				return bash(stubborn)
			})
			w.start("bystander")
			bystander := w.pids("bystander", 1)[0]
			id := w.start("task", func(spec *runtime.LaunchSpec) {
				if name == "timeout" {
					spec.Timeout = 4 * time.Second
				}
			})
			pids := w.pids("pids", 3)
			end(w, id)
			if name == "SIGKILL" {
				w.eventually("all are gone", func() bool { return !slices.ContainsFunc(pids, alive) })
			}
			equal(t, "a process is left", slices.ContainsFunc(pids, alive), false)
			equal(t, "the other run's process lives", alive(bystander), true)
		})
	}
}

func TestABackgroundServerLivesUntilTheRunRests(t *testing.T) {
	w := newWorld(t, steps(bash("sleep 600 & echo $! >pid"), waitsFor("go"), says("Done.")))
	id := w.start("task")
	w.appears("started")
	server := w.pids("pid", 1)[0]
	equal(t, "the server lives", alive(server), true)
	w.write("go", "")
	w.rests(id, artifacts.Done)
	equal(t, "the server lives", alive(server), false)
}

func TestCommandsGetDefaultSignalsAndNoDescriptorsOfOurs(t *testing.T) {
	w := newWorld(t, steps(bash(`sh -c 'kill -TERM $$; echo survived'; for fd in 3 4 5 6 7 8 9; do (: <&$fd) 2>/dev/null && echo open $fd; done; echo end`), says("Done.")))
	w.rests(w.start("task"), artifacts.Done)
	result := w.lastRequest().Results()[0]
	contains(t, result, "end")
	for _, sign := range []string{"survived\n", "open "} {
		lacks(t, result, sign)
	}
}

func TestAKilledKeeperFailsTheRun(t *testing.T) {
	w := newWorld(t, steps(bash("echo $$ >pid; kill -KILL $PPID; sleep 600")))
	id := w.start("task")
	contains(t, w.rests(id, artifacts.Failed).Error.Message, "keeper")
}

func TestARunWhoseDirectoryOrLogIsDeletedEnds(t *testing.T) {
	for name, path := range map[string]string{"directory": "", "log": "/events.jsonl"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, steps(bash("echo $$ >pid; sleep 600")))
			id := w.start("task")
			shell, runner := w.pids("pid", 1)[0], w.get(id).PID
			w.eventually("it is deleted", func() bool { return os.RemoveAll(w.store().Dir(id)+path) == nil })
			w.eventually("the command and the runner are gone", func() bool { return !alive(shell) && !alive(runner) })
		})
	}
}
