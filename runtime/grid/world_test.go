package grid_test

import (
	"cmp"
	"context"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/gridtest"
	"github.com/agent-muster/muster/testdata/poll"
)

var slow = flag.Bool("slow", false, "also run the tests that wait for leases to lapse, and for a cluster") //nolint:gochecknoglobals // It is a flag.

func needSlow(t *testing.T) {
	if !*slow {
		t.Skip("make test-grid runs this")
	}
}

func TestMain(m *testing.M) {
	runtime.ServeHelper()
	serveAsClusterServer()
	os.Exit(m.Run())
}

// world is a grid whose model says what the test tells it to, call by call.
type world struct {
	*gridtest.Grid
	ctx   context.Context
	calls chan *call
}

// call is a model call that waits for its reply.
type call struct {
	scripted.Request
	replies chan scripted.Reply
}

func newWorld(tb testing.TB, options gridtest.Options) *world {
	return newScriptedWorld(tb, options, nil)
}

// newScriptedWorld leaves to the test only the calls for which script gives no reply.
func newScriptedWorld(tb testing.TB, options gridtest.Options, script func(scripted.Request) *scripted.Reply) *world {
	patience := time.Hour // for a benchmark
	if t, isTest := tb.(*testing.T); isTest {
		t.Parallel()
		patience = 4 * poll.Patience
	}
	ctx, cancel := context.WithTimeout(tb.Context(), patience)
	tb.Cleanup(cancel)
	w := &world{ctx: ctx, calls: make(chan *call, 256)}
	w.Grid = gridtest.New(tb, func(request scripted.Request) scripted.Reply {
		if script != nil {
			if reply := script(request); reply != nil {
				return *reply
			}
		}
		c := &call{Request: request, replies: make(chan scripted.Reply, 1)}
		w.calls <- c
		select {
		case reply := <-c.replies:
			return reply
		case <-request.HungUp():
		case <-ctx.Done():
		}
		return scripted.Reply{Cut: true}
	}, options)
	tb.Cleanup(w.logFailure)
	return w
}

func (w *world) logFailure() {
	logs, _ := filepath.Glob(filepath.Join(w.Desk.State, "grid", "runs", "*", "events.jsonl")) // only for the report
	for _, path := range logs[:min(len(logs), 3)] {
		log, _ := os.ReadFile(path)
		if w.Failed() {
			var short strings.Builder
			for line := range strings.Lines(string(log)) {
				short.WriteString(strings.TrimSpace(line[:min(len(line), 330)]) + "\n")
			}
			w.Logf("%s ends with:\n%s", filepath.Base(filepath.Dir(path)), short.String()[max(0, short.Len()-2500):])
		}
	}
}

func must[T any](value T, err error) func(*world) T {
	return func(w *world) T {
		w.Helper()
		w.OK(err)
		return value
	}
}

// refused checks that an error names its cause and its next step, in these words.
func (w *world) refused(err error, words ...string) {
	w.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			w.Fatalf("got the error %v, want one with %q", err, word)
		}
	}
}

func errOf[T any](_ T, err error) error { return err }

func (w *world) spec(spec runtime.LaunchSpec) runtime.LaunchSpec {
	spec.Agent, spec.Task, spec.Cwd = cmp.Or(spec.Agent, "worker"), cmp.Or(spec.Task, "Tidy the shop"), cmp.Or(spec.Cwd, w.Repo)
	spec.Permissions = cmp.Or(spec.Permissions, "all")
	return spec
}

func (w *world) launch(spec runtime.LaunchSpec) string {
	w.Helper()
	return must(w.Desk.Fleet.Launch(w.ctx, w.spec(spec)))(w).Run.ID
}

func (w *world) launchOn(on string) string {
	w.Helper()
	return w.launch(runtime.LaunchSpec{On: on})
}

// next returns the next model call whose sender still waits.
func (w *world) next() *call {
	w.Helper()
	for over := time.After(poll.Patience); ; {
		select {
		case c := <-w.calls:
			select {
			case <-c.HungUp():
			default:
				return c
			}
		case <-over:
			w.Fatal("waited in vain for a model call")
		}
	}
}

func (c *call) say(text string) { c.replies <- scripted.Reply{Text: text} }

func (c *call) bash(command string) { c.replies <- bash(command) }

func bash(command string) scripted.Reply {
	return scripted.Tool("bash", struct {
		Command string `json:"command"`
	}{command})
}

func (w *world) get(id string) artifacts.Run {
	w.Helper()
	return must(w.Desk.Fleet.Get(id))(w)
}

func (w *world) until(id, what string, holds func(artifacts.Run) bool) (run artifacts.Run) {
	w.Helper()
	if !poll.Holds(w.ctx, func() bool { run = w.get(id); return holds(run) }) {
		w.Fatalf("waited in vain: %s; the run is %s on %q (%v, %+v)", what, run.State, run.Machine, run.Error, run.Remote)
	}
	return run
}

// ends waits for a run to come to rest, which must be in a state.
func (w *world) ends(id string, state artifacts.State) artifacts.Run {
	w.Helper()
	run := w.until(id, "it is at rest", artifacts.Run.AtRest)
	if run.State != state {
		w.Fatalf("the run is %s (%v), want %s", run.State, run.Error, state)
	}
	return run
}

// finish has the next run do one command and answer.
func (w *world) finish(id, command string) artifacts.Run {
	w.Helper()
	w.next().bash(command)
	w.next().say("Done.")
	return w.ends(id, artifacts.Done)
}

func read(path ...string) string {
	data, _ := os.ReadFile(filepath.Join(path...)) // One that is missing reads as empty.
	return string(data)
}

func (w *world) holds(name, want string) {
	w.Helper()
	if got := read(w.Repo, name); got != want {
		w.Fatalf("%s holds %q, want %q", name, got, want)
	}
}

func (w *world) apply(id string) {
	w.Helper()
	must(w.Desk.Fleet.Apply(w.ctx, []string{id}, runtime.ApplySpec{}))(w)
}

func (w *world) events(id string) (events []artifacts.Event) {
	w.Helper()
	for page := (artifacts.Page{More: true}); page.More; events = append(events, page.Events...) {
		page = must(w.Desk.Fleet.EventsAfter(id, page.End))(w)
	}
	return events
}

// owners returns the machines that have had a run, in order.
func (w *world) owners(id string) (names []string) {
	for _, event := range w.events(id) {
		if event.Placed != nil {
			names = append(names, event.Placed.Machine)
		}
	}
	return names
}
