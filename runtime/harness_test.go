package runtime_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/fleettest"
	"github.com/agent-muster/muster/testdata/poll"
)

func TestMain(m *testing.M) {
	runtime.ServeHelper()
	serveProbe()
	os.Exit(m.Run())
}

// patience bounds every wait of a test. It is no measure of speed.
const patience = 90 * time.Second

// world is a fleet of its own, with a scripted model and a folder to work in.
type world struct {
	*runtime.Fleet
	t     *testing.T
	ctx   context.Context
	model *scripted.Server
	env   config.Env
	// home is MUSTER_HOME, and dir the folder that runs are launched in.
	home, dir string
}

// newWorld serves script as the models local/big and local/small, which have a price, and local/free,
// which has none. A call of big costs one cent. settings are added to config.yaml, and may go on with
// its last block, limits.
func newWorld(t *testing.T, script func(scripted.Request) scripted.Reply, settings ...string) *world {
	t.Helper()
	t.Parallel()
	root := fleettest.AwkwardFolder(t)
	f := fleettest.New(t, script, fleettest.Options{
		Home: root, State: filepath.Join(root, "muster"),
		Env: []string{"LOCAL_KEY=local-secret", "PI_SUBAGENTS_TEMP_ROOT=" + filepath.Join(root, "pi"), "QWEN_HOME=" + filepath.Join(root, "qwen")},
	})
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	w := &world{Fleet: f.Fleet, t: t, ctx: ctx, model: f.Model, env: f.Env, home: f.State, dir: filepath.Join(root, "project")}
	w.must(os.MkdirAll(w.dir, 0o700))
	w.configure(settings...)
	return w
}

func (w *world) configure(settings ...string) {
	text := fmt.Sprintf(`providers:
  local:
    base_url: %s
    api_key_env: LOCAL_KEY
    models:
      big: {context: 200000, price: {input: 10, output: 0}}
      small: {context: 200000, price: {input: 1, output: 0}, vision: true}
      free: {context: 200000}
  other:
    api: anthropic
    base_url: %s
    models:
      spare: {context: 200000, price: {input: 10, output: 0}}
limits:
  retry_delay: 5ms
%s
`, w.model.BaseURL(config.OpenAIChat), w.model.BaseURL(config.Anthropic), strings.Join(settings, "\n"))
	w.write(filepath.Join(w.home, "config.yaml"), text)
}

func (w *world) store() *artifacts.Store { return artifacts.NewStore(w.Paths().State) }

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// refused checks that an error says all of these things.
func (w *world) refused(err error, says ...string) {
	w.t.Helper()
	if err == nil {
		w.t.Fatalf("got no error, want one that says %q", says)
	}
	contains(w.t, err.Error(), says...)
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q lacks %q", text, part)
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

// path is absolute as it is, or relative to the folder that runs work in.
func (w *world) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.dir, name)
}

func (w *world) write(name, text string) {
	w.t.Helper()
	w.must(os.MkdirAll(filepath.Dir(w.path(name)), 0o700))
	w.must(os.WriteFile(w.path(name), []byte(text), 0o600))
}

// read returns a file's text, or "" if it is missing.
func (w *world) read(name string) string {
	data, _ := os.ReadFile(w.path(name))
	return string(data)
}

// agent writes an agent of the user's, with these lines of front matter.
func (w *world) agent(name string, fields ...string) {
	w.write(filepath.Join(w.home, "agents", name+".md"), "---\ndescription: For a test\n"+strings.Join(fields, "\n")+"\n---\nDo the task.\n")
}

// start launches a worker, and returns its id.
func (w *world) start(task string, change ...func(*runtime.LaunchSpec)) string {
	w.t.Helper()
	launched, err := w.tryStart(task, change...)
	w.must(err)
	return launched.Run.ID
}

func (w *world) tryStart(task string, change ...func(*runtime.LaunchSpec)) (runtime.Launched, error) {
	spec := runtime.LaunchSpec{Agent: "worker", Task: task, Cwd: w.dir}
	for _, apply := range change {
		apply(&spec)
	}
	return w.Launch(w.ctx, spec)
}

func (w *world) get(id string) artifacts.Run {
	w.t.Helper()
	run, err := w.Get(id)
	w.must(err)
	return run
}

