package runtime_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func (w *world) reply(request, text string) {
	w.t.Helper()
	_, err := w.Reply(w.ctx, request, text)
	w.must(err)
}

func TestOneReplyWins(t *testing.T) {
	w := newWorld(t, steps(question("Which store?", "SQLite", "Files"), says("Done.")))
	id := w.start("task")
	request := w.asks(id)
	equal(t, "the request", fmt.Sprintf("%s %s %s", request.Kind, request.Message, request.Options), "decision Which store? [SQLite Files]")

	faults := make([]error, 4)
	var all sync.WaitGroup
	for i := range faults {
		all.Go(func() { _, faults[i] = w.Reply(w.ctx, request.ID, fmt.Sprint("reply ", i)) })
	}
	all.Wait()
	w.rests(id, artifacts.Done)
	winners := 0
	for i, err := range faults {
		if err != nil {
			w.refused(err, "answered already")
			continue
		}
		winners++
		contains(t, w.lastRequest().Results()[0], fmt.Sprint("reply ", i))
	}
	equal(t, "the replies that won", winners, 1)
}

func TestARequestOutlivesItsRunner(t *testing.T) {
	for name, end := range map[string]func(*world, string){
		"parked": func(w *world, id string) { w.park(id) },
		"lost":   (*world).killRunner,
		"parked and resumed": func(w *world, id string) {
			w.park(id)
			w.resume(id, runtime.ResumeSpec{})
			w.until(id, "runs", func(run artifacts.Run) bool { return run.State == artifacts.Running })
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, steps(question("Which?"), says("Done.")))
			id := w.start("task")
			request := w.asks(id)
			end(w, id)
			open, err := w.Requests()
			w.must(err)
			equal(t, "the open requests", len(open), 1)
			w.reply(request.ID, "the second")
			w.rests(id, artifacts.Done)
			equal(t, "the count of calls", len(w.model.Requests()), 2)
			contains(t, w.lastRequest().Results()[0], "the second")
		})
	}
}

func TestApprovals(t *testing.T) {
	w := newWorld(t, steps(bash("touch denied"), bash("touch allowed"), bash("touch always"), bash("touch unasked"), says("Done.")),
		`permissions: {bash: {"touch *": ask}}`)
	id := w.start("task")
	request := w.asks(id)
	equal(t, "the card", request.Message, "bash touch denied")
	_, err := w.Reply(w.ctx, request.ID, "perhaps")
	w.refused(err, "allow, always or deny")
	w.reply(request.ID, "Deny: not that file")

	request = w.asks(id)
	w.park(id)
	w.reply(request.ID, "allow")
	w.reply(w.asks(id).ID, "always")
	w.rests(id, artifacts.Done)

	contains(t, w.lastRequest().Results()[0], "denied", "not that file")
	for _, name := range []string{"allowed", "always", "unasked"} {
		w.appears(name)
	}
	equal(t, "the count of calls, the denied one included", w.get(id).ToolCalls, 4)
}

func TestAnApprovedCallThatWasCutIsNotRunAgain(t *testing.T) {
	w := newWorld(t, steps(bash("echo ran >>lines; sleep 600"), says("Done.")), "permissions: {bash: ask}")
	id := w.start("task")
	w.reply(w.asks(id).ID, "allow")
	w.appears("lines")
	w.killRunner(id)
	w.resume(id, runtime.ResumeSpec{})
	w.rests(id, artifacts.Done)
	equal(t, "the file", w.read("lines"), "ran\n")
}
