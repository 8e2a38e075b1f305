package crash

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/runtime"
)

// audit checks a fleet that has been stopped. wanted names the drivers that must have had a run, and may have "a sandbox".
func (w *world) audit(wanted ...string) {
	runs, err := w.fleet.List(runtime.Filter{All: true})
	w.ok(err)
	finals, turns := map[string]int{}, map[string]int{}
	for _, run := range runs {
		w.auditLog(run, finals)
		turns[run.Driver] += run.Turns
		if run.Sandbox {
			turns["a sandbox"] += run.Turns
			if run.Worktree != nil {
				w.auditMarks(run.Worktree.Path)
			}
		}
	}
	for id := range strings.FieldsSeq(read(w.accepted.Name())) {
		if _, ok := finals[id]; !ok {
			w.Errorf("the command %s was accepted, and is in no log", id)
		}
	}
	for id, count := range finals {
		if count != 1 {
			w.Errorf("the command %s has %d final receipts", id, count)
		}
	}
	w.auditModel()
	marks := w.auditMarks(w.dir)
	for _, pattern := range []string{"slots/[0-9]*", "queue/*", "runs/*", "runs/*/events.jsonl", "runs/*/keeper.lock", "runs/*/attached.json"} {
		paths, _ := filepath.Glob(filepath.Join(w.fleet.Paths().State, pattern))
		if at := slices.IndexFunc(paths, filelock.Held); at >= 0 {
			w.Errorf("%s is still locked", paths[at])
		}
	}
	// A short test may end before a driver's turn has come.
	for _, driver := range wanted {
		if turns[driver] == 0 && *kills >= 200 {
			w.Errorf("no run on %s called the model", driver)
		}
	}
	w.Logf("killed %v; %d runs, %d commands, %d shell calls; model calls %v", w.killed, len(runs), len(finals), marks, turns)
}

// auditMarks checks that no call ran twice in a folder, and counts those that ran.
func (w *world) auditMarks(folder string) int {
	marks := strings.Fields(read(filepath.Join(folder, "marks")))
	if mark := repeated(marks); mark != "" {
		w.Errorf("the tool call with the mark %s ran twice", mark)
	}
	return len(marks)
}

// auditLog replays a run's log, and counts the final receipts of each command in it.
func (w *world) auditLog(run artifacts.Run, finals map[string]int) {
	var replayed artifacts.Status
	var ended []string
	for event, err := range w.store.Events(run.ID) {
		w.ok(err)
		if event.Seq != replayed.Run.Seq+1 {
			w.Errorf("in run %s, event %d follows %d", run.ID, event.Seq, replayed.Run.Seq)
		}
		replayed.Apply(event)
		if receipt := event.Receipt; receipt != nil && !event.Inherited && receipt.ID != artifacts.TaskID {
			finals[receipt.ID] += 0
			if receipt.State != artifacts.ReceiptQueued {
				finals[receipt.ID]++
			}
		} else if event.ToolEnd != nil {
			ended = append(ended, event.ToolEnd.Call)
		}
	}
	for _, message := range replayed.Pending {
		// A failed run keeps its objective for the resume, which is all that may still be queued.
		if run.State == artifacts.Failed && (message.Origin == artifacts.FromTask || message.Origin == artifacts.FromRetarget) {
			w.Logf("run %s has failed, and keeps its %s %s", run.ID, message.Origin, message.ID)
			if message.ID != artifacts.TaskID {
				finals[message.ID]++
			}
		} else {
			w.Errorf("run %s is %s, and still has %+v queued", run.ID, run.State, message)
		}
	}
	replayed.Run.Seen = run.Seen // A dashboard may have shown its answer, which is a mark beside the log.
	want, _ := json.Marshal(replayed.Run)
	if got, _ := json.Marshal(run); string(got) != string(want) {
		w.Errorf("the status is\n%s\nbut the log replays to\n%s", got, want)
	}
	if call := repeated(ended); call != "" {
		w.Errorf("in run %s, the call %s ended twice", run.ID, call)
	}
	if open, left := len(replayed.OpenCalls), len(w.store.Inbox(run.ID)); open+left > 0 {
		w.Errorf("run %s has %d open calls, and %d commands in its inbox", run.ID, open, left)
	}
	if crash := read(filepath.Join(w.store.Dir(run.ID), "runner.log")); crash != "" {
		w.Errorf("the runner of %s wrote:\n%s", run.ID, crash)
	}
}

// auditModel checks that no conversation was malformed, or held a message twice.
func (w *world) auditModel() {
	message := regexp.MustCompile(`<text [0-9.]+>`)
	for _, request := range w.model.Requests() {
		if request.Refused != "" {
			w.Fatalf("a provider of %s would refuse a request: %s", request.API, request.Refused)
		}
		// Claude Code puts a steer that follows a tool's result among the system messages.
		if text := repeated(message.FindAllString(strings.Join(request.UserTexts(), "\n")+request.System, -1)); text != "" {
			w.Fatalf("a conversation on %s has %s twice:\n%s", request.API, text, request.Text())
		}
	}
}

// repeated returns a text that is there more than once, or "".
func repeated(texts []string) string {
	seen := map[string]bool{}
	for _, text := range texts {
		if seen[text] {
			return text
		}
		seen[text] = true
	}
	return ""
}