func (w *world) eventually(what string, holds func() bool) {
	w.t.Helper()
	if poll.Holds(w.ctx, holds) {
		return
	}
	runs, _ := w.List(runtime.Filter{All: true})
	for _, run := range runs {
		w.t.Logf("%s %s %s %v", run.ID, run.State, run.Activity, run.Error)
	}
	w.t.Fatalf("gave up waiting until %s", what)
}

// until returns the run once it is as wanted.
func (w *world) until(id, what string, wanted func(artifacts.Run) bool) (run artifacts.Run) {
	w.t.Helper()
	w.eventually(id+" "+what, func() bool {
		run = w.get(id)
		return wanted(run)
	})
	return run
}

// rests waits until the run is at rest, and checks the state that it is in.
func (w *world) rests(id string, want artifacts.State) artifacts.Run {
	w.t.Helper()
	run := w.until(id, "is at rest", artifacts.Run.AtRest)
	if run.State != want {
		w.t.Fatalf("run %s is %s (%v), want %s", id, run.State, run.Error, want)
	}
	return run
}

// asks returns the run's first open request, once it has one.
func (w *world) asks(id string) artifacts.Request {
	w.t.Helper()
	return w.until(id, "asks", func(run artifacts.Run) bool { return len(run.Requests) > 0 }).Requests[0]
}

// sent returns the first request to the model that holds the text, once there is one.
func (w *world) sent(text string) scripted.Request {
	w.t.Helper()
	request, err := w.model.Await(w.ctx, func(request scripted.Request) bool { return strings.Contains(request.Text(), text) })
	if err != nil {
		w.t.Fatalf("the model was never sent %q", text)
	}
	return request
}

func (w *world) lastRequest() scripted.Request {
	requests := w.model.Requests()
	return requests[len(requests)-1]
}

func (w *world) events(id string) []artifacts.Event {
	w.t.Helper()
	var events []artifacts.Event
	for event, err := range w.store().Events(id) {
		w.must(err)
		events = append(events, event)
	}
	return events
}

// notices joins the texts of a run's notices.
func (w *world) notices(id string) string {
	var text string
	for _, event := range w.events(id) {
		if event.Notice != nil {
			text += event.Notice.Text + "\n"
		}
	}
	return text
}

// killRunner sends SIGKILL to the runner of a run that this test launched, and waits until the run is lost.
func (w *world) killRunner(id string) {
	w.t.Helper()
	run := w.until(id, "has a runner", func(run artifacts.Run) bool { return run.PID != 0 })
	w.must(syscall.Kill(run.PID, syscall.SIGKILL))
	w.until(id, "is lost", func(run artifacts.Run) bool { return run.State == artifacts.Lost })
}

// pids returns the pids in a file, once it has so many lines.
func (w *world) pids(name string, count int) []int {
	w.t.Helper()
	w.eventually(name+" is written", func() bool { return strings.Count(w.read(name), "\n") >= count })
	var pids []int
	for field := range strings.FieldsSeq(w.read(name)) {
		pid, err := strconv.Atoi(field)
		w.must(err)
		pids = append(pids, pid)
	}
	return pids
}

func alive(pid int) bool { return syscall.Kill(pid, 0) == nil }

// steps is a script that gives its replies in order, by the count of tool results so far. It repeats the last.
func steps(replies ...scripted.Reply) func(scripted.Request) scripted.Reply {
	return func(request scripted.Request) scripted.Reply {
		return replies[min(len(request.Results()), len(replies)-1)]
	}
}

func says(text string) scripted.Reply { return scripted.Reply{Text: text} }

// holds is a reply that never ends.
func holds(text string) scripted.Reply { return scripted.Reply{Text: text, Hold: make(chan struct{})} }

func bash(command string) scripted.Reply {
	return scripted.Tool("bash", map[string]string{"command": command})
}

// waitsFor is a call that ends when a file of this name appears in the run's folder.
func waitsFor(name string) scripted.Reply {
	return bash("touch started; until [ -e " + name + " ]; do sleep 0.02; done")
}

func (w *world) appears(name string) {
	w.t.Helper()
	w.eventually(name+" appears", func() bool {
		_, err := os.Stat(w.path(name))
		return err == nil
	})
}

func question(message string, options ...string) scripted.Reply {
	return scripted.Tool("contact_supervisor", struct {
		Reason  string   `json:"reason"`
		Message string   `json:"message"`
		Options []string `json:"options,omitempty"`
	}{"need_decision", message, options})
}

func lacks(t *testing.T, text, part string) {
	t.Helper()
	if strings.Contains(text, part) {
		t.Fatalf("%q holds %q", text, part)
	}
}
